//go:build integration

package integration

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

// One module has states in two named workspaces alone. The other has one in default too, which needs a provider.
func TestInitListsTheWorkspacesOfS3(t *testing.T) {
	t.Parallel()
	backend := servers.StartMinIO(t)
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		p.Setenv(backend.Environ()...)
		p.Write(".gitignore", ".terraform*\n")
		run := func(dir string, args ...string) string {
			t.Helper()
			cmd := exec.Command(testenv.Tool(t, tool.Program), args...)
			cmd.Dir, cmd.Env = filepath.Join(p.Dir, dir), p.Environ()
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %v\n%s", args, err, output)
			}
			return string(output)
		}
		workspaces := map[string][]string{"named": {"dev", "prod"}, "both": {"default", "dev"}}
		states := func() (all string) {
			for _, dir := range []string{"named", "both"} {
				for _, workspace := range workspaces[dir] {
					run(dir, "workspace", "select", workspace)
					all += run(dir, "state", "pull")
				}
			}
			return all
		}
		for dir, names := range workspaces {
			p.Write(dir+"/main.tf", "terraform {\n  backend \"s3\" {}\n}\nresource \"random_pet\" \"a\" {}\n")
			p.Write(dir+"/state.tfbackend.json", backend.Settings(tool.Program+"-"+dir))
			run(dir, "init", "-backend-config=state.tfbackend.json")
			for _, workspace := range names {
				run(dir, "workspace", "select", "-or-create", workspace)
				run(dir, "apply", "-auto-approve")
			}
		}
		before := states()

		found := p.Run("init", "--list-workspaces").Want(0)
		for _, want := range []string{"found named#dev, named#prod: unit named,", "found both#dev, both#default: unit both,", "2 enabled, 0 disabled"} {
			if !strings.Contains(found.Stdout, want) {
				t.Fatalf("want %q from %s", want, found)
			}
		}
		p.Run("update", "provider-locks", "--track").Want(0)
		p.Commit("Move in")
		p.JSON(0, "adopt", "-e", "dev").WantStates("named=current", "both=current")
		p.JSON(0, "adopt", "-e", "prod").WantStates("named=current")
		p.JSON(0, "adopt", "-e", "default").WantStates("both=current")
		if states() != before {
			t.Error("a state has changed")
		}
	})
}
