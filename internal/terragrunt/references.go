package terragrunt

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// giveReferences passes on an input that holds other units' outputs. Like give, it returns an override.
func (t *translation) giveReferences(in input) (override string) {
	whole, fault := evaluate.Express(in.Value, in.At)
	if !t.check(fault) {
		return ""
	}
	sensitive := t.readsSensitive(in.Value)
	if conversion := t.conversion(in, whole); conversion != "" && !sensitive {
		t.variables[in.name] = t.reference(&evaluate.Computed{Text: conversion, Reads: whole.Reads}, in.At)
	} else {
		t.variables[in.name] = t.withReferences(in.Value, in.At)
	}
	if !sensitive || !in.declared || in.isSensitive() {
		return ""
	}
	t.report(differs(in.At, "the input %s gets a sensitive output, so an override file marks its variable sensitive", in.name).
		WithHint("if nyl adopt shows only that mark as a change, apply it; mark the variable in the module to keep both tools in step"))
	return "sensitive = true"
}

// conversion returns the expression that does to a value what its trip through TF_VAR_ does, or "" if that does nothing.
func (t *translation) conversion(in input, whole *evaluate.Computed) string {
	var kind driver.OutputType
	_, isTemplate := evaluate.SymbolOf(in.Value).(*evaluate.Template)
	switch {
	case isTemplate, strings.HasPrefix(whole.Text, "jsonencode("), strings.HasPrefix(whole.Text, "yamlencode("):
		kind = driver.OutputString
	case evaluate.SymbolOf(in.Value) == nil:
		kind = driver.OutputObject
	case whole.Plain && whole.Pointer == "":
		kind = t.outputOf(whole.Reads[0]).Type
	}
	switch isString := kind == driver.OutputString; {
	case !in.declared:
	case !in.isText() && isString:
		return "jsondecode(" + whole.Text + ")"
	case in.isText() && (kind == driver.OutputObject || kind == driver.OutputArray):
		return "jsonencode(" + whole.Text + ")"
	case in.variable.Type == "" && !isString:
		return "try(tostring(" + whole.Text + "), jsonencode(" + whole.Text + "))"
	}
	return ""
}

// withReferences spells a value for a manifest, with a reference for each symbol in it.
func (t *translation) withReferences(v cty.Value, at finding.Position) digest.Value {
	switch {
	case evaluate.IsList(v):
		var items []digest.Value
		for _, item := range v.AsValueSlice() {
			items = append(items, t.withReferences(item, at))
		}
		return digest.Array(items...)
	case evaluate.IsMap(v) && !hasAny(sortedKeys(v.AsValueMap()), "fromUnit", "fromExpression"):
		fields, values := map[string]digest.Value{}, v.AsValueMap()
		for _, name := range sortedKeys(values) {
			fields[name] = t.withReferences(values[name], at)
		}
		return digest.Object(fields)
	case !evaluate.IsMap(v) && evaluate.SymbolOf(v) == nil:
		return proposal.Literal(exact(v))
	}
	computed, fault := evaluate.Express(v, at)
	if !t.check(fault) {
		return digest.Value{}
	}
	return t.reference(computed, at)
}

func (t *translation) reference(c *evaluate.Computed, at finding.Position) digest.Value {
	t.reads = append(t.reads, c.Reads...)
	if !c.Plain {
		if i := slices.IndexFunc(c.Reads, t.isSensitive); i >= 0 {
			t.report(evaluate.Faultf(at, "an expression uses the sensitive output %q, which nyl passes on only as it is", c.Reads[i].Name).
				WithHint("give it to a variable of its own, and build the value in the module"))
		}
		return digest.Object(nil).With("fromExpression", digest.String(proposal.LiteralText(c.Text)))
	}
	target := digest.Object(map[string]digest.Value{"unit": digest.String(t.names[c.Reads[0].Dir]), "output": digest.String(c.Reads[0].Name)})
	if c.Pointer != "" {
		target = target.With("pointer", digest.String(proposal.LiteralText(string(c.Pointer))))
	}
	return digest.Object(nil).With("fromUnit", target)
}

// outputOf returns what is known of an output. Of a module that is yet to be fetched, that is only its name.
func (im *importer) outputOf(o evaluate.Output) module.Output {
	if producer := im.unit(o.Dir); producer.module != nil {
		if declared, ok := producer.module.Outputs[o.Name]; ok {
			return declared
		}
	}
	return module.Output{Sensitive: config.NamesSecret(o.Name)}
}

func (im *importer) mayBeNull(o evaluate.Output) bool {
	output := im.outputOf(o)
	return !output.Sensitive && (output.Type == "" || output.Nullable)
}

func (im *importer) isSensitive(o evaluate.Output) bool { return im.outputOf(o).Sensitive }

func (t *translation) readsSensitive(v cty.Value) bool {
	whole, _ := evaluate.Express(v, t.config.At) // the caller reports its fault
	return slices.ContainsFunc(whole.Reads, t.isSensitive)
}

// outputs declares what other units read. A unit that handles no secret declares
// the rest too, for units that are imported later.
func (t *translation) outputs(read map[evaluate.Output]bool) digest.Value {
	var names []string
	for output := range read {
		if output.Dir == t.dir {
			names = append(names, output.Name)
		}
	}
	if t.knowsModule() && !t.handlesSecrets() {
		names = append(names, sortedKeys(t.module.Outputs)...)
	}
	declared := map[string]digest.Value{}
	for _, name := range names {
		if declared[name] = digest.Object(nil).With("type", digest.String("any")); t.isSensitive(evaluate.Output{Dir: t.dir, Name: name}) {
			declared[name] = declared[name].With("sensitive", digest.Bool(true))
		}
	}
	return digest.Object(declared)
}

func (t *translation) handlesSecrets() bool {
	for _, variable := range t.module.Variables {
		if variable.Sensitive || variable.Ephemeral {
			return true
		}
	}
	return len(t.env.secrets) > 0 || len(t.external) > 0
}

// dependsOn names the units that must run first, less those which a reference names already.
func (t *translation) dependsOn() []string {
	var names []string
	add := func(written string, at finding.Position) {
		dir := t.tree.UnitDir(t.dir, written)
		switch {
		case t.names[dir] == "":
			t.report(differs(at, "the unit no longer waits for %s, where the project has no unit", dir).WithHint("add it under dependsOn when there is one"))
		case !t.unit(dir).excluded && !slices.ContainsFunc(t.reads, func(o evaluate.Output) bool { return o.Dir == dir }):
			names = append(names, t.names[dir])
		}
	}
	for _, b := range t.config.All("dependency") {
		if t.flag(b.Settings["enabled"], true) {
			if written := t.text(b.Settings["config_path"]); written != "" {
				add(written, b.At)
			}
		}
	}
	for _, b := range t.config.All("dependencies") {
		for _, written := range t.texts(b.Settings["paths"]) {
			add(written, b.At)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
