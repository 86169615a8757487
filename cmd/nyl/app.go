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
	"nyl/internal/finding"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/worker"
)

// app is what every command shares: the process's streams, the flags of the
// root command, and the status to exit with.
type app struct {
	drivers driver.Set
	streams worker.Streams
	signals *signals

	dir         string
	environment environmentFlag
	output      format

	status reconcile.ExitCode
}

// run executes one command line, and returns its exit status.
func run(drivers driver.Set, args []string, streams worker.Streams) (status int) {
	a := &app{drivers: drivers, streams: streams}
	ctx, stop := a.watchSignals(context.Background())
	defer stop()
	root := a.rootCommand()
	root.SetArgs(args)
	defer func() {
		// Go's own status for a panic is 2, which here would read as "waiting".
		if cause := recover(); cause != nil {
			a.refuse(root, args, finding.Errorf(finding.Internal, "nyl crashed: %v\n%s", cause, debug.Stack()).
				WithHint("this is a bug; nyl status shows where things stand"))
			status = int(reconcile.ExitError)
		}
	}()
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		a.refuse(cmd, args, err)
	}
	return int(a.status)
}

// refuse reports an error that came before any report, in the format that was asked for.
func (a *app) refuse(cmd *cobra.Command, args []string, err error) {
	findings := finding.From(err, reconcile.CodeUsage)
	if findings[0].Hint == "" {
		findings[0] = findings[0].WithHint("see %s --help", cmd.CommandPath())
	}
	r := reconcile.NewReport(strings.TrimPrefix(strings.TrimPrefix(cmd.CommandPath(), "nyl"), " ")).Fail(findings)
	if cmd.Name() == execName {
		r.ExitCode = reconcile.ExitRefused
	}
	// Parsing may have stopped before it reached the flag.
	if a.output = formatText; asksForJSON(args) {
		a.output = formatJSON
	}
	a.show(r, report.Text)
}

// engine returns an engine that shows its runs on standard error.
func (a *app) engine(shown transcriptFlags) *reconcile.Engine {
	return a.engineWith(a.consoleOptions(shown))
}

func (a *app) consoleOptions(shown transcriptFlags) report.ConsoleOptions {
	o := report.ConsoleOptions{
		Out: a.streams.Err, Style: styleOf(a.streams.Err), Quiet: shown.quiet, LogDir: shown.logDir, Answers: a.streams.In, Now: time.Now,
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

func (a *app) engineWith(o report.ConsoleOptions) *reconcile.Engine {
	console := report.NewConsole(o)
	a.signals.announceOn(console)
	engine := &reconcile.Engine{Drivers: a.drivers, Environ: os.Environ(), Observer: console, HardStop: a.signals.hardStop, Now: time.Now}
	if isTerminal(a.streams.In) && isTerminal(a.streams.Err) && !unattended() {
		engine.Prompter = console
	}
	return engine
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// unattended knows the CI systems that give a step a terminal with no one at it.
func unattended() bool {
	return slices.ContainsFunc([]string{"BUILDKITE", "CIRCLECI", "GITHUB_ACTIONS", "GITLAB_CI", "TRAVIS"}, func(name string) bool { return os.Getenv(name) == "true" })
}

func isCapableTerminal(file *os.File) bool {
	return isTerminal(file) && os.Getenv("TERM") != "dumb" && !unattended()
}

func styleOf(file *os.File) report.Style {
	return report.Style{Color: isCapableTerminal(file) && os.Getenv("NO_COLOR") == ""}
}

// failedToWrite keeps a lost result from passing for success.
func (a *app) failedToWrite(err error) {
	if err != nil {
		_, _ = fmt.Fprintln(a.streams.Err, "nyl: the result could not be written:", err)
		a.status = a.status.Worse(reconcile.ExitError)
	}
}
