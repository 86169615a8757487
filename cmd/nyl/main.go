// Nyl brings a graph of Terraform and OpenTofu units, declared in Git, to its
// declared state. Each command parses its flags, makes one call and prints.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"nyl/internal/command"
	"nyl/internal/driver"
	"nyl/internal/ociimage"
	"nyl/internal/parallel"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/tofu"
	"nyl/internal/worker"
)

// version is set by the linker.
var version = "devel"

func drivers() driver.Set {
	return driver.Set{tofu.Terraform(), tofu.OpenTofu(), ociimage.Driver(), command.Driver()}
}

func main() {
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case worker.Argument:
			os.Exit(worker.Serve(drivers()))
		case keeper.Argument:
			exitWith(keeper.Main(drivers(), version, os.Args[2:]))
		case keeper.ConnectArgument:
			exitWith(keeper.Connect(os.Stdin, os.Stdout))
		}
	}
	collectLess()
	os.Exit(run(drivers(), os.Args[1:], runner.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}

// exitWith ends one of the processes that nyl starts in a pod.
func exitWith(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "nyl:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// collectLess holds the garbage collector back at the start, unless the user has tuned it.
// A small project with nothing to do is over by then, and its garbage costs less to keep than to collect.
func collectLess() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(400)
		parallel.AfterFunc(50*time.Millisecond, func() { debug.SetGCPercent(usual) })
	}
}
