package module

import (
	"errors"
	"maps"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// treeRoot stands for the absolute path of a checkout, which is new in each run. No real path holds a NUL.
const treeRoot = "/\x00"

// pathFunctions holds the functions by which a path is worked out. Some give
// other text than the tools do, but it leads to the same file.
type pathFunctions map[string]function.Function

func newPathFunctions(rootModule string) pathFunctions {
	all := pathFunctions{
		"abspath": ofPath(func(name string) string {
			if path.IsAbs(name) {
				return path.Clean(name)
			}
			return path.Join(treeRoot, rootModule, name)
		}),
		"basename":     ofPath(path.Base),
		"can":          tryfunc.CanFunc,
		"chomp":        stdlib.ChompFunc,
		"coalesce":     coalesceFunc,
		"coalescelist": stdlib.CoalesceListFunc,
		"compact":      stdlib.CompactFunc,
		"dirname":      ofPath(path.Dir),
		"distinct":     stdlib.DistinctFunc,
		"flatten":      stdlib.FlattenFunc,
		"formatlist":   stdlib.FormatListFunc,
		"jsondecode":   stdlib.JSONDecodeFunc,
		"length":       lengthFunc,
		"lookup":       lookupFunc,
		"pathexpand":   ofPath(func(name string) string { return name }),
		"regex":        stdlib.RegexFunc,
		"regexall":     stdlib.RegexAllFunc,
		"replace":      replaceFunc,
		"reverse":      stdlib.ReverseListFunc,
		"setsubtract":  stdlib.SetSubtractFunc,
		"setunion":     stdlib.SetUnionFunc,
		"slice":        stdlib.SliceFunc,
		"sort":         stdlib.SortFunc,
		"tolist":       stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":        stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":        stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"trim":         stdlib.TrimFunc,
		"try":          tryfunc.TryFunc,
		"values":       stdlib.ValuesFunc,
		"zipmap":       stdlib.ZipmapFunc,
	}
	exact := maps.Clone(functions)
	maps.Copy(exact, all)
	return exact
}

// PureFunctions returns those of the functions whose result depends on their arguments alone.
func PureFunctions() map[string]function.Function {
	all := newPathFunctions(".")
	delete(all, "abspath")
	delete(all, "pathexpand")
	return all
}

// admit makes every call valid, since try would pass over an argument that calls a function which is absent here.
func (p pathFunctions) admit(calls []*hclsyntax.FunctionCallExpr) {
	for _, call := range calls {
		known, ok := p[functionName(call)]
		if !ok {
			known = unknownFunc
		}
		p[call.Name] = known
	}
}

func functionName(call *hclsyntax.FunctionCallExpr) string {
	return strings.TrimPrefix(call.Name, "core::")
}

func ofPath(change func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(change(args[0].AsString())), nil
		},
	})
}

// ofAnything returns a function that takes the required arguments, and then any others, null and unknown ones too.
func ofAnything(call func(args []cty.Value) (cty.Value, error), required ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params:   required,
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args) },
	})
}

var (
	anyValue = function.Parameter{Type: cty.DynamicPseudoType}
	anyText  = function.Parameter{Type: cty.String}

	unknownFunc = ofAnything(func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil })
)

// The tools' versions of these functions differ from the library's.
var (
	// coalesceFunc passes over empty text too.
	coalesceFunc = ofAnything(func(args []cty.Value) (cty.Value, error) {
		for _, arg := range args {
			if !arg.IsKnown() {
				return cty.DynamicVal, nil
			}
			if !arg.IsNull() && !arg.RawEquals(cty.StringVal("")) {
				return arg, nil
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	})

	// lengthFunc takes text and objects too.
	lengthFunc = ofAnything(func(args []cty.Value) (cty.Value, error) {
		switch {
		case args[0].Type() == cty.String:
			return stdlib.Strlen(args[0])
		case args[0].Type().IsObjectType():
			return cty.NumberIntVal(int64(args[0].LengthInt())), nil
		}
		return stdlib.Length(args[0])
	}, anyValue)

	// lookupFunc takes a default that is null, or none.
	lookupFunc = ofAnything(func(args []cty.Value) (cty.Value, error) {
		found, faults := hcl.Index(args[0], args[1], nil)
		switch {
		case !faults.HasErrors():
			return found, nil
		case len(args) > 2:
			return args[2], nil
		}
		return cty.NilVal, faults
	}, anyValue, anyText)

	// replaceFunc takes a regular expression between slashes.
	replaceFunc = ofAnything(func(args []cty.Value) (cty.Value, error) {
		if old := args[1].AsString(); len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
			return stdlib.RegexReplace(args[0], cty.StringVal(old[1:len(old)-1]), args[2])
		}
		return stdlib.Replace(args[0], args[1], args[2])
	}, anyText, anyText, anyText)
)
