package tofu

import (
	"context"
	"os"

	"nyl/internal/driver"
	"nyl/internal/tofu/native"
)

// readState returns the state that the backend holds now.
func (e *execution) readState(ctx context.Context) (*native.State, error) {
	state, failed := e.pullState(ctx)
	switch {
	case failed == nil:
		return state, nil
	case failed.unreadable:
		return nil, e.unreadable("state", failed.cause)
	}
	return nil, e.explain(failed)
}

func (e *execution) pullState(ctx context.Context) (*native.State, *callError) {
	if state := e.localState(); state != nil {
		return state, nil
	}
	const command = "state pull"
	var output string
	if failed := e.run(call{command: command, flags: append(e.varFlags(command), "-no-color")}, func() (err error) {
		output, err = e.cli.StatePull(ctx)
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

// localState saves a process where the state is a plain file. It is nil elsewhere.
func (e *execution) localState() *native.State {
	if e.backendType() != localBackend {
		return nil
	}
	file, _ := e.backend().localFile()
	content, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	state, _ := native.ParseState(content)
	return state
}

func (e *execution) facts(state *native.State) *driver.NativeState {
	facts := state.Facts()
	facts.Bytes = e.storedSize(state.JSON)
	return &facts
}
