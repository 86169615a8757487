//go:build integration

package integration

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
)

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	clone, prefix := cloneOfCheckout(t), filepath.Join(testenv.TempDir(t), "my tools")
	makeIn(t, clone, "install", "PREFIX="+prefix)
	runQuickstart(t, filepath.Join(prefix, "bin"), filepath.Join(clone.Dir, "examples"), "v1.2.3")
}

func TestInstallFromThePackages(t *testing.T) {
	t.Parallel()
	clone := cloneOfCheckout(t)
	makeIn(t, clone, "dist")
	dist := filepath.Join(clone.Dir, "dist")

	for _, platform := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"} {
		name := "nyl_1.2.3_" + platform
		t.Run(name+".tar.gz", func(t *testing.T) {
			unpacked := testenv.TempDir(t)
			outputOf(t, exec.Command("tar", "-xzf", checksummed(t, dist, name+".tar.gz"), "-C", unpacked))
			checkInstallation(t, filepath.Join(unpacked, name), platform, installation{
				bin: ".", doc: ".", man: "man", bash: "completions/nyl.bash", zsh: "completions/nyl.zsh", fish: "completions/nyl.fish",
			})
		})
		if !strings.HasPrefix(platform, "linux") {
			continue
		}
		t.Run(name+".deb", func(t *testing.T) {
			deb, unpacked := checksummed(t, dist, name+".deb"), testenv.TempDir(t)
			fields := outputOf(t, exec.Command(testenv.Tool(t, "dpkg-deb"), "--show", "--showformat=${Package}_${Version}_linux_${Architecture} ${Depends}", deb))
			if fields != name+" git" {
				t.Errorf("the package says %q", fields)
			}
			outputOf(t, exec.Command(testenv.Tool(t, "dpkg-deb"), "--extract", deb, unpacked))
			checkInstallation(t, filepath.Join(unpacked, "usr"), platform, installation{
				bin: "bin", doc: "share/doc/nyl", man: "share/man/man1", bash: "share/bash-completion/completions/nyl",
				zsh: "share/zsh/vendor-completions/_nyl", fish: "share/fish/vendor_completions.d/nyl.fish",
			})
		})
	}
}

// cloneOfCheckout returns a clone of the checkout as it stands, committed or not, tagged as a release.
func cloneOfCheckout(t *testing.T) *testenv.Repo {
	t.Helper()
	origin := testenv.NewRepo(t)
	origin.Git("--git-dir", filepath.Join(origin.Dir, ".git"), "--work-tree", testenv.Root(t), "add", "--all")
	origin.Git("commit", "--quiet", "--message", "Release")
	origin.Git("tag", "v1.2.3")
	return testenv.Clone(t, "file://"+origin.Dir)
}

// makeIn makes a target with the user's Go caches, and checks that it leaves the clone clean.
func makeIn(t *testing.T, clone *testenv.Repo, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "make"), args...)
	cmd.Dir = clone.Dir
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "PATH="+os.Getenv("PATH")+":"+filepath.Dir(testenv.Tool(t, "goreleaser")))
	outputOf(t, cmd)
	if changes := clone.Git("status", "--porcelain"); changes != "" {
		t.Errorf("make %s left changes:\n%s", args[0], changes)
	}
}

// checksummed returns the path of a file whose checksum is listed.
func checksummed(t *testing.T, dist, name string) string {
	t.Helper()
	path := filepath.Join(dist, name)
	line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(contentOf(t, path))), name)
	if listed := contentOf(t, filepath.Join(dist, "checksums.txt")); !strings.Contains(listed, line) {
		t.Errorf("checksums.txt lacks %s%s", line, listed)
	}
	return path
}

// installation is where a package puts its parts.
type installation struct{ bin, doc, man, bash, zsh, fish string }

func checkInstallation(t *testing.T, root, platform string, at installation) {
	t.Helper()
	built, err := buildinfo.ReadFile(filepath.Join(root, at.bin, "nyl"))
	if err != nil {
		t.Fatal(err)
	}
	settings := map[string]string{}
	for _, setting := range built.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"]+"_"+settings["GOARCH"] != platform || settings["CGO_ENABLED"] != "0" {
		t.Errorf("nyl was built with %v", settings)
	}
	for file, text := range map[string]string{
		at.bash: "__start_nyl", at.zsh: "#compdef nyl", at.fish: "complete -c nyl",
		at.doc + "/README.md": "nyl reconcile", at.doc + "/docs/tutorial.md": "nyl init", at.doc + "/docs/kinds/terraform.md": "backend",
	} {
		if !strings.Contains(contentOf(t, filepath.Join(root, file)), text) {
			t.Errorf("%s lacks %q", file, text)
		}
	}
	for page, text := range map[string]string{"nyl": "nyl-reconcile(1)", "nyl-update-provider-locks": "--platform"} {
		if manual := outputOf(t, exec.Command("gzip", "-dc", filepath.Join(root, at.man, page+".1.gz"))); !strings.Contains(manual, text) {
			t.Errorf("%s(1) lacks %q:\n%s", page, text, manual)
		}
	}
	if platform == runtime.GOOS+"_"+runtime.GOARCH {
		runQuickstart(t, filepath.Join(root, at.bin), filepath.Join(root, at.doc, "examples"), "1.2.3")
	}
}

// runQuickstart runs the example in a scratch folder, with the nyl of bin first on PATH.
func runQuickstart(t *testing.T, bin, examples, version string) {
	t.Helper()
	shell := exec.Command("sh", "-ec", `PATH=$1:$PATH; nyl version; "$2/quickstart/demo.sh"`, "sh", bin, examples)
	shell.Dir, shell.Env = testenv.TempDir(t), testenv.Environ(t)
	lines := strings.Split(outputOf(t, shell), "\n")
	if !strings.HasPrefix(lines[0], "nyl "+version+" ") || !slices.Contains(lines, "postgres://10.0.1.10:6432/shop") {
		t.Errorf("want version %s, and the edited port:\n%s", version, strings.Join(lines, "\n"))
	}
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
