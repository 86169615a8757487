package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"
)

// FixtureSource is the address of the provider in test/provider.
const FixtureSource = "example.com/nyl/fixture"

// InstallFixture puts version 1.0.0 of that provider in a filesystem mirror, and returns its executable.
func InstallFixture(t testing.TB, mirror string) string {
	t.Helper()
	// It is built in one place, so that Go links it only when it has changed.
	built := filepath.Join(Root(t), ".tools", "fixture", "provider")
	must(t, os.MkdirAll(filepath.Dir(built), 0o755))
	lock := flock.New(built + ".lock")
	must(t, lock.Lock())
	defer lock.Close()
	run(t, filepath.Join(Root(t), "test", "provider"), startEnviron, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", built, ".")

	executable := filepath.Join(mirror, FixtureSource, "1.0.0", runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-fixture")
	must(t, os.MkdirAll(filepath.Dir(executable), 0o755))
	// A file that this process had written could be open in one of its forks, and then can't be run.
	must(t, exec.Command("cp", built, executable).Run())
	return executable
}

// Enlarge makes a provider's package large enough for nyl to relay it, and returns the file that it added.
func Enlarge(t testing.TB, executable string) string {
	t.Helper()
	padding := filepath.Join(filepath.Dir(executable), "padding")
	writeFile(t, padding, "")
	must(t, os.Truncate(padding, 40<<20))
	return padding
}
