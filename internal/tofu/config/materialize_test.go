package config_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

func materialize(t *testing.T, tool config.Tool, checkout, fields string) config.Root {
	t.Helper()
	parsed, err := config.Parse(spec(t, fields))
	if err != nil {
		t.Fatal(err)
	}
	root, err := tool.Materialize(parsed, driver.Folders{Worktree: checkout, Source: checkout, Project: "."})
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func checkout(t *testing.T, files tree) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, files.fs()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheToolsRunWhatIsGenerated(t *testing.T) {
	const text = `${a} $${b} $$${c} %{ if } %%{d} $$ "q"`
	literal := digest.Object(nil).With(text, digest.String(text))
	for _, tool := range []config.Tool{config.Terraform, config.OpenTofu} {
		t.Run(tool.Executable, func(t *testing.T) {
			t.Parallel()
			output := `{"output": {"o": {"value": ` + config.EscapeTemplates(literal).String() + `}}}`
			dir := checkout(t, tree{"shared/output.json": output})
			inline := "terraform {\n required_providers {\n random = { source = \"hashicorp/random\" }\n}\n}\nresource \"random_id\" \"r\" {\n provider = random.second\n byte_length = 1\n}"
			fields := `"source": {"inline": ` + digest.String(inline).String() + `},
				"extraFiles": [{"source": "shared/output.json", "destination": "output.tf.json"}],
				"context": {"backend": {"name": "b", "type": "local"}, "providers": [
					{"name": "p", "type": "random", "version": ">= 3.0.0"}, {"name": "q", "type": "random", "config": {"alias": "second"}}]}`
			materialize(t, tool, dir, fields)
			root := materialize(t, tool, dir, fields)
			if root.Module.Backend.Type != "local" {
				t.Errorf("backend %+v", root.Module.Backend)
			}
			var printed []byte
			for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}, {"output", "-json", "o"}} {
				command := exec.CommandContext(t.Context(), testenv.Tool(t, tool.Executable), args...)
				command.Dir, command.Env = root.Dir, testenv.Environ(t)
				var err error
				if printed, err = command.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", args[0], err, printed)
				}
			}
			if got, _ := digest.Parse(printed); !got.Equal(literal) {
				t.Errorf("the output is %s, want %s", printed, literal)
			}
			if lock, _ := os.ReadFile(filepath.Join(root.Dir, ".terraform.lock.hcl")); !bytes.Contains(lock, []byte(">= 3.0.0")) {
				t.Errorf("the version did not reach the tool:\n%s", lock)
			}
		})
	}
}

func TestALinkedLockFileIsReplacedNotWrittenThrough(t *testing.T) {
	dir := checkout(t, tree{"app/main.tf": "", "app/.terraform.lock.hcl": "-> ../shared.hcl", "shared.hcl": "# shared", "own.hcl": "# own", "v.tfvars": ""})
	root := materialize(t, config.OpenTofu, dir, `"varFiles": ["./v.tfvars"], "extraFiles": [{"source": "own.hcl", "destination": ".terraform.lock.hcl"}]`)
	for name, want := range map[string]string{filepath.Join(root.Dir, ".terraform.lock.hcl"): "# own", filepath.Join(dir, "shared.hcl"): "# shared", root.VarFiles[0]: ""} {
		if got, err := os.ReadFile(name); err != nil || string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}
