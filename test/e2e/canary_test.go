package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// canaryModule lets each secret lose its mark, and prints it. The made one is unknown until apply.
const canaryModule = `
terraform {
  backend "http" {}
}

variable "from_sops" {}
variable "from_file" { sensitive = true }
variable "size" { type = number }

resource "terraform_data" "seed" { triggers_replace = var.size }

resource "terraform_data" "all" {
  input            = [var.from_sops, var.from_file, sensitive(join("", ["can", "ary-made-", terraform_data.seed.id]))]
  triggers_replace = var.size

  provisioner "local-exec" {
    command = "sh ../spill.sh ${join(" ", self.output)}"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "sh ../spill.sh ${join(" ", self.output)}"
  }
}

output "size" { value = var.size }
output "undeclared" { value = terraform_data.all.output }
output "handed" {
  value     = join("", ["can", "ary-handed"])
  sensitive = true
}
output "hidden" {
  value     = var.from_file
  sensitive = true
}
`

// canarySpill prints all that it can reach, and keeps a copy to show what that was.
const canarySpill = `
{ echo "$@"; env; printf %s "$PEM" | base64; cat "${NYL_PLAN_JSON:-${NYL_INPUTS:-/dev/null}}"; } | tee -a "$SPILL"
echo "$CLOUD_TOKEN" >&2
cue fail-if "${FLAG:-broken}"
`

// canaryEncryption covers the plan alone, so that the test can read the state.
const canaryEncryption = `
key_provider "pbkdf2" "main" {
  passphrase    = "canary-encryption-passphrase"
  iterations    = 200000
  hash_function = "sha256"
}
method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
plan { method = method.aes_gcm.main }
`

const canaryPEM = "-----BEGIN PRIVATE KEY-----\ncanary-pem-first-line\ncanary-pem-second-line\n-----END PRIVATE KEY-----\n"

// canaryProject looks for leaks after every command.
type canaryProject struct {
	*harness.Project
	t       *testing.T
	states  *testenv.StateServer
	origin  *testenv.GitServer
	logs    string
	spill   string
	secrets []string
}

func plantCanaries(t *testing.T, tool harness.Tool) *canaryProject {
	origin, outside := testenv.StartGitServer(t), testenv.TempDir(t)
	p := &canaryProject{
		Project: harness.NewProject(t).In(origin.Clone()), t: t, origin: origin, states: testenv.StartStateServer(t),
		logs: filepath.Join(outside, "logs"), spill: filepath.Join(outside, "spill"),
	}
	key := sealSecrets(t, p.Project, map[string]string{
		"variable": "canary-sops", "pem": canaryPEM, "backend": "canary-backend", "encryption": canaryEncryption, "unused": "canary-unused",
	})
	p.secrets = []string{canaryMark, key, testenv.GitPassword, base64.StdEncoding.EncodeToString([]byte(canaryPEM))[40:60]}
	p.Setenv("SPILL="+p.spill, "CLOUD_TOKEN=canary-passed", "DATABASE_URL=postgres://app:canary-url@db/app", "STRAY=canary-stray")

	encryption := ""
	if tool == harness.OpenTofu {
		encryption = ", TF_ENCRYPTION: encryption"
	}
	const passthrough = "passthrough: [SPILL, 'CLOUD_*', DATABASE_URL], credentials: {command: [sh, assume.sh]}"
	const hook = "[env, FLAG=hook, sh, ../spill.sh]"
	p.Write("assume.sh", `printf '{"ASSUMED": "%sary-assumed-%s"}' can "$NYL_ACCESS"`)
	p.Git("add", "secrets.enc.json")
	p.Git("mv", "secrets.enc.json", "default.enc.json")
	p.Write("nyl.toml", strings.Replace(sopsProvider, "secrets.enc", "{{ environment.name }}.enc", 1)+"[state]\nrepository = \"origin\"\n")
	p.Write(".gitignore", "private.tfvars\n")
	p.Write("private.tfvars", `from_file = "canary-file"`)
	p.Write("spill.sh", canarySpill)
	p.Write("app/main.tf", canaryModule)
	p.Write("app/.terraform.lock.hcl", "")
	p.Write("units.yaml", harness.Manifest(tool.Kind, "app",
		"source: {path: app}", "backend: "+p.states.Backend("app"), "variables: {size: 1}",
		"varFiles: [private.tfvars]", "externalFiles: [private.tfvars]", "sync: {period: 1s}",
		"env: {"+passthrough+", secrets: {TF_VAR_from_sops: variable, PEM: pem, TF_HTTP_PASSWORD: backend"+encryption+"}}",
		"checks: [{name: spill, command: [env, FLAG=objection, sh, spill.sh]}]",
		"outputs: {size: {type: integer}, hidden: {type: string, sensitive: true}, handed: {type: string, sensitive: true}}",
		"hooks: {beforePlan: ["+hook+"], beforeApply: ["+hook+"], afterApply: ["+hook+"], onFailure: ["+hook+"]}",
	)+harness.Manifest("Command", "job",
		`command: [sh, -c, 'sh spill.sh && cue outputs "{\"token\": \"$CLOUD_TOKEN\"}"']`,
		"verify: [sh, spill.sh]", "teardown: [sh, spill.sh]", "idempotent: true",
		"values: {handed: {fromUnit: {unit: app, output: handed}}}",
		"env: {"+passthrough+", secrets: {PEM: pem}}", "outputs: {token: {type: string, sensitive: true}}",
	))
	p.Commit("Plant secrets")
	return p
}

// nyl runs a command whose words have no spaces.
func (p *canaryProject) nyl(status int, command string) harness.Result {
	p.t.Helper()
	args := strings.Fields(command)
	if slices.Contains([]string{"plan", "reconcile", "verify", "sync", "teardown"}, args[0]) {
		args = append(args, "--unit-log-dir", p.logs)
	}
	result := p.Run(args...).Want(status)
	p.search("what `nyl "+command+"` printed", result.Stdout+result.Stderr)
	for _, file := range filesWithCanaries(p.logs, p.Getenv("TMPDIR"), p.Getenv("NYL_RUN_DIR"), p.Getenv("HOME"), filepath.Join(p.Dir, ".git")) {
		// A rescued state is kept on purpose, for its owner alone.
		if info, err := os.Stat(file); err != nil || !strings.Contains(file, "/.git/nyl/rescued/") || info.Mode().Perm() != 0o600 {
			p.t.Errorf("`nyl %s` left a secret in %s", command, file)
		}
	}
	return result
}

func (p *canaryProject) search(where, text string) {
	p.t.Helper()
	for line := range strings.Lines(text) {
		if slices.ContainsFunc(p.secrets, func(secret string) bool { return strings.Contains(line, secret) }) {
			p.t.Errorf("a secret is in %s: %s", where, line)
		}
	}
}

func (p *canaryProject) resize(from, to string) {
	p.Replace("units.yaml", "{size: "+from+"}", "{size: "+to+"}")
	p.Commit("Resize")
}

func TestNoCanaryEscapes(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := plantCanaries(t, tool)
		p.succeedEverywhere()
		p.failEverywhere()
		if testenv.ByEffort(false, true) {
			p.repairAndTearDown()
		}

		for _, repo := range []*testenv.Repo{p.Repo, p.origin.Bare} {
			objects := repo.Git("cat-file", "--batch-all-objects", "--batch")
			p.search("an object of "+repo.Dir, objects)
			if !strings.Contains(objects, "CLOUD_TOKEN=***") {
				t.Errorf("%s has no record that quotes a failure, so the search proves little", repo.Dir)
			}
		}
		spilled, _ := os.ReadFile(p.spill)
		for _, route := range []string{"sops", "file", "made", "pem", "backend", "passed", "url", "handed", "assumed-read", "assumed-write"} {
			if !strings.Contains(string(spilled), "canary-"+route) {
				t.Errorf("canary-%s was never printed, so the search proves nothing of it", route)
			}
		}
		for _, unadmitted := range []string{"canary-stray", "canary-unused", "SOPS_AGE_KEY"} {
			if strings.Contains(string(spilled), unadmitted) {
				t.Errorf("%s reached a unit", unadmitted)
			}
		}
	})
}

func (p *canaryProject) succeedEverywhere() {
	for _, command := range testenv.ByEffort([]string{"state init", "reconcile", "get unit app"}, []string{
		"validate", "update provider-locks", "update source-locks", "init", "state init",
		"plan -o markdown", "reconcile", "sync", "graph", "get outputs -u app", "get unit app", "get unit job",
	}) {
		p.nyl(0, command)
	}
	p.nyl(1, "get output app/hidden")
	p.nyl(1, "get output job/token --allow-stale")
}

func (p *canaryProject) failEverywhere() {
	p.Raise("broken")
	p.nyl(3, "verify -o json")

	p.resize("1", "many")
	p.nyl(3, "plan -u app -o markdown")

	p.resize("many", "2")
	p.Raise("objection")
	p.nyl(2, "reconcile -u app -o json").Report().WantFinding("NYL-CHECK-FAILED", "***")
	p.Lower("objection")

	p.Raise("hook")
	p.nyl(3, "reconcile -u app -o json").Report().WantFinding("NYL-HOOK-FAILED", "onFailure")
	p.Lower("hook")

	p.nyl(3, "reconcile -u app -u job --refresh --quiet-unit-output")
	p.nyl(3, "teardown -u job --yes -o json")
	p.Lower("broken")

	// This backend's refusal leaves the only copy of the state on disk, secrets and all.
	p.states.RejectWrites(true)
	p.nyl(3, "reconcile -u app -o json").Report().WantStates("app=held")
	p.states.RejectWrites(false)
	for _, command := range []string{"status", "status -o json", "get unit app", "get unit job"} {
		p.nyl(0, command)
	}
}

func (p *canaryProject) repairAndTearDown() {
	rescued, _ := filepath.Glob(filepath.Join(p.Dir, ".git/nyl/rescued/*/*/*"))
	if len(rescued) != 1 {
		p.t.Fatalf("the rescued states are %v, want one", rescued)
	}
	p.nyl(1, "exec -u app --reason try -- plan -var from_sops=canary-typed -var size=canary-file")
	p.nyl(0, "exec -u app --reason push -- state push "+rescued[0])
	p.nyl(0, "resume -u app")
	p.nyl(0, "hold -u job --reason wait")
	p.nyl(0, "resume -u job")
	p.nyl(0, "recover -u job --retry --reason checked")

	review := p.nyl(0, "plan --destroy --all -o json").Report()
	p.nyl(0, "teardown --all --yes --approve app="+review.Units["app"].ChangeDigest)
	p.nyl(0, "history")
	p.nyl(1, "state mv app other")
	p.nyl(1, "state forget -u app --reason gone")
	p.nyl(0, "lease break --reason stuck")
}
