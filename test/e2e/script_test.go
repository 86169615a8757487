package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// TestScripts runs testdata/AREA/NAME.txtar; to run one, use -run TestScripts/AREA/NAME.
//
// A script starts in $WORK, a new Git repository with the archive's files and no
// commit. Files under scratch/ go to $SCRATCH instead, a folder outside it. A
// script that mentions $KIND holds for both tools, and runs with $KIND (OpenTofu,
// Terraform) and $TOOL (tofu, terraform) set, and replaced in the archive's files.
// nyl, cue and the tools are on PATH. Beside testscript's own commands there are:
//
//	slow                     as the first command, leaves the script out of the quick run
//	nyl ARGS…                must exit 0
//	exits STATUS PROGRAM …   must exit with that status: exits 2 nyl reconcile
//	commit [MESSAGE]         commits the whole worktree
//	replace FILE OLD NEW     edits a file, which must hold OLD; \n is a newline
//	lockproviders DIR…       writes the modules' lock files with $TOOL, else tofu
//	journal [NAME…]          exactly these ran `cue count NAME`, in this order
//	runs NAME COUNT          `cue count NAME` ran so often
//
// These read the last command's stdout, as JSON. A PATH is keys and indexes
// between dots, such as units.db.reasons.0, or . for the whole. A string is
// written bare, anything else as compact JSON with its numbers as printed.
//
//	[!] json PATH [VALUE]    the path exists, and has that value
//	capture VAR PATH         sets a variable to the value there
//	states UNIT=STATE…       these units are in these states; UNIT= is not reported
//	executed [UNIT…]         exactly these units were executed
//	[!] finding CODE [TEXT]  there is such a finding, with TEXT in its message or hint
//	follow [-report] UNIT    pasting the unit's next commands, or the report's, settles it
//
// In a thorough run, on one of the tools, each `exits 2 nyl … -o json` is also followed in that
// way, on a copy of the script's folders, and fails if its stop comes back. NYL_TEST_FOLLOW=1
// or 0 turns that on or off. Failures, and stops by a policy or a check, need human repair and
// are passed over. For any other such stop, write:
//
//	needsrepair              the next run of nyl is not followed
func TestScripts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts found: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(file, "testdata/"), ".txtar"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(string(text), "$KIND") {
				runScript(t, file, harness.OpenTofu, followEveryStop)
				return
			}
			first := testenv.InTurn(t, harness.Tools)
			harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
				runScript(t, file, tool, followEveryStop && tool == first)
			})
		})
	}
}

func runScript(t *testing.T, file string, tool harness.Tool, follow bool) {
	stops := &scriptStops{t: t, followAll: follow}
	testscript.RunT(inline{t}, testscript.Params{
		Files:              []string{file},
		Cmds:               scriptCommands(t, stops),
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			scratch := filepath.Join(testenv.TempDir(t), "scratch")
			env.Vars = append(env.Vars, harness.Environ(t)...)
			env.Vars = append(env.Vars, "KIND="+tool.Kind, "TOOL="+tool.Program, "SCRATCH="+scratch)
			stops.folders = []string{env.WorkDir, scratch, env.Getenv("HOME"), env.Getenv("NYL_STATE_DIR"), env.Getenv("NYL_RUN_DIR")}
			if err := expandFiles(env.WorkDir, strings.NewReplacer("$KIND", tool.Kind, "$TOOL", tool.Program)); err != nil {
				return err
			}
			if err := moveScratch(filepath.Join(env.WorkDir, "scratch"), scratch); err != nil {
				return err
			}
			git := exec.Command("git", "init", "--quiet", "--initial-branch=main")
			git.Dir, git.Env = env.WorkDir, env.Vars
			return git.Run()
		},
	})
}

// inline runs a script in the subtest that is already its own, so that
// testenv's helpers, which take that test, can fail it.
type inline struct{ *testing.T }

func (t inline) Run(_ string, script func(testscript.T)) { script(t) }
func (inline) Parallel()                                 {}
func (inline) Verbose() bool                             { return testing.Verbose() }

func expandFiles(dir string, replacer *strings.Replacer) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(replacer.Replace(string(content))), 0o644)
	})
}

func moveScratch(from, to string) error {
	if err := os.MkdirAll(from, 0o755); err != nil {
		return err
	}
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return os.RemoveAll(from)
}
