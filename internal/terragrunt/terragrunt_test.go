package terragrunt

import (
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/driver"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
)

const (
	s3State = `
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
  config   = { bucket = "b", key = "${get_path_from_repo_root()}.tfstate", skip_bucket_versioning = true, s3_bucket_tags = { a = timestamp() } }
}
`
	appModule = `
variable "text" { type = string }
variable "list" { type = list(string) }
variable "untyped" {}
variable "hidden" { sensitive = true }
`
)

type texts = map[string]string

// describe imports a repository, and returns all that it proposes: a line for each field, finding and file.
// Git ignores the files that have "private" in their names. app/terragrunt.hcl has the text, and a module unless files says otherwise.
func describe(t *testing.T, text string, files, environment texts) string {
	all := texts{
		"app/terragrunt.hcl": text, "app/main.tf": appModule, "modules/app/main.tf": appModule,
		"db/terragrunt.hcl": s3State, "db/main.tf": "output \"host\" { value = \"h\" }\noutput \"zones\" { value = [1] }\noutput \"pass\" {\nvalue = 1\nsensitive = true\n}\n",
	}
	maps.Copy(all, files)
	disk, tracked := fstest.MapFS{}, fstest.MapFS{}
	r := proposal.Repository{Files: driver.Files{FS: tracked, Project: "."}, Disk: disk, Root: "/repo", Ignored: func(name string) bool { return strings.Contains(name, "private") }}
	for _, name := range sortedKeys(all) {
		if all[name] == "" {
			continue
		}
		if disk[name] = (&fstest.MapFile{Data: []byte(all[name])}); !r.Ignored(name) {
			tracked[name], r.Paths = disk[name], append(r.Paths, name)
		}
	}
	proposed, err := find(t.Context(), r, evaluate.Host{LookupEnv: func(name string) (string, bool) { value, ok := environment[name]; return value, ok }})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, d := range proposed.Documents {
		fmt.Fprintf(&out, "%s is %s, disabled %v\n", d.Name, d.Kind, d.Findings.HasErrors())
		for _, field := range d.Spec {
			fmt.Fprintf(&out, "%s %s: %s\n", d.Name, field.Name, strings.ReplaceAll(field.Value.String(), `"`, ""))
		}
		for _, f := range d.Findings {
			fmt.Fprintf(&out, "%s %s %s: %s\n", d.Name, f.Severity, f.Position, f.Message)
		}
	}
	for _, f := range proposed.Findings {
		fmt.Fprintf(&out, "%s %s: %s\n", f.Severity, f.Position, f.Message)
	}
	for _, field := range proposed.Secrets {
		fmt.Fprintf(&out, "secrets.%s = %s\n", field.Name, field.Value)
	}
	for _, file := range proposed.Files {
		fmt.Fprintf(&out, "file %s: %s\n", path.Clean(file.Path), file.Content)
	}
	return out.String()
}

func source(address string) string { return fmt.Sprintf("terraform { source = \"%s\" }\n", address) }

func generate(name, rule, contents string) string {
	return fmt.Sprintf("generate \"g\" {\npath = %q\nif_exists = %q\ncontents = <<EOF\n%s\nEOF\n}\n", name, rule, contents)
}

func nested(block, settings string) string {
	return "terraform {\n" + block + " \"n\" {\n" + strings.ReplaceAll(settings, ";", "\n") + "\n}\n}\n"
}

func backend(kind, config string) string {
	return fmt.Sprintf("remote_state {\nbackend = %q\ngenerate = { path = \"b.tf\", if_exists = \"skip\" }\nconfig = %s\n}\n", kind, config)
}

func TestTranslation(t *testing.T) {
	const needsDB = "dependency \"db\" { config_path = \"../db\" }\n"
	noModule := texts{"app/main.tf": ""}
	for _, c := range []struct {
		name, text string
		// ownState says that the text says all about the state. Otherwise s3State follows it.
		ownState           bool
		files, environment texts
		disabled           bool
		// want lists texts, and after a ! those that must be absent. No result may have "canary".
		want []string
	}{
		{name: "remote_state", want: []string{"app backend: {bucket:b,key:app.tfstate}", "AWS_*", "file nyl-files/backend.tf.in: terraform {"}},
		{name: "BOM and CRLF", text: "\ufeffinputs = {\r\n  text = \"a\"\r\n}\r\n", want: []string{"variables: {text:a}"}},
		{name: "no backend", ownState: true, disabled: true, want: []string{"lies in Terragrunt's cache"}},
		{name: "a state in the unit's folder", ownState: true, files: texts{"app/terraform.tfstate": "{}"}, want: []string{"backend: {path:/repo/app/terraform.tfstate}"}},
		{name: "a state in the folder and a cache", ownState: true, files: texts{"app/terraform.tfstate": "{}", "app/.terragrunt-cache/private": "x"}, disabled: true},
		{name: "a remote module with no remote_state", text: source("github.com/a/b"), ownState: true, disabled: true, want: []string{"can't be located"}},
		{name: "a partial backend", ownState: true, files: texts{"app/b.tf": "terraform {\nbackend \"s3\" { bucket = \"b\" }\n}"}, disabled: true, want: []string{"no value for key"}},
		{
			name: "the module's own file wins under skip", text: backend("s3", `{ bucket = "no", key = "no" }`), ownState: true,
			files: texts{"app/b.tf": "terraform {\nbackend \"gcs\" { bucket = \"own\" }\n}"}, want: []string{"app backend: {bucket:own}"},
		},
		{name: "a key from a program", text: backend("s3", `{ bucket = "b", key = run_cmd("x") }`), ownState: true, disabled: true, want: []string{"app/terragrunt.hcl:4: run_cmd needs"}},
		{name: "a key from an output", text: needsDB + backend("s3", `{ bucket = "b", key = dependency.db.outputs.host }`), ownState: true, disabled: true},
		{name: "an AWS key that a provider would get too", text: backend("s3", `{ bucket = "b", key = "k", secret_key = "canary" }`) + generate("p.tf", "error", `provider "aws" {}`), ownState: true, disabled: true},
		{name: "a key of another S3 server", text: backend("s3", `{ bucket = "b", key = "k", endpoint = "e", secret_key = get_env("S_KEY") }`), ownState: true, want: []string{"AWS_SECRET_ACCESS_KEY:S_KEY"}},
		{
			name: "a backend's password", text: backend("http", `{ address = "http://127.0.0.1/a", password = get_env("CI_TOKEN") }`), ownState: true,
			environment: texts{"CI_TOKEN": "canary"}, want: []string{"secrets:{TF_HTTP_PASSWORD:CI_TOKEN}", `secrets.command = ["printenv"]`},
		},
		{name: "-backend-config", text: nested("extra_arguments", `commands = ["init"]; arguments = ["-backend-config=key=other"]`), want: []string{"app backend: {bucket:b,key:other}"}},
		{name: "-state", text: nested("extra_arguments", `commands = ["apply"]; arguments = ["-state=x"]`), disabled: true, want: []string{"the argument -state"}},
		{name: "a backend in the shell", environment: texts{"TF_CLI_ARGS_init": "-backend-config=key=x"}, disabled: true},
		{name: "a workspace in the shell", environment: texts{"TF_WORKSPACE": "blue"}, want: []string{"app workspace: blue"}},
		{name: "a workspace from a hook", text: nested("before_hook", `commands = ["plan"]; execute = ["tofu", "workspace", "select", "a"]`), disabled: true},

		{name: "a local source", text: source("../modules//app"), files: noModule, want: []string{"app source: {path:modules/app}"}},
		{name: "a missing source", text: source("../absent"), disabled: true, want: []string{"app source: {path:UNKNOWN}"}},
		{name: "the default registry", text: source("tfr:///a/b/aws//.?version=1.2.3"), want: []string{"source: {module:a/b/aws,version:1.2.3}"}},
		{name: "a commit", text: source("git::https://example.com/a//b?ref=" + strings.Repeat("a", 40)), want: []string{"app files: [**]"}},
		{
			name: "a login in the source", text: source(`git::https://ci:${get_env("CI_TOKEN")}@example.com/a?ref=v1`), environment: texts{"CI_TOKEN": "canary"},
			want: []string{"{module:git::https://example.com/a?ref=v1}", "has a login"},
		},
		{name: "a version that is not set", text: source(`github.com/a/b?ref=v${get_env("V")}`), want: []string{"{module:github.com/a/b}", "app policy: observe"}},
		{name: "a ref that is not set", text: source(`github.com/a/b?ref=${get_env("V")}`), want: []string{"{module:github.com/a/b}", "app policy: observe"}},
		{
			name: "copied files", text: "terraform {\nsource = \"../modules/app\"\ninclude_in_copy = [\".in\"]\nexclude_from_copy = [\"*.out\"]\n}\n",
			files: texts{"app/.in": "x", "app/.no": "x", "app/a.out": "x", "app/sub/terragrunt.hcl": s3State, "app/sub/main.tf": "#", "app/.terraform.lock.hcl": `provider "registry.terraform.io/a/b" {}`},
			want:  []string{"source:app/.in}", "{destination:main.tf,replace:true,source:app/main.tf}", "source:app/.terraform.lock.hcl", "app is Terraform", "!.no", "!a.out", "!sub/main.tf"},
		},
		{
			name: "one module with other providers", text: source("../modules/app") + generate("p.tf", "overwrite", `provider "aws" {}`),
			files: texts{"app/main.tf": "", "twin/terragrunt.hcl": source("../modules/app") + s3State}, want: []string{"source:locks/app.lock.hcl", "source:locks/twin.lock.hcl"},
		},

		{name: "inputs by type", text: `inputs = { text = 1, list = "[\"a\"]", untyped = [1], other = run_cmd("x") }`, want: []string{"variables: {list:[a],text:1,untyped:[1]}", "!other"}},
		{name: "inputs of a remote module", text: source("github.com/a/b") + `inputs = { a = [1], b = null }`, files: noModule, want: []string{"values:{TF_VAR_a:[1]}", "variables: {b:null}"}},
		{
			name: "references by type", text: needsDB + `inputs = { text = dependency.db.outputs.zones, list = dependency.db.outputs.host, hidden = dependency.db.outputs.pass }`,
			want: []string{"jsonencode(unit.db.zones)", "jsondecode(unit.db.host)", "hidden:{fromUnit:{output:pass,unit:db}}", "pass:{sensitive:true", "!dependsOn"},
		},
		{name: "a sensitive output for a plain variable", text: needsDB + `inputs = { text = dependency.db.outputs.pass }`, want: []string{"nyl_inputs_override.tf", "sensitive = true"}},
		{name: "a sensitive output in an expression", text: needsDB + `inputs = { hidden = upper(dependency.db.outputs.pass) }`, disabled: true},
		{name: "a sensitive variable", text: `inputs = { hidden = "canary" }`, want: []string{"secrets:{TF_VAR_hidden:TF_VAR_hidden}"}},
		{name: "a sensitive variable from the shell", text: `inputs = { hidden = get_env("PLAIN") }`, environment: texts{"PLAIN": "canary"}, want: []string{"secrets:{TF_VAR_hidden:PLAIN}"}},
		{name: "a password in a map", text: `inputs = { untyped = { password = "canary" } }`, want: []string{"secrets:{TF_VAR_untyped:TF_VAR_untyped}"}},
		{name: "a password beside an output", text: needsDB + `inputs = { untyped = { password = "canary", a = dependency.db.outputs.host } }`, disabled: true},
		{name: "a password in encoded text with an output", text: needsDB + `inputs = { text = jsonencode({ password = "canary", a = dependency.db.outputs.host }) }`, disabled: true},
		{name: "a password in YAML text", text: `inputs = { text = yamlencode({ admin = { password = "canary" } }) }`, want: []string{"secrets:{TF_VAR_text:TF_VAR_text}"}},
		{name: "a password in generated YAML", text: generate("values.yaml", "error", "admin:\n  password: canary"), disabled: true},
		{name: "a password in a generated template", text: generate("p.tf", "error", "locals {\na = <<T\nhost: $${path.module}\npassword: canary\nT\n}"), disabled: true},
		{name: "a token in a generated comment", text: generate("p.tf", "error", "# ghp_canary"+strings.Repeat("a", 30)), disabled: true},
		{name: "a header in a provider", text: generate("p.tf", "error", `provider "a" { headers = { Authorization = "Bearer canary" } }`), want: []string{"Authorization = var.generated_p_1"}},
		{name: "a header in a hook", text: nested("before_hook", `commands = ["plan"]; execute = ["a", "-H", "X-Api-Key: canary"]`), disabled: true},
		{
			name: "several fixed variables", text: `inputs = { text = "${get_env("A", "a")}${get_env("B", "b")}${get_env("C")}" }`, environment: texts{"C": "c"},
			want: []string{"text:abc", "variables A, B were not set", "variable C is fixed"},
		},
		{
			name: "one output in both files of a deep include", text: "include {\npath = \"../c.hcl\"\nmerge_strategy = \"deep\"\n}\n" + `inputs = { list = dependency.db.outputs.zones }`,
			files: texts{"c.hcl": needsDB + `inputs = { list = dependency.db.outputs.zones }`}, want: []string{"try(concat(unit.db.zones, unit.db.zones), unit.db.zones)"},
		},
		{name: "a private file", text: `inputs = { text = file("private.txt") }`, files: texts{"app/private.txt": "canary"}, disabled: true},
		{name: "a secret in env_vars", text: nested("extra_arguments", `commands = ["apply"]; env_vars = { A_TOKEN = "canary", B = get_env("B"), TF_LOG = "1" }`), want: []string{"A_TOKEN:A_TOKEN", "[AWS_*,B,", "!TF_LOG:"}},

		{name: "a credential in a provider", text: generate("p.tf", "error", `provider "a" { token = "canary" }`), want: []string{"token = var.generated_p_1", "TF_VAR_generated_p_1"}},
		{name: "a credential in a backend block", text: generate("p.tf", "error", "terraform {\nbackend \"http\" { password = \"canary\" }\n}"), ownState: true, disabled: true},
		{name: "a credential in another file", text: generate("p.json", "error", `{"password": "canary"}`), disabled: true},
		{name: "a sensitive variable in a generated file", text: generate("a.auto.tfvars", "error", `hidden = "canary"`), disabled: true},
		{name: "an output in a provider", text: needsDB + generate("p.tf", "error", `provider "a" { host = "${dependency.db.outputs.host}" }`), want: []string{"${var.generated_p_1}", "generated_p_1:{fromUnit"}},
		{name: "an output in a label", text: needsDB + generate("p.tf", "error", `provider "${dependency.db.outputs.host}" {}`), disabled: true},
		{name: "if_exists overwrite", text: generate("main.tf", "overwrite", "# new"), want: []string{"destination:main.tf,replace:true"}},
		{name: "if_exists skip", text: generate("main.tf", "skip", "# new"), want: []string{"!# new"}},
		{name: "if_exists overwrite_terragrunt", text: generate("main.tf", "overwrite_terragrunt", "# new"), disabled: true},
		{name: "an old generated file", text: generate("private.tf", "overwrite", "# new"), files: texts{"app/private.tf": "# old"}, want: []string{"# new", "!externalFiles"}},

		{name: "a hook after any apply", text: nested("after_hook", `commands = ["apply", "destroy"]; execute = ["a"]; run_on_error = true`), want: []string{"hooks: {afterApply:[[a]],onFailure:[[a]]}"}},
		{name: "a hook for a plan", text: nested("after_hook", `commands = ["plan"]; execute = ["a"]`), want: []string{"runs at no step", "!hooks:"}},
		{name: "a hook with a secret", text: nested("before_hook", `commands = ["plan"]; execute = ["a", "--token=canary"]`), disabled: true},
		{
			name: "a script for a remote module", text: "terraform {\nsource = \"github.com/a/b\"\nbefore_hook \"n\" {\ncommands = [\"init\"]\nexecute = [\"${get_repo_root()}/x.sh\"]\n}\n}\n",
			files: texts{"x.sh": "#"}, want: []string{"beforePlan:[[./nyl_hooks/x.sh]]", "{destination:nyl_hooks/x.sh,source:x.sh}"},
		},
		{name: "the older retry settings", text: "retryable_errors = [\"a\"]\nretry_max_attempts = 50\n", want: []string{"retry: {attempts:20,errors:[a]}"}},
		{name: "skip", text: "skip = true\n", disabled: true, want: []string{"app/terragrunt.hcl:1: Terragrunt skips"}},
		{name: "order after a skipped unit", text: "dependencies { paths = [\"../db\"] }\n", files: texts{"db/terragrunt.hcl": "skip = true" + s3State}, want: []string{"!dependsOn"}},
		{
			name: "settings", text: "iam_role = \"arn:r\"\nprevent_destroy = true\nterraform_binary = \"terraform\"\nterraform_version_constraint = \"= 1.5.7\"\n",
			want: []string{"assume-role,--role-arn,arn:r", "deletionPolicy: Retain", "app is Terraform", "version: 1.5.7"},
		},
		{name: "an unknown block", text: "novelty {}\n", disabled: true, want: []string{"the block novelty"}},
		{name: "a broken neighbour", files: texts{"db/terragrunt.hcl": "\ninputs = {"}, want: []string{"warning db/terragrunt.hcl:2: the file does not parse", "!db is"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.text += "\n"; !c.ownState {
				c.text += s3State
			}
			got := describe(t, c.text, c.files, c.environment)
			line, _, _ := strings.Cut(got, "\n")
			if !strings.HasPrefix(line, "app is") || !strings.HasSuffix(line, fmt.Sprint("disabled ", c.disabled)) {
				t.Errorf("want app with disabled %v, got:\n%s", c.disabled, got)
			}
			for _, want := range append(c.want, "!canary") {
				if text, absent := strings.CutPrefix(want, "!"); strings.Contains(got, text) == absent {
					t.Errorf("want %s, got:\n%s", want, got)
				}
			}
		})
	}
}
