package forges

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"nyl/internal/forge"
)

// front stands between nyl and a forge's API, and implements Faults.
type front struct {
	url  string
	kind forge.Kind
	api  http.Handler

	mutex    sync.Mutex
	faults   []*fault
	requests []string
}

// fault spoils the next count requests that hold the text.
type fault struct {
	text  string
	count int
	spoil http.HandlerFunc
}

func startFront(t testing.TB, kind forge.Kind, api http.Handler) *front {
	f := &front{kind: kind, api: api}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler, request := f.api, r.Method+" "+r.URL.Path
	f.mutex.Lock()
	f.requests = append(f.requests, request)
	for _, fault := range f.faults {
		if fault.count != 0 && strings.Contains(request, fault.text) {
			fault.count--
			handler = fault.spoil
			break
		}
	}
	f.mutex.Unlock()
	handler.ServeHTTP(w, r)
}

func (f *front) add(text string, count int, spoil http.HandlerFunc) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.faults = append(f.faults, &fault{text, count, spoil})
}

func (f *front) Fail(text string, status, count int) {
	f.add(text, count, func(w http.ResponseWriter, r *http.Request) {
		answer := status
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
			if f.kind == forge.GitHub {
				answer = http.StatusForbidden
			}
		}
		refuse(w, answer, "the test spoiled a request with "+r.Header.Get("Authorization")+r.Header.Get("Private-Token"))
	})
}

func (f *front) LoseAnswer(text string) {
	f.add(text, 1, func(_ http.ResponseWriter, r *http.Request) {
		f.api.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
}

func (f *front) GoAway() {
	f.add("", -1, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

func (f *front) Mend() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.faults = nil
}

func (f *front) Requests() []string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.requests)
}

// object is a JSON object. The fakes spell out each key, and so owe nothing to the libraries' types.
type object map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": message})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
