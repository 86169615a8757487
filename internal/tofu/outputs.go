package tofu

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// plannedOutputs checks the declared outputs as far as the plan knows them, and
// returns those that it knows in full.
func (e *execution) plannedOutputs(saved *native.Plan) (map[string]digest.Value, error) {
	var faults finding.List
	var partial []string
	values := map[string]digest.Value{}
	for _, name := range e.request.Outputs.Names() {
		output, ok := saved.Output(name)
		switch {
		case !ok:
			faults = append(faults, e.missingOutput(name))
		case output.Sensitive && !e.request.Outputs[name].Sensitive:
			faults = append(faults, undeclaredSensitive(name))
		case output.Complete:
			values[name] = output.Value
		case !output.Value.IsZero():
			values[name], partial = output.Value, append(partial, name)
		}
	}
	known, found := e.request.Outputs.Accept(values, e.host.Masker)
	for _, name := range partial {
		delete(known, name)
	}
	return known, append(faults, found...).Err()
}

// finalOutputs returns the outputs that may be recorded.
func (e *execution) finalOutputs(state *native.State) (map[string]digest.Value, error) {
	values := map[string]digest.Value{}
	for name := range e.request.Outputs {
		// The plan has shown that the module has it, so one that the state lacks is null.
		values[name] = state.Outputs[name].Value
	}
	accepted, faults := e.request.Outputs.Accept(values, e.host.Masker)
	return accepted, faults.Err()
}

// logOutputs stands in for the tool's own Outputs block.
func (e *execution) logOutputs(recorded map[string]digest.Value) {
	if len(e.request.Outputs) > 0 {
		e.logf("Outputs:")
	}
	for _, name := range e.request.Outputs.Names() {
		if value, ok := recorded[name]; ok {
			e.logf("%s = %s", name, value)
		} else {
			e.logf("%s = <sensitive>", name)
		}
	}
}

func (e *execution) missingOutput(name string) finding.Finding {
	fault := finding.Errorf(driver.CodeOutputMissing, "output %q is declared, but the module has none of that name", name).
		WithHint("add it to the module, or remove outputs.%s", name).InField(outputField(name))
	if near := finding.Nearest(name, slices.Sorted(maps.Keys(e.root.Module.Outputs))); near != "" {
		return fault.WithHint("did you mean %q?", near)
	}
	return fault
}

func undeclaredSensitive(name string) finding.Finding {
	return finding.Errorf(driver.CodeOutputSensitive, "the module marks output %q sensitive, but the unit doesn't", name).
		WithHint("set outputs.%s.sensitive: true; its value is then not recorded", name).InField(outputField(name))
}

func outputField(name string) string { return string(digest.Pointer("/outputs").Child(name)) }
