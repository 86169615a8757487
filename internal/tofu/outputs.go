package tofu

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/native"
)

// outputReader takes the outputs that a unit declares from a plan or a state.
type outputReader struct {
	declared driver.Outputs
	module   *module.Module
	flow     *module.Flow
	masks    *masks
}

// fromPlan checks the outputs as far as the plan knows them, and returns those that it knows in full.
func (r outputReader) fromPlan(saved *native.Plan) (map[string]digest.Value, error) {
	var faults finding.List
	var partial []string
	values := map[string]digest.Value{}
	for _, name := range r.declared.Names() {
		output, ok := saved.Output(name)
		switch {
		case !ok:
			faults = append(faults, r.missing(name))
		case output.Sensitive && !r.declared[name].Sensitive:
			faults = append(faults, undeclaredSensitive(name))
		case output.Complete:
			values[name] = output.Value
		case !output.Value.IsZero():
			values[name], partial = output.Value, append(partial, name)
		default:
			faults = append(faults, r.foresee(name)...)
		}
	}
	known, found := r.accept(values, sync.OnceValue(saved.MarkedAttributes))
	for _, name := range partial {
		delete(known, name)
	}
	return known, append(faults, found...).Err()
}

// fromState returns the outputs that may be recorded.
func (r outputReader) fromState(state *native.State) (map[string]digest.Value, error) {
	values := map[string]digest.Value{}
	for name := range r.declared {
		// The plan has shown that the module has it, so one that the state lacks is null.
		values[name] = state.Outputs[name].Value
	}
	marked := func() []native.MarkedAttribute { return state.MarkedAttributes(r.masks.pending) }
	accepted, faults := r.accept(values, sync.OnceValue(marked))
	return accepted, faults.Err()
}

// accept refuses a secret of env always, and any other sensitive value unless the unit or the module releases it.
func (r outputReader) accept(values map[string]digest.Value, marked func() []native.MarkedAttribute) (map[string]digest.Value, finding.List) {
	accepted, faults := r.declared.Accept(values, r.masks.environment)
	for _, name := range slices.Sorted(maps.Keys(accepted)) {
		value := accepted[name]
		if r.declared[name].Public || !r.masks.holdsSecret(value) {
			continue
		}
		released := map[digest.Pointer]digest.Value{}
		for _, at := range r.flow.Unmarked(name, value) {
			released[at] = digest.Value{}
		}
		if rest := value.ReplaceAll(released); r.masks.holdsSecret(rest) {
			delete(accepted, name)
			faults = append(faults, holdsMarked(name, "holds", r.sourceOfSecret(rest, marked())))
		}
	}
	return accepted, faults
}

// foresee refuses an output that is unknown as yet, if the module gives that very value to a
// sensitive attribute. Other types are left to the apply, since a flag or a small number is no secret.
func (r outputReader) foresee(name string) finding.List {
	if declared := r.declared[name]; declared.Public || declared.Sensitive || declared.Type != driver.OutputString {
		return nil
	}
	for _, attribute := range r.masks.pending {
		if r.flow.Repeats(name, attribute.Resource, attribute.Name) {
			return finding.List{holdsMarked(name, "will hold", describeAttribute(attribute))}
		}
	}
	return nil
}

// sourceOfSecret says where the sensitive value comes from that a value holds.
func (r outputReader) sourceOfSecret(value digest.Value, marked []native.MarkedAttribute) string {
	for _, attribute := range marked {
		alone := secret.NewMasker()
		documents := addWithCredentials(alone, attribute.Value)
		alone.Add(r.masks.plain.secretAmong(partsOf("", digest.Array(documents...)))...)
		if alone.Holds(value) {
			return describeAttribute(attribute)
		}
	}
	return "a sensitive variable or output"
}

func describeAttribute(attribute native.MarkedAttribute) string {
	return "the sensitive attribute " + attribute.Address + "." + attribute.Name
}

func holdsMarked(name, verb, source string) finding.Finding {
	return finding.Errorf(driver.CodeOutputSensitive, "output %q %s a value of %s, so it is not recorded", name, verb, source).
		WithHint("if that value is no secret, set outputs.%s.public: true; else keep it out, or set outputs.%s.sensitive: true", name, name).
		InField(outputField(name))
}

// log stands in for the tool's own Outputs block.
func (r outputReader) log(to io.Writer, recorded map[string]digest.Value) {
	if len(r.declared) > 0 {
		_, _ = fmt.Fprintln(to, "Outputs:")
	}
	for _, name := range r.declared.Names() {
		shown := "<sensitive>"
		if value, ok := recorded[name]; ok {
			shown = value.String()
		}
		_, _ = fmt.Fprintf(to, "%s = %s\n", name, shown)
	}
}

func (r outputReader) missing(name string) finding.Finding {
	fault := finding.Errorf(driver.CodeOutputMissing, "output %q is declared, but the module has none of that name", name).
		WithHint("add it to the module, or remove outputs.%s", name).InField(outputField(name))
	if near := finding.Nearest(name, slices.Sorted(maps.Keys(r.module.Outputs))); near != "" {
		return fault.WithHint("did you mean %q?", near)
	}
	return fault
}

func undeclaredSensitive(name string) finding.Finding {
	return finding.Errorf(driver.CodeOutputSensitive, "the module marks output %q sensitive, but the unit doesn't", name).
		WithHint("set outputs.%s.sensitive: true; its value is then not recorded", name).InField(outputField(name))
}

func outputField(name string) string { return string(digest.Pointer("/outputs").Child(name)) }
