variable "name" {
  description = "The start of every resource's name."
  type        = string
}

variable "vpc_id" {
  description = "The VPC from which the table is reached."
  type        = string
}

variable "route_table_id" {
  description = "The route table of the private subnets."
  type        = string
}
