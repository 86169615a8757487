//go:build integration

package integration

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"sync/atomic"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// serveNullProvider points a project at a network mirror with the real null
// provider, and returns the count of its downloads and its zh hash.
func serveNullProvider(t *testing.T, p *harness.Project) (*atomic.Int32, string) {
	t.Helper()
	platform := runtime.GOOS + "_" + runtime.GOARCH
	packages, err := filepath.Glob(filepath.Join(testenv.Mirror(t), "registry.opentofu.org/hashicorp/null/*", platform))
	if err != nil || len(packages) != 1 {
		t.Fatalf("want one null provider in the mirror, got %v, %v", packages, err)
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	if err := errors.Join(archive.AddFS(os.DirFS(packages[0])), archive.Close()); err != nil {
		t.Fatalf("packing the provider: %v", err)
	}
	var downloads atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Type", "application/json")
		switch name := path.Base(request.URL.Path); {
		case name == "index.json":
			fmt.Fprintf(response, `{"versions": {%q: {}}}`, filepath.Base(filepath.Dir(packages[0])))
		case name != "null.zip":
			fmt.Fprintf(response, `{"archives": {%q: {"url": "null.zip"}}}`, platform)
		case request.Method == http.MethodGet:
			downloads.Add(1)
			_, _ = response.Write(packed.Bytes())
		}
	}))
	t.Cleanup(server.Close)

	settings := testenv.NewRepo(t)
	settings.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	settings.Write("tfrc", fmt.Sprintf("provider_installation {\n  network_mirror { url = %q }\n}\n", server.URL+"/"))
	p.Setenv("SSL_CERT_FILE="+filepath.Join(settings.Dir, "ca.pem"), "TF_CLI_CONFIG_FILE="+filepath.Join(settings.Dir, "tfrc"))
	return &downloads, fmt.Sprintf("zh:%x", sha256.Sum256(packed.Bytes()))
}

func TestSixteenUnitsInTwoProcessesShareAColdCache(t *testing.T) {
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		p.WriteModule("module", `resource "null_resource" "this" {}`)
		testenv.LockProviders(t, tool.Program, filepath.Join(p.Dir, "module"))
		environments := []string{"east", "west"}
		for _, name := range environments {
			p.Write(name+".yaml", "apiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: "+name+"}\nspec: {}\n")
		}
		var names []string
		for i := range 8 {
			names = append(names, fmt.Sprint("unit-", i))
			p.Write(names[i]+".yaml", harness.Manifest(tool.Kind, names[i],
				"source: {path: module}", "backend: {path: '{{ project.stateDir }}/{{ environment.name }}-{{ unit.name }}.tfstate'}"))
		}
		p.Commit("Add the units")
		downloads, _ := serveNullProvider(t, p)

		var runs []*harness.Process
		for _, name := range environments {
			runs = append(runs, p.Start("reconcile", "-e", name, "--concurrency=8", "-o", "json"))
		}
		for _, run := range runs {
			run.Wait().Want(0).Report().WantExecuted(names...)
		}
		p.JSON(0, "verify", "-e", "east", "-u", names[0])
		if got := downloads.Load(); got != 1 {
			t.Errorf("the provider was downloaded %d times", got)
		}
	})
}

func TestALockFileMadeOnAMacNeedsOneDownloadAndStaysAsItIs(t *testing.T) {
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		p.WriteModule("module", `resource "null_resource" "this" {}`)
		testenv.LockProviders(t, tool.Program, filepath.Join(p.Dir, "module"))
		downloads, archiveHash := serveNullProvider(t, p)
		file := filepath.Join(p.Dir, "module", ".terraform.lock.hcl")
		native, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		usual := regexp.MustCompile(`"h1:.*"`).ReplaceAllString(string(native), `"h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=", "`+archiveHash+`"`)
		p.Write("module/.terraform.lock.hcl", usual)
		for _, name := range []string{"a", "b"} {
			p.Write(name+".yaml", harness.Manifest(tool.Kind, name, "source: {path: module}", "backend: {path: '{{ project.stateDir }}/{{ unit.name }}.tfstate'}"))
		}
		p.Commit("Add the units")

		p.Run("reconcile", "--concurrency=2", "-o", "json").Want(0).Report().WantExecuted("a", "b")
		p.Run("teardown", "-u", "a", "--yes").Want(0)
		if got := downloads.Load(); got != 1 {
			t.Errorf("the provider was downloaded %d times", got)
		}
		if now, err := os.ReadFile(file); err != nil || string(now) != usual {
			t.Errorf("the lock file changed: %v\n%s", err, now)
		}
	})
}
