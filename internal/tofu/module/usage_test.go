package module

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func usageOf(t *testing.T, text string) (Usage, error) {
	t.Helper()
	dir, name := t.TempDir(), "main.tf"
	if strings.HasPrefix(text, "{") {
		name += ".json"
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadUsage([]string{dir}, true)
}

func TestUsageHoldsAVersionAgainstEveryFormOfConstraint(t *testing.T) {
	required := func(entry string) string { return "terraform {\nrequired_providers {\n" + entry + "\n}\n}\n" }
	for text, want := range map[string]bool{
		required(`aws = { source = "hashicorp/aws", version = ">= 5, < 7" }`):                    true,
		required(`aws = { source = "hashicorp/aws", version = "!= 6.1.0" }`):                     false,
		required(`aws = { version = "~> 5" }`):                                                   false,
		required(`aws = "~> 5.0"`):                                                               false,
		required(`aws = { version = "soon" }`):                                                   false,
		required(`aws = { version = "~> 6.0", configuration_aliases = [aws.east] }`):             true,
		required(`cloud = { "source" = "HashiCorp/AWS", "version" = "5.0.0" }`):                  false,
		required(`aws = { source = "hashicorp/awscc", version = "1.0.0" }`):                      true,
		required(`cloud = { source = "hashicorp/aws" }`) + `provider "cloud" { version = "5" }`:  false,
		`provider "aws" { version = "< 6" }`:                                                     false,
		`{"terraform": {"required_providers": {"x": {"source": "a/aws", "version": "~> 5.0"}}}}`: false,
		`{"terraform": {"required_providers": {"aws": "6.1.0"}}}`:                                true,
	} {
		if usage, err := usageOf(t, text); err != nil || usage.Allows("registry.opentofu.org/hashicorp/aws", "6.1.0") != want {
			t.Errorf("%s: got %+v and %v, want %v", text, usage, err, want)
		}
	}
	for _, text := range []string{required(`aws = { version = var.v }`), `resource "a" {`} {
		if _, err := usageOf(t, text); err == nil {
			t.Errorf("%s: got no error", text)
		}
	}
}

func TestUsageFindsTypesAndLocalProvisioners(t *testing.T) {
	for _, c := range []struct {
		text, types string
		localExec   bool
	}{
		{"resource \"r\" \"a\" {}\ndata \"d\" \"a\" {}\nephemeral \"e\" \"a\" {}\naction \"a\" \"a\" {}\ncheck \"x\" {\ndata \"c\" \"a\" {}\n}", "a c d e r", false},
		{"resource \"r\" \"a\" {\nprovisioner \"remote-exec\" {}\ndata {}\n}", "r", false},
		{"removed {\nprovisioner \"local-exec\" {}\n}", "", true},
		{`{"resource": {"r": {"a": {"provisioner": [{"local-exec": {"command": "true"}}]}}}}`, "r", true},
	} {
		if usage, err := usageOf(t, c.text); err != nil || strings.Join(usage.Types, " ") != c.types || usage.LocalExec != c.localExec {
			t.Errorf("%s: got %+v and %v", c.text, usage, err)
		}
	}
}
