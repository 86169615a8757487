package scaffold_test

import (
	"slices"
	"testing"
)

func TestTheCredentialsOfBackendsAndProvidersAreAdmitted(t *testing.T) {
	_, units := adopt(t, repository(t, map[string]string{
		"app/main.tf":         backend("s3", "") + `module "dns" { source = "../modules/dns" }` + "\n" + `resource "aws_vpc" "a" {}`,
		"modules/dns/main.tf": `resource "cloudflare_zone" "a" {}` + "\n" + `resource "random_pet" "a" {}`,
	}))
	if got := units["app"].Governing.Passthrough; !slices.Equal(got, []string{"AWS_*", "CLOUDFLARE_*"}) {
		t.Errorf("admitted %q", got)
	}
}
