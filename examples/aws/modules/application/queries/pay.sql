UPDATE orders SET paid = true WHERE id = ?;
