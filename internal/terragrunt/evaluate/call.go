package evaluate

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/expression"
	"nyl/internal/finding"
)

func (s scope) call(e *hclsyntax.FunctionCallExpr) cty.Value {
	if e.Name == "try" || e.Name == "can" {
		return s.try(e)
	}
	args := make([]cty.Value, len(e.Args))
	for i, arg := range e.Args {
		args[i] = s.value(arg)
	}
	if last := len(args) - 1; e.ExpandFinal {
		if w := s.writer(e); !IsList(args[last]) {
			text := e.Name + "(" + w.list(args) + "...)"
			if _, ok := expression.Functions()[e.Name]; !ok || SymbolOf(args[last]) == nil || slices.Contains([]string{"coalesce", "replace"}, e.Name) {
				w.refuse(Faultf(w.at, "the arguments of %s can't be expanded", e.Name))
			}
			return w.result(text)
		}
		args = append(args[:last], args[last].AsValueSlice()...)
	}
	if result, ok := s.rearrange(e, args); ok {
		return result
	}
	for i := range args {
		args[i] = s.file.unit.Freeze(args[i])
	}
	// A template can take symbols, since it is evaluated here too.
	takesSymbols := e.Name == "templatefile" && len(args) == 2 && !HoldsSymbol(args[0]) && IsMap(args[1])
	if slices.ContainsFunc(args, HoldsSymbol) && !takesSymbols {
		return s.deferCall(e, args)
	}
	if result, ok := (builtin{s, e, args}).call(); ok {
		return result
	}
	return s.apply(e, args)
}

// apply calls one of Terraform's functions. Its own error could quote an argument, so that is left out.
func (s scope) apply(e *hclsyntax.FunctionCallExpr, args []cty.Value) cty.Value {
	if _, ok := functions()[e.Name]; !ok {
		return s.unknown(e, "the result of the function %s can't be written into a manifest", e.Name)
	}
	s.file.unit.spend(growth(e.Name, args), s.at(e))
	call := &hclsyntax.FunctionCallExpr{Name: e.Name}
	for _, arg := range args {
		call.Args = append(call.Args, literal(arg))
	}
	result, faults := call.Value(&hcl.EvalContext{Functions: functions()})
	if faults.HasErrors() || !result.IsWhollyKnown() {
		s.fail(e, "the function %s does not take these arguments", e.Name)
	}
	return result
}

// growth estimates the work of a call whose result can be far larger than its arguments.
func growth(name string, args []cty.Value) int {
	size := 1
	for _, arg := range args {
		if name == "setproduct" && IsList(arg) {
			size = min(size*arg.LengthInt(), maxSteps)
		}
	}
	return size
}

// rearrange makes the calls that move symbols about without looking at them.
func (s scope) rearrange(e *hclsyntax.FunctionCallExpr, args []cty.Value) (cty.Value, bool) {
	if !slices.ContainsFunc(args, HoldsSymbol) {
		return cty.NilVal, false
	}
	first := args[0]
	switch e.Name {
	case "yamldecode", "jsondecode":
		if file, ok := SymbolOf(first).(*Encrypted); ok && file.Path == nil {
			return s.decodeEncrypted(e, file), true
		}
	case "merge":
		fields := map[string]cty.Value{}
		for _, arg := range args {
			if IsMap(arg) {
				maps.Copy(fields, arg.AsValueMap())
			} else if !arg.IsNull() {
				return cty.NilVal, false
			}
		}
		return cty.ObjectVal(fields), true
	case "concat":
		var items []cty.Value
		for _, arg := range args {
			if !IsList(arg) {
				return cty.NilVal, false
			}
			items = append(items, arg.AsValueSlice()...)
		}
		return cty.TupleVal(items), true
	case "keys", "values", "length", "element", "slice":
		if SymbolOf(first) == nil && !slices.ContainsFunc(args[1:], HoldsSymbol) {
			return s.apply(e, args), true
		}
	case "lookup":
		if _, isOutputs := SymbolOf(first).(*outputSet); (isOutputs || IsMap(first)) && (len(args) == 2 || len(args) == 3) && !HoldsSymbol(args[1]) {
			return s.lookUp(e, args), true
		}
	}
	return cty.NilVal, false
}

// lookUp is lookup with a known key, in a map with symbols or in a dependency's outputs.
func (s scope) lookUp(e *hclsyntax.FunctionCallExpr, args []cty.Value) cty.Value {
	var found cty.Value
	if IsMap(args[0]) {
		found = s.apply(e, args)
	} else {
		found = s.index(e, args[0], args[1])
	}
	if len(args) == 2 || !s.isRealFallback(args[2]) {
		return found
	}
	if present, ok := s.unlessNull(found); ok {
		w := s.writer(e)
		return w.result("try(" + w.value(present) + ", " + w.value(s.file.unit.Freeze(args[2])) + ")")
	}
	return found
}

// unlessNull makes an output fail where it is null, since no state records such an output, and so Terragrunt finds none.
func (s scope) unlessNull(v cty.Value) (cty.Value, bool) {
	output, ok := SymbolOf(v).(*Computed)
	if !ok || !output.Plain || output.Pointer != "" || !s.file.unit.host.MayBeNull(output.Reads[0]) {
		return v, false
	}
	return wrap(&Computed{Text: "coalesce(" + output.Text + ")", Reads: output.Reads}), true
}

// isRealFallback tells a value that is meant for a null output from one that only lets a plan run before the other unit exists.
func (s scope) isRealFallback(v cty.Value) bool {
	fallback, fault := Express(s.file.unit.Freeze(v), finding.Position{})
	return fault == nil && !v.IsNull() && !strings.Contains(strings.ToLower(fallback.Text), "mock")
}

// deferCall leaves a call to the run. Where a fromExpression's function differs from Terraform's, it spells out Terraform's meaning.
func (s scope) deferCall(e *hclsyntax.FunctionCallExpr, args []cty.Value) cty.Value {
	w := s.writer(e)
	all, first := w.list(args), w.value(args[0])
	_, exists := expression.Functions()[e.Name]
	switch {
	case e.Name == "length":
		return w.result("try(length(" + first + "), length(keys(" + first + ")), strlen(" + first + "))")
	case e.Name == "coalesce":
		return w.result("[for given in [" + all + `] : given if given != null && given != ""][0]`)
	case e.Name == "lookup" && len(args) == 2:
		return s.index(e, args[0], args[1])
	case e.Name == "lookup" && len(args) == 3:
		return w.result("try(" + first + "[" + w.value(args[1]) + "], " + w.value(args[2]) + ")")
	case e.Name == "replace" && len(args) == 3 && !HoldsSymbol(args[1]):
		if old := s.convert(e, args[1], cty.String).AsString(); len(old) > 1 && strings.HasPrefix(old, "/") && strings.HasSuffix(old, "/") {
			return w.result("regexreplace(" + first + ", " + quote(old[1:len(old)-1]) + ", " + w.value(args[2]) + ")")
		}
	case !exists:
		w.refuse(Faultf(w.at, "the function %s gets another unit's output, and a fromExpression has no such function", e.Name).
			WithHint("pass the output as it is, and call the function in the module"))
	}
	result := w.result(e.Name + "(" + all + ")")
	ofText := []string{"base64decode", "base64encode", "chomp", "jsonencode", "lower", "tostring", "trimspace", "upper", "urlencode"}
	if unknown, ok := SymbolOf(result).(*Unknown); ok && len(args) == 1 && SymbolOf(args[0]) != nil && slices.Contains(ofText, e.Name) {
		unknown.Function, unknown.Argument = e.Name, args[0]
	}
	return result
}

// try makes a call of try or can. An argument that only a run can judge leaves the choice to the run.
func (s scope) try(e *hclsyntax.FunctionCallExpr) cty.Value {
	var open []cty.Value
	for i, arg := range e.Args {
		value, reason := s.attempt(arg)
		// Terragrunt fails on a variable that is not set and has no default, and try catches that.
		if variable, ok := SymbolOf(value).(*Variable); ok && !variable.IsSet && !variable.HasDefault && !variable.Secret {
			s.file.unit.noteFixed(variable)
			continue
		}
		if reason != nil {
			continue
		}
		if present, ok := s.unlessNull(value); ok && (e.Name == "can" || i+1 < len(e.Args) && s.isRealFallback(s.doubtful(e.Args[i+1]))) {
			value = present
		}
		if open = append(open, value); !mayFail(value, e.Name) {
			break
		}
	}
	switch w := s.writer(e); {
	case len(open) > 0 && mayFail(open[0], e.Name):
		return w.result(e.Name + "(" + w.list(s.file.unit.Freeze(cty.TupleVal(open)).AsValueSlice()) + ")")
	case e.Name == "can":
		return cty.BoolVal(len(open) > 0)
	case len(open) == 0:
		s.fail(e, "every argument of try fails")
	}
	return open[0]
}

// mayFail reports whether only a run can tell what try or can makes of a value.
func mayFail(v cty.Value, function string) bool {
	inPart := func(part cty.Value) bool { return mayFail(part, function) }
	switch symbol := SymbolOf(v).(type) {
	case nil:
		return (IsMap(v) || IsList(v)) && slices.ContainsFunc(v.AsValueSlice(), inPart)
	case *Variable:
		return function == "can" && !symbol.IsSet && !symbol.HasDefault
	case *Encrypted, *Printed:
		return false
	case *Template:
		return slices.ContainsFunc(symbol.Parts, inPart)
	case *Computed:
		// nyl runs no unit before its producers, so a whole output is there.
		return function == "can" || !symbol.Plain || symbol.Pointer != ""
	}
	return true
}

// decodeEncrypted gives the shape of a sops file, whose keys are in clear, with a symbol for each value.
func (s scope) decodeEncrypted(e *hclsyntax.FunctionCallExpr, file *Encrypted) cty.Value {
	content, err := s.file.unit.tree.readAny(file.File)
	if err != nil {
		return s.unknown(e, "the sops file is outside the worktree, or can't be read")
	}
	var hide func(v cty.Value, part *Encrypted) cty.Value
	hide = func(v cty.Value, part *Encrypted) cty.Value {
		if !IsMap(v) {
			return wrap(part)
		}
		part.size = v.LengthInt()
		fields := map[string]cty.Value{}
		for name, field := range v.AsValueMap() {
			inner := &Encrypted{File: file.File, Path: append(slices.Clone(part.Path), name), At: file.At}
			if part.Path != nil {
				inner.parent = part
			} else if name == "sops" {
				continue
			}
			fields[name] = hide(field, inner)
		}
		return cty.ObjectVal(fields)
	}
	return hide(s.apply(e, []cty.Value{cty.StringVal(string(content))}), &Encrypted{File: file.File, At: file.At})
}
