terraform {
  backend "local" {}
}

variable "subnet" {
  type = string
}

variable "port" {
  type = number
}

resource "terraform_data" "server" {
  input = "${cidrhost(var.subnet, 10)}:${var.port}"
}

output "address" {
  value = terraform_data.server.input
}
