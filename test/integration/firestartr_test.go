//go:build integration

package integration

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

// The keys of the claims. The last ends in digits alone, as a chunk of a kubernetes state does.
const (
	networkKey = "7d1c0b52-51f0-4b0e-9a53-0c6f1f3f9a01"
	standbyKey = "7d1c0b52-51f0-4b0e-9a53-0c6f1f3f9a02"
	reportKey  = "7d1c0b52-51f0-4b0e-9a53-0c6f1f3f9a03"
	queueKey   = "7d1c0b52-51f0-4b0e-9a53-0c6f1f3f9a04"
	serviceKey = "7d1c0b52-51f0-4b0e-9a53-000000000005"

	databasePassword = "password-of-the-database"
	proxyPassword    = "password-of-the-proxy"
)

const networkModule = `variable "zones" { type = list(string) }
variable "tags" { type = map(string) }
resource "random_pet" "name" { keepers = merge(var.tags, { zones = join(",", var.zones) }) }
output "name" { value = random_pet.name.id }
output "zones" { value = var.zones }
output "token" {
  value     = "token-of-${random_pet.name.id}"
  sensitive = true
}
`

const serviceModule = `variable "url" {}
variable "zones" { type = list(string) }
variable "token" { sensitive = true }
variable "password" { sensitive = true }
resource "tls_private_key" "this" { algorithm = "ED25519" }
resource "terraform_data" "this" { triggers_replace = [var.url, var.zones, var.token, var.password, file("conf/motd.txt"), "{{ unit.name }}"] }
`

const (
	queueModule = `variable "network" {}
resource "terraform_data" "queue" { input = [var.network, file("settings.txt")] }
`
	reportTop    = `resource "terraform_data" "report" { input = local.title }` + "\n"
	reportNested = `locals { title = "weekly" }` + "\n"
)

// firestartr applies workspaces with the bare tool, in the files that Firestartr's operator writes.
type firestartr struct {
	t       *testing.T
	environ []string
}

// apply returns the workspace's folder.
func (f firestartr) apply(backend, values string, files map[string]string) string {
	f.t.Helper()
	dir := testenv.TempDir(f.t)
	files = maps.Clone(files)
	files["firestartr-terraform.tf"], files["terraform.tfvars.json"] = "terraform {\n"+backend+"\n}\n", values
	for name, content := range files {
		writeBelow(f.t, dir, name, content)
	}
	f.run(dir, "tofu", "init", "-input=false")
	f.run(dir, "tofu", "apply", "-input=false", "-auto-approve")
	return dir
}

func (f firestartr) run(dir, program string, args ...string) string {
	f.t.Helper()
	cmd := exec.Command(testenv.Tool(f.t, program), args...)
	cmd.Dir, cmd.Env = dir, f.environ
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func writeBelow(t *testing.T, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func indented(text string, spaces int) string {
	return strings.ReplaceAll("\n"+strings.TrimSuffix(text, "\n"), "\n", "\n"+strings.Repeat(" ", spaces))
}

func TestFirestartrClaimsAreAdopted(t *testing.T) {
	t.Parallel()
	bucket, cluster := servers.StartMinIO(t), servers.StartKubernetes(t)
	p := harness.NewProject(t)
	p.Setenv("KUBE_CONFIG_PATH="+cluster.Kubeconfig(), "AWS_EC2_METADATA_DISABLED=true")
	operator := firestartr{t, append(p.Environ(), bucket.Environ()...)}
	modules := testenv.NewRepo(t)
	modules.Write("queue/main.tf", queueModule)
	modules.Write("queue/settings.txt", "the module's own")
	modules.Commit("Add the queue")
	modules.Git("tag", "v1")

	applied := applyAsFirestartr(operator, bucket)
	states := func() map[string]string {
		all := map[string]string{serviceKey: string(cluster.Request(t, http.MethodGet, stateSecrets+serviceKey, nil))}
		for _, key := range []string{networkKey, standbyKey, reportKey, queueKey} {
			all[key] = bucket.State(t, key)
		}
		return all
	}
	before := states()

	writeClaims(p, "git::file://"+modules.Dir+"//queue?ref=v1")
	p.Commit("Add the claims")
	p.Git("rm", "--quiet", "nyl.toml")
	rendered := testenv.TempDir(t)
	writeBelow(t, rendered, "resources.yaml", renderedResources(bucket))

	imported := p.JSON(0, "import", "firestartr", "--rendered", rendered)
	imported.WantFinding("NYL-INIT-UNDECIDED", "state-user/id", "state-user/key", "proxy/password", "database/password")
	writeSecrets(p, operator)
	p.JSON(0, "update", "source-locks")
	p.JSON(0, "update", "provider-locks", "--track")
	p.Commit("Move to nyl")
	p.JSON(0, "validate")
	p.JSON(0, "adopt").WantStates("network=current", "network-standby=current", "report=current", "queue=current", "service=current")
	p.JSON(0, "reconcile").WantExecuted()

	if after := states(); !maps.Equal(before, after) {
		t.Errorf("the states changed from\n%v\nto\n%v", before, after)
	}
	for _, dir := range applied {
		operator.run(dir, "tofu", "plan", "-input=false", "-detailed-exitcode")
	}
	p.JSON(0, "import", "firestartr")
	if changed := p.Git("status", "--porcelain"); changed != "" {
		t.Errorf("a second import changed\n%s", changed)
	}
	history := p.Git("log", "--all", "--patch")
	for _, secret := range []string{servers.MinIOPassword, databasePassword, proxyPassword} {
		if strings.Contains(history, secret) {
			t.Errorf("%s is in Git", secret)
		}
	}
}

func applyAsFirestartr(operator firestartr, bucket *servers.MinIO) (dirs []string) {
	inBucket := func(key string) string {
		return fmt.Sprintf(`backend "s3" {
  bucket = "state"
  region = "us-east-1"
  endpoint = %q
  use_path_style = "true"
  skip_credentials_validation = "true"
  skip_requesting_account_id = "true"
  skip_metadata_api_check = "true"
  key = %q
}`, bucket.URL(), key)
	}
	network := operator.apply(inBucket(networkKey), `{"zones": ["a", "b"], "tags": {"team": "net", "tier": "main"}}`, map[string]string{"firestartr-main.tf": networkModule})
	standby := operator.apply(inBucket(standbyKey), `{"zones": ["c", "b"], "tags": {"team": "net", "tier": "standby"}}`, map[string]string{"firestartr-main.tf": networkModule})
	name, standbyName := operator.run(network, "tofu", "output", "-raw", "name"), operator.run(standby, "tofu", "output", "-raw", "name")
	return []string{
		network, standby,
		operator.apply(inBucket(reportKey), `{}`, map[string]string{"firestartr-main.tf": reportTop + reportNested}),
		operator.apply(inBucket(queueKey), fmt.Sprintf(`{"network": %q}`, name), map[string]string{"main.tf": queueModule, "settings.txt": "the claim's"}),
		operator.apply(fmt.Sprintf("backend \"kubernetes\" {\n  secret_suffix = %q\n  namespace = \"default\"\n}", serviceKey),
			fmt.Sprintf(`{"url": "https://%s/${path}/\"%s\"", "zones": ["c", "b"], "token": "token-of-%[1]s", "password": %[3]q}`, name, standbyName, databasePassword),
			map[string]string{
				"firestartr-main.tf": serviceModule, "conf/motd.txt": "welcome",
				"firestartr-providers.tf.json": `{"provider": {"tls": [{"proxy": {"url": "http://127.0.0.1:1", "username": "me", "password": "` + proxyPassword + `"}}]}}`,
			}),
	}
}

func writeClaims(p *harness.Project, queueAddress string) {
	claim := func(name, terraform string) {
		p.Write("claims/"+name+"/claim.yaml", "kind: TFWorkspaceClaim\nname: "+name+"\nowner: group:platform\nproviders:\n  terraform:\n    name: "+name+indented(terraform, 4)+"\n")
	}
	p.Write(".config/claims_defaults.yaml", "TFWorkspaceClaim: {providers: {terraform: {context: {backend: {name: bucket}}}}}\n")
	p.Write("claims/network/main.tf", networkModule)
	claim("network", `source: Inline
tfStateKey: `+networkKey+`
policy: apply
sync: {enabled: true, period: 1h, policy: apply}
values: {zones: [a, b], tags: {team: net, tier: main}}
context: {providers: [{name: random}]}
variants:
  - name: standby
    overrides:
      values: {zones: [c], tags: {tier: standby}}
      sync: {enabled: true, schedule: '0 6 * * *'}`)
	p.Write("claims/report/main.tf", reportTop)
	p.Write("claims/report/parts/main.tf", reportNested)
	claim("report", "source: Inline\nvalues: {}")
	p.Write("claims/queue/settings.txt", "the claim's")
	claim("queue", `source: Remote
module: `+queueAddress+`
tfStateKey: `+queueKey+`
files: [{source: settings.txt, destination: settings.txt}]
values: {network: '${{ tfworkspace:network:outputs.name }}'}`)
	p.Write("claims/service/motd.txt", "welcome")
	claim("service", `source: Inline
tfStateKey: `+serviceKey+`
policy: full-control
context: {backend: {name: cluster}, providers: [{name: tls}]}
files: [{source: motd.txt, destination: conf/motd.txt}]
values:
  url: 'https://${{ tfworkspace:network:outputs.name }}/${path}/"${{tfworkspace:network-standby:outputs.name}}"'
  zones: ${{ tfworkspace:network-standby:outputs.zones }}
  token: ${{ tfworkspace:network:outputs.token }}
  password: ${{ secret:database.password }}
module: |`+indented(serviceModule, 2))
}

// renderedResources is what kubectl prints.
func renderedResources(bucket *servers.MinIO) string {
	return `apiVersion: v1
kind: List
items:
  - kind: FirestartrProviderConfig
    metadata: {name: bucket}
    spec:
      type: aws
      config: >
        {"bucket": "state", "region": "us-east-1", "endpoint": "` + bucket.URL() + `", "use_path_style": true,
        "skip_credentials_validation": true, "skip_requesting_account_id": true, "skip_metadata_api_check": true,
        "access_key": "${{ secrets.id }}", "secret_key": "${{ secrets.key }}"}
      secrets: {id: {secretRef: {name: state-user, key: id}}, key: {secretRef: {name: state-user, key: key}}}
  - kind: FirestartrProviderConfig
    metadata: {name: cluster}
    spec: {type: kubernetes, config: '{"namespace": "default"}'}
  - kind: FirestartrProviderConfig
    metadata: {name: random}
    spec: {type: random, source: hashicorp/random, version: '>= 3', config: '{}'}
  - kind: FirestartrProviderConfig
    metadata: {name: tls}
    spec:
      type: tls
      source: hashicorp/tls
      version: '>= 4'
      config: '{"proxy": {"url": "http://127.0.0.1:1", "username": "me", "password": "${{ secrets.proxy }}"}}'
      secrets: {proxy: {secretRef: {name: proxy, key: password}}}
  - kind: FirestartrTerraformWorkspace
    metadata:
      name: network-standby-` + standbyKey + `
      annotations: {firestartr.dev/claim-ref: TFWorkspaceClaim/network, firestartr.dev/variant-of: network}
    spec: {firestartr: {tfStateKey: ` + standbyKey + `}}
  - kind: FirestartrTerraformWorkspace
    metadata:
      name: report-` + reportKey + `
      annotations: {firestartr.dev/claim-ref: TFWorkspaceClaim/report}
    spec: {firestartr: {tfStateKey: ` + reportKey + `}}
`
}

func writeSecrets(p *harness.Project, operator firestartr) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		operator.t.Fatal(err)
	}
	p.Setenv("SOPS_AGE_KEY=" + identity.String())
	p.Write("secrets.enc.yaml", fmt.Sprintf("state-user: {id: minio-test-user, key: %s}\nproxy: {password: %s}\ndatabase: {password: %s}\n",
		servers.MinIOPassword, proxyPassword, databasePassword))
	operator.run(p.Dir, "sops", "--encrypt", "--in-place", "--age", identity.Recipient().String(), "secrets.enc.yaml")
}
