package unit

import (
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// Needs returns the units of its own environment that the unit reads or depends on, in order.
func (u *Unit) Needs() []Name {
	names := u.Spec.Needs()
	for _, dependency := range u.Governing.DependsOn {
		names = append(names, dependency.Unit)
	}
	return sortedSet(names)
}

// Needs returns the units of its own environment that the spec reads, in order.
func (s Spec) Needs() []Name {
	var names []Name
	for _, reference := range s.References {
		if reference.Environment == "" {
			names = append(names, reference.Unit)
		}
	}
	return sortedSet(names)
}

// Reads returns the units that the spec reads by naming their environment, in order.
func (s Spec) Reads() (ids []ID) {
	for _, reference := range s.References {
		if reference.Environment != "" {
			ids = append(ids, ID{Environment: reference.Environment, Unit: reference.Unit})
		}
	}
	slices.SortFunc(ids, ID.Compare)
	return slices.Compact(ids)
}

func sortedSet[S ~string](names []S) []S {
	slices.Sort(names)
	return slices.Compact(names)
}

// UsesStateDir reports whether the state folder's placeholder stands anywhere in the spec.
func (s Spec) UsesStateDir() bool { return len(s.StateDirFields)+len(s.StateDirEnv) > 0 }

// WithStateDir returns the spec with the state folder filled in.
func (s Spec) WithStateDir(dir string) Spec {
	fill := func(text string) string { return strings.ReplaceAll(text, driver.StateDirPlaceholder, dir) }
	filled := Bindings{}
	for _, at := range s.StateDirFields {
		field, _ := s.Fields.At(at)
		filled[at] = digest.String(fill(field.Text()))
	}
	s.Fields = filled.Fill(s.Fields)
	s.EnvValues = maps.Clone(s.EnvValues)
	for _, name := range s.StateDirEnv {
		s.EnvValues[name] = fill(s.EnvValues[name])
	}
	s.StateDirFields, s.StateDirEnv = nil, nil
	return s
}

// SensitiveReferences returns those whose values are never recorded.
func (s Spec) SensitiveReferences() (found []Reference) {
	for _, reference := range s.References {
		if reference.Sensitive {
			found = append(found, reference)
		}
	}
	return found
}

// Fill returns fields with each bound reference replaced by its value.
func (b Bindings) Fill(fields digest.Value) digest.Value { return fields.ReplaceAll(b) }

// String returns [environment/]unit/name[/pointer].
func (r Reference) String() string {
	text := string(r.Unit) + "/" + r.Output + r.Artifact + string(r.Pointer)
	if r.Environment != "" {
		return string(r.Environment) + "/" + text
	}
	return text
}

// Read picks the reference's value out of what its producer published.
func (r Reference) Read(published driver.Published) (digest.Value, error) {
	what, name, values := "output", r.Output, published.Outputs
	if r.Artifact != "" {
		what, name, values = "artifact", r.Artifact, published.Artifacts
	}
	whole, ok := values[name]
	if !ok {
		return digest.Value{}, finding.Errorf(CodeReferenceValue, "unit %q has published no %s %q", r.Unit, what, name).
			WithHint("run `nyl reconcile -u %s` in its environment", r.Unit).InField(string(r.At))
	}
	part, ok := whole.At(r.Pointer)
	if !ok && r.Sensitive {
		return digest.Value{}, finding.Errorf(CodeReferenceValue, "the sensitive output %q of unit %q has nothing at %s", name, r.Unit, r.Pointer).
			WithHint("correct the pointer; `nyl inspect -u %s -- output -json` shows the value", r.Unit).InField(string(r.At))
	}
	if !ok {
		return digest.Value{}, finding.Errorf(CodeReferenceValue, "%s %q of unit %q has nothing at %s", what, name, r.Unit, r.Pointer).
			WithHint("correct the pointer; `nyl get %s %s/%s` shows the value", what, r.Unit, name).InField(string(r.At))
	}
	return part, nil
}
