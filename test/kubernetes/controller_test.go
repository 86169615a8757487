//go:build kubernetes

package kubernetes

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/cluster"
	"nyl/test/harness"
)

// onThisNode changes an example only as far as the node needs: it has no pod network, no Services and no registry.
func onThisNode(example, podIndent string) string {
	return strings.NewReplacer(
		"registry.example.com/nyl-tofu:1", cluster.WorkerImage,
		"\n"+podIndent+"serviceAccountName:", "\n"+podIndent+"hostNetwork: true\n"+podIndent+"serviceAccountName:",
	).Replace(example)
}

func apiVariables(indent string) string {
	return fmt.Sprintf("%[1]s- {name: KUBERNETES_SERVICE_HOST, value: %[2]s}\n%[1]s- {name: KUBERNETES_SERVICE_PORT, value: '%[3]s'}\n", indent, cluster.APIHost, cluster.APIPort)
}

func startController(t *testing.T, ns *cluster.Namespace, server *testenv.GitServer) {
	t.Helper()
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	cluster.Kubectl(t, "create", "secret", "generic", "nyl-git", "--namespace="+ns.System,
		"--from-literal=username="+string(testenv.GitWriter), "--from-literal=password="+testenv.GitPassword)
	cluster.Apply(t, strings.NewReplacer(
		"https://git.example.com/acme/infra.git", server.URL, "https://git.example.com", "http://"+address.Host,
		"--interval=1m", "--interval=1s", "env: &env\n", "env: &env\n"+apiVariables("            "),
	).Replace(onThisNode(ns.Example("deployment.yaml"), "      ")))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(cluster.Kubectl(t, "logs", "--namespace="+ns.System, "--selector=app.kubernetes.io/name=nyl", "--all-containers", "--ignore-errors", "--tail=200"))
		}
	})
}

// controllerPage returns a page of the controller, or nothing while it does not answer.
func controllerPage(path string) string {
	response, err := http.Get("http://127.0.0.1:8080" + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body) // a part of it fails the test as well
	return string(page)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", cmd, err, output)
	}
}

func TestTheExampleDeploysAPushedCommit(t *testing.T) {
	t.Parallel()
	ns, server, states := cluster.NewNamespace(t), testenv.StartGitServer(t), testenv.StartStateServer(t)
	allowPublishing(t, ns)
	p := harness.NewProject(t)
	server.Authorize(p.Repo, testenv.GitWriter)
	p.Git("remote", "add", "origin", server.URL)
	p.Write("nyl.toml", "[state]\nrepository = \"origin\"\n")
	p.Write("runner.yaml", onThisNode(ns.Example("runner.yaml"), "        ")+"            env:\n"+apiVariables("              "))
	module := func(dir, backend, main string) {
		p.WriteModule(dir, main)
		p.Replace(dir+"/backend.tf", "local", backend)
	}
	module("network", "http", `resource "random_id" "zone" { byte_length = 2 }
output "zone" { value = length(random_id.zone.hex) }`)
	testenv.LockProviders(t, "terraform", filepath.Join(p.Dir, "network"))
	module("db", "http", `variable "zone" {}
resource "terraform_data" "db" { input = "one.${var.zone}" }
output "host" { value = terraform_data.db.output }`)
	p.Write("units.yaml",
		harness.Manifest("Terraform", "network", "source: {path: network}", "backend: "+states.Backend("network"), "runner: cluster", "outputs: {zone: {type: integer}}")+
			harness.Manifest("OpenTofu", "db", "source: {path: db}", "backend: "+states.Backend("db"), "runner: cluster", "outputs: {host: {type: string}}",
				"variables: {zone: {fromUnit: {unit: network, output: zone}}}", publishIn(ns.System)))
	push := func(message string) string {
		commit := p.Commit(message)
		p.Git("push", "--quiet", "origin", "HEAD:main")
		return commit
	}
	awaitDeployment := func(commit, host string) (metrics string) {
		t.Helper()
		harness.WaitFor(t, "the host "+host, func() bool {
			metrics = controllerPage("/metrics")
			if strings.Contains(metrics, "nyl_watch_last_reconcile_exit_code") && !strings.Contains(metrics, `exit_code{follow="origin/main"} 0`) {
				t.Fatalf("a reconcile failed:\n%s", metrics)
			}
			return strings.Contains(metrics, commit) && strings.Contains(metrics, `kind="OpenTofu",state="current"} 1`) &&
				secretData(t, ns.System)["host"] == host
		})
		return metrics
	}
	first := push("Add units")
	p.Run("state", "init").Want(0)

	startController(t, ns, server)
	awaitDeployment(first, "one.4")
	p.Replace("db/main.tf", "one.", "two.")
	promtool(t, awaitDeployment(push("Move db"), "two.4"), "check", "metrics")
	if page := controllerPage("/healthz"); page != "ok\n" {
		t.Errorf("/healthz says %q", page)
	}
	if who := cluster.Kubectl(t, "exec", "--namespace="+ns.System, "deployment/nyl", "--", "sh", "-c", "id -u; grep ' / ' /proc/mounts"); !strings.HasPrefix(who, "65532\n") || !strings.Contains(who, " ro,") {
		t.Errorf("the pod is root, or not read-only: %s", who)
	}
	if strings.Contains(cluster.NodeLogs(t), testenv.GitPassword) {
		t.Error("the Git password is in a log")
	}

	// Its grace period is longer than this wait, so only a clean stop ends it in time.
	cluster.Kubectl(t, "delete", "deployment", "nyl", "--namespace="+ns.System)
	harness.WaitFor(t, "the controller to stop", func() bool { return controllerPage("/healthz") == "" })
	p.JSON(0, "status", "--detailed-exitcode").WantStates("network=current", "db=current")
}

func TestTheExampleAlertsFire(t *testing.T) {
	t.Parallel()
	promtool(t, "", "test", "rules", "testdata/alerts_test.yaml")
}

func TestOnlyAStateInASecretHasALimit(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	p := ns.NewProject()
	p.WriteModule("inside", `resource "terraform_data" "a" {}`)
	p.Replace("inside/backend.tf", "local", "kubernetes")
	p.WriteModule("outside", `resource "terraform_data" "a" {}`)
	p.Write("units.yaml", harness.OpenTofu.Unit("outside")+harness.Manifest("OpenTofu", "inside", "source: {path: inside}",
		fmt.Sprintf("backend: {secret_suffix: inside, namespace: %s, config_path: %q}", ns.Name, ns.Kubeconfig)))
	p.Commit("Add units")
	ns.Kubectl("create", "role", "backend", "--verb=get,list,create,update", "--resource=secrets,leases")
	ns.Kubectl("create", "rolebinding", "backend", "--role=backend", "--serviceaccount="+ns.System+":nyl")
	p.JSON(0, "reconcile")

	metrics := p.Run("status", "-o", "prometheus").Want(0).Stdout
	const limit = "nyl_unit_state_size_limit_bytes{"
	if !strings.Contains(metrics, limit+`project="main",environment="default",unit="inside",kind="OpenTofu"} 1048576`) || strings.Count(metrics, limit) != 1 {
		t.Errorf("want a limit for inside alone:\n%s", metrics)
	}
}
