package config_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
)

func TestInspect(t *testing.T) {
	const (
		byVariable = "variable \"m\" { default = \"a\" }\nmodule \"m\" { source = \"../mods/${var.m}\" }"
		otherLock  = `provider "registry.terraform.io/acme/x" {}`
		provider   = `"context": {"providers": [{"name": "p", "type": "x", "source": "acme/x", "version": "1.0.0"}]}`
	)
	requires := func(entry string) string { return "terraform {\n required_providers {\n x = " + entry + "\n}\n}" }
	reads := func(file string) string {
		return "data \"terraform_remote_state\" \"s\" {\n backend = \"local\"\n config = { path = " + file + " }\n}\nvariable \"p\" { default = \"s\" }"
	}
	for name, c := range map[string]struct {
		tool    config.Tool
		main    string
		files   tree
		fields  string
		outputs driver.Outputs
		env     []string
		// want is parts of the one finding, or empty for none.
		want []string
	}{
		"clean": {},
		"nested module": {main: `module "a" { source = "../mods/a" }`, files: tree{"mods/a/main.tf": "\nmodule \"b\" { source = \"../b\" }"},
			fields: `"files": ["mods/a/**"]`, want: []string{"error mods/a/main.tf:2", "MODULE-UNCOVERED", "add 'mods/b/**' to files"}},
		"module named file by file":        {main: `module "a" { source = "../mods/a" }`, fields: `"files": ["mods/a/main.tf"]`, want: []string{"warning", "only some names", "'mods/a/**'"}},
		"module named by extension":        {main: `module "a" { source = "../mods/a" }`, fields: `"files": ["mods/*/*.tf"]`, want: []string{"warning", "only some names"}},
		"module in every syntax":           {tool: config.Terraform, main: `module "a" { source = "../mods/a" }`, fields: `"files": ["mods/*/*.{tf,tf.json}"]`},
		"module named by its folder":       {main: `module "a" { source = "../mods/a" }`, fields: `"files": ["mods"]`},
		"part of an installed package":     {main: `module "p" { source = "./.terraform/modules/pkg/part" }`},
		"module in another unit's package": {main: `module "p" { source = "../b/.terraform/modules/pkg" }`, want: []string{"MODULE-MISSING"}},
		"deep inline source":               {fields: `"source": {"inline": "a = ` + strings.Repeat("[", 501) + `"}`, want: []string{"SYNTAX", "500 levels"}},
		"module beside the default files":  {main: `module "a" { source = "../mods/a" }`, want: []string{"set files: ['app/**', 'mods/a/**']"}},
		"linked module":                    {main: `module "a" { source = "./link" }`, files: tree{"app/link": "-> ../mods/a"}, want: []string{"'mods/a/**'"}},
		"link outside files":               {main: `module "a" { source = "../link" }`, files: tree{"link": "-> mods/a"}, fields: `"files": ["mods/**"]`, want: []string{"'link/**'"}},
		"source from a default":            {main: byVariable, want: []string{"error", "'mods/a/**'"}},
		"source from an automatic file":    {main: byVariable, files: tree{"app/x.auto.tfvars": `m = "b"`}, want: []string{"'mods/b/**'"}},
		"variables beat var files":         {main: byVariable, files: tree{"v.tfvars": `m = "a"`}, fields: `"varFiles": ["v.tfvars"], "variables": {"m": "b"}`, want: []string{"'mods/b/**'"}},
		"source from a reference":          {main: byVariable, fields: `"variables": {"m": {"fromUnit": {"unit": "u", "output": "o"}}}`, want: []string{"warning", "only in a run"}},
		"source from the environment":      {main: byVariable, env: []string{"TF_VAR_*"}, want: []string{"warning", "only in a run"}},
		"source from an external file":     {main: byVariable, fields: `"varFiles": ["private.tfvars"]`, want: []string{"warning", "only in a run"}},
		"file":                             {main: `locals { a = templatefile("${path.module}/../data/a.txt", {}) }`, want: []string{"warning app/main.tf:1", "FILE-UNCOVERED", "'data/a.txt'"}},
		"fileset":                          {main: `locals { a = fileset("../data", "*.txt") }`, want: []string{"'data/*.txt'"}},
		"covered file":                     {main: `locals { a = file("../data/a.txt") }`, fields: `"files": ["data/**"]`},
		"version range":                    {main: "module \"r\" {\n source = \"a/b/c\"\n version = \"~> 1.0\"\n}", want: []string{"warning", "MODULE-UNPINNED"}},
		"exact version":                    {main: "module \"r\" {\n source = \"a/b/c\"\n version = \"1.0.0\"\n}"},
		"branch":                           {main: `module "r" { source = "git::https://u:canary@h/r?ref=main" }`, want: []string{"MODULE-UNPINNED"}},
		"tag":                              {main: `module "r" { source = "git::https://h/r?ref=v1.2.0" }`},
		"no lock file":                     {files: tree{"bare/main.tf": backendBlock("http", "")}, fields: `"source": {"path": "bare"}`, want: []string{"LOCKFILE", "is missing"}},
		"ignored lock file":                {files: tree{"ignored/main.tf": backendBlock("http", "")}, fields: `"source": {"path": "ignored"}`, want: []string{"LOCKFILE", ".gitignore"}},
		"the other tool's lock file":       {files: tree{"app/.terraform.lock.hcl": otherLock}, want: []string{"LOCKFILE", "kind: Terraform"}},
		"a registry named on purpose":      {main: requires(`{ source = "registry.terraform.io/acme/x" }`), files: tree{"app/.terraform.lock.hcl": otherLock}},
		"lock file replaced":               {files: tree{"app/.terraform.lock.hcl": otherLock, "lock": ""}, fields: `"extraFiles": [{"source": "lock", "destination": ".terraform.lock.hcl"}]`},
		"no backend":                       {files: tree{"app/backend.tf": ""}, want: []string{"BACKEND-MISSING"}},
		"cloud":                            {files: tree{"app/backend.tf": "terraform {\n cloud {}\n}"}, want: []string{"app/backend.tf:2", "BACKEND-UNSUPPORTED"}},
		"remote":                           {files: tree{"app/backend.tf": backendBlock("remote", "")}, want: []string{"BACKEND-UNSUPPORTED"}},
		"undeclared setting":               {files: tree{"app/backend.tf": backendBlock("s3", "key = \"k\"\nprofile = \"\"")}, want: []string{"app/backend.tf:3", "BACKEND-UNDECLARED", `key: "k"`}},
		"declared setting":                 {files: tree{"app/backend.tf": backendBlock("s3", `key = "k"`)}, fields: `"backend": {"key": "other"}`},
		"credential in the module":         {files: tree{"app/backend.tf": backendBlock("http", `password = "canary"`)}, want: []string{"CREDENTIAL"}},
		"relative state":                   {files: tree{"app/backend.tf": backendBlock("local", "")}, fields: `"backend": {"path": "s"}`, want: []string{"BACKEND-UNSAFE", "absolute path"}},
		"local workspace":                  {files: tree{"app/backend.tf": backendBlock("local", "")}, fields: `"backend": {"path": "/s"}, "workspace": "w"`, want: []string{"workspace_dir"}},
		"relative remote state":            {main: reads(`"../net/s"`), want: []string{"error app/main.tf:1", "BACKEND-UNSAFE", "fromUnit"}},
		"remote state beside the module":   {main: reads(`"${path.module}/../net/s"`), want: []string{"BACKEND-UNSAFE"}},
		"absolute remote state":            {main: reads(`"/net/s"`)},
		"remote state in the state folder": {main: reads("var.p"), fields: `"variables": {"p": "{{ project.stateDir }}/s"}`},
		"remote state by a reference":      {main: reads("var.p"), fields: `"variables": {"p": {"fromUnit": {"unit": "u", "output": "o"}}}`},
		"remote state by the environment":  {main: reads("var.p"), env: []string{"TF_VAR_p"}},
		"chunk suffix":                     {files: tree{"app/backend.tf": backendBlock("kubernetes", "")}, fields: `"backend": {"secret_suffix": "a-1"}`, want: []string{"BACKEND-UNSAFE"}},
		"UUID that ends in digits":         {files: tree{"app/backend.tf": backendBlock("kubernetes", "")}, fields: `"backend": {"secret_suffix": "0a000000-0000-4000-8000-000000000001"}`},
		"missing output":                   {main: `output "url" { value = 1 }`, outputs: driver.Outputs{"uri": {}}, want: []string{"OUTPUT-MISSING", `"url"`}},
		"sensitive output":                 {main: `output "o" { sensitive = true }`, outputs: driver.Outputs{"o": {}}, want: []string{"OUTPUT-SENSITIVE"}},
		"tofu file wins":                   {main: `output "o" { sensitive = true }`, files: tree{"app/main.tofu": `output "o" {}`}, outputs: driver.Outputs{"o": {}}},
		"unknown variable":                 {main: `variable "region" {}`, fields: `"variables": {"regoin": 1}`, want: []string{"warning", `"region"`}},
		"secret variable":                  {main: `variable "key" { sensitive = true }`, fields: `"variables": {"key": "canary"}`, want: []string{"warning", "CREDENTIAL", "TF_VAR_key"}},
		"encryption":                       {env: []string{"TF_ENCRYPTION"}},
		"encryption under Terraform":       {tool: config.Terraform, env: []string{"TF_*"}, want: []string{"NYL-TOFU-ENCRYPTION"}},
		"inline":                           {fields: `"source": {"inline": "# none"}, "context": {"backend": {"name": "b", "type": "http"}}`},
		"inline with a provider":           {fields: `"source": {"inline": "data \"x_y\" \"a\" {}"}, "context": {"backend": {"name": "b", "type": "http"}}`, want: []string{"LOCKFILE", "providers: x", "extraFiles"}},
		"inline syntax":                    {fields: `"source": {"inline": "\n= x"}`, want: []string{"SYNTAX", "source.inline:2"}},
		"extra file's syntax":              {files: tree{"shared.tf": "{"}, fields: `"extraFiles": [{"source": "shared.tf", "destination": "x.tf"}]`, want: []string{"error shared.tf:1"}},
		"extra file over another":          {fields: `"extraFiles": [{"source": "data/a.txt", "destination": "main.tf"}]`, want: []string{"CLASH"}},
		"extra file that replaces":         {main: "{", fields: `"extraFiles": [{"content": "", "destination": "main.tf", "replace": true}]`},
		"extra file over a folder":         {files: tree{"app/d/a": ""}, fields: `"extraFiles": [{"content": "", "destination": "d", "replace": true}]`, want: []string{"CLASH"}},
		"extra file over an extra file":    {fields: `"extraFiles": [{"content": "", "destination": "a"}, {"content": "", "destination": "a", "replace": true}]`, want: []string{"CLASH"}},
		"extra content's syntax":           {fields: `"extraFiles": [{"content": "\n= x", "destination": "x.tf"}]`, want: []string{"SYNTAX", "(x.tf:2)"}},
		"inline provider beside another":   {main: `provider "x" {}`, fields: inlineProvider(`provider "x" { alias = "b" }`)},
		"inline provider over another":     {main: `provider "x" { alias = "b" }`, fields: inlineProvider(`provider "x" { alias = "b" }`), want: []string{"app/main.tf:1", "CLASH", `"x.b"`}},
		"inline provider's variable":       {main: `variable "v" {}`, fields: inlineProvider("provider \"x\" {}\nvariable \"v\" {}"), want: []string{"CLASH", `variable "v"`}},
		"inline provider's file":           {fields: inlineProvider(`provider "x" { a = file("../data/a.txt") }`), want: []string{"FILE-UNCOVERED", "(inline:1)"}},
		"locked version":                   {fields: provider, files: tree{"app/.terraform.lock.hcl": `provider "registry.opentofu.org/acme/x" { version = "1.0.0" }`}},
		"another locked version":           {fields: provider, files: tree{"app/.terraform.lock.hcl": `provider "registry.opentofu.org/acme/x" { version = "1.1.0" }`}, want: []string{"LOCKFILE", `"1.0.0"`, "has 1.1.0"}},
		"source from an expression":        {main: byVariable, fields: `"variables": {"m": {"fromExpression": "unit.u.o"}}`, want: []string{"warning", "only in a run"}},
		"extra file through a link":        {files: tree{"app/out": "-> ../data"}, fields: `"extraFiles": [{"source": "data/a.txt", "destination": "out/b"}]`, want: []string{"not a file inside"}},
		"generated files and no module":    {fields: `"source": {"path": "gone"}, ` + provider, want: []string{"MODULE-MISSING"}},
		"same backend":                     {fields: `"context": {"backend": {"name": "b", "type": "http"}}`},
		"other backend":                    {fields: `"context": {"backend": {"name": "b", "type": "s3"}}`, want: []string{"app/backend.tf:2", "CLASH"}},
		"same provider":                    {main: `provider "x" {}`, fields: provider, want: []string{"app/main.tf:1", "CLASH"}},
		"aliased provider":                 {main: "provider \"x\" { alias = \"b\" }\n" + requires(`{ source = "acme/x" }`), fields: provider},
		"other provider version":           {main: requires(`{ version = "2.0.0" }`), fields: provider, want: []string{"CLASH"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{
				"app/main.tf": c.main, "app/backend.tf": backendBlock("http", ""), "app/.terraform.lock.hcl": "",
				"mods/a/main.tf": "", "mods/b/main.tf": "", "data/a.txt": "text",
			}
			maps.Copy(files, c.files)
			_, faults := inspect(t, cmp.Or(c.tool, config.OpenTofu), files, driver.InspectRequest{Fields: spec(t, c.fields), Outputs: c.outputs, Environment: c.env})
			if len(faults) != min(1, len(c.want)) || strings.Contains(faults.Error(), "canary") {
				t.Fatalf("got %v", faults)
			}
			for _, part := range c.want {
				if got := fmt.Sprint(faults[0].Severity, " ", faults[0]); !strings.Contains(got, part) {
					t.Errorf("%q lacks %q", got, part)
				}
			}
		})
	}
}

func TestIgnoredFilesThatTheToolWouldLoad(t *testing.T) {
	files := tree{"app/main.tf": backendBlock("http", "") + `module "m" { source = "./m" }`, "app/m/main.tf": "", "app/.terraform.lock.hcl": ""}
	for name, want := range map[string]string{
		"terraform.tfvars": "error", "x.auto.tfvars.json": "error", "more.tf": "error", "override.tf": "warning", "other.tfvars": "", "main.tf": "",
		"m/more.tf": "error", "m/main.tf": "", "m/terraform.tfvars": "",
	} {
		_, faults := inspect(t, config.OpenTofu, files, driver.InspectRequest{Fields: spec(t, ""), Disk: tree{"app/" + name: ""}.fs()})
		got := ""
		if faults.Has(config.CodeFileIgnored) {
			got = string(faults[0].Severity)
		}
		if got != want {
			t.Errorf("%s: got %v, want %q", name, faults, want)
		}
	}
}

func TestASensitiveOutputGoesOnlyIntoASecretVariable(t *testing.T) {
	files := tree{"app/.terraform.lock.hcl": "", "app/main.tf": backendBlock("http", "") +
		"variable \"db\" { sensitive = true }\nvariable \"token\" { ephemeral = true }\nvariable \"plain\" {}"}
	const reference = `{"fromUnit": {"unit": "u", "output": "o"}}`
	_, faults := inspect(t, config.OpenTofu, files, driver.InspectRequest{
		Fields:           spec(t, `"variables": {"db": {"password": `+reference+`}, "token": `+reference+`, "plain": [`+reference+`]}`),
		SecretReferences: []digest.Pointer{"/variables/db/password", "/variables/token", "/variables/plain/0"},
	})
	if len(faults) != 1 || faults[0].Code != driver.CodeOutputSensitive || faults[0].Field != "/variables/plain/0" || !faults.HasErrors() {
		t.Errorf("got %v", faults)
	}
}

func TestASecretInAnExtraFilesContentIsNamedAndNotQuoted(t *testing.T) {
	files := tree{"app/.terraform.lock.hcl": "", "app/main.tf": backendBlock("http", "") + "variable \"db\" { sensitive = true }\nvariable \"plain\" {}"}
	for entry, want := range map[string]int{
		`"destination": "a.auto.tfvars", "content": "db = \"canary\""`:                   1,
		`"destination": "a.auto.tfvars", "content": "plain = \"canary\""`:                0,
		`"destination": "a.tf", "content": "provider \"x\" { secret_key = \"canary\" }"`: 1,
		`"destination": "a.tf", "content": "provider \"x\" { secret_key = var.db }"`:     0,
	} {
		_, faults := inspect(t, config.OpenTofu, files, driver.InspectRequest{Fields: spec(t, `"extraFiles": [{`+entry+`}]`)})
		faults = slices.DeleteFunc(faults, func(f finding.Finding) bool { return f.Code != config.CodeCredential })
		if len(faults) != want || strings.Contains(faults.Error(), "canary") {
			t.Errorf("%s: got %v, want %d", entry, faults, want)
		}
	}
}
