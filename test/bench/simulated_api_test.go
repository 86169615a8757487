package bench

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"nyl/internal/kube"
	"nyl/internal/runner/keeper"
	"nyl/internal/runner/stream"
)

// simulatedCluster answers the requests that nyl makes, over TLS. Each Job at once has a
// running pod, which is a real keeper in this process.
type simulatedCluster struct {
	pod     keeper.Pod
	version string
	// throttle makes every third request a 429.
	throttle bool

	mu       sync.Mutex
	pods     map[string]*simulatedPod
	secrets  map[string]kube.Secret
	changes  chan kube.Pod
	requests map[string]int
}

type simulatedPod struct {
	stream *stream.Stream
	stop   context.CancelFunc
}

// start serves until the test ends, and returns a kubeconfig.
func (c *simulatedCluster) start(t testing.TB) string {
	c.pods, c.secrets, c.requests, c.changes = map[string]*simulatedPod{}, map[string]kube.Secret{}, map[string]int{}, make(chan kube.Pod, 10_000)
	mux, core, jobs := http.NewServeMux(), "/api/v1/namespaces/nyl/", "/apis/batch/v1/namespaces/nyl/jobs"
	none := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }
	mux.HandleFunc("GET "+jobs, none)
	mux.HandleFunc("POST "+jobs, c.createJob)
	mux.HandleFunc("DELETE "+jobs+"/{name}", c.deleteJob)
	mux.HandleFunc("GET "+core+"events", none)
	mux.HandleFunc("GET "+core+"pods", c.watchPods)
	mux.HandleFunc("GET "+core+"pods/{name}/exec", c.exec)
	mux.HandleFunc(core+"secrets", c.serveSecrets)
	mux.HandleFunc("DELETE "+core+"secrets/{name}", c.serveSecrets)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.count("any")%3 == 0 && c.throttle {
			c.count("throttled")
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	t.Cleanup(server.Close)
	authority, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	file := filepath.Join(t.TempDir(), "kubeconfig")
	if err == nil {
		err = os.WriteFile(file, fmt.Appendf(nil, `{"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority-data": %s}}],
			"users": [{"name": "u", "user": {"token": "t"}}], "current-context": "c",
			"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "nyl"}}]}`, server.URL, authority), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func (c *simulatedCluster) count(what string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests[what]++
	return c.requests[what]
}

func (c *simulatedCluster) createJob(w http.ResponseWriter, r *http.Request) {
	var job kube.Job
	if err := json.NewDecoder(r.Body).Decode(&job); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	pod := &simulatedPod{stream.New(stream.Config{Version: keeper.Handshake(c.version), Window: stream.MaxWindow, Patience: 2 * time.Minute}), stop}
	go func() { _ = keeper.Keep(ctx, pod.stream, c.pod) }() // nyl reports a keeper that fails
	c.mu.Lock()
	c.pods[job.Name] = pod
	c.mu.Unlock()
	running := []kube.ContainerStatus{{Name: "worker", State: kube.ContainerState{Running: &struct{}{}}}}
	c.changes <- kube.Pod{Meta: job.Meta, Status: kube.PodStatus{Phase: kube.PhaseRunning, ContainerStatuses: running}}
	fmt.Fprint(w, "{}")
}

func (c *simulatedCluster) deleteJob(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pod, ok := c.pods[r.PathValue("name")]; ok {
		pod.stop()
		delete(c.pods, r.PathValue("name"))
	}
	fmt.Fprint(w, "{}")
}

// watchPods lists no pod, and so tells a watch of all of them.
func (c *simulatedCluster) watchPods(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("watch") == "" {
		c.count("list pods")
		fmt.Fprint(w, "{}")
		return
	}
	for c.count("watch"); ; {
		_ = http.NewResponseController(w).Flush() // a client that is gone ends the context
		select {
		case pod := <-c.changes:
			object, _ := json.Marshal(pod) // it holds nothing that can fail
			fmt.Fprintf(w, `{"type": "ADDED", "object": %s}`, object)
		case <-r.Context().Done():
			return
		}
	}
}

func (c *simulatedCluster) serveSecrets(w http.ResponseWriter, r *http.Request) {
	var posted kube.Secret
	_ = json.NewDecoder(r.Body).Decode(&posted) // only a POST has one
	var found kube.List[kube.Secret]
	c.mu.Lock()
	switch {
	case r.Method == http.MethodPost && r.FormValue("dryRun") == "":
		c.secrets[posted.Name] = posted
	case r.Method == http.MethodDelete:
		delete(c.secrets, r.PathValue("name"))
	case r.Method == http.MethodGet:
		_, job, _ := strings.Cut(r.FormValue("labelSelector"), "/job=")
		if secret, ok := c.secrets[job+"-000"]; ok {
			found.Items = append(found.Items, secret)
		}
	}
	c.mu.Unlock()
	_ = json.NewEncoder(w).Encode(found) // nyl reports an answer that is cut short
}

func (c *simulatedCluster) exec(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	pod, ok := c.pods[r.PathValue("name")]
	c.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	if socket, err := (&websocket.Upgrader{Subprotocols: []string{"v5.channel.k8s.io"}}).Upgrade(w, r, nil); err == nil {
		_ = pod.stream.Attach(&execChannels{Conn: socket}) // nyl connects again if it has to
	}
}

// execChannels is the standard input and output of an exec. Each message starts with its channel's number.
type execChannels struct {
	*websocket.Conn
	unread []byte
}

func (e *execChannels) Read(p []byte) (int, error) {
	for len(e.unread) == 0 {
		_, message, err := e.ReadMessage()
		if err != nil || len(message) == 0 || message[0] != 0 {
			return 0, io.ErrUnexpectedEOF
		}
		e.unread = message[1:]
	}
	n := copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *execChannels) Write(p []byte) (int, error) {
	return len(p), e.WriteMessage(websocket.BinaryMessage, append([]byte{1}, p...))
}
