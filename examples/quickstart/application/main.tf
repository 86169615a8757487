terraform {
  backend "local" {}
}

variable "database" {
  type = string
}

resource "terraform_data" "service" {
  input = "postgres://${var.database}/shop"
}

output "connection" {
  value = terraform_data.service.input
}
