// Package cluster gives tests the one-node Kubernetes of scripts/cluster.sh,
// which also starts them inside its network. Servers that a test starts on
// loopback are therefore in reach of its pods.
//
//	ns := cluster.NewNamespace(t)
//	p := ns.NewProject()
//	p.Write("runner.yaml", ns.Runner("cluster", ns.Worker(p)))
//	p.Write("db.yaml", harness.Manifest("Command", "db", "runner: cluster", "command: [cue, count, db]"))
//	p.Commit("Add db")
//	p.JSON(0, "reconcile").WantExecuted("db")
package cluster

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// The images that the node has. images.sh says what is in them.
const (
	WorkerImage = "nyl.test/worker:1"
	PauseImage  = "nyl.test/pause:1"
)

// The API server's address, which a pod must be told, since there are no Services.
const (
	APIHost = "127.0.0.1"
	APIPort = "16443"
)

const kubeletAddress = "127.0.0.1:10250"

// It is read before a test can hide the user's settings.
var clusterDir = os.Getenv("NYL_CLUSTER_DIR")

// path returns the path of one of the cluster's files.
func path(t testing.TB, name string) string {
	t.Helper()
	if clusterDir == "" {
		t.Fatal("there is no cluster: run this test with `scripts/cluster.sh test -run NAME`")
	}
	return filepath.Join(clusterDir, name)
}

// Kubectl runs kubectl as the administrator, and returns its trimmed output.
func Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := kubectl(t, "", args...)
	must(t, err)
	return output
}

// Apply creates or changes the objects of a YAML or JSON text.
func Apply(t testing.TB, objects string) {
	t.Helper()
	_, err := kubectl(t, objects, "apply", "--server-side", "--force-conflicts", "--validate=false", "--filename=-")
	must(t, err)
}

func kubectl(t testing.TB, input string, args ...string) (string, error) {
	t.Helper()
	own := []string{"--kubeconfig=" + path(t, "kubeconfig"), "--cache-dir=" + path(t, "kubecache")}
	return run(input, testenv.Tool(t, "kubectl"), append(own, args...)...)
}

// Evict asks the Eviction API to end a pod, as draining its node does.
func Evict(t testing.TB, namespace, pod string) {
	t.Helper()
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)
	_, err := kubectl(t, eviction, "create", "--raw=/api/v1/namespaces/"+namespace+"/pods/"+pod+"/eviction", "--filename=-")
	must(t, err)
}

// KillContainer ends every process of a pod's first container at once, with no grace.
func KillContainer(t testing.TB, namespace, pod string) {
	t.Helper()
	id := Kubectl(t, "get", "--namespace="+namespace, "pod/"+pod, "--output=jsonpath={.status.containerStatuses[0].containerID}")
	_, err := run("", testenv.Tool(t, "ctr"), "--address="+path(t, "containerd.sock"), "--namespace=k8s.io",
		"tasks", "kill", "--signal=SIGKILL", strings.TrimPrefix(id, "containerd://"))
	must(t, err)
}

// RestartKubelet kills the kubelet, and returns when the next one answers.
// Pods go on, but every exec stream breaks, those of parallel tests too.
func RestartKubelet(t testing.TB) {
	t.Helper()
	old := readFile(t, path(t, "kubelet.pid"))
	_, err := run("", "nsenter", "--pid=/proc/"+readFile(t, path(t, "pid"))+"/ns/pid_for_children", "sh", "-c", "kill -KILL "+old)
	must(t, err)
	harness.WaitFor(t, "the next kubelet", func() bool {
		if readFile(t, path(t, "kubelet.pid")) == old {
			return false
		}
		connection, err := net.Dial("tcp", kubeletAddress)
		return err == nil && connection.Close() == nil
	})
}

// NodeLogs returns the logs of the cluster's programs, and of every pod that
// still exists. The kubelet removes a pod's log soon after the pod.
func NodeLogs(t testing.TB) string {
	t.Helper()
	var logs strings.Builder
	for _, pattern := range []string{"*.log", "log/pods/*/*/*.log"} {
		files, err := filepath.Glob(path(t, pattern))
		must(t, err)
		for _, file := range files {
			content, err := os.ReadFile(file)
			if !os.IsNotExist(err) {
				must(t, err)
			}
			fmt.Fprintf(&logs, "==> %s <==\n%s\n", file, content)
		}
	}
	return logs.String()
}

// Objects returns every object of a namespace as JSON, followed by the decoded
// values of its Secrets, for a search for what must not be there.
func Objects(t testing.TB, namespace string) string {
	t.Helper()
	kinds := strings.Fields(Kubectl(t, "api-resources", "--namespaced", "--verbs=list", "--output=name"))
	text := Kubectl(t, "get", "--namespace="+namespace, strings.Join(kinds, ","), "--output=json")
	var list struct {
		Items []struct {
			Kind string
			Data json.RawMessage
		}
	}
	must(t, json.Unmarshal([]byte(text), &list))
	texts := []string{text}
	for _, item := range list.Items {
		if item.Kind != "Secret" || item.Data == nil {
			continue
		}
		var data map[string][]byte
		must(t, json.Unmarshal(item.Data, &data))
		for _, value := range data {
			texts = append(texts, string(value))
		}
	}
	return strings.Join(texts, "\n")
}

func run(input, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return strings.TrimSpace(string(content))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
