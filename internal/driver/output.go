package driver

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// The ways in which an output can break its declaration.
const (
	CodeOutputMissing   finding.Code = "NYL-OUTPUT-MISSING"
	CodeOutputType      finding.Code = "NYL-OUTPUT-TYPE"
	CodeOutputSensitive finding.Code = "NYL-OUTPUT-SENSITIVE"
	CodeOutputSize      finding.Code = "NYL-OUTPUT-SIZE"
)

// MaxOutputBytes bounds one recorded output, as JSON. Every command reads every record.
const MaxOutputBytes = 1 << 20

// OutputType is the declared type of an output.
type OutputType string

// The output types.
const (
	OutputString  OutputType = "string"
	OutputInteger OutputType = "integer"
	OutputNumber  OutputType = "number"
	OutputBoolean OutputType = "boolean"
	OutputObject  OutputType = "object"
	OutputArray   OutputType = "array"
	// OutputAny takes every value, null too.
	OutputAny OutputType = "any"
)

// Output declares one output of a unit.
type Output struct {
	Type        OutputType `json:"type"`
	Description string     `json:"description,omitempty"`
	Sensitive   bool       `json:"sensitive,omitempty"`
	Nullable    bool       `json:"nullable,omitempty"`
	// Public records the value although it also stands in an attribute that the tool marks sensitive.
	Public bool `json:"public,omitempty"`
}

// TakesNull reports whether the output may have no value.
func (o Output) TakesNull() bool { return o.Nullable || o.Type == OutputAny }

// Outputs is a unit's declared outputs, by name.
type Outputs map[string]Output

// Names returns the outputs' names in order.
func (o Outputs) Names() []string { return slices.Sorted(maps.Keys(o)) }

// Accept checks values against their declarations and returns those that may be
// recorded: declared, well typed, and free of anything sensitive. A declared
// output that values lacks is passed over; the caller knows whether it is
// unknown as yet, null, or missing.
func (o Outputs) Accept(values map[string]digest.Value, masker *secret.Masker) (map[string]digest.Value, finding.List) {
	accepted := map[string]digest.Value{}
	var faults finding.List
	for _, name := range o.Names() {
		value, ok := values[name]
		if !ok {
			continue
		}
		if found := o[name].check(name, value, masker); found != nil {
			faults = append(faults, found...)
		} else if !o[name].Sensitive {
			accepted[name] = value
		}
	}
	return accepted, faults
}

func (o Output) check(name string, value digest.Value, masker *secret.Masker) finding.List {
	switch {
	case value.IsZero() && !o.TakesNull():
		return finding.List{finding.Errorf(CodeOutputType, "output %q is null, but is declared %s", name, o.Type).
			WithHint("give it a value, or set outputs.%s.nullable: true", name)}
	case !value.IsZero() && !o.Type.holds(value):
		return finding.List{finding.Errorf(CodeOutputType, "output %q has type %s, but is declared %s", name, value.Type(), o.Type).
			WithHint("correct the value, or outputs.%s.type", name)}
	case o.Sensitive:
		return nil
	case len(value.AppendJSON(nil)) > MaxOutputBytes:
		return finding.List{finding.Errorf(CodeOutputSize, "output %q is larger than the limit of %d bytes", name, MaxOutputBytes).
			WithHint("publish where the data is, not the data; or remove outputs.%s", name)}
	case masker.Holds(value):
		return finding.List{finding.Errorf(CodeOutputSensitive, "output %q holds a sensitive value, so it is not recorded", name).
			WithHint("keep the secret out of it, or set outputs.%s.sensitive: true", name)}
	}
	return nil
}

func (t OutputType) holds(value digest.Value) bool {
	if t == OutputInteger {
		return value.IsInteger()
	}
	return t == OutputAny || string(t) == value.Type().String()
}
