variable "name" {
  description = "The start of every resource's name."
  type        = string
}

variable "log_level" {
  description = "The least severe messages that the application logs."
  type        = string
}

variable "vpc_id" {
  description = "The VPC in which the application runs."
  type        = string
}

variable "table_arn" {
  description = "The table of orders."
  type        = string
}

variable "secret_arn" {
  description = "The secret that holds the administrator's login."
  type        = string
}

variable "password" {
  description = "The administrator's password."
  type        = string
  sensitive   = true
}
