package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"nyl/internal/digest"
	"nyl/internal/testenv"
)

// moduleRegistry offers each release of one module in three ways: by the module
// registry protocol as HOST/acme/site/null, as oci://HOST/site, and as https://HOST/VERSION.zip.
type moduleRegistry struct {
	*httptest.Server
	t        *testing.T
	archives sync.Map
}

func startModuleRegistry(t *testing.T) *moduleRegistry {
	r, mux := &moduleRegistry{t: t}, http.NewServeMux()
	answer := func(route, body string) {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body)
		})
	}
	answer("/.well-known/terraform.json", `{"modules.v1": "/modules/"}`)
	answer("/modules/acme/site/null/versions", `{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "2.0.0"}, {"version": "3.0.0"}]}]}`)
	mux.HandleFunc("/modules/acme/site/null/{version}/download", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Terraform-Get", r.URL+"/"+request.PathValue("version")+".zip?signed=url-canary")
		w.WriteHeader(http.StatusNoContent)
	})
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) {
		if archive, ok := r.archives.Load(request.URL.Path); ok {
			_, _ = w.Write(archive.([]byte))
			return
		}
		http.NotFound(w, request)
	})
	r.Server = httptest.NewTLSServer(mux)
	t.Cleanup(r.Close)
	return r
}

func (r *moduleRegistry) host() string { return r.Listener.Addr().String() }

// trust returns the variable by which the tools accept the registry's certificate.
func (r *moduleRegistry) trust() string {
	file := filepath.Join(testenv.TempDir(r.t), "registry.pem")
	r.must(os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}), 0o600))
	return "SSL_CERT_FILE=" + file
}

func (r *moduleRegistry) publish(version string, files map[string]string) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range files {
		file, err := writer.Create(name)
		r.must(err)
		_, err = io.WriteString(file, content)
		r.must(err)
	}
	r.must(writer.Close())
	r.archives.Store("/"+version+".zip", archive.Bytes())

	blob := func(mediaType, content string) string {
		sum := digest.OfBytes([]byte(content))
		r.send(http.MethodPost, "/v2/site/blobs/uploads/?digest="+string(sum), "application/octet-stream", content)
		return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, sum, len(content))
	}
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	r.send(http.MethodPut, "/v2/site/manifests/"+version, manifestType, fmt.Sprintf(
		`{"schemaVersion": 2, "mediaType": %q, "artifactType": "application/vnd.opentofu.modulepkg", "config": %s, "layers": [%s]}`,
		manifestType, blob("application/vnd.oci.empty.v1+json", "{}"), blob("archive/zip", archive.String())))
}

func (r *moduleRegistry) send(method, path, contentType, body string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set("Content-Type", contentType)
	response, err := r.Client().Do(request)
	r.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		r.t.Fatalf("%s %s: %s", method, path, response.Status)
	}
}

func (r *moduleRegistry) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
