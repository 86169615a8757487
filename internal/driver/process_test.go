package driver_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"nyl/internal/driver"
)

// watcher is a child's output, and calls back after each write.
type watcher struct {
	text    []byte
	written func()
}

func (w *watcher) Write(data []byte) (int, error) {
	w.text = append(w.text, data...)
	if w.written != nil {
		w.written()
	}
	return len(data), nil
}

func runScript(ctx context.Context, t *testing.T, script string, output *watcher) driver.Exit {
	t.Helper()
	exit, err := driver.Run(ctx, driver.Child{Args: []string{"sh", "-c", script}, Env: []string{"GIVEN=$x y"}, Output: output})
	if err != nil {
		t.Fatal(err)
	}
	return exit
}

func TestRunTellsHowAChildEnded(t *testing.T) {
	for script, want := range map[string]driver.Exit{
		"exit 0":     {},
		"exit 137":   {Status: 137},
		"kill -9 $$": {Status: -1, Signal: syscall.SIGKILL},
	} {
		var output watcher
		got := runScript(t.Context(), t, `echo "$GIVEN"; echo error >&2; `+script, &output)
		if got != want || string(output.text) != "$x y\nerror\n" {
			t.Errorf("%s: got %#v and %q, want %#v", script, got, output.text, want)
		}
	}
}

func TestRunTellsWhyAChildNeverStarted(t *testing.T) {
	for program, want := range map[string]error{"no-such-program": exec.ErrNotFound, "./no-such-script": os.ErrNotExist, os.DevNull: os.ErrPermission} {
		if _, err := driver.Run(t.Context(), driver.Child{Args: []string{program}}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", program, err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := driver.Run(ctx, driver.Child{Args: []string{"true"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after the context ended", err)
	}
}

func TestRunInterruptsTheGroupOnceAndWaits(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output := watcher{written: cancel}
	exit := runScript(ctx, t, `trap 'echo outer' INT
		sh -c 'trap "echo inner; exit" INT; echo ready; while :; do sleep 0.05; done'
		echo saved`, &output)
	if exit != (driver.Exit{Interrupted: true}) || exit.Success() || string(output.text) != "ready\ninner\nouter\nsaved\n" {
		t.Errorf("got %#v and %q", exit, output.text)
	}
}

func TestRunDoesNotWaitForAGrandchild(t *testing.T) {
	var output watcher
	runScript(t.Context(), t, "sleep 600 & echo $!", &output)
	pid, err := strconv.Atoi(strings.TrimSpace(string(output.text)))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the grandchild ended first: %v", err)
	}
}

func TestRunLosesNothingBehindASlowWriter(t *testing.T) {
	output := watcher{written: func() { time.Sleep(400 * time.Millisecond) }}
	runScript(t.Context(), t, "echo first; sleep 0.05; echo last", &output)
	if string(output.text) != "first\nlast\n" {
		t.Errorf("got %q", output.text)
	}
}
