package report

import (
	"slices"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/secret"
	"nyl/internal/unit"
)

// Command is a command to show to the user, ready to paste into a shell.
type Command []string

func (c Command) String() string { return secret.ShellWords(c...) }

// With adds words.
func (c Command) With(words ...string) Command { return slices.Concat(c, words) }

// Flag adds a flag if it is set.
func (c Command) Flag(name string, set bool) Command {
	if !set {
		return c
	}
	return c.With(name)
}

// Option adds a flag with its value, if it has one.
func (c Command) Option(name, value string) Command {
	if value == "" {
		return c
	}
	return c.With(name, value)
}

// Unit names a unit.
func (c Command) Unit(name unit.Name) Command { return c.With("-u", string(name)) }

// Commands spells commands that work on one project, from where the user stands.
type Commands struct {
	// Dir is the user's -C.
	Dir string
	// Implied is the environment that needs no -e, if there is one.
	Implied unit.EnvironmentName
	// Unattended says that there is no terminal to confirm a teardown on.
	Unattended bool
	// Reconcile holds, for some previews, the command that stands for nyl reconcile there.
	Reconcile map[unit.EnvironmentName]Command
}

// Start starts a command for the project.
func (c Commands) Start(words ...string) Command {
	return Command{"nyl"}.Option("-C", c.Dir).With(words...)
}

// In starts a command for an environment.
func (c Commands) In(environment unit.EnvironmentName, words ...string) Command {
	if line := c.Reconcile[environment]; line != nil && slices.Equal(words, []string{"reconcile"}) {
		return line
	}
	line := c.Start(words...)
	if environment != c.Implied {
		line = line.With("-e", string(environment))
	}
	return line
}

// For starts a command for a unit.
func (c Commands) For(id unit.ID, words ...string) Command {
	return c.In(id.Environment, words...).Unit(id.Unit)
}

// Recover lets a failed or uncertain unit run again.
func (c Commands) Recover(id unit.ID) Command {
	return c.For(id, "recover").With("--retry", "--reason", "what you checked")
}

// Move gives a unit's record another name or environment.
func (c Commands) Move(from, to unit.ID) Command {
	move := c.In(from.Environment, "state", "mv", string(from.Unit), string(to.Unit))
	if from.Environment != to.Environment {
		move = move.With("--to-environment", string(to.Environment))
	}
	return move
}

// Stop is a unit that may need a command to get going.
type Stop struct {
	ID       unit.ID
	Decision lifecycle.Decision
	Record   *receipt.Record
	// Awaited is the unit to run first: a producer in another environment, or else this one with its own.
	Awaited unit.ID
	// Needed says that other units have it on record as a producer, so they must go before it can.
	Needed bool
	// Source is the flags that name the tree which was judged.
	Source []string
}

// Next returns the command that gets a unit going, or nil. Where that is the
// command of a run again, only the run can spell it.
func (c Commands) Next(s Stop) Command {
	d, reconcile := s.Decision, c.For(s.ID, "reconcile").With(s.Source...)
	switch {
	case d.Remedy == lifecycle.RemedyRecover:
		return c.Recover(s.ID)
	case d.Remedy == lifecycle.RemedyResume:
		return c.For(s.ID, "resume")
	case d.Remedy == lifecycle.RemedyRefresh:
		return reconcile.With("--refresh")
	case d.Remedy != lifecycle.RemedyNone, d.State == lifecycle.StateCurrent, d.State == lifecycle.StateRemoved:
		return nil
	case d.Action == lifecycle.ActionTeardown:
		return reconcile.Flag("--with-dependents", s.Needed).With("--allow-teardown")
	case d.State == lifecycle.StateUncertain && s.Record != nil && s.Record.Attempt != nil && s.Record.Attempt.Operation == driver.OperationDestroy:
		return c.For(s.ID, "teardown").Flag("--yes", c.Unattended)
	case d.State == lifecycle.StateRetained:
		return c.For(s.ID, "state", "forget")
	case d.State == lifecycle.StateRunning:
		return c.For(s.ID, "status")
	case d.Action == lifecycle.ActionNone:
		return c.For(s.Awaited, "reconcile").With(s.Source...).With("--with-dependencies")
	default:
		return reconcile
	}
}
