package ownership

import (
	"cmp"
	"context"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Renames pairs an environment's new units with leaving ones that have
// the same code. All units of an environment that is no longer declared are leaving.
func Renames(ctx context.Context, e *engine.Environment, others []*engine.Environment) map[unit.Name]unit.ID {
	arriving, leaving := map[unit.ID]lifecycle.Code{}, map[unit.ID]lifecycle.Code{}
	moved := movedFiles{env: e}
	for _, env := range append([]*engine.Environment{e}, others...) {
		for name, r := range env.Ledger.All() {
			if r.Sent != nil && !r.Retained && (env.Authority == lifecycle.ManifestsAbsent || env == e && e.Declared.Enabled(name) == nil) {
				leaving[env.ID(name)] = lifecycle.RecordedCode(r)
				if env == e && r.Receipt != nil {
					moved.leaving = append(moved.leaving, r)
				}
			}
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	var staying []lifecycle.Code
	for _, name := range e.Declared.Units.Order {
		if s, r := e.Declared.Unit(ctx, name), e.Ledger.Get(name); r == nil || r.Sent == nil {
			arriving[e.ID(name)] = lifecycle.CodeOf(s.Desired.Unit.Kind, s.Description.Origin, moved.undoEdits(ctx, s.Desired.Parts(nil)))
		} else {
			staying = append(staying, lifecycle.RecordedCode(r))
		}
	}
	renames := map[unit.Name]unit.ID{}
	for owner, counterpart := range lifecycle.Renames(arriving, leaving, staying) {
		if owner.Environment == e.Name {
			renames[owner.Unit] = counterpart
		}
	}
	return renames
}

// movedFiles finds the files of leaving units that Git takes for moved, edited or not.
type movedFiles struct {
	env     *engine.Environment
	leaving []*receipt.Record
	byTree  parallel.Memo[git.TreeID, map[string]string]
}

// undoEdits returns a new unit's parts as they would be had its files only been moved.
func (m *movedFiles) undoEdits(ctx context.Context, parts map[string]string) map[string]string {
	for _, r := range m.leaving {
		// Without the old tree, files that are exactly alike have to do. The unit can't be torn down without it either.
		moved, _ := m.byTree.Get(r.Sent.Source.Tree, func() (map[string]string, error) { return m.since(ctx, r.Sent.Source) })
		parts = lifecycle.WithEditsUndone(parts, r, moved)
	}
	return parts
}

func (m *movedFiles) since(ctx context.Context, recorded receipt.Source) (map[string]string, error) {
	c := m.env.Command
	today, err := m.env.Declared.Source(ctx, nil)
	if err := cmp.Or(err, m.env.Store.FetchSource(ctx, m.env.Name, recorded)); err != nil {
		return nil, err
	}
	moves, err := c.Project.Repo.MovedFiles(ctx, recorded.Tree, today.Tree)
	spelt := make(map[string]string, len(moves))
	for from, to := range moves {
		spelt[driver.Files{Project: recorded.Folder}.Display(from)] = c.Project.Files.Display(to)
	}
	return spelt, err
}
