package proposal

import (
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/unit"
)

// mend deals with faults of the manifests, and reports whether it changed anything.
func (d *draft) mend(faults finding.List) (changed bool) {
	written := d.layout()
	wasEnabled, trimmed := map[*Document]bool{}, map[*Document]bool{}
	for _, document := range d.Documents {
		wasEnabled[document] = isUnit(document.Kind) && !document.disabled()
	}
	for _, f := range faults {
		document := written.documentAt(f.Position)
		switch field := written.fieldAt(f.Position); {
		case f.Severity != finding.SeverityError:
			continue
		case document == nil:
			changed = d.mendConfig(f) || changed
			continue
		case wasEnabled[document]:
			document.addFinding(f.At(finding.Position{}))
		case isUnit(document.Kind) && field != "source" && !document.field(field).IsZero():
			// Even a disabled unit must have the right shape.
			document.remove([]string{field})
			trimmed[document] = true
			document.addFinding(f.At(finding.Position{}))
			document.addFinding(finding.Errorf(CodeUndecided, "the field %s is left out", field).WithHint("write it by hand"))
		case trimmed[document]: // the next round shows whether this fault is gone too
		default:
			d.leaveOut(document, f)
		}
		changed = true
	}
	return changed
}

// dropEdgesToDisabled keeps a unit that runs alone from being disabled with its producer.
func (d *draft) dropEdgesToDisabled() {
	disabled := map[string]bool{}
	for _, document := range d.Documents {
		disabled[document.Name] = disabled[document.Name] || document.disabled()
	}
	for _, document := range d.Documents {
		i := slices.IndexFunc(document.Spec, func(f Field) bool { return f.Name == "dependsOn" })
		if i < 0 || !document.RunsAlone || document.disabled() {
			continue
		}
		var kept []digest.Value
		for _, edge := range document.Spec[i].Value.Items() {
			producer := edge
			if edge.Type() == digest.TypeObject {
				producer = edge.Field("unit")
			}
			if !disabled[producer.Text()] {
				kept = append(kept, edge)
				continue
			}
			document.addFinding(finding.Warnf(CodeUndecided, "the unit should run after %s, which is disabled", producer.Text()).
				WithHint("when that is enabled, add %s to dependsOn of unit %s", flow(edge), document.Name))
		}
		if document.Spec[i].Value = digest.Array(kept...); kept == nil {
			document.remove([]string{"dependsOn"})
		}
	}
}

// mendConfig changes a new nyl.toml, for a fault in it or in another tool's YAML.
func (d *draft) mendConfig(f finding.Finding) bool {
	switch glob := driver.QuoteGlob(f.File); {
	case !d.newProject:
		return false
	case f.File == unit.ConfigFile && !d.noDefaults:
		d.noDefaults = true
	case strings.Contains(f.Hint, "project.exclude") && !slices.Contains(d.exclude, glob):
		d.exclude = append(d.exclude, glob)
		d.Findings = append(d.Findings, f.AsWarning().WithHint("nyl.toml lists the file in project.exclude; take it out if it is meant for nyl"))
	default:
		return false
	}
	return true
}

func (d *draft) leaveOut(document *Document, why finding.Finding) {
	d.Documents = slices.DeleteFunc(d.Documents, func(other *Document) bool { return other == document })
	why.Message = string(document.Kind) + " " + document.Name + " is left out: " + why.Message
	d.Findings = append(d.Findings, why.AsWarning().At(finding.Position{File: document.origin()}))
}

// note keeps what validation found in a unit. d is nil for one that the project had before.
func (c checker) note(d *Document, written layout, faults finding.List) {
	if d == nil {
		return
	}
	for _, f := range faults {
		if f.Code == config.CodeCredential && f.Field != "" && f.Severity == finding.SeverityError {
			c.removeCredential(d, written, f)
		}
		if written.starts[f.File] != nil {
			f = f.At(finding.Position{}) // its line moves as remarks are added
		}
		if f.Severity == finding.SeverityError && !awaitsUpdate(f) {
			d.addFinding(f)
		} else {
			c.validated[d] = append(c.validated[d], f.AsWarning())
		}
	}
}

// removeCredential keeps a secret out of the manifests, which disabling its unit would not.
func (c checker) removeCredential(d *Document, written layout, f finding.Finding) {
	segments := digest.Pointer(f.Field).Segments()
	if holder := written.documentAt(f.Position); holder != nil && holder != d {
		c.leaveOut(holder, f)
	} else if segments[0] == "source" {
		c.leaveOut(d, f)
	} else {
		d.remove(segments)
	}
}

func (d *Document) addFinding(f finding.Finding) {
	same := func(other finding.Finding) bool { return other.Code == f.Code && other.Message == f.Message }
	d.Findings = append(slices.DeleteFunc(slices.Clone(d.Findings), same), f)
}

func (d *Document) field(name string) digest.Value {
	if i := slices.IndexFunc(d.Spec, func(f Field) bool { return f.Name == name }); i >= 0 {
		return d.Spec[i].Value
	}
	return digest.Value{}
}

// remove takes a value out of the spec. If it lies in a list or a placeholder, all of that goes.
func (d *Document) remove(segments []string) {
	d.Spec = slices.Clone(d.Spec)
	for i, field := range d.Spec {
		if field.Name == segments[0] {
			d.Spec[i].Value = without(field.Value, segments[1:])
		}
	}
}

func without(value digest.Value, segments []string) digest.Value {
	if len(segments) == 0 || value.Type() != digest.TypeObject {
		return digest.Value{}
	}
	if rest := without(value.Field(segments[0]), segments[1:]); !rest.IsZero() {
		return value.With(segments[0], rest)
	}
	return value.Without(segments[0])
}
