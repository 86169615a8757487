package reconcile

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// keepRecords records what changed without any tool having to run.
func (c *convergence) keepRecords(ctx context.Context) error {
	header := c.wantedHeader()
	change, err := c.upkeep(ctx)
	if !same(header, c.ledger.header) {
		c.ledger.header, c.ledger.nextHeader = header, &header
	}
	if err != nil || change == nil {
		return err
	}
	return c.ledger.commit(ctx, *change)
}

func (c *convergence) wantedHeader() receipt.Header {
	header := c.ledger.header
	header.SourceCommit, header.Rules = c.tree.Commit(), c.rules()
	// Going back to a commit from before the protection must not lift it.
	if recorded := c.ledger.header.Rules.ProtectedRefs; len(recorded) > 0 && c.rollsBack {
		header.SourceCommit, header.Rules.ProtectedRefs = c.ledger.header.SourceCommit, recorded
	}
	return header
}

// upkeep returns the change that brings the records in step with the manifests
// in all that no key holds, or nil if they are. It covers unselected units too:
// a Retain that went unrecorded would be lost with its manifest.
func (c *convergence) upkeep(ctx context.Context) (*receipt.Change, error) {
	var change receipt.Change
	var notes []string
	selected := setOf(c.selected)
	for _, name := range c.names() {
		r := c.ledger.get(name)
		if r == nil {
			continue
		}
		next, what, err := c.kept(ctx, r, selected[name])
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
	recorded, wanted := c.ledger.header, c.wantedHeader()
	if !same(recorded.Rules, wanted.Rules) {
		notes = append(notes, "the environment's rules changed")
	}
	if c.store.Shared() && recorded.SourceCommit != wanted.SourceCommit {
		notes = append(notes, "the source commit is new")
	}
	if len(notes) == 0 {
		return nil, nil
	}
	change.Subject = "record declarations"
	change.Body = fmt.Sprintf("%s\nSource: commit %s", strings.Join(notes, "\n"), wanted.SourceCommit)
	return &change, nil
}

// kept returns a record as it should be, or nil if it should go, and says what that is about.
func (c *convergence) kept(ctx context.Context, r *receipt.Record, selected bool) (*receipt.Record, string, error) {
	const governed = "its governing fields or edges changed"
	now, u := c.stand(ctx, r.Name), c.declaration(r.Name)
	if u != nil {
		r = lifecycle.StartTracking(lifecycle.Govern(r, u), u, c.ledger.get)
	}
	_, renamed := c.renames[r.Name]
	switch {
	case now.State.Settled():
		next, err := c.confirmed(ctx, r, u, now)
		return next, governed, err
	case now.Action == lifecycle.ActionDrop && selected:
		return nil, "it left before it ever ran", nil
	case now.State == lifecycle.StateRetained && selected && !renamed:
		// While a new unit may be this one renamed, it has to stay among the leaving.
		return lifecycle.Retain(r), "it left, and is retained", nil
	default:
		return r, governed, nil
	}
}

// confirmed also moves a current unit to today's tree, if its recorded one can't serve every clone.
func (c *convergence) confirmed(ctx context.Context, r *receipt.Record, u *unit.Unit, now standing) (*receipt.Record, error) {
	next := lifecycle.Confirm(r, u, now.upstream)
	if from := r.Sent.Source; from.Folder != c.files.Project || from.Untracked && len(c.dirty()) == 0 {
		var err error
		next.Sent.Source, err = c.sourceOf(ctx, c.subject(ctx, u.Name))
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
