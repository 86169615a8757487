package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/txtar"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// TestTerragruntLayouts applies each repository of testdata/terragrunt/layouts with
// Terragrunt, and moves it in with the commands that the manual gives.
//
// In an archive, $STATES is a folder for the states, $MODULES a repository with the
// files under remote/ at the tag v1, and $REGISTRY a registry that has those files as
// acme/site/null 1.0.0. Files named *.enc.* are encrypted with sops, and units are under
// live/. These lines of the archive's comment count:
//
//	env NAME=VALUE   a variable of the user's shell
//	flag FLAG        a flag of the import
//	has TEXT         some file that the import wrote has the text
//	lacks TEXT       none has
func TestTerragruntLayouts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/terragrunt/layouts/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no layouts found: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			testenv.Slow(t)
			r := newTerragruntRepository(t, file, testenv.InTurn(t, harness.Tools))
			r.terragrunt("apply")
			r.Commit("Add what Terragrunt wrote")
			applied := r.states()

			r.moveIn()

			if now := r.states(); len(applied) == 0 || !maps.Equal(applied, now) {
				t.Errorf("the states were\n%v\nand are now\n%v", applied, now)
			}
			r.terragrunt("plan", "-detailed-exitcode")
		})
	}
}

type terragruntRepository struct {
	*harness.Project
	t        *testing.T
	stateDir string
	// directives holds the lines of the archive's comment by their first word.
	directives map[string][]string
}

func newTerragruntRepository(t *testing.T, file string, tool harness.Tool) *terragruntRepository {
	r := &terragruntRepository{Project: harness.NewProject(t), t: t, stateDir: testenv.TempDir(t), directives: map[string][]string{}}
	archive, err := txtar.ParseFile(file)
	r.must(err)
	for line := range strings.Lines(string(archive.Comment)) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		r.directives[word] = append(r.directives[word], rest)
	}
	identity, err := age.GenerateX25519Identity()
	r.must(err)
	modules, registry, remote := testenv.NewRepo(t), startModuleRegistry(t), map[string]string{}
	r.Setenv(append(r.directives["env"], "TG_TF_PATH="+tool.Program, "SOPS_AGE_KEY="+identity.String(), registry.trust())...)
	r.must(os.Remove(filepath.Join(r.Dir, "nyl.toml")))
	r.Write(".gitignore", ".terragrunt-cache\n.terragrunt-stack\n")
	places := strings.NewReplacer("$STATES", r.stateDir, "$MODULES", modules.Dir, "$REGISTRY", registry.host())
	for _, f := range archive.Files {
		if name, isRemote := strings.CutPrefix(f.Name, "remote/"); isRemote {
			modules.Write(name, string(f.Data))
			remote[name] = string(f.Data)
			continue
		}
		r.Write(f.Name, places.Replace(string(f.Data)))
		if strings.Contains(f.Name, ".enc.") {
			r.run(".", "sops", "encrypt", "--in-place", "--age", identity.Recipient().String(), f.Name)
		} else if strings.HasSuffix(f.Name, ".sh") {
			r.must(os.Chmod(filepath.Join(r.Dir, f.Name), 0o755))
		}
	}
	modules.Commit("Add the modules")
	modules.Git("tag", "v1")
	registry.publish("1.0.0", remote)
	r.Commit("Add the units")
	return r
}

func (r *terragruntRepository) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *terragruntRepository) run(dir, program string, args ...string) {
	r.t.Helper()
	cmd := exec.Command(testenv.Tool(r.t, program), args...)
	cmd.Dir, cmd.Env = filepath.Join(r.Dir, dir), r.Environ()
	if output, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

func (r *terragruntRepository) terragrunt(args ...string) {
	r.t.Helper()
	r.run("live", "terragrunt", append([]string{"run", "--all", "--non-interactive", "--no-color", "--no-auto-provider-cache-dir", "--"}, args...)...)
}

func (r *terragruntRepository) states() map[string]string {
	states := map[string]string{}
	r.must(filepath.WalkDir(r.stateDir, func(name string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(name)
			states[name] = string(content)
		}
		return err
	}))
	return states
}

func (r *terragruntRepository) moveIn() {
	importing := append([]string{"import", "terragrunt"}, r.directives["flag"]...)
	imported := r.JSON(0, importing...)
	written := r.checkWritten()
	if strings.Contains(imported.Result.String(), canaryMark) {
		r.t.Errorf("the import shows a secret:\n%s", imported.Result)
	}
	if imported.Next == "nyl update source-locks" {
		r.JSON(0, "update", "source-locks")
	}
	r.JSON(0, "update", "provider-locks", "--track")
	if changed := r.Git("diff", "--name-only", "--", ".", ":!.gitignore"); changed != "" {
		r.t.Errorf("moving in has changed %s", changed)
	}
	r.Commit("Move in")

	adoption := r.Run("adopt", "-o", "json")
	if adoption.Status != 0 {
		r.t.Fatalf("%s\nthe import wrote:\n%s", r.Run("adopt"), written)
	}
	states := 0
	for name := range r.states() {
		if strings.HasSuffix(name, ".tfstate") {
			states++
		}
	}
	if adopted := len(adoption.Report().Units); adopted != states {
		r.t.Errorf("%d units are adopted, but there are %d states:\n%s", adopted, states, written)
	}
	r.JSON(0, "reconcile").WantExecuted()

	if r.JSON(0, importing...); r.Git("status", "--porcelain") != "" {
		r.t.Errorf("a second import has written:\n%s", r.Git("status", "--porcelain"))
	}
}

// checkWritten returns the text of all new files.
func (r *terragruntRepository) checkWritten() (written string) {
	for name := range strings.Lines(r.Git("ls-files", "--others", "--exclude-standard")) {
		written += "-- " + strings.TrimSpace(name) + " --\n" + r.Read(strings.TrimSpace(name))
	}
	for _, text := range r.directives["has"] {
		if !strings.Contains(written, text) {
			r.t.Errorf("no file has %q:\n%s", text, written)
		}
	}
	for _, text := range append(r.directives["lacks"], canaryMark) {
		if strings.Contains(written, text) {
			r.t.Errorf("a file has %q:\n%s", text, written)
		}
	}
	return written
}
