package tofu

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

// Both lists name what is known to be harmless, so that a subcommand or a flag of a later version is refused.
var (
	readingCommands = []string{
		"state list", "state show", "state pull", "show", "output", "console", "plan", "validate", "test", "graph", "providers", "providers schema",
	}
	// readingFlags says of each flag whether it takes a value.
	readingFlags = map[string]bool{
		"help": false, "h": false, "json": false, "raw": false, "no-color": false, "show-sensitive": false, "compact-warnings": false, "concise": false,
		"consolidate-warnings": false, "consolidate-errors": false, "input": false, "verbose": false, "no-tests": false, "draw-cycles": false,
		"destroy": false, "refresh": false, "refresh-only": false, "detailed-exitcode": false, "config": false, "plan": false,
		"var": true, "var-file": true, "target": true, "target-file": true, "exclude": true, "exclude-file": true, "replace": true, "parallelism": true,
		"out": true, "generate-config-out": true, "id": true, "type": true, "module": true, "module-depth": true,
		"filter": true, "test-directory": true, "junit-xml": true,
	}
)

// CheckReadOnly implements driver.Viewer.
func (k kind) CheckReadOnly(args []string) error {
	words := args[:min(1, len(args))]
	if len(args) > 1 && (args[0] == "state" || args[0] == "providers" && !isFlag(args[1])) {
		words = args[:2]
	}
	if command := strings.Join(words, " "); !slices.Contains(readingCommands, command) {
		return finding.Errorf(CodeNotReadOnly, "%s %s is not among the commands that leave the state as it is: %s", k.Executable, command, strings.Join(readingCommands, ", "))
	}
	for i := len(words); i < len(args); i++ {
		flag, _, joined := strings.Cut(args[i], "=")
		switch takesValue, known := readingFlags[strings.TrimLeft(flag, "-")]; {
		case !isFlag(flag):
		case !known:
			return finding.Errorf(CodeNotReadOnly, "%s is not among the flags that leave the state and its lock as they are", flag)
		case takesValue && !joined:
			i++
		}
	}
	return nil
}

// workOnCopy moves the module to a private copy of its state. The console has no
// flag against the state's lock, and would keep every run out while it is open.
func (p preparer) workOnCopy(ctx context.Context) error {
	state, err := p.states.read(ctx)
	if err != nil {
		return err
	}
	workspace, pulled := p.unit.spec.Workspace, p.unit.private("pulled.tfstate")
	if err := cmp.Or(os.WriteFile(pulled, state.JSON, 0o600), os.MkdirAll(filepath.Join(p.unit.private(scratchWorkspaces), workspace), 0o700)); err != nil {
		return err
	}
	if err := p.initializer.useScratchBackend(ctx, workspace); err != nil || !state.Facts().Exists() {
		return err
	}
	if p.backends.effective().Field("config").Field("path").Text() != p.unit.private(scratchState) {
		return finding.Errorf(CodeFailed, "%s did not switch to a private copy of the state", p.unit.kind.Executable).WithHint("use nyl exec for the console")
	}
	// The tool encrypts the copy if the module asks for that.
	const command = "state push"
	if failed := p.tool.run(call{command: command, flags: p.tool.varFlags(command)}, func() error { return p.tool.cli.StatePush(ctx, pulled) }); failed != nil {
		return p.explainer.explain(failed)
	}
	return nil
}

func debugLevel(log driver.DebugLog) string { return cmp.Or(log.Level, "debug") }
