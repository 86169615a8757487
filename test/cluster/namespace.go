package cluster

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// Namespace is one test's copy of examples/kubernetes/rbac.yaml.
type Namespace struct {
	Name       string // where workers run, as the account nyl-worker
	System     string // where the account nyl is, which runners use
	Kubeconfig string // a file with that account's token, and Name as its namespace

	t testing.TB
}

// NewNamespace returns namespaces that go with the test.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:8])
	ns := &Namespace{Name: name, System: name + "-system", Kubeconfig: filepath.Join(testenv.TempDir(t), "kubeconfig"), t: t}
	Apply(t, ns.Example("rbac.yaml"))
	t.Cleanup(ns.remove)

	must(t, os.WriteFile(ns.Kubeconfig, fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://%s:%s", certificate-authority: %q}}]
users: [{name: nyl, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: nyl, namespace: %s}}]
current-context: test
`, APIHost, APIPort, path(t, "certs/apiserver.crt"), Kubectl(t, "create", "token", "nyl", "--namespace="+ns.System), name), 0o600))
	return ns
}

func (ns *Namespace) remove() {
	for _, name := range []string{ns.Name, ns.System} {
		if ns.t.Failed() {
			state, _ := kubectl(ns.t, "", "get", "--namespace="+name, "jobs,pods,secrets,events") // only a help in reading the failure
			ns.t.Logf("in the namespace %s:\n%s", name, state)
		}
	}
	Kubectl(ns.t, "delete", "namespace", ns.Name, ns.System, "--wait=false")
}

// Example returns a file of examples/kubernetes, with this test's namespaces in it.
func (ns *Namespace) Example(file string) string {
	ns.t.Helper()
	text := readFile(ns.t, filepath.Join(testenv.Root(ns.t), "examples", "kubernetes", file))
	return strings.NewReplacer("nyl-workers", ns.Name, "nyl-system", ns.System).Replace(text) + "\n"
}

// Kubectl runs kubectl as the administrator in the workers' namespace, and returns its trimmed output.
func (ns *Namespace) Kubectl(args ...string) string {
	ns.t.Helper()
	return Kubectl(ns.t, append([]string{"--namespace=" + ns.Name}, args...)...)
}

// Names returns the names of the objects of a kind, such as "pods", in the workers' namespace.
func (ns *Namespace) Names(kind string) []string {
	ns.t.Helper()
	return strings.Fields(ns.Kubectl("get", kind, "--output=jsonpath={.items[*].metadata.name}"))
}

// NewProject returns a project in which nyl has the rights of the account nyl, and no more.
func (ns *Namespace) NewProject() *harness.Project {
	ns.t.Helper()
	p := harness.NewProject(ns.t)
	p.Setenv("KUBECONFIG=" + ns.Kubeconfig)
	return p
}
