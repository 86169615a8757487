package servers

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"nyl/internal/testenv"
)

const (
	kubernetesToken = "kubernetes-test-token"
	namespacePath   = "/api/v1/namespaces/default"
	secretsPath     = namespacePath + "/secrets"
)

// Kubernetes is the kubernetes backend: an API server on etcd, with no nodes.
// Each state is the Secret tfstate-default-NAME.
type Kubernetes struct {
	url, dir string
}

// StartKubernetes takes some ten seconds, so share it between subtests.
func StartKubernetes(t testing.TB) *Kubernetes {
	t.Helper()
	etcd := startEtcd(t)
	address := freeAddresses(t, 1)[0]
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	k := &Kubernetes{url: "https://" + address, dir: testenv.TempDir(t)}

	key := k.write(t, "accounts.key", signingKey(t))
	tokens := k.write(t, "tokens.csv", []byte(kubernetesToken+`,admin,1,"system:masters"`))
	k.write(t, "kubeconfig", fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, k.url, kubernetesToken))

	cmd := exec.Command(testenv.Tool(t, "kube-apiserver"), "--etcd-servers="+etcd,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--cert-dir="+k.dir,
		"--token-auth-file="+tokens, "--authorization-mode=RBAC",
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer="+k.url,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24")
	serve(t, cmd, syscall.SIGTERM, func() bool { return k.has("/readyz") && k.has(namespacePath) })
	return k
}

func startEtcd(t testing.TB) (url string) {
	t.Helper()
	addresses := freeAddresses(t, 2)
	clients, peers := "http://"+addresses[0], "http://"+addresses[1]
	cmd := exec.Command(testenv.Tool(t, "etcd"), "--data-dir="+testenv.TempDir(t),
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	serve(t, cmd, syscall.SIGTERM, answers(clients+"/health"))
	return clients
}

func signingKey(t testing.TB) []byte {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
}

func (*Kubernetes) Type() string { return "kubernetes" }

func (k *Kubernetes) Settings(name string) string {
	return fmt.Sprintf(`{"secret_suffix": %q, "namespace": "default", "config_path": %q}`, name, k.Kubeconfig())
}

// Kubeconfig is the path of the administrator's configuration.
func (k *Kubernetes) Kubeconfig() string { return filepath.Join(k.dir, "kubeconfig") }

func (*Kubernetes) Environ() []string { return nil }

func (k *Kubernetes) Lose(t testing.TB, name string) (restore func()) {
	t.Helper()
	path := secretsPath + "/tfstate-default-" + name
	// Only what a new Secret may carry: no uid, no resourceVersion.
	var secret struct {
		Metadata struct {
			Name        string            `json:"name"`
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Data map[string][]byte `json:"data"`
	}
	must(t, json.Unmarshal(k.Request(t, http.MethodGet, path, nil), &secret))
	k.Request(t, http.MethodDelete, path, nil)
	return func() {
		t.Helper()
		if k.has(path) { // the tools create an empty state as soon as they look for one
			k.Request(t, http.MethodDelete, path, nil)
		}
		body, err := json.Marshal(secret)
		must(t, err)
		k.Request(t, http.MethodPost, secretsPath, body)
	}
}

// Request calls the API as an administrator, and fails the test if it is refused.
func (k *Kubernetes) Request(t testing.TB, method, path string, body []byte) []byte {
	t.Helper()
	answer, err := k.send(method, path, body)
	must(t, err)
	return answer
}

func (k *Kubernetes) has(path string) bool {
	_, err := k.send(http.MethodGet, path, nil)
	return err == nil
}

func (k *Kubernetes) send(method, path string, body []byte) ([]byte, error) {
	certificate, err := os.ReadFile(filepath.Join(k.dir, "apiserver.crt")) // the server writes it as it starts
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}

	request, err := http.NewRequest(method, k.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+kubernetesToken)
	request.Header.Set("Content-Type", "application/json")
	return send(&http.Client{Transport: transport, Timeout: time.Minute}, request)
}

func (k *Kubernetes) write(t testing.TB, name string, content []byte) (path string) {
	t.Helper()
	path = filepath.Join(k.dir, name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}
