package report

import (
	"iter"
	"maps"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Divide makes it the report of several environments, with a part for each.
func (r *Report) Divide(names []unit.EnvironmentName) {
	r.Environments, r.Order = map[unit.EnvironmentName]*Report{}, names
	for _, name := range names {
		part := New(r.Command)
		part.Project, part.Environment, r.Environments[name] = r.Project, name, part
	}
}

// Divided reports whether it is the report of several environments.
func (r *Report) Divided() bool { return r.Environments != nil }

// Arrange keeps only the parts of some environments, in that order.
func (r *Report) Arrange(names []unit.EnvironmentName) {
	r.Order = names
	maps.DeleteFunc(r.Environments, func(name unit.EnvironmentName, _ *Report) bool { return !slices.Contains(names, name) })
}

// Of returns an environment's part, or the report itself if it has none for it.
func (r *Report) Of(name unit.EnvironmentName) *Report {
	if part := r.Environments[name]; part != nil {
		return part
	}
	return r
}

// Parts returns the report of each environment. That of a command of one is its only part.
func (r *Report) Parts() []*Report {
	if !r.Divided() {
		return []*Report{r}
	}
	parts := make([]*Report, len(r.Order))
	for i, name := range r.Order {
		parts[i] = r.Environments[name]
	}
	return parts
}

// AllUnits yields the units of each of its parts, in order.
func (r *Report) AllUnits() iter.Seq2[unit.ID, *Unit] {
	return func(yield func(unit.ID, *Unit) bool) {
		for _, part := range r.Parts() {
			for _, name := range part.Names() {
				if !yield(unit.ID{Environment: part.Environment, Unit: name}, part.Units[name]) {
					return
				}
			}
		}
	}
}

// Only returns a report of some of its units, and of nothing else.
func (r *Report) Only(keep func(*Unit) bool) *Report {
	some := New(r.Command)
	if some.Project, some.Environment = r.Project, r.Environment; r.Divided() {
		some.Divide(r.Order)
	}
	for id, u := range r.AllUnits() {
		if keep(u) {
			some.Of(id.Environment).Units[id.Unit] = u
		}
	}
	return some
}

// Total takes the worst of its parts' exit statuses, and returns the report.
func (r *Report) Total() *Report {
	for _, part := range r.Environments {
		r.ExitCode = r.ExitCode.Worse(part.ExitCode)
	}
	return r
}

// AllFindings returns the findings about the command and about its environments. One of
// the latter names the environments that have it, so that a fault which they share is told once.
func (r *Report) AllFindings() finding.List {
	return slices.Concat(r.Findings, gather(r, func(part *Report) []finding.Finding { return part.Findings }, func(f finding.Finding, where string) finding.Finding {
		f.Message = where + f.Message
		return f
	}))
}

// AllMessages is AllFindings for messages.
func (r *Report) AllMessages() []string {
	return slices.Concat(r.Messages, gather(r, func(part *Report) []string { return part.Messages }, func(message, where string) string { return where + message }))
}

func gather[T comparable](r *Report, of func(*Report) []T, place func(item T, where string) T) (items []T) {
	if !r.Divided() {
		return nil
	}
	environments := map[T][]unit.EnvironmentName{}
	for _, part := range r.Parts() {
		for _, item := range of(part) {
			if environments[item] == nil {
				items = append(items, item)
			}
			environments[item] = append(environments[item], part.Environment)
		}
	}
	for i, item := range items {
		items[i] = place(item, "in "+words.Join(slices.Compact(environments[item]))+": ")
	}
	return items
}
