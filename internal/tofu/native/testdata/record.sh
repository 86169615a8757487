#!/bin/sh
# Records TOOL.plan.json and TOOL.state.json from the terraform and tofu on PATH.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
for tool in terraform tofu; do
	work=$(mktemp -d)
	cd "$work"
	cat >kept.tf <<-'TF'
		variable "secret" { sensitive = true }
		variable "n" {}
		resource "terraform_data" "same" {}
		resource "terraform_data" "rotated" { input = { list = ["plain", var.secret], pin = sensitive(12345678901234567890123) } }
		resource "terraform_data" "replaced" { triggers_replace = var.n }
		output "same" { value = "same" }
		output "partly" { value = { n = var.n, id = terraform_data.replaced.id } }
	TF
	cat >main.tf <<-'TF'
		resource "terraform_data" "old" {}
		resource "terraform_data" "forgotten" {}
		resource "terraform_data" "deleted" {}
		output "lifted" {
		  value     = "was-sensitive"
		  sensitive = true
		}
	TF
	$tool apply -auto-approve -var secret=old-secret -var n=1 >/dev/null
	cat >main.tf <<-'TF'
		resource "terraform_data" "new" { input = 1 }
		moved {
		  from = terraform_data.old
		  to   = terraform_data.new
		}
		removed {
		  from = terraform_data.forgotten
		  lifecycle { destroy = false }
		}
		resource "terraform_data" "imported" {}
		import {
		  to = terraform_data.imported
		  id = "abc"
		}
		data "terraform_remote_state" "read" {
		  backend = "local"
		  config  = { path = terraform_data.replaced.id }
		}
		output "lifted" { value = "was-sensitive" }
	TF
	$tool plan -out plan -var secret=new-secret -var n=2 >/dev/null
	$tool show -json plan >"$here/$tool.plan.json"
	$tool state pull >"$here/$tool.state.json"
	rm -r "$work"
done
