package lifecycle

import (
	"slices"

	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Rerun is what the user asked for beyond the units that are due.
type Rerun struct {
	Refresh, RewriteState bool
	// Replace holds the addresses to rebuild, by unit.
	Replace map[unit.Name][]string
	// ReplacesElsewhere says that another environment of the run may have some.
	ReplacesElsewhere bool
	// Named is the units that -u names.
	Named unit.Set
}

// Takes reports whether a unit is to be looked at though it is current.
func (r Rerun) Takes(d *Desired, traits receipt.Traits) bool {
	name := d.Unit.Name
	if d.Info.Plans {
		return r.Refresh || r.RewriteState || len(r.Replace[name]) > 0
	}
	// Running again is all that such a kind can do, and a migration must not be repeated in passing.
	return r.Refresh && (traits.Verifies || traits.Repeatable || r.Named[name])
}

// Prospect is a declared unit before a run begins.
type Prospect struct {
	Desired  *Desired
	Traits   receipt.Traits
	Decision Decision
	Record   *receipt.Record
	// Follows says that one of its producers may run.
	Follows bool
	// Succeeds says that this run tears down its incarnation of another kind.
	Succeeds bool
}

// MayRun reports whether a unit gets a turn. It is decided again when that comes.
func (r Rerun) MayRun(p Prospect) bool {
	d := p.Decision
	// A consumer may be let go, or made due, by what its producers do in this run.
	follows := p.Follows && d.State != StateHeld && !ChangesKind(p.Desired.Unit, p.Record)
	affected := follows && (!d.State.Settled() || r.Refresh || r.RewriteState || len(r.Replace) > 0 || r.ReplacesElsewhere)
	return d.Action == ActionApply || d.State.Settled() && r.Takes(p.Desired, p.Traits) || affected || p.Succeeds
}

// Consumer is a unit that has been recorded as needing one that is to be torn down.
type Consumer struct {
	Record *receipt.Record
	// Declared is nil if it has left.
	Declared *unit.Unit
	// GoesToo says that this run tears it down, and GoesLater that it does so
	// after its producer, because their recorded edges form a cycle.
	GoesToo, GoesLater bool
	// Settled says that this run has found it current.
	Settled bool
}

// Uses reports whether a consumer's resources may still lean on a producer's.
// A preview takes for done what the run would have done by then.
func (c Consumer) Uses(producer unit.Name, preview bool) bool {
	if c.Record == nil || c.Record.Sent == nil || !slices.Contains(c.Record.Edges, producer) {
		return false
	}
	letsGo := c.Declared != nil && !slices.Contains(c.Declared.Needs(), producer)
	gone := c.GoesLater || preview && c.GoesToo || letsGo && (preview || c.Settled)
	return !gone
}

// Reader is a unit of another environment that reads one which is to be torn down.
type Reader struct {
	// Declared and Recorded say whether its manifest and its record have the reference.
	Declared, Recorded bool
	// LetsGo says that this run tears it down, or has selected it with a manifest that lacks the reference.
	LetsGo bool
	// Settled says that this run has found it current.
	Settled bool
}

// Uses is Consumer.Uses for a reader.
func (r Reader) Uses(preview bool) bool {
	gone := r.LetsGo && (preview || r.Settled)
	return r.Declared || r.Recorded && !gone
}
