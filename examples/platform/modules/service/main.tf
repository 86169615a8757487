# No backend, provider or required_providers block: nyl generates them.

variable "cloud" { type = string }
variable "name" { type = string }
variable "region" { type = string }
variable "public" { type = bool }

resource "local_file" "service" {
  filename = "${var.cloud}/${var.name}.json"
  content  = jsonencode({ region = var.region })
}

resource "terraform_data" "firewall" {
  input = { source = var.public ? "0.0.0.0/0" : "10.0.0.0/8" }
}

output "address" { value = "${var.name}.${var.region}.example.com" }
