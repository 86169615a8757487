package view

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/report"
	"nyl/internal/unit"
)

const (
	// tailLines is how much of a quiet unit's transcript its failure shows.
	tailLines = 30
	// silence is how long a unit may show nothing, off a terminal, before a sign of life.
	silence = 30 * time.Second
	// frameTime is how often output is flushed and the live view is drawn.
	frameTime = 100 * time.Millisecond
	// mostPending is how much output may gather between frames, and mostWithheld behind a prompt.
	mostPending, mostWithheld = 64 << 10, 16 << 20
)

// ConsoleOptions says where and how a run is shown.
type ConsoleOptions struct {
	Out   io.Writer
	Style Style
	// Size is set when Out is a terminal that can hold a live view.
	Size func() (columns, rows int)
	// Quiet leaves out the units' own output, unless they fail.
	Quiet bool
	// Qualify names units as ENV/UNIT.
	Qualify bool
	// LogDir, if set, gets each unit's whole transcript.
	LogDir string
	// Answers is where a prompt's answer is read.
	Answers io.Reader
	Now     func() time.Time
}

// Console shows a run as it goes, and asks its questions. It is the engine's
// Observer and Prompter.
type Console struct {
	ConsoleOptions
	// asking lets one prompt through at a time.
	asking chan struct{}

	mu sync.Mutex
	// pending is whole lines that are yet to be written. They wait while prompting.
	pending   bytes.Buffer
	prompting bool
	dropped   int
	// drawn is the live view that is on the screen.
	drawn string

	logs        unitLogs
	total, done int
	active      map[unit.ID]*activity
	stopFrames  func()
}

// activity is a unit that is running.
type activity struct {
	driver.Progress
	started, lastShown time.Time
	tail               []string
}

// NewConsole returns a console with no run yet.
func NewConsole(o ConsoleOptions) *Console {
	return &Console{ConsoleOptions: o, asking: make(chan struct{}, 1), active: map[unit.ID]*activity{}}
}

// RunStarted starts the frames.
func (c *Console) RunStarted(total int) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total, c.done, c.logs = total, 0, newUnitLogs(c.LogDir)
	c.stopFrames = func() { close(stop); <-stopped }
	parallel.Go(func() {
		defer close(stopped)
		for frames := time.Tick(frameTime); ; {
			select {
			case <-stop:
				return
			case <-frames:
				c.frame()
			}
		}
	})
}

// RunEnded takes the live view off the screen.
func (c *Console) RunEnded() {
	c.stopFrames()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total, c.stopFrames = 0, nil
	c.flush()
}

func (c *Console) frame() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Size == nil {
		c.signsOfLife()
	}
	c.logs.flush()
	c.flush()
}

// UnitStarted adds a unit to the live view.
func (c *Console) UnitStarted(id unit.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active[id] == nil {
		c.active[id] = &activity{Progress: driver.Progress{Step: "starting"}, started: c.Now(), lastShown: c.Now()}
		if err := c.logs.open(id); err != nil {
			c.say("nyl", fmt.Sprintf("the log of %s can't be written: %v", c.label(id), err))
		}
	}
}

// UnitProgress notes how far a unit is.
func (c *Console) UnitProgress(id unit.ID, progress driver.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := c.active[id]; a != nil {
		a.Progress = progress
	}
}

// UnitLine adds a line to a unit's transcript.
func (c *Console) UnitLine(id unit.ID, line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logs.write(id, line)
	switch a := c.active[id]; {
	case a == nil:
	case c.Quiet:
		a.tail = append(a.tail[max(0, len(a.tail)-tailLines+1):], line)
	default:
		a.lastShown = c.Now()
		c.say(c.label(id), line)
	}
}

// UnitEnded says how a unit ended, if it ran.
func (c *Console) UnitEnded(id unit.ID, u *report.Unit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done++
	a := c.active[id]
	if a == nil {
		return
	}
	delete(c.active, id)
	var errors strings.Builder
	Style{}.findings(&errors, u.Findings, "")
	if failed := u.State == lifecycle.StateFailed || u.State == lifecycle.StateUncertain || u.Executed && u.Findings.HasErrors(); failed {
		for _, line := range a.tail {
			c.say(c.label(id), line)
		}
		for line := range strings.Lines(errors.String()) {
			line = strings.TrimSuffix(line, "\n")
			if c.logs.write(id, line); c.Quiet {
				c.say(c.label(id), line)
			}
		}
	}
	c.say(c.label(id), c.Style.paint(inkOf(u.State), fmt.Sprintf("%s after %s", outcome(u), span(u.Elapsed))))
	if err := c.logs.close(id); err != nil {
		c.say("nyl", fmt.Sprintf("the log of %s is incomplete: %v", c.label(id), err))
	}
}

// Notice says something for nyl itself, at once.
func (c *Console) Notice(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say("nyl", indent(text, "  "))
	c.flush()
}

func (c *Console) label(id unit.ID) unit.Name {
	if c.Qualify {
		return id.Qualified()
	}
	return id.Unit
}

func (c *Console) say(label unit.Name, line string) {
	if c.prompting && c.pending.Len() > mostWithheld {
		c.dropped++
		return
	}
	c.pending.WriteString(c.Style.paint(cyan, "["+string(label)+"]"))
	if line != "" {
		c.pending.WriteByte(' ')
		c.pending.WriteString(line)
	}
	c.pending.WriteByte('\n')
	if c.pending.Len() > mostPending || c.stopFrames == nil {
		c.flush()
	}
}

// flush writes the pending lines where the live view was, and draws it again below them.
func (c *Console) flush() {
	if c.prompting {
		return
	}
	c.write(c.redraw(c.pending.String(), c.view()))
	c.pending.Reset()
}

func (c *Console) write(text string) {
	if text != "" {
		// A reader that has gone away is no reason to stop an apply.
		_, _ = io.WriteString(c.Out, text)
	}
}

func span(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
