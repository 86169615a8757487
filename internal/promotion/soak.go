// Package promotion holds the pure rules by which a commit goes from one environment
// to the next: when it has passed, when it has soaked, and whether the next one may take it.
// It judges by a state's history alone, and reads no clock.
package promotion

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Progress is how far a commit has come. A greater one is nearer to its proof.
type Progress int

// The steps.
const (
	// NotPassed: no reconcile of the commit has left every unit current.
	NotPassed Progress = iota
	// Replaced: one of its keys gave way to another too soon.
	Replaced
	// Troubled: one of its keys has a failure or drift.
	Troubled
	// Soaking: nothing but time is missing.
	Soaking
	Proven
)

// Soak is how a pass's keys have stood.
type Soak struct {
	Progress Progress
	// Unit is the one that is furthest from the proof.
	Unit unit.Name
	// Until is when a pass that is Soaking will be proven.
	Until time.Time
	// Trouble completes "the unit …", if it had any under this key.
	Trouble string
}

// version stands for a receipt's key and for what it publishes. So an image that
// is built again under the same key soaks anew.
type version string

const (
	absent version = ""
	// changing is the version of a unit whose receipt no longer says what exists.
	changing version = "changing"
)

func versionOf(r *receipt.Record) version {
	if r == nil || r.Receipt == nil || r.Retained {
		return absent
	}
	return version(digest.Of(digest.Array(digest.String(string(r.Receipt.Key)), digest.Object(r.Receipt.Outputs), digest.Object(r.Receipt.Artifacts))))
}

// stand is a time during which a unit has had one version, and either had trouble or none.
type stand struct {
	version version
	trouble string
	since   time.Time
	// rerun is when a run under the same key began that has not ended. It counts up to then.
	rerun time.Time
}

func (s stand) sound() bool { return s.version != absent && s.version != changing && s.trouble == "" }

// lasted reports whether the stand has been sound for a span, by a time.
func (s stand) lasted(span time.Duration, by time.Time) bool {
	return s.sound() && (span == 0 || !s.since.Add(span).After(cmp.Or(s.rerun, by)))
}

// next returns a unit's stand once its record has become r.
func (s stand) next(r *receipt.Record, at time.Time) stand {
	next := stand{version: versionOf(r), since: at}
	switch {
	case r == nil || r.Sent == nil || r.Retained:
	case r.Receipt == nil:
		next.version = changing
	case r.Failure != nil && r.Failure.Key == r.Receipt.Key && !r.Failure.Destroying():
		next.trouble, next.since = "failed", r.Failure.At
	case r.Attempt != nil && r.Attempt.Inputs.Key == r.Receipt.Key && r.Attempt.Operation == driver.OperationApply:
		if s.version != absent {
			next = s
		}
		next.rerun = cmp.Or(next.rerun, at)
		return next
	case r.Superseded:
		next.version = changing
	case r.Verification != nil && r.Verification.Drift != nil:
		next.trouble, next.since = "drifted", r.Verification.At
	case r.Verification != nil && r.Verification.Failed:
		next.trouble, next.since = "could not be verified", r.Verification.At
	}
	if next.sound() && s.sound() && next.version == s.version {
		next.since = s.since
	}
	return next
}

// timeOf returns when a record came to be. A commit's time has only whole seconds, so the record's own count too.
func timeOf(m receipt.Moment, r *receipt.Record) time.Time {
	times := []time.Time{m.At}
	if r != nil && r.Receipt != nil {
		times = append(times, r.Receipt.Finished)
	}
	if r != nil && r.Attempt != nil {
		times = append(times, r.Attempt.Started)
	}
	if r != nil && r.Verification != nil {
		times = append(times, r.Verification.At)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// trial follows one pass through a timeline.
type trial struct {
	span   time.Duration
	stands map[unit.Name]stand
	// wanted is the versions of the pass. It is nil until the timeline has reached that.
	wanted map[unit.Name]version
	// soaked holds the units whose wanted version has stood long enough, and troubles the last that each had under it.
	soaked   unit.Set
	troubles map[unit.Name]string
	// suspect holds the units whose trouble was the pass's own, until they are sound again with the pass's keys around them.
	suspect unit.Set
}

// Judge says how the keys of a pass have stood, given a timeline that holds its state and starts a soak before it.
//
// Each key must have had one unbroken stand of the whole span, which reaches the pass or follows it.
// A failure or drift ends a stand. If the environment then has just the pass's keys, it is evidence against
// the pass itself: it undoes a soak that was complete, and only a success with the same keys starts
// another. Once the environment has moved on, it may be a later commit's fault.
func Judge(timeline []receipt.Moment, pass git.CommitID, span time.Duration, now time.Time) Soak {
	t := trial{span: span, stands: map[unit.Name]stand{}, soaked: unit.Set{}, suspect: unit.Set{}, troubles: map[unit.Name]string{}}
	for _, moment := range timeline {
		if t.advance(moment); moment.Commit == pass {
			t.wanted = map[unit.Name]version{}
			for name, s := range t.stands {
				t.wanted[name] = s.version
			}
		}
	}
	if t.wanted == nil {
		return Soak{}
	}
	worst := Soak{Progress: Proven}
	for _, name := range slices.Sorted(maps.Keys(t.wanted)) {
		if soak := t.soakOf(name, now); soak.Progress < worst.Progress || soak.Progress == worst.Progress && soak.Until.After(worst.Until) {
			worst = soak
		}
	}
	return worst
}

func (t *trial) advance(m receipt.Moment) {
	var troubled []unit.Name
	for name, r := range m.Records {
		at, before := timeOf(m, r), t.stands[name]
		after := before.next(r, at)
		if t.stands[name] = after; t.wanted == nil {
			continue
		}
		if !t.suspect[name] && before.version == t.wanted[name] && before.lasted(t.span, at) {
			t.soaked[name] = true
		}
		if isNew := after.trouble != before.trouble || !after.since.Equal(before.since); isNew && after.trouble != "" && after.version == t.wanted[name] {
			troubled, t.troubles[name] = append(troubled, name), after.trouble
		}
	}
	if len(troubled)+len(t.suspect) == 0 || !t.atPass() {
		return
	}
	maps.DeleteFunc(t.suspect, func(name unit.Name, _ bool) bool {
		s := t.stands[name]
		if s.sound() && s.since.Before(m.At) { // what it stood with other keys does not count
			s.since = m.At
			t.stands[name] = s
		}
		return s.sound()
	})
	for _, name := range troubled {
		t.soaked[name], t.suspect[name] = false, true
	}
}

// atPass reports whether the environment has the versions of the pass, and no others.
func (t *trial) atPass() bool {
	for name, s := range t.stands {
		if s.version != t.wanted[name] {
			return false
		}
	}
	return true
}

func (t *trial) soakOf(name unit.Name, now time.Time) Soak {
	s, wanted := t.stands[name], t.wanted[name]
	switch {
	case wanted == absent, wanted == changing:
		// Every declared unit had a sound receipt, so this one had left.
		return Soak{Progress: Proven}
	case t.suspect[name] && !t.atPass():
		return Soak{Progress: Replaced, Unit: name, Trouble: t.troubles[name]}
	case t.soaked[name], s.version == wanted && s.lasted(t.span, now):
		return Soak{Progress: Proven}
	case s.version != wanted:
		return Soak{Progress: Replaced, Unit: name, Trouble: t.troubles[name]}
	case s.trouble != "":
		return Soak{Progress: Troubled, Unit: name, Trouble: s.trouble}
	case !s.rerun.IsZero():
		return Soak{Progress: Troubled, Unit: name, Trouble: "has a run that has not ended"}
	default:
		return Soak{Progress: Soaking, Unit: name, Until: s.since.Add(t.span)}
	}
}
