output "role_arn" {
  value = aws_iam_role.application.arn
}

output "security_group_id" {
  value = aws_security_group.application.id
}
