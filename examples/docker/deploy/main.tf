terraform {
  required_providers {
    docker = { source = "kreuzwerker/docker" }
  }
  backend "local" {}
}

variable "image" {
  description = "The image, as repository@digest."
  type        = string
}

variable "address" {
  description = "Where the server listens, as HOST:PORT."
  type        = string
}

resource "docker_image" "web" {
  name         = var.image
  keep_locally = true
}

resource "docker_container" "web" {
  name         = "nyl-example-web"
  image        = docker_image.web.image_id
  network_mode = "host"
  env          = ["ADDR=${var.address}"]
}

output "container" {
  value = docker_container.web.id
}
