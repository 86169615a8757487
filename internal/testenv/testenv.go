// Package testenv gives tests the real tools in an environment that owes
// nothing to the machine: no user configuration, no credentials, and providers
// from a filesystem mirror, so that nothing beyond loopback is reached.
//
// Tools come from PATH, else from the .tools folder that scripts/tools.sh
// fills. A missing tool fails the test; it never skips it.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const installHint = "run `scripts/tools.sh test` (or `integration`, for the servers) to install it"

// These are read at start-up, before a test can change them.
var (
	startDir, errStartDir = os.Getwd()
	startEnviron          = os.Environ()
)

// foreignPrefixes start the variables by which a developer's shell could steer a tool.
var foreignPrefixes = []string{"CI=", "GIT_", "TF_", "TOFU_", "NYL_", "AWS_", "KUBE", "SOPS_", "XDG_", "NO_COLOR="}

// Root returns the folder that holds nyl's go.mod.
func Root(t testing.TB) string {
	t.Helper()
	must(t, errStartDir)
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod in or above %s", startDir)
	return ""
}

// Tool returns the absolute path of a program, and fails the test if there is none.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, filepath.Join(toolsBin(t), name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%s is neither on PATH nor in .tools: %s", name, installHint)
	return ""
}

// Mirror returns the filesystem mirror, which holds the providers under both
// tools' registry host names.
func Mirror(t testing.TB) string {
	t.Helper()
	return filepath.Join(Root(t), ".tools", "mirror")
}

// Environ returns a whole environment for a child process. Each call has a
// HOME of its own.
func Environ(t testing.TB) []string {
	t.Helper()
	home := TempDir(t)
	config := filepath.Join(home, "cli.tfrc")
	writeFile(t, config, fmt.Sprintf(
		"disable_checkpoint = true\nprovider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", Mirror(t)))

	return []string{
		"PATH=" + searchPath(t),
		"HOME=" + home,
		"TF_CLI_CONFIG_FILE=" + config,
		"CHECKPOINT_DISABLE=1",
		"AWS_EC2_METADATA_DISABLED=true",
		"SOPS_DISABLE_VERSION_CHECK=1",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=" + gitName,
		"GIT_AUTHOR_EMAIL=" + gitEmail,
		"GIT_COMMITTER_NAME=" + gitName,
		"GIT_COMMITTER_EMAIL=" + gitEmail,
	}
}

// Use applies Environ to the test's own process, and unsets CI and the tools'
// variables that the process inherited. The test can't be parallel.
func Use(t testing.TB) {
	t.Helper()
	for _, variable := range startEnviron {
		if slices.ContainsFunc(foreignPrefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			name, _, _ := strings.Cut(variable, "=")
			t.Setenv(name, "") // so that it is restored
			must(t, os.Unsetenv(name))
		}
	}
	for _, variable := range Environ(t) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// TempDir returns a new folder that goes with the test. Unlike t.TempDir, its
// path is free of symlinks, as Git reports it, and short enough for the
// providers' Unix sockets.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "nyl")
	must(t, err)
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	must(t, err)
	return resolved
}

// LockProviders writes the module's .terraform.lock.hcl from the mirror. A lock
// file suits only the tool that wrote it: "tofu" or "terraform".
func LockProviders(t testing.TB, tool, moduleDir string) {
	t.Helper()
	if _, err := os.Stat(Mirror(t)); err != nil {
		t.Fatalf("there is no provider mirror: %s", installHint)
	}
	environ := append(Environ(t), "TF_DATA_DIR="+TempDir(t))
	run(t, moduleDir, environ, Tool(t, tool), "get", "-no-color")
	run(t, moduleDir, environ, Tool(t, tool), "providers", "lock", "-no-color",
		"-fs-mirror="+Mirror(t), "-platform="+runtime.GOOS+"_"+runtime.GOARCH)

	// The tools write no file for a module that has only builtin providers.
	lock := filepath.Join(moduleDir, ".terraform.lock.hcl")
	if _, err := os.Stat(lock); err != nil {
		writeFile(t, lock, "")
	}
}

func toolsBin(t testing.TB) string {
	t.Helper()
	return filepath.Join(Root(t), ".tools", "bin")
}

func searchPath(t testing.TB) string {
	t.Helper()
	folders := filepath.SplitList(os.Getenv("PATH"))
	// The shims trade memory for time. A benchmark must measure the tools as users have them.
	_, benchmark := t.(*testing.B)
	if shims := filepath.Join(Root(t), "internal", "testenv", "shims"); !benchmark && !slices.Contains(folders, shims) {
		folders = slices.Insert(folders, 0, shims)
	}
	if bin := toolsBin(t); !slices.Contains(folders, bin) {
		folders = append(folders, bin)
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}

// run returns the standard output of a program that must succeed.
func run(t testing.TB, dir string, environ []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environ, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
