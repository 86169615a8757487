package tofu

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// preparer sets a unit up for a command that the user runs by hand.
type preparer struct {
	unit        *unitRun
	tool        *tool
	explainer   explainer
	backends    backends
	installer   *installer
	initializer initializer
	states      stateReader
}

// prepare returns the command to run. The variables, and for init the backend,
// reach the tool through its environment, so the user's own flags win.
func (p preparer) prepare(ctx context.Context, invocation driver.Invocation) (driver.Command, error) {
	looking := p.unit.request.Preview
	if err := p.unit.kind.CheckReadOnly(invocation.Args); looking && err != nil {
		return driver.Command{}, err
	}
	args, written := usersPaths(invocation)
	if at := slices.IndexFunc(written, exists); looking && at >= 0 {
		return driver.Command{}, finding.Errorf(CodeNotReadOnly, "the tool would overwrite %s", written[at]).WithHint("name a new file, or remove that one first")
	}
	if err := p.initializer.checkVersion(ctx); err != nil {
		return driver.Command{}, err
	}
	backendFlags, err := p.backends.initFlags(p.backends.declared(), backendFile)
	if err != nil {
		return driver.Command{}, err
	}
	if subcommand(invocation.Args) == "init" {
		err = p.initRecorded(ctx, invocation)
	} else {
		err = p.initForRepair(ctx, backendFlags, p.unit.spec.Workspace, p.backends.check)
	}
	if err != nil {
		return driver.Command{}, err
	}
	// The tool's text will be masked with what is known now, and it may quote the state.
	if state, _ := p.states.pull(ctx); state != nil {
		p.unit.masks.learnState(state)
	}
	if looking && subcommand(invocation.Args) == "console" {
		if err := p.workOnCopy(ctx); err != nil {
			return driver.Command{}, err
		}
	}
	if subcommand(invocation.Args) == "state show" && !p.unit.kind.isOpenTofu() {
		if err := overrideConstants(p.unit.root, p.unit.spec.Variables, p.unit.request.Folders.Private); err != nil {
			return driver.Command{}, err
		}
	}
	env := os.Environ()
	if log := p.unit.request.DebugLog; log.File != "" {
		env = append(env, "TF_LOG="+debugLevel(log), "TF_LOG_PATH="+log.File)
	}
	for _, command := range p.tool.installed().commandsWithVariables() {
		flags := p.tool.varFlags(command)
		switch {
		case command == "init":
			flags = append(flags, backendFlags...)
		case command == "plan" && looking:
			flags = append(flags, "-lock=false")
		case command == "console":
			flags = append(flags, p.consoleFlags()...)
		}
		if len(flags) > 0 {
			env = append(env, flagsVariable(command)+"="+secret.ShellWords(flags...))
		}
	}
	return driver.Command{Path: p.tool.cli.ExecPath(), Args: args, Dir: p.unit.root.Dir, Env: env}, nil
}

// consoleFlags names a local backend's file, since the console would look for it in the module's folder.
func (p preparer) consoleFlags() []string {
	effective := p.backends.effective()
	if effective.Field("type").Text() != localBackend {
		return nil
	}
	file, _ := backend{localBackend, effective.Field("config"), p.unit.spec.Workspace}.localFile()
	return []string{"-state=" + file}
}

// initRecorded initialises the backend that holds the state now. The user's
// init then sees a change of backend, and -migrate-state has something to copy.
func (p preparer) initRecorded(ctx context.Context, invocation driver.Invocation) error {
	recorded := p.backends.declared()
	if !invocation.RecordedFields.IsZero() {
		spec, err := config.Parse(invocation.RecordedFields)
		if err != nil {
			return err
		}
		recorded = backend{cmp.Or(invocation.RecordedScope.Type, recorded.kind), spec.Backend, spec.Workspace}
	}
	flags, err := p.backends.initFlags(recorded, "recorded-"+backendFile)
	if err != nil {
		return err
	}
	undo, err := p.backends.override(recorded.kind)
	if err != nil {
		return err
	}
	err = p.initForRepair(ctx, flags, recorded.workspace, func() error { return nil })
	return errors.Join(err, undo())
}

// initForRepair is init for a unit that may be broken in just the way that the
// user has come to mend. It goes on as long as the backend has been set up.
func (p preparer) initForRepair(ctx context.Context, flags []string, workspace string, check func() error) error {
	failed := p.installer.init(ctx, append(slices.Clip(flags), readOnlyLockFile))
	if failed != nil && failed.says("Provider dependency changes detected") {
		p.unit.logf("%s doesn't list just the providers that the module and the state need; going on with a temporary copy", module.LockFile)
		failed = p.installer.init(ctx, flags)
	}
	if failed != nil {
		failure := p.explainer.explain(failed)
		if failed.interrupted() || p.backends.effective().IsZero() {
			return failure
		}
		p.unit.logf("init failed, but the backend is set up; going on")
	}
	if err := check(); err != nil {
		return err
	}
	return p.initializer.enterWorkspace(ctx, workspace)
}

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

// subcommand returns the command that the arguments name, such as "state push".
func subcommand(args []string) string {
	words := slices.DeleteFunc(slices.Clone(args), isFlag)
	if len(words) > 1 && words[0] == "state" {
		return "state " + words[1]
	}
	return cmp.Or(words[:min(1, len(words))]...)
}

// usersPaths makes the user's relative paths start where the user stands. A
// file that is written always does, or it would go with the checkout. One that
// is read does if it is there, and is otherwise the module's. outputs is the files that flags have the tool write.
func usersPaths(invocation driver.Invocation) (args, outputs []string) {
	args = slices.Clone(invocation.Args)
	command := subcommand(args)
	theirs := func(path string, always bool) string {
		if path != "" && path != "-" && (always || exists(absolute(invocation.Dir, path))) {
			return absolute(invocation.Dir, path)
		}
		return path
	}
	ofFlag := func(path string, written bool) string {
		if path = theirs(path, written); written {
			outputs = append(outputs, path)
		}
		return path
	}
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		written, takesPath := pathFlags[strings.TrimLeft(flag, "-")]
		switch last := i == len(args)-1; {
		case isFlag(flag) && takesPath && joined:
			args[i] = flag + "=" + ofFlag(value, written)
		case isFlag(flag) && takesPath && !last:
			i++
			args[i] = ofFlag(args[i], written)
		case last && !isFlag(flag) && i >= len(strings.Fields(command)) && slices.Contains([]string{"state push", "show", "apply"}, command):
			args[i] = theirs(args[i], command == "state push")
		}
	}
	return args, outputs
}

// pathFlags says of each flag that takes a path whether the tool writes there.
var pathFlags = map[string]bool{
	"out": true, "generate-config-out": true, "state-out": true, "backup": true, "backup-out": true, "junit-xml": true,
	"var-file": false, "state": false, "backend-config": false, "target-file": false, "exclude-file": false,
}
