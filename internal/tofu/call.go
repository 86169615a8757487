package tofu

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/secret"
)

// call is one process of the tool.
type call struct {
	// command is as a user types it, such as "state pull".
	command string
	// flags are those for which terraform-exec has no option.
	flags []string
	// stdout gets everything, JSON and its secrets too. Nil drops it.
	stdout io.Writer
}

// callError is a call that failed. Its text is not masked yet: see explain.
type callError struct {
	command string
	// stderr is free of any raw state, which is in state.
	stderr string
	state  []byte
	// exit is nil when the process did not start, or did its work.
	exit  *exec.ExitError
	cause error
	// unreadable says that the tool did its work, but that its output makes no sense.
	unreadable bool
}

// tool starts the commands of the installed Terraform or OpenTofu.
type tool struct {
	unit  *unitRun
	cli   *tfexec.Terraform
	relay *providerRelay
	// version and platform are known once the initializer has asked for them.
	version  *version.Version
	platform string
}

func (t *tool) installed() release { return release{t.unit.kind, t.version} }

// varFlags returns the flags that supply the variables, if the command takes them.
func (t *tool) varFlags(command string) []string {
	if !slices.Contains(t.installed().commandsWithVariables(), command) {
		return nil
	}
	return varFileFlags(t.unit.varFiles)
}

// run makes a call through invoke, which must start exactly that command. The
// tool's standard error is held until the caller knows what to mask in it.
func (t *tool) run(c call, invoke func() error) (failed *callError) {
	flags := environment{}
	defer flags.restore()
	if len(c.flags) > 0 {
		if err := flags.set(flagsVariable(c.command), secret.ShellWords(c.flags...)); err != nil {
			return &callError{command: c.command, cause: err}
		}
	}
	if err := t.relay.attach(flags); err != nil {
		return &callError{command: c.command, cause: err}
	}
	defer func() { t.relay.settle(failed) }()
	var stderr bytes.Buffer
	t.cli.SetStdout(c.stdout)
	t.cli.SetStderr(&stderr)
	err := invoke()
	if err == nil {
		return nil
	}
	failed = &callError{command: c.command, cause: err}
	failed.exit, _ = errors.AsType[*exec.ExitError](err)
	failed.stderr, failed.state = cutRawState(stderr.String())
	return failed
}

// addDiagnostic puts an error ahead of the tool's own, where a long message is not cut.
func (c *callError) addDiagnostic(text string) {
	c.stderr = "Error: " + secret.Printable(text) + "\n\n" + c.stderr
}

func (c *callError) interrupted() bool {
	return errors.Is(c.cause, context.Canceled) || errors.Is(c.cause, context.DeadlineExceeded)
}

// died reports whether the tool ended without a chance to save its state.
func (c *callError) died() bool {
	if c.exit == nil {
		return false
	}
	// It gets a second one when a service manager signals every process, and then leaves what is in flight.
	if c.says("Two interrupts received") {
		return true
	}
	status, ok := c.exit.Sys().(syscall.WaitStatus)
	if !ok || !status.Signaled() {
		// The tools exit with 11 after a panic, and Go with 2 when memory runs out.
		// A wrapper script passes a signal on as 128 plus its number.
		code := c.exit.ExitCode()
		return code == 11 || code == 2 || code > 128
	}
	// An interrupt kills only a tool that has not yet begun to work.
	return status.Signal() != syscall.SIGINT || !c.interrupted()
}

// says looks for a phrase in the diagnostics, however the tool wrapped them.
func (c *callError) says(phrase string) bool { return strings.Contains(c.folded(), phrase) }

func (c *callError) folded() string { return strings.Join(strings.Fields(c.stderr), " ") }

// flagsVariable names the variable whose words, split as by a shell, the tools add to a command.
func flagsVariable(command string) string {
	return "TF_CLI_ARGS_" + strings.NewReplacer(" ", "_", "-", "_").Replace(command)
}

// environment remembers what this process's variables were before they were set.
type environment map[string]*string

func (e environment) set(name, value string) error {
	if _, saved := e[name]; !saved {
		e[name] = nil
		if old, ok := os.LookupEnv(name); ok {
			e[name] = &old
		}
	}
	return os.Setenv(name, value)
}

func (e environment) restore() {
	for name, old := range e {
		if old == nil {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, *old)
		}
	}
	clear(e)
}
