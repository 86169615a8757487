//go:build kubernetes

package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"nyl/test/cluster"
	"nyl/test/harness"
)

// Other tests look for secrets in the cluster and find none, which counts only if the search works.
func TestTheSearchOfTheClusterFindsWhatIsThere(t *testing.T) {
	t.Parallel()
	ns := cluster.NewNamespace(t)
	p := ns.NewProject()
	pod := ns.Worker(p)
	pod.Containers[0].Command = []string{"cue", "print", "in-the-log-of-" + ns.Name, "count", "pod", "wait", "never"}
	cluster.Apply(t, fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: probe, namespace: %s}\nspec: %s", ns.Name, pod))
	ns.Kubectl("create", "secret", "generic", "probe", "--from-literal=key=in-a-secret")

	harness.WaitFor(t, "the pod", func() bool { return p.Runs("pod") == 1 })
	harness.WaitFor(t, "its log", func() bool { return strings.Contains(cluster.NodeLogs(t), "in-the-log-of-"+ns.Name) })
	objects := cluster.Objects(t, ns.Name)
	for _, text := range []string{"in-a-secret", "in-the-log-of-"} {
		if !strings.Contains(objects, text) {
			t.Errorf("the objects don't hold %q", text)
		}
	}
}
