package e2e

import (
	"regexp"
	"strings"
	"testing"

	"nyl/test/harness"
)

var colorCode = regexp.MustCompile("\x1b\\[\\d+m")

func TestTheLiveViewFollowsARunAndTheWindow(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.WriteModule("database", `resource "terraform_data" "quick" { count = 2 }
resource "terraform_data" "slow" {
  depends_on = [terraform_data.quick]
  provisioner "local-exec" { command = "cue wait go" }
}`)
	p.Write("units.yaml", harness.Manifest("Command", "first", "command: [cue, print, hello]")+harness.OpenTofu.Unit("database", "dependsOn: [first]"))
	p.Commit("Add units")

	terminal := p.StartOnTerminal("reconcile")
	for _, view := range []string{`\n  database  apply  [\d.ms]+  2/3 resources\r`, `\n  datab…  apply  …\r`} {
		terminal.WaitFor(view, func() bool {
			return regexp.MustCompile(`1 of 2 done, 1 ru.*` + view).MatchString(terminal.Stdout())
		})
		terminal.Resize(19, 10)
	}
	p.Raise("go")
	screen := terminal.Wait().Want(0).Stdout

	afterLastErase := screen[strings.LastIndex(screen, "\x1b[J"):]
	if !strings.Contains(afterLastErase, "2 units: 2 applied") || strings.Contains(afterLastErase, " done,") {
		t.Errorf("the result must take the view's place:\n%q", afterLastErase)
	}
	if !strings.Contains(colorCode.ReplaceAllString(screen, ""), "[first] hello\r\n") || !colorCode.MatchString(screen) {
		t.Errorf("no transcript, or no color:\n%q", screen)
	}
}

func TestOnlyACapableTerminalGetsEscapeCodes(t *testing.T) {
	t.Parallel()
	project := func(variable string) *harness.Project {
		p := harness.NewProject(t)
		p.Setenv(variable)
		p.Write("units.yaml", harness.Manifest("Command", "loud", `command: [cue, print, "\e[31mred\e[0m", wait, go]`))
		p.Commit("Add a unit")
		return p
	}

	p := project("NO_COLOR=1")
	terminal := p.StartOnTerminal("reconcile")
	terminal.WaitForText("0 of 1 done, 1 running")
	p.Raise("go")
	if screen := terminal.Wait().Want(0).Stdout; colorCode.MatchString(screen) {
		t.Errorf("color under NO_COLOR: %q", screen)
	}

	for variable, start := range map[string]func(*harness.Project) *harness.Process{
		"TERM=dumb":  func(p *harness.Project) *harness.Process { return p.StartOnTerminal("reconcile").Process },
		"TERM=xterm": func(p *harness.Project) *harness.Process { return p.Start("reconcile") },
	} {
		p := project(variable)
		run := start(p)
		run.WaitFor("the transcript", func() bool { return strings.Contains(run.Stdout()+run.Stderr(), "[loud] red") })
		p.Raise("go")
		result := run.Wait().Want(0)
		if all := result.Stdout + result.Stderr; strings.Contains(all, "\x1b") || strings.Contains(all, " done,") {
			t.Errorf("%s: not plain lines: %q", variable, all)
		}
	}
}
