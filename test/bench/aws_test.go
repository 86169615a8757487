package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

const awsModule = `terraform {
  backend "s3" {}
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  skip_metadata_api_check = true
}

variable "upstream" {
  type    = string
  default = "none"
}

resource "aws_ssm_parameter" "this" {
  name           = "/%s/%s"
  type           = "String"
  insecure_value = "${var.upstream}-%d"
}

output "id" {
  value = aws_ssm_parameter.this.arn
}
`

// awsBench is ten units on the AWS provider, with their states in S3.
type awsBench struct {
	b    *testing.B
	moto *servers.Moto
	// lockFile is made once, since that hashes the whole provider.
	lockFile string
}

// graph returns a new repository, with cold caches and a bucket of its own.
func (a *awsBench) graph(bucket string, describe func(g *graph, i int, backend string)) *graph {
	g := &graph{Project: harness.NewProject(a.b), b: a.b, units: 10}
	endpoint := "http://127.0.0.1:" + a.moto.Port()
	g.Setenv("AWS_ENDPOINT_URL="+endpoint, "AWS_REGION="+servers.MotoRegion, "AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing-secret",
		"HTTP_PROXY="+endpoint, "HTTPS_PROXY="+endpoint, "NO_PROXY=127.0.0.1")
	a.moto.Account(a.b, "123456789012").CreateBucket(bucket)
	g.writeModule = func(i, revision int) {
		g.Write(g.dir(i)+"/main.tf", fmt.Sprintf(awsModule, bucket, g.name(i), revision))
		if a.lockFile == "" {
			testenv.LockProviders(a.b, "tofu", filepath.Join(g.Dir, g.dir(i)))
			a.lockFile = g.Read(g.dir(i) + "/.terraform.lock.hcl")
		}
		g.Write(g.dir(i)+"/.terraform.lock.hcl", a.lockFile)
	}
	g.commitUnits(func(g *graph, i int) {
		// This is both YAML and HCL.
		describe(g, i, fmt.Sprintf(`{"bucket": %q, "key": %q, "region": %q, "endpoints": {"s3": %q}, "use_path_style": true, "skip_metadata_api_check": true}`,
			bucket, g.name(i), servers.MotoRegion, endpoint))
	})
	return g
}

// BenchmarkAWS compares nyl with Terragrunt as it comes, and with the settings that its manual gives for speed.
func BenchmarkAWS(b *testing.B) {
	a := &awsBench{b: b, moto: servers.StartMoto(b)}
	forTerragrunt := func(g *graph, i int, backend string) { g.writeTerragrunt(i, "s3", backend) }
	nyl := a.graph("nyl", func(g *graph, i int, backend string) {
		g.writeManifest(i, "backend: "+backend, "env: {passthrough: ['AWS_*']}")
	})
	plain, tuned := a.graph("plain", forTerragrunt), a.graph("tuned", forTerragrunt)
	tuned.terragruntFlags = []string{"--dependency-fetch-output-from-state"}

	compare := func(name string, rounds int, ours func() cost, theirs func(*graph) cost) {
		m := medians(rounds, ours, func() cost { return theirs(plain) }, func() cost { return theirs(tuned) })
		b.Run(name, func(b *testing.B) {
			figures(b, map[string]float64{
				"nyl-s": m[0].seconds, "terragrunt-s": m[1].seconds, "tuned-s": m[2].seconds,
				"terragrunt/nyl": m[1].seconds / m[0].seconds, "tuned/nyl": m[2].seconds / m[0].seconds,
				"nyl-MB": m[0].allMegabytes, "terragrunt-MB": m[1].allMegabytes, "tuned-MB": m[2].allMegabytes,
			})
		})
	}
	compare("first apply", 1, nyl.reconcile, func(g *graph) cost { return g.terragrunt() })
	compare("drift check", 1, func() cost { return nyl.nyl("verify") }, func(g *graph) cost { return g.terragruntRuns("plan") })
	compare("one leaf changed", slowRounds,
		func() cost { nyl.editLeaf(); return nyl.reconcile() }, func(g *graph) cost { g.editLeaf(); return g.terragruntChanged() })
}
