variable "name" {
  description = "The start of every resource's name."
  type        = string
}

variable "cidr" {
  description = "The VPC's address range."
  type        = string
}

variable "zones" {
  description = "The availability zones. Each gets a private subnet."
  type        = list(string)
}
