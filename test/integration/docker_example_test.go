//go:build integration

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestDockerExample(t *testing.T) {
	t.Parallel()
	engine, address := startDockerEngine(t), dockerAddress(t)
	p := harness.NewProject(t)
	p.Setenv(engine.environ(true)...)
	p.Git("clean", "--force")
	if err := os.CopyFS(p.Dir, os.DirFS(dockerExample(t))); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-o", "../image/server", ".")
	build.Dir, build.Env = filepath.Join(p.Dir, "server"), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p.Replace("units.yaml", "127.0.0.1:15000", startImageRegistry(t, false))
	p.Replace("units.yaml", "127.0.0.1:18080", address)
	p.Run("update", "provider-locks").Want(0)
	p.Commit("Set up")

	// served returns the one container, which must serve the committed page.
	served := func() string {
		t.Helper()
		containers := engine.containers()
		if page := dockerPage(address); page != p.Read("image/index.html") || len(containers) != 1 {
			t.Fatalf("containers %v serve %q", containers, page)
		}
		return containers[0]
	}

	p.JSON(0, "plan").WantStates("image=due", "smoke-test=deferred", "web=deferred")
	if images := engine.run("images", "--quiet"); images != "" {
		t.Fatalf("plan built %s", images)
	}
	p.JSON(0, "reconcile").WantExecuted("image", "smoke-test", "web")
	first := served()

	p.Write("image/index.html", "<h1>Hello again</h1>\n")
	p.Commit("Edit the page")
	p.JSON(0, "reconcile").WantExecuted("image", "smoke-test", "web")
	second := served()
	if second == first {
		t.Error("the container was not replaced")
	}

	p.Write("image/NOTES.md", "Edited.\n")
	p.Commit("Edit an ignored file")
	p.JSON(0, "reconcile").WantExecuted()
	p.JSON(0, "verify")

	engine.run("rm", "--force", second)
	p.JSON(2, "verify").WantStates("image=current", "smoke-test=drifted", "web=drifted")
	p.JSON(0, "reconcile", "--refresh")
	served()
	p.JSON(0, "verify")

	result := p.Run("teardown", "--all", "--yes").Want(0)
	if !strings.Contains(result.Stdout, "the images and tags pushed to") {
		t.Errorf("teardown does not say what stays behind: %s", result)
	}
	if left := engine.containers(); len(left) > 0 {
		t.Errorf("teardown left %v", left)
	}
}

func TestDockerExampleScript(t *testing.T) {
	t.Parallel()
	engine := startDockerEngine(t)
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	script := exec.Command(filepath.Join(dockerExample(t), "run.sh"))
	script.Env = slices.Concat(harness.Environ(t), engine.environ(false), []string{
		"REGISTRY=" + startImageRegistry(t, false), "ADDRESS=" + dockerAddress(t), "GOCACHE=" + strings.TrimSpace(string(cache)),
	})
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if left := engine.containers(); len(left) > 0 {
		t.Errorf("the script left %v", left)
	}
}

func dockerExample(t *testing.T) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "examples", "docker")
}
