package scaffold

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/tofu/module"
)

// variablesOf names where well-known backends and providers look for their credentials.
var variablesOf = map[string]string{
	"s3": "AWS_*", "aws": "AWS_*", "awscc": "AWS_*",
	"gcs": "GOOGLE_*", "google": "GOOGLE_*", "google-beta": "GOOGLE_*",
	"azurerm": "ARM_*", "azuread": "ARM_*", "azapi": "ARM_*",
	"kubernetes": "KUBE*", "helm": "KUBE*",
	"pg": "PG*", "postgresql": "PG*",
	"http": "TF_HTTP_*", "consul": "CONSUL_*", "vault": "VAULT_*",
	"cloudflare": "CLOUDFLARE_*", "digitalocean": "DIGITALOCEAN_*", "hcloud": "HCLOUD_*",
	"github": "GITHUB_TOKEN", "gitlab": "GITLAB_TOKEN",
}

// admissions returns the part of nyl.toml that lets the tools find the
// credentials that they found in the user's shell.
func admissions(all []*found, files driver.Files) string {
	if len(all) == 0 {
		return ""
	}
	loader := module.NewLoader(files, true)
	globs := map[driver.Kind][]string{}
	for _, f := range all {
		users := []string{f.Scope.Type}
		for _, read := range f.Reads {
			users = append(users, read.Scope.Type)
		}
		if root, _ := loader.Load(f.Dir, module.Inputs{}); root != nil { // its faults are listed already
			users = append(users, root.Plugins...)
		}
		for _, user := range users {
			if glob, known := variablesOf[user]; known {
				globs[f.kind] = append(globs[f.kind], glob)
			}
		}
	}
	var text strings.Builder
	text.WriteString("\n# A unit's tool sees only the variables that are admitted to it, cloud credentials included.\n")
	for _, kind := range slices.Sorted(maps.Keys(globs)) {
		list := digest.Strings(slices.Compact(slices.Sorted(slices.Values(globs[kind]))))
		fmt.Fprintf(&text, "[units.%s]\nenv = { passthrough = %s }\n", kind, strings.ReplaceAll(list.String(), ",", ", "))
	}
	if len(globs) == 0 {
		fmt.Fprintf(&text, "# [units.%s]\n# env = { passthrough = [\"AWS_*\"] }\n", all[0].kind)
	}
	return text.String()
}
