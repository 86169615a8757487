package engine

import (
	"slices"

	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Environments is those that one command works on. It has at least one.
type Environments []*Environment

// Command returns the command that works on them.
func (all Environments) Command() *Command { return all[0].Command }

// Line starts a command that works on the same environments.
func (all Environments) Line(words ...string) report.Command {
	if c := all.Command(); c.Options.Choice.Several() {
		return c.Commands().Start(words...).With(c.Options.Choice.Flags()...)
	}
	return all[0].Line(words...)
}

// Names returns the environments' names.
func (all Environments) Names() []unit.EnvironmentName {
	names := make([]unit.EnvironmentName, len(all))
	for i, env := range all {
		names[i] = env.Name
	}
	return names
}

// String lists the environments for a message.
func (all Environments) String() string { return words.Join(all.Names()) }

// Get returns one of them, or nil.
func (all Environments) Get(name unit.EnvironmentName) *Environment {
	if at := slices.IndexFunc(all, func(e *Environment) bool { return e.Name == name }); at >= 0 {
		return all[at]
	}
	return nil
}

// Units returns every unit, with producers first. Environments may read each other
// in both directions, so one environment's units need not stand together.
func (all Environments) Units() []unit.ID {
	var ids []unit.ID
	for _, env := range all {
		for _, name := range env.Names() {
			ids = append(ids, env.ID(name))
		}
	}
	return producersFirst(ids, func(id unit.ID) []unit.ID {
		if env := all.Get(id.Environment); env.Declared.Enabled(id.Unit) != nil {
			return env.Producers(id.Unit)
		}
		return nil // recorded edges may form a cycle
	})
}

func (all Environments) upstreamFirst() []unit.EnvironmentName {
	if len(all) == 1 {
		return all.Names()
	}
	return producersFirst(all.Names(), func(name unit.EnvironmentName) []unit.EnvironmentName { return all.Get(name).Upstream() })
}

// producersFirst moves each item's producers before it, as far as they are among the items and form no cycle.
func producersFirst[T comparable](items []T, producersOf func(T) []T) []T {
	ordered, unvisited := make([]T, 0, len(items)), make(map[T]bool, len(items))
	for _, item := range items {
		unvisited[item] = true
	}
	var visit func([]T)
	visit = func(some []T) {
		for _, item := range some {
			if unvisited[item] {
				unvisited[item] = false
				visit(producersOf(item))
				ordered = append(ordered, item)
			}
		}
	}
	visit(items)
	return ordered
}
