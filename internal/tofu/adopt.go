package tofu

import (
	"context"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/words"
)

// stateSearch initialises a module whose state someone else has written, and finds out whether it is there.
type stateSearch struct {
	unit        *unitRun
	tool        *tool
	initializer initializer
	states      stateReader
}

// find returns the unit's state, and a warning for the case that it holds nothing.
func (s stateSearch) find(ctx context.Context) (driver.NativeState, finding.Finding, error) {
	if err := s.initializer.setUpBackend(ctx); err != nil {
		return driver.NativeState{}, finding.Finding{}, err
	}
	// This comes first, since a missing workspace moves the module to a scratch backend.
	var held []string
	unlisted := s.tool.run(s.initializer.workspaceCall("list"), func() (err error) {
		held, _, err = s.tool.cli.WorkspaceList(ctx)
		return err
	})
	if err := s.initializer.enterWorkspace(ctx, s.unit.spec.Workspace); err != nil {
		return driver.NativeState{}, finding.Finding{}, err
	}
	state, err := s.states.read(ctx)
	if err != nil {
		return driver.NativeState{}, finding.Finding{}, err
	}
	return state.Facts(), s.absence(held, unlisted == nil), nil
}

func (s stateSearch) absence(held []string, listed bool) finding.Finding {
	own := s.unit.spec.Workspace
	// Every backend lists the default workspace, whether or not that has a state.
	others := slices.DeleteFunc(held, func(name string) bool { return name == own || !isNamed(name) })
	const ifNew = "if the unit is new, reconcile creates its resources"
	absent := finding.Warnf(driver.CodeNoState, "the backend has no resources in the workspace %q", own).
		WithHint("check that backend and workspace name the state that you have; " + ifNew).InField("/backend")
	switch {
	case len(others) > 0:
		absent.Message += ", but it has the workspaces " + words.Join(others)
		return absent.WithHint("set workspace to the one that this unit is to own; " + ifNew)
	case listed:
		absent.Message += ", and no other named workspace"
	}
	return absent
}
