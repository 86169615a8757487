package tofu

import (
	"archive/zip"
	"bytes"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

const smallProvider = `terraform {
  required_providers {
    small = { source = "example.test/acme/small" }
  }
}`

// smallMirror serves one provider, whose package is good enough for init alone.
type smallMirror struct{ downloads, outages atomic.Int32 }

func startNetworkMirror(w *workbench) *smallMirror {
	mirror := &smallMirror{}
	server := httptest.NewTLSServer(mirror)
	w.Cleanup(server.Close)
	certificate, settings := filepath.Join(w.dir, "ca.pem"), filepath.Join(w.dir, "tfrc")
	w.must(os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	w.must(os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n network_mirror { url = %q }\n}\n", server.URL+"/"), 0o600))
	w.Setenv("SSL_CERT_FILE", certificate)
	w.Setenv("TF_CLI_CONFIG_FILE", settings)
	return mirror
}

func (m *smallMirror) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	response.Header().Set("Content-Type", "application/json")
	switch name := path.Base(request.URL.Path); {
	case name == "index.json":
		fmt.Fprint(response, `{"versions": {"1.0.0": {}}}`)
	case name == "1.0.0.json":
		fmt.Fprintf(response, `{"archives": {%q: {"url": "host.zip"}, "plan9_arm": {"url": "other.zip"}}}`, hostPlatform)
	case request.Method == http.MethodHead:
	case m.outages.Add(-1) >= 0:
		// The answer breaks off, which the tools don't retry by themselves.
		response.Header().Set("Content-Length", "1000")
	default:
		m.downloads.Add(1)
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		file, _ := archive.Create("terraform-provider-small_v1.0.0")
		fmt.Fprint(file, name)
		_ = archive.Close()
		_, _ = response.Write(packed.Bytes())
	}
}

// lock runs the Locker in a fresh worktree, and adopts its lock file. It also returns the warnings.
func (w *workbench) lock(platforms ...string) (driver.LockFile, string) {
	w.Helper()
	worktree := w.checkOut().Worktree
	locked, err := w.kind.Lock(w.Context(), driver.LockRequest{Fields: w.fields, Worktree: worktree, Project: ".", Platforms: platforms})
	warnings := finding.From(err, finding.Internal)
	w.must(warnings.Err())
	content, err := os.ReadFile(filepath.Join(worktree, locked.Path))
	w.must(err)
	w.files[module.LockFile] = string(content)
	entries, err := os.ReadDir(filepath.Join(worktree, "app"))
	w.must(err)
	for _, entry := range entries {
		if _, ours := w.files[entry.Name()]; !ours && entry.Name() != "tests" {
			w.Errorf("%s was left in the module", entry.Name())
		}
	}
	return locked, warnings.Error()
}

func TestProvidersAreLockedAndDownloadedOnce(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		mirror := startNetworkMirror(w)
		w.files["main.tf"] = `module "child" { source = "../child" }`
		w.files["../child/main.tf"] = smallProvider
		delete(w.files, module.LockFile)
		if locked, _ := w.lock("plan9_arm"); locked != (driver.LockFile{Path: "app/" + module.LockFile, Changed: true}) {
			w.Errorf("got %+v", locked)
		}
		if hashes := strings.Count(w.files[module.LockFile], `"h1:`); hashes != 2 {
			w.Errorf("want a hash for each platform:\n%s", w.files[module.LockFile])
		}

		mirror.downloads.Store(0)
		mirror.outages.Store(1)
		for run := range 2 {
			opened, err := w.open()
			w.must(err)
			w.must(opened.(*execution).initializer.initialize(w.Context()))
			w.must(opened.Close())
			equal(w, "init was retried", strings.Contains(w.log.text.String(), "trying again"), run == 0)
		}
		equal(w, "downloads", mirror.downloads.Load(), 1)
	})
}

func TestLockingBuiltinProvidersGivesAnEmptyFile(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	delete(w.files, module.LockFile)
	if locked, _ := w.lock(); !locked.Changed || w.files[module.LockFile] != "" {
		t.Errorf("got %q", w.files[module.LockFile])
	}
}

func TestOnlyASourceThatLacksALockFileGetsOneInTheProject(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	remote := `{"module": "git::https://example.test/m.git//app?ref=` + strings.Repeat("a", 40) + `"}`
	main := &fstest.MapFile{Data: []byte(`resource "terraform_data" "a" {}`)}
	for _, c := range []struct {
		source string
		remote fs.FS
		want   string
	}{
		{remote, fstest.MapFS{"app/main.tf": main}, "locks/new.hcl"},
		{remote, fstest.MapFS{"app/main.tf": main, "app/" + module.LockFile: {}}, ""},
		{`{"inline": "module \"app\" { source = \"../app\" }"}`, nil, ""},
	} {
		w.set("source", c.source)
		worktree := w.checkOut().Worktree
		locked, err := w.kind.Lock(t.Context(), driver.LockRequest{Fields: w.fields, Worktree: worktree, Project: ".", Remote: c.remote, NewFile: "locks/new.hcl"})
		w.must(err)
		equal(w, "the file", locked.Path, c.want)
		equal(w, "is to be wired", locked.Wiring != nil, c.want != "")
		equal(w, "is written", exists(filepath.Join(worktree, "locks", "new.hcl")), c.want != "")
	}
}

func TestARealProviderGoesFromTerraformToOpenTofu(t *testing.T) {
	testenv.Slow(t)
	w := newWorkbench(t, config.Terraform)
	w.files["main.tf"] = `resource "random_password" "p" { length = 20 }`
	w.lock(hostPlatform)
	w.succeed()
	content, err := os.ReadFile(w.stateFile())
	w.must(err)
	_, password, _ := strings.Cut(string(content), `"result": "`)
	password, _, _ = strings.Cut(password, `"`)
	equal(w, "the generated password", w.log.masker.Mask(password), "***")

	w.kind = kind{config.OpenTofu}
	w.fail(config.CodeLockFile)
	_, warnings := w.lock()
	w.contains(warnings, "registry.terraform.io/hashicorp/random", "don't carry over")
	plan, _ := w.succeed()
	equal(w, "changes", actions(plan), "")
}
