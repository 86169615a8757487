package ociimage

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	memory "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openAgainst(t *testing.T, handler http.Handler, request driver.Request) *execution {
	t.Helper()
	useConfig(t, "{}")
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	request.Fields = fieldsWith(t, fmt.Sprintf(`{"context":{"path":"."},"engine":"buildah","tags":["latest"],"repository":"%s/app"}`, server.Listener.Addr()))
	request.Folders = driver.Folders{Worktree: t.TempDir(), Project: ".", Private: t.TempDir()}
	return must(Driver().Open(t.Context(), request, driver.Host{Log: io.Discard, Masker: secret.NewMasker(), Report: func(driver.Progress) {}})).(*execution)
}

func emptyRegistry() http.Handler { return memory.New(memory.Logger(log.New(io.Discard, "", 0))) }

func TestAnImageIDIsNeverPublished(t *testing.T) {
	e := openAgainst(t, emptyRegistry(), driver.Request{Operation: driver.OperationApply})
	image := must(random.Image(16, 1))
	if err := remote.Write(e.registry.repository.Tag("pushed"), image); err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if _, err := e.Plan(t.Context()); !finding.From(err, "").Has(CodeEngine) {
		t.Errorf("with no engine: %v", err)
	}
	faulty := fmt.Sprintf("#!/bin/sh\nfor a; do case $a in --digestfile=*) echo %s >\"${a#*=}\";; esac; done\n", must(image.ConfigName()))
	if err := os.WriteFile(filepath.Join(bin, "buildah"), []byte(faulty), 0o700); err != nil {
		t.Fatal(err)
	}
	if outcome, err := e.Apply(t.Context()); !finding.From(err, "").Has(CodeRegistry) || outcome.Artifacts != nil {
		t.Errorf("got %+v, %v", outcome, err)
	}
	if _, err := remote.Head(e.registry.repository.Tag("latest")); err == nil {
		t.Error("the user's tag was set")
	}
}

func TestOnlyTheRegistrysOwnWordIsDrift(t *testing.T) {
	last := parse(t, fmt.Sprintf(`{"image":{"digest":%q}}`, digest.OfBytes(nil)))
	request := driver.Request{Operation: driver.OperationVerify, Last: driver.Published{Artifacts: last.Map()}}
	if plan, err := openAgainst(t, emptyRegistry(), request).Plan(t.Context()); err != nil || !plan.Opaque {
		t.Errorf("an image that is gone: %+v, %v", plan, err)
	}
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden} {
		refuses := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if plan, err := openAgainst(t, refuses, request).Plan(t.Context()); !finding.From(err, "").Has(CodeRegistry) {
			t.Errorf("status %d: %+v, %v", status, plan, err)
		}
	}
}

// answersAll stands in for the network.
type answersAll struct{}

func (answersAll) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: http.NoBody}, nil
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for url, allowed := range map[string]bool{
		"http://127.0.0.2:5000": true, "http://[::1]:5000": true, "http://localhost": true, "https://registry.test": true,
		"http://registry.test": false, "http://127.0.0.1.test": false, "http://192.0.2.1:5000": false,
	} {
		response, err := tlsOnly{answersAll{}}.RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
		if err == nil {
			response.Body.Close()
		}
		if (err == nil) != allowed {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestLackingPlatforms(t *testing.T) {
	got := lackingPlatforms([]string{"linux/arm64/v8", "linux/x86_64", "linux/s390x"}, []string{"linux/amd64", "linux/arm64"})
	if len(got) != 1 || got[0] != "linux/s390x" {
		t.Errorf("got %q", got)
	}
}
