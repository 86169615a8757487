package tofu

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/durable"
	"nyl/internal/finding"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

const (
	macHash    = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	macArchive = "zh:0000000000000000000000000000000000000000000000000000000000000000"
	smallName  = "example.test/acme/small"
)

func lockEntry(source, version string, hashes ...string) string {
	return fmt.Sprintf("provider %q {\n  version = %q\n  hashes = [\"%s\"]\n}\n", source, version, strings.Join(hashes, `", "`))
}

func archiveHash(archive []byte) string { return fmt.Sprintf("zh:%x", sha256.Sum256(archive)) }

// pack returns the archive of a provider with one file. It is not compressed, which is quick.
func pack(kind string, program []byte) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	header := &zip.FileHeader{Name: "terraform-provider-" + kind}
	header.SetMode(0o755)
	file, _ := archive.CreateHeader(header)
	_, _ = file.Write(program)
	_ = archive.Close()
	return packed.Bytes()
}

func putFile(t *testing.T, file string, content []byte) {
	t.Helper()
	if err := durable.WriteFile(file, content, 0o700); err != nil {
		t.Fatal(err)
	}
}

// stock puts a provider in a packed mirror, and returns its zh hash.
func (w *workbench) stock(mirror, source, version, platform string, program []byte) string {
	archive := pack(path.Base(source), program)
	putFile(w.T, filepath.Join(mirror, source, fmt.Sprintf("terraform-provider-%s_%s_%s.zip", path.Base(source), version, platform)), archive)
	return archiveHash(archive)
}

// usePackedMirror names a mirror in the CLI configuration's folder, with providers that are good enough for init.
func (w *workbench) usePackedMirror(kinds ...string) string {
	mirror := filepath.Join(w.dir, "mirror")
	for _, kind := range kinds {
		for _, platform := range []string{hostPlatform, "plan9_arm"} {
			w.stock(mirror, "example.test/acme/"+kind, "1.0.0", platform, []byte(platform))
		}
	}
	w.Setenv("TF_CLI_CONFIG_FILE", "")
	putFile(w.T, filepath.Join(os.Getenv("HOME"), ".terraform.d", "mirror.tfrc.json"),
		fmt.Appendf(nil, `{"provider_installation": [{"filesystem_mirror": [{"path": %q}]}]}`, mirror))
	return mirror
}

func (w *workbench) initialise() error {
	opened, err := w.open()
	w.must(err)
	defer func() { w.must(opened.Close()) }()
	return opened.(*execution).initializer.initialize(w.Context())
}

func needing(kind string) string { return strings.ReplaceAll(smallProvider, "small", kind) }

func TestLockingCoversWhatTestsNeed(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.usePackedMirror("near", "far", "own")
		calling := func(source string) string {
			return "run \"r\" {\n  module {\n    source = \"" + source + "\"\n  }\n}\n"
		}
		w.files["tests/a.tftest.hcl"], w.files["tests/setup/main.tf"] = calling("./tests/setup"), needing("near")
		w.files["b.tftest.hcl"], w.files["../helper/main.tf"] = calling("../helper"), `module "m" { source = "../deep" }`
		w.files["../deep/main.tf"] = needing("far")
		w.files["tests/c.tofutest.hcl"], w.files["tests/own/main.tf"] = calling("./tests/own"), needing("own")
		w.lock("plan9_arm")
		equal(w, "hashes", strings.Count(w.files[module.LockFile], `"h1:`), map[bool]int{false: 4, true: 6}[w.kind.isOpenTofu()])
		w.must(w.initialise())
	})
}

func TestLockingAPlatformWithAnEarlyEvaluatedSource(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	w.usePackedMirror("small")
	w.files["main.tf"] = "variable \"which\" {}\nmodule \"m\" { source = \"../${var.which}\" }"
	w.files["../child/main.tf"] = smallProvider
	w.set("variables", `{"which": "child"}`)
	_, warnings := w.lock("plan9_arm")
	equal(w, "warnings", warnings, "")
	equal(w, "hashes", strings.Count(w.files[module.LockFile], `"h1:`), 2)
	w.must(w.initialise())
}

func TestLockingMendsWhatInitRefusesAndSaysSo(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		w.usePackedMirror("small", "newer")
		w.files["main.tf"] = smallProvider
		w.files["newer.tf"] = `module "m" { source = "../newer" }`
		w.files["../newer/main.tf"] = strings.Replace(needing("newer"), `" }`, `", version = ">= 1.0.0" }`, 1)
		w.files[module.LockFile] = lockEntry(smallName, "1.0.0", macHash) + lockEntry("example.test/acme/newer", "0.9.0", macHash)
		_, warnings := w.lock("plan9_arm")
		w.contains(warnings, "small 1.0.0 for "+hostPlatform+" was taken on trust", "small 1.0.0 for plan9_arm was taken on trust", "newer 0.9.0 no longer meets")
		equal(w, "the Mac's hash", strings.Count(w.files[module.LockFile], macHash), 1)
		w.must(w.initialise())

		again, warnings := w.lock("plan9_arm")
		equal(w, "changed again", again.Changed, false)
		equal(w, "warnings", warnings, "")
	})
}

func TestAPackageThatFailsTheReleasesHashesIsLockedOnlyWhenAskedFor(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		startNetworkMirror(w)
		w.files["main.tf"] = smallProvider
		w.files[module.LockFile] = lockEntry(smallName, "1.0.0", macHash, macArchive, archiveHash([]byte("the real one")))
		locked, err := w.kind.Lock(w.Context(), driver.LockRequest{Fields: w.fields, Worktree: w.checkOut().Worktree, Project: "."})
		if locked.Changed || !finding.From(err, "").HasErrors() {
			w.Fatalf("got %+v and %v", locked, err)
		}
		w.contains(err.Error(), "matches none of the locked hashes", "--platform "+hostPlatform)
		_, warnings := w.lock(hostPlatform)
		w.contains(warnings, "taken on trust")
	})
}

func TestAPackageThatAnArchiveHashVerifiesRuns(t *testing.T) {
	testenv.Slow(t)
	withBothTools(t, func(w *workbench) {
		source := map[bool]string{false: "registry.terraform.io", true: "registry.opentofu.org"}[w.kind.isOpenTofu()] + "/hashicorp/null"
		programs, _ := filepath.Glob(filepath.Join(testenv.Mirror(w), source, "*", hostPlatform, "terraform-provider-*"))
		if len(programs) != 1 {
			w.Fatalf("want one null provider, got %v", programs)
		}
		program, err := os.ReadFile(programs[0])
		w.must(err)
		mirror, version := w.usePackedMirror(), filepath.Base(filepath.Dir(filepath.Dir(programs[0])))
		w.files["main.tf"] = `resource "null_resource" "this" {}`
		w.files[module.LockFile] = lockEntry(source, version, macHash, macArchive, w.stock(mirror, source, version, hostPlatform, program))
		plan, _ := w.succeed()
		equal(w, "cold", actions(plan), "create null_resource.this")

		// From here on the mirror's package is altered, so only the cache's can pass.
		w.stock(mirror, source, version, hostPlatform, []byte("altered"))
		w.contains(w.exec(driver.Invocation{Args: []string{"state", "show", "null_resource.this"}}), `resource "null_resource"`)
		w.request.Operation = driver.OperationDestroy
		plan, _ = w.succeed()
		equal(w, "warm", actions(plan), "delete null_resource.this")

		putFile(w.T, filepath.Join(w.dir, "cache", "providers", source, version, hostPlatform, "terraform-provider-null"), []byte("altered"))
		w.contains(w.fail(config.CodeLockFile).text, "checksums")
	})
}

func TestLockingFromAnOCIMirror(t *testing.T) {
	w := newWorkbench(t, config.OpenTofu)
	const manifestType, indexType = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json"
	types, contents := map[string]string{}, map[string][]byte{"list": []byte(`{"tags": ["1.0.0"]}`)}
	describe := func(mediaType string, content []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		types[digest], contents[digest] = mediaType, content
		return fmt.Sprintf(`"mediaType": %q, "digest": %q, "size": %d`, mediaType, digest, len(content))
	}
	var targets []string
	for _, platform := range []string{hostPlatform, "plan9_arm"} {
		const target = `"artifactType": "application/vnd.opentofu.provider-target"`
		manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, %s, "config": {%s}, "layers": [{%s}]}`, manifestType, target,
			describe("application/vnd.oci.empty.v1+json", []byte("{}")), describe("archive/zip", pack("small", []byte(platform))))
		system, architecture, _ := strings.Cut(platform, "_")
		targets = append(targets, fmt.Sprintf(`{%s, %s, "platform": {"os": %q, "architecture": %q}}`, describe(manifestType, manifest), target, system, architecture))
	}
	index := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "artifactType": "application/vnd.opentofu.provider", "manifests": [%s]}`, indexType, strings.Join(targets, ","))
	describe(indexType, index)
	types["1.0.0"], contents["1.0.0"] = indexType, index
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		name := path.Base(request.URL.Path)
		if name != "v2" && !strings.HasPrefix(request.URL.Path, "/v2/acme/small/") {
			http.NotFound(response, request)
			return
		}
		response.Header().Set("Content-Type", types[name])
		response.Header().Set("Content-Length", fmt.Sprint(len(contents[name])))
		response.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256(contents[name])))
		_, _ = response.Write(contents[name])
	}))
	defer server.Close()
	certificate := filepath.Join(w.dir, "ca.pem")
	putFile(t, certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.Setenv("SSL_CERT_FILE", certificate)
	putFile(t, os.Getenv("TF_CLI_CONFIG_FILE"), fmt.Appendf(nil,
		"provider_installation {\n oci_mirror {\n repository_template = \"%s/${namespace}/${type}\"\n include = [\"example.test/*/*\"]\n }\n}\n", server.Listener.Addr()))

	w.files["main.tf"] = smallProvider
	w.lock(hostPlatform, "plan9_arm")
	w.contains(w.files[module.LockFile], archiveHash(pack("small", []byte("plan9_arm"))))
	w.must(w.initialise())
	_, err := w.kind.Lock(t.Context(), driver.LockRequest{Fields: w.fields, Worktree: w.checkOut().Worktree, Project: ".", Platforms: []string{"aix_ppc64"}})
	w.contains(fmt.Sprint(err), "aix_ppc64", "not available")
}
