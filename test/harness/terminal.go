package harness

import (
	"os"
	"os/exec"
	"strings"

	"github.com/creack/pty"
)

// Terminal is a run of nyl with all three streams on a pseudo-terminal. Stdout,
// and that of its Result, is all that was sent to the screen.
type Terminal struct {
	*Process
	keyboard *os.File
}

// StartOnTerminal is Start, in a window of 120 columns and 50 rows.
func (p *Project) StartOnTerminal(args ...string) *Terminal {
	p.t.Helper()
	cmd := exec.Command(Binary(p.t), args...)
	r := &Process{t: p.t, cmd: cmd, stdout: outputFile(p.t), stderr: outputFile(p.t), done: make(chan struct{})}
	cmd.Dir, cmd.Env = p.Dir, p.environ
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 120, Rows: 50})
	must(p.t, err)
	go func() {
		defer close(r.done)
		_, _ = r.stdout.ReadFrom(keyboard) // a closed terminal is an error on Linux
		_ = cmd.Wait()                     // the status is read from cmd.ProcessState
	}()
	p.t.Cleanup(func() {
		r.stop()
		keyboard.Close()
	})
	return &Terminal{r, keyboard}
}

// WaitForText returns once the text has been sent to the screen.
func (r *Terminal) WaitForText(text string) {
	r.t.Helper()
	r.WaitFor(text, func() bool { return strings.Contains(r.Stdout(), text) })
}

// Type presses keys; "\x03" is Ctrl-C.
func (r *Terminal) Type(keys string) {
	r.t.Helper()
	_, err := r.keyboard.WriteString(keys)
	must(r.t, err)
}

// Resize changes the size of the window.
func (r *Terminal) Resize(columns, rows uint16) {
	r.t.Helper()
	must(r.t, pty.Setsize(r.keyboard, &pty.Winsize{Cols: columns, Rows: rows}))
}
