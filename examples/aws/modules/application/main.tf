data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["ecs-tasks.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "application" {
  name               = "${var.name}-application"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

resource "aws_iam_role_policy" "access" {
  name = "access"
  role = aws_iam_role.application.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = ["dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"], Resource = var.table_arn },
      { Effect = "Allow", Action = "secretsmanager:GetSecretValue", Resource = var.secret_arn },
      { Effect = "Allow", Action = "ssm:GetParameter", Resource = [aws_ssm_parameter.log_level.arn, aws_ssm_parameter.queries.arn, aws_ssm_parameter.password.arn] },
    ]
  })
}

resource "aws_security_group" "application" {
  name        = "${var.name}-application"
  description = "The tasks of the application"
  vpc_id      = var.vpc_id
}

resource "aws_vpc_security_group_egress_rule" "https" {
  security_group_id = aws_security_group.application.id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = "0.0.0.0/0"
}

resource "aws_ssm_parameter" "log_level" {
  name           = "/${var.name}/log-level"
  type           = "String"
  insecure_value = var.log_level
}

resource "aws_ssm_parameter" "queries" {
  name           = "/${var.name}/queries"
  type           = "String"
  insecure_value = file("${path.module}/dist/queries.sql")
}

resource "aws_ssm_parameter" "password" {
  name  = "/${var.name}/password"
  type  = "SecureString"
  value = var.password
}
