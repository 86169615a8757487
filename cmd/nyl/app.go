package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/runner/kubernetes"
	"nyl/internal/runner/local"
	"nyl/internal/view"
)

// app is what every command shares: the process's streams, the flags of the
// root command, and the status to exit with.
type app struct {
	drivers driver.Set
	streams runner.Streams
	signals *signals

	dir         string
	environment environmentFlag
	choice      engine.Choice
	output      format
	out         outFlag
	debugLog    debugLogFlag

	status report.ExitCode
}

// run executes one command line, and returns its exit status.
func run(drivers driver.Set, args []string, streams runner.Streams) (status int) {
	a := &app{drivers: drivers, streams: streams}
	ctx, stop := a.watchSignals(context.Background())
	defer stop()
	root := rootCommand(a)
	root.SetArgs(args)
	// Go's own status for a panic is 2, which here would read as "waiting".
	crashed := func(p *parallel.Panic) int {
		a.refuse(root, args, finding.Errorf(finding.Internal, "nyl crashed: %s", p).WithHint("this is a bug; nyl status shows where things stand"))
		return int(report.ExitError)
	}
	parallel.OnPanic(func(p *parallel.Panic) { os.Exit(crashed(p)) })
	defer func() {
		if cause := recover(); cause != nil {
			status = crashed(&parallel.Panic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())})
		}
	}()
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		a.refuse(cmd, args, err)
	}
	return int(a.status)
}

// refuse reports an error that came before any report, in the format that was asked for.
func (a *app) refuse(cmd *cobra.Command, args []string, err error) {
	findings := finding.From(err, finding.Usage)
	if findings[0].Hint == "" {
		findings[0] = findings[0].WithHint("see %s --help", cmd.CommandPath())
	}
	r := report.New(strings.TrimPrefix(strings.TrimPrefix(cmd.CommandPath(), "nyl"), " ")).Fail(findings)
	if cmd.Name() == execName || cmd.Name() == inspectName {
		r.ExitCode = report.ExitRefused
	}
	// Parsing may have stopped before it reached the flag.
	if a.output = formatText; asksForJSON(args) {
		a.output = formatJSON
	}
	a.show(r, view.Text)
}

// engine returns an engine that shows its runs on standard error.
func (a *app) engine(shown transcriptFlags) *engine.Engine {
	return a.engineWith(a.consoleOptions(shown))
}

func (a *app) consoleOptions(shown transcriptFlags) view.ConsoleOptions {
	o := view.ConsoleOptions{
		Out: a.streams.Err, Style: styleOf(a.streams.Err), Quiet: shown.quiet, LogDir: shown.logDir, Answers: a.streams.In, Now: time.Now,
		Qualify: a.choice.Several(),
	}
	if isCapableTerminal(a.streams.Err) {
		o.Size = func() (columns, rows int) {
			columns, rows, err := term.GetSize(int(a.streams.Err.Fd()))
			if err != nil || columns == 0 {
				return 80, 24
			}
			return columns, rows
		}
	}
	return o
}

func (a *app) engineWith(o view.ConsoleOptions) *engine.Engine {
	console := view.NewConsole(o)
	a.signals.announceOn(console)
	host := local.Host{Environ: os.Environ(), Observer: console, HardStop: a.signals.hardStop, DebugLog: a.debugLog.log}
	e := &engine.Engine{
		Drivers: a.drivers, Environ: host.Environ, Observer: console, Now: time.Now,
		NewRunner: func(p *project.Project) runner.Runner {
			return runner.Places{
				Local:   local.New(local.Project{Name: p.Config.Name, Drivers: p.Drivers, Folders: p.Folders, Objects: p.Repo}, host),
				Cluster: kubernetes.New(p, kubernetes.Host{Version: version, Observer: console, HardStop: host.HardStop, DebugLog: host.DebugLog}),
			}
		},
	}
	if isTerminal(a.streams.In) && isTerminal(a.streams.Err) && !unattended() {
		e.Prompter = console
	}
	return e
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// unattended knows the CI systems that give a step a terminal with no one at it.
func unattended() bool {
	return slices.ContainsFunc([]string{"BUILDKITE", "CIRCLECI", "GITHUB_ACTIONS", "GITLAB_CI", "TRAVIS"}, func(name string) bool { return os.Getenv(name) == "true" })
}

func isCapableTerminal(file *os.File) bool {
	return isTerminal(file) && os.Getenv("TERM") != "dumb" && !unattended()
}

func styleOf(file *os.File) view.Style {
	return view.Style{Color: isCapableTerminal(file) && os.Getenv("NO_COLOR") == ""}
}

// failedToWrite keeps a lost result from passing for success.
func (a *app) failedToWrite(err error) {
	if err != nil {
		_, _ = fmt.Fprintln(a.streams.Err, "nyl: the result could not be written:", err)
		a.status = a.status.Worse(report.ExitError)
	}
}
