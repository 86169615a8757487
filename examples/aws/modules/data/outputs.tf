output "table_arn" {
  value = aws_dynamodb_table.orders.arn
}

output "secret_arn" {
  value = aws_secretsmanager_secret.admin.arn
}

output "password" {
  value     = random_password.admin.result
  sensitive = true
}
