package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf(`{"clusters": [{"name": "c", "cluster": {"server": %q}}], "current-context": "ops",
		"contexts": [{"name": "ops", "context": {"cluster": "c", "namespace": "team"}}]}`, server.URL)
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", file)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	client, err := Connect("")
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAThrottledRequestIsSentAgainWithItsBody(t *testing.T) {
	tries := 0
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if tries++; tries < 3 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		_, _ = io.Copy(w, r.Body)
	})
	stored, err := client.Secrets(client.Namespace).Create(t.Context(), Secret{Meta: Meta{Name: "s"}, Data: map[string][]byte{"k": []byte("v")}})
	if err != nil || tries != 3 || string(stored.Data["k"]) != "v" || client.Namespace != "team" {
		t.Fatalf("got %+v, %v after %d tries in %s", stored, err, tries, client.Namespace)
	}
}

func TestARefusalHasTheClustersReason(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden", "message": "bob may not", "code": 403}`)
	})
	_, listErr := client.Jobs("team").List(t.Context(), Selector{})
	execErr := client.Exec(t.Context(), Exec{Namespace: "team", Pod: "p", Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard})
	for _, err := range []error{listErr, execErr} {
		if !IsRefusal(err) || err.Error() != "bob may not" {
			t.Errorf("got %#v", err)
		}
	}
}

func TestAWatchEndsWhenItsVersionIsTooOld(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"type": "DELETED", "object": {"metadata": {"name": %q}}} {"type": "ERROR", "object": {"code": 410}}`, r.FormValue("labelSelector"))
	})
	var seen []Change[Pod]
	err := client.Pods("team").Watch(t.Context(), Selector{Labels: map[string]string{"b": "2", "a": "1"}}, "7", func(c Change[Pod]) { seen = append(seen, c) })
	if err != nil || len(seen) != 1 || !seen[0].Deleted || seen[0].Object.Name != "a=1,b=2" {
		t.Fatalf("got %+v, %v", seen, err)
	}
}

func TestAnUnknownContextIsNamed(t *testing.T) {
	serve(t, http.NotFound)
	if _, err := Connect("nowhere"); err == nil || !strings.Contains(err.Error(), "nowhere") {
		t.Fatalf("got %v", err)
	}
}
