package reconcile

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/engine"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// upkeep records what has changed without any tool having to run.
type upkeep struct {
	env       *engine.Environment
	selected  unit.Set
	renames   map[unit.Name]unit.ID
	rollsBack bool
	// frozen says that the commit is not proven, so that nothing of its manifests may be recorded but a stricter review.
	frozen bool
}

func (k upkeep) record(ctx context.Context) error {
	header := k.header(ctx)
	change, err := k.change(ctx)
	if !same(header, k.env.Ledger.Header()) {
		k.env.Ledger.SetHeader(header)
	}
	if err != nil || change == nil {
		return err
	}
	return k.env.Ledger.Commit(ctx, *change)
}

func (k upkeep) header(ctx context.Context) receipt.Header {
	if k.frozen {
		// Otherwise the next commit could take the rule away before it has ever held.
		header := k.env.Ledger.Header()
		if !k.env.LoosensReview() {
			header.Rules.Review = k.env.Declared.Units.Rules.Review
		}
		return header
	}
	rules := k.env.Rules()
	next := lifecycle.NextHeader(k.env.Ledger.Header(), k.env.Command.Project.Tree.Commit(), rules, k.rollsBack)
	if !same(next.Rules.Review, rules.Review) && !k.rollsBack && k.nothingWaits(ctx) {
		next.Rules.Review = rules.Review
	}
	return next
}

// nothingWaits reports whether the commit is applied in full, in the unselected units too.
func (k upkeep) nothingWaits(ctx context.Context) bool {
	return !slices.ContainsFunc(k.env.Names(), func(name unit.Name) bool {
		state := k.env.Survey.Of(ctx, name).Decision.State
		return !state.Settled() && !state.Gone()
	})
}

// change returns the change that brings the records in step with the manifests
// in all that no key holds, or nil if they are. It covers unselected units too:
// a Retain that went unrecorded would be lost with its manifest.
func (k upkeep) change(ctx context.Context) (*receipt.Change, error) {
	if k.frozen {
		if same(k.env.Ledger.Header(), k.header(ctx)) {
			return nil, nil
		}
		return &receipt.Change{Subject: "record the review", Body: fmt.Sprintf("Source: commit %s", k.env.Command.Project.Tree.Commit())}, nil
	}
	var change receipt.Change
	var notes []string
	for _, name := range k.env.Names() {
		r := k.env.Ledger.Get(name)
		if r == nil {
			continue
		}
		next, what, err := k.updatedRecord(ctx, r)
		switch {
		case err != nil:
			return nil, err
		case next == nil:
			change.Delete = append(change.Delete, name)
		case same(next, r):
			continue
		default:
			change.Put = append(change.Put, next)
		}
		notes = append(notes, fmt.Sprintf("%s: %s", name, what))
	}
	recorded, wanted := k.env.Ledger.Header(), k.header(ctx)
	if !same(recorded.Rules, wanted.Rules) {
		notes = append(notes, "the environment's rules changed")
	}
	if k.env.Store.Shared() && recorded.SourceCommit != wanted.SourceCommit {
		notes = append(notes, "the source commit is new")
	}
	if len(notes) == 0 {
		return nil, nil
	}
	change.Subject = "record declarations"
	change.Body = fmt.Sprintf("%s\nSource: commit %s", strings.Join(notes, "\n"), wanted.SourceCommit)
	return &change, nil
}

// updatedRecord returns a record as it should be, or nil if it should go, and says what that is about.
func (k upkeep) updatedRecord(ctx context.Context, r *receipt.Record) (*receipt.Record, string, error) {
	const governed = "its governing fields or edges changed"
	now, u := k.env.Survey.Of(ctx, r.Name), k.env.Declared.Manifest(r.Name)
	if u != nil {
		r = lifecycle.StartTracking(lifecycle.Govern(r, u), u, k.env.Ledger.Get)
	}
	_, renamed := k.renames[r.Name]
	selected := k.selected[r.Name]
	switch {
	case now.Decision.State.Settled():
		next, err := k.confirmed(ctx, r, u, now)
		return next, governed, err
	case now.Decision.Action == lifecycle.ActionDrop && selected:
		return nil, "it left before it ever ran", nil
	case now.Decision.State == lifecycle.StateRetained && selected && !renamed:
		// While a new unit may be this one renamed, it has to stay among the leaving.
		return lifecycle.Retain(r), "it left, and is retained", nil
	default:
		return r, governed, nil
	}
}

// confirmed also moves a current unit to today's tree, if its recorded one can't serve every clone.
func (k upkeep) confirmed(ctx context.Context, r *receipt.Record, u *unit.Unit, now engine.Standing) (*receipt.Record, error) {
	next := lifecycle.Confirm(r, u, now.Upstream)
	// A hook that is not in the key may have come with its script.
	if from := r.Sent.Source; from.Folder != k.env.Command.Project.Files.Project || !same(r.Sent.Spec.Hooks, u.Spec.Hooks) || from.Untracked && len(k.env.Declared.Dirty()) == 0 {
		var err error
		next.Sent.Source, err = k.env.Declared.Source(ctx, k.env.Declared.Unit(ctx, u.Name))
		return next, err
	}
	return next, nil
}

// same reports whether two values would be stored alike. The quick comparison
// tells an empty list from none, so it alone can't say that they differ.
func same[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	first, errFirst := digest.Encode(a)
	second, errSecond := digest.Encode(b)
	return errFirst == nil && errSecond == nil && first.Equal(second)
}
