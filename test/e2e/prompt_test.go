package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nyl/test/harness"
)

const promptMark = "[y/N] "

// awaitQuestion waits for the nth question, and returns the screen up to it.
func awaitQuestion(term *harness.Terminal, n int) string {
	term.WaitFor("a question", func() bool { return strings.Count(term.Stdout(), promptMark) >= n })
	return strings.Join(strings.SplitAfter(term.Stdout(), promptMark)[:n], "")
}

// promptProject has a manual Command for each name, with further fields for all.
func promptProject(t *testing.T, names []string, fields ...string) *harness.Project {
	t.Helper()
	p := harness.NewProject(t)
	p.Setenv("TERM=xterm", "NO_COLOR=1")
	for _, name := range names {
		p.Write(name+".yaml", harness.Manifest("Command", name, append([]string{"command: [cue, count, " + name + "]", "approval: manual"}, fields...)...))
	}
	p.Commit("Add units")
	return p
}

func TestPromptAppliesThePlanThatItShowed(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		p.Setenv("TERM=xterm", "NO_COLOR=1")
		outside := filepath.Join(t.TempDir(), "other.tfstate")
		resize := func(size string) {
			state := `{"version": 4, "serial": 1, "lineage": "other", "outputs": {"size": {"type": "string", "value": "` + size + `"}}}`
			if err := os.WriteFile(outside, []byte(state), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		// A second plan would read the other state again.
		p.WriteModule("db", `variable "file" {}
			data "terraform_remote_state" "other" {
				backend = "local"
				config  = { path = var.file }
			}
			resource "terraform_data" "db" { input = data.terraform_remote_state.other.outputs.size }
			output "size" { value = terraform_data.db.output }`)
		p.Write("db.yaml", tool.Unit("db", "variables: {file: "+outside+"}", "outputs: {size: {type: string}}",
			"approval: {mode: manual, bind: plan, requireDigest: true}"))
		p.Commit("Add db")
		resize("as-shown")

		term := p.StartOnTerminal("reconcile", "--quiet-unit-output", "--approved-by", "the operator")
		shown := regexp.MustCompile(`(?s)input += "as-shown".*create +terraform_data.db.*digest: (\S+).*Apply this plan to db\?`).FindStringSubmatch(awaitQuestion(term, 1))
		if shown == nil {
			t.Fatal("the question lacks the diff, the summary or the digest")
		}
		resize("never-shown")
		term.Type("yes\n")
		term.Wait().Want(0)

		if size := p.Run("get", "output", "db/size").Want(0).Stdout; size != "as-shown\n" {
			t.Errorf("the size is %q", size)
		}
		if history := p.Run("history").Want(0).Stdout; !regexp.MustCompile(`Digest: ` + shown[1] + `\s+Approved-by: the operator\s+Reviewed: true`).MatchString(history) {
			t.Errorf("the history lacks the approval of %s:\n%s", shown[1], history)
		}
	})
}

func TestPromptAppliesNothingWithoutAYes(t *testing.T) {
	t.Parallel()
	const ctrlC, ctrlD = "\x03", "\x04"
	for name, c := range map[string]struct {
		keys   string
		status int
	}{
		"no":             {"no\n", 2},
		"enter":          {"\n", 2},
		"end-of-file":    {ctrlD, 2},
		"unfinished-yes": {"y" + ctrlD + ctrlD, 2},
		"interrupt":      {ctrlC, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := promptProject(t, []string{"migrate"})
			term := p.StartOnTerminal("reconcile")
			awaitQuestion(term, 1)
			term.Type(c.keys)
			if screen := term.Wait().Want(c.status).Stdout; !strings.Contains(screen, "nyl reconcile --approve migrate") {
				t.Error("the command that approves is not shown")
			}
			p.JSON(0, "status").WantStates("migrate=due")
			if ran := p.Journal(); len(ran) > 0 {
				t.Errorf("%v ran", ran)
			}
		})
	}
}

func TestPromptsComeOneAtATimeAndHoldOtherOutputBack(t *testing.T) {
	t.Parallel()
	p := promptProject(t, []string{"one", "two"})
	p.Write("noisy.yaml", harness.Manifest("Command", "noisy", "command: [cue, wait, go, print, chatter]")+
		harness.Manifest("Command", "witness", "command: [cue, count, witness]", "dependsOn: [noisy]"))
	p.Commit("Add a noisy unit")

	term := p.StartOnTerminal("reconcile")
	first := awaitQuestion(term, 1)
	p.Raise("go")
	term.WaitFor("the other units to go on", func() bool { return p.Runs("witness") == 1 })
	term.Type("y\n")
	if after := strings.TrimPrefix(awaitQuestion(term, 2), first); !strings.HasPrefix(after, "y\r\n") {
		t.Errorf("this ran through the first question: %q", after)
	}
	term.Type("n\n")
	if screen := term.Wait().Want(2).Stdout; !strings.Contains(screen, "[noisy] chatter") {
		t.Error("the output that was held back is lost")
	}

	approved, declined := "one", "two"
	if strings.HasSuffix(first, "two? "+promptMark) {
		approved, declined = declined, approved
	}
	if p.Runs(approved) != 1 || p.Runs(declined) != 0 {
		t.Errorf("%s was approved and %s declined, but %v ran", approved, declined, p.Journal())
	}
}

func TestPromptIgnoresWhatWasTypedAhead(t *testing.T) {
	t.Parallel()
	p := promptProject(t, []string{"migrate"}, "dependsOn: [slow]")
	p.Write("slow.yaml", harness.Manifest("Command", "slow", "command: [cue, wait, go]"))
	p.Commit("Add a slow unit")

	term := p.StartOnTerminal("reconcile")
	term.Type("YES\n")
	term.WaitForText("YES\r\n")
	p.Raise("go")
	awaitQuestion(term, 1)
	term.Type("no\n")
	term.Wait().Want(2)
}

func TestPromptIsForAUnitThatTheReviewDeferred(t *testing.T) {
	t.Parallel()
	p := promptProject(t, []string{"migrate"}, "dependsOn: [{unit: first, track: true}]")
	p.Write("first.yaml", harness.Manifest("Command", "first", "command: [cue]"))
	p.Commit("Add a producer")
	p.Write("review.json", p.JSON(0, "plan").WantStates("migrate=deferred").Result.Stdout)

	term := p.StartOnTerminal("reconcile", "--approve-plan", "review.json")
	awaitQuestion(term, 1)
	term.Type("y\n")
	term.Wait().Want(0)
}

func TestPromptNeverComesInCI(t *testing.T) {
	t.Parallel()
	p := promptProject(t, []string{"migrate"})
	p.Setenv("CI=true", "BUILDKITE=true")
	if screen := p.StartOnTerminal("reconcile").Wait().Want(2).Stdout; strings.Contains(screen, promptMark) {
		t.Error("a pipeline that has a terminal was asked")
	}
}
