package tofu

import (
	"context"
	"os"

	"nyl/internal/tofu/native"
)

// stateReader reads the state from the unit's backend.
type stateReader struct {
	unit      *unitRun
	tool      *tool
	explainer explainer
	backends  backends
}

// read returns the state that the backend holds now.
func (r stateReader) read(ctx context.Context) (*native.State, error) {
	state, failed := r.pull(ctx)
	switch {
	case failed == nil:
		return state, nil
	case failed.unreadable:
		return nil, r.explainer.unreadable("state", failed.cause)
	}
	return nil, r.explainer.explain(failed)
}

func (r stateReader) pull(ctx context.Context) (*native.State, *callError) {
	if state := r.local(); state != nil {
		return state, nil
	}
	const command = "state pull"
	var output string
	if failed := r.tool.run(call{command: command, flags: append(r.tool.varFlags(command), "-no-color")}, func() (err error) {
		output, err = r.tool.cli.StatePull(ctx)
		return err
	}); failed != nil {
		return nil, failed
	}
	state, err := native.ParseState([]byte(output))
	if err != nil {
		return nil, &callError{command: command, cause: err, unreadable: true}
	}
	return state, nil
}

// local saves a process where the state is a plain file. It is nil elsewhere.
func (r stateReader) local() *native.State {
	if r.unit.backendType() != localBackend {
		return nil
	}
	file, _ := r.backends.declared().localFile()
	content, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	state, _ := native.ParseState(content)
	return state
}

// measureLag holds the state that the saved plan would store against the backend's.
func (r stateReader) measureLag(ctx context.Context) stateLag {
	refreshed, err := native.RefreshedContents(r.unit.planFile())
	if err != nil {
		return stateUnjudged
	}
	state, failed := r.pull(ctx)
	if failed != nil {
		return stateUnjudged
	}
	switch stored, err := state.Contents(); {
	case err != nil:
		return stateUnjudged
	case stored.Equal(refreshed):
		return stateCurrent
	}
	return stateOutdated
}

// final reads the state after an apply, however that ended, and learns its secrets.
func (r stateReader) final(ctx context.Context) (*native.State, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalReadTimeout)
	defer cancel()
	state, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	r.unit.masks.learnState(state)
	return state, nil
}
