package evaluate

import (
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// Symbol stands, at any depth of a value, for a part that only a run can know.
// It is one of the pointer types in this file.
type Symbol interface{ isSymbol() }

// Output is one output of the unit in a folder.
type Output struct{ Dir, Name string }

// Computed is a value that depends on other units' outputs.
type Computed struct {
	// Text is the value as a fromExpression.
	Text  string
	Reads []Output
	// Plain says that it is just the part of Reads[0] at Pointer.
	Plain   bool
	Pointer digest.Pointer
}

// Variable is the result of get_env.
type Variable struct {
	Name string
	// Value is what it is now, or else its default. It is null if there is neither, or if it is secret.
	Value             cty.Value
	Default           string
	IsSet, HasDefault bool
	Secret            bool
	At                finding.Position
}

// Encrypted is a value in a sops file. An empty Path means the file's whole text.
type Encrypted struct {
	File string
	Path []string
	At   finding.Position
	// parent is the map that holds the value, unless that is the whole file. size counts a map's own entries.
	parent *Encrypted
	size   int
}

// EncryptedOf returns the part of a sops file that a value is, be it one secret or a whole map of them, or nil.
func EncryptedOf(v cty.Value) (whole *Encrypted) {
	if !IsMap(v) {
		whole, _ = SymbolOf(v).(*Encrypted)
		return whole
	}
	for name, field := range v.AsValueMap() {
		part := EncryptedOf(field)
		if part == nil || part.parent == nil || part.parent.size != v.LengthInt() || part.Path[len(part.Path)-1] != name || whole != nil && whole != part.parent {
			return nil
		}
		whole = part.parent
	}
	return whole
}

// Printed is what a program prints, where that may be a secret.
type Printed struct {
	// Dir is where it runs, from the worktree root.
	Dir     string
	Command []string
}

// Template is text with symbols in it. Each part is a string or a symbol.
type Template struct{ Parts []cty.Value }

// Unknown is a value that can't be worked out. It harms only a unit that uses it.
type Unknown struct {
	Reason finding.Finding
	// Function, if set, says that the value is this function of Terraform's applied to Argument, which only HCL can express.
	Function string
	Argument cty.Value
}

// outputSet is the outputs of a unit whose module can't be read.
type outputSet struct{ dir string }

func (*Computed) isSymbol()  {}
func (*Variable) isSymbol()  {}
func (*Encrypted) isSymbol() {}
func (*Printed) isSymbol()   {}
func (*Template) isSymbol()  {}
func (*Unknown) isSymbol()   {}
func (*outputSet) isSymbol() {}

var symbolType = cty.Capsule("symbol", reflect.TypeFor[Symbol]())

func wrap(s Symbol) cty.Value { return cty.CapsuleVal(symbolType, &s) }

// SymbolOf returns the symbol that a value is, or nil.
func SymbolOf(v cty.Value) Symbol {
	if v.Type() != symbolType || v.IsNull() {
		return nil
	}
	return *v.EncapsulatedValue().(*Symbol)
}

// IsMap reports whether a value is a map or an object.
func IsMap(v cty.Value) bool { return !v.IsNull() && (v.Type().IsObjectType() || v.Type().IsMapType()) }

// IsList reports whether a value is a list, a tuple or a set.
func IsList(v cty.Value) bool { return !v.IsNull() && v.CanIterateElements() && !IsMap(v) }

// HoldsSymbol reports whether any part of a value is a symbol.
func HoldsSymbol(v cty.Value) bool {
	if IsMap(v) || IsList(v) {
		return slices.ContainsFunc(v.AsValueSlice(), HoldsSymbol)
	}
	return SymbolOf(v) != nil
}

func mapLeaves(v cty.Value, change func(cty.Value) cty.Value) cty.Value {
	switch {
	case !HoldsSymbol(v):
		return v
	case IsMap(v):
		fields := v.AsValueMap()
		for _, name := range sortedKeys(fields) {
			fields[name] = mapLeaves(fields[name], change)
		}
		return cty.ObjectVal(fields)
	case IsList(v):
		items := v.AsValueSlice()
		for i := range items {
			items[i] = mapLeaves(items[i], change)
		}
		return cty.TupleVal(items)
	}
	return change(v)
}

const secretHint = "give the secret to a variable of its own through env.secrets, and build the value in the module"

// writer spells values as parts of a fromExpression. It keeps the first reason why one can't be.
type writer struct {
	at    finding.Position
	reads []Output
	fault *finding.Finding
}

// Express returns a value as one expression, or the reason why none can say it.
func Express(v cty.Value, at finding.Position) (*Computed, *finding.Finding) {
	if computed, ok := SymbolOf(v).(*Computed); ok {
		return computed, nil
	}
	w := writer{at: at}
	text := w.value(v)
	return &Computed{Text: text, Reads: w.reads}, w.fault
}

func (w *writer) refuse(f finding.Finding) string {
	if w.fault == nil {
		w.fault = &f
	}
	return "null"
}

func (w *writer) refuseSpelledSecret() string {
	return w.refuse(Faultf(w.at, "a secret is spelled out in an expression that only a run can finish").WithHint(secretHint))
}

func (w *writer) result(text string) cty.Value {
	if w.fault != nil {
		return wrap(&Unknown{Reason: *w.fault})
	}
	return wrap(&Computed{Text: text, Reads: w.reads})
}

func (w *writer) list(values []cty.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = w.value(v)
	}
	return strings.Join(texts, ", ")
}

func (w *writer) value(v cty.Value) string {
	switch {
	case SymbolOf(v) != nil:
		return w.symbol(SymbolOf(v))
	case HoldsSecret("", v):
		return w.refuseSpelledSecret()
	case IsList(v) && v.Type().IsSetType():
		return "toset([" + w.list(v.AsValueSlice()) + "])"
	case IsList(v):
		return "[" + w.list(v.AsValueSlice()) + "]"
	case IsMap(v):
		var items []string
		fields := v.AsValueMap()
		for _, name := range sortedKeys(fields) {
			items = append(items, quote(name)+" = "+w.value(fields[name]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return string(hclwrite.TokensForValue(v).Bytes())
}

func (w *writer) symbol(s Symbol) string {
	switch s := s.(type) {
	case *Computed:
		for _, read := range s.Reads {
			if !slices.Contains(w.reads, read) {
				w.reads = append(w.reads, read)
			}
		}
		return s.Text
	case *Template:
		if HoldsSecret("", wrap(s)) {
			return w.refuseSpelledSecret()
		}
		return w.template(s.Parts)
	case *Unknown:
		return w.refuse(s.Reason)
	case *Encrypted:
		return w.refuse(Faultf(w.at, "a secret from sops is used as part of another value").WithHint(secretHint))
	case *Printed:
		return w.refuse(Faultf(w.at, "what run_cmd prints may be a secret, and is used as part of another value").
			WithHint("if it is no secret, write it into the unit; otherwise " + secretHint))
	case *Variable:
		if s.Secret {
			return w.refuse(Faultf(w.at, "the secret in the environment variable %s is used as part of another value", s.Name).WithHint(secretHint))
		}
		return w.refuse(Faultf(s.At, "the environment variable %s is not set, and get_env gives it no default", s.Name).
			WithHint("set it as you do for Terragrunt, delete this unit, and import again"))
	}
	return w.refuse(Faultf(w.at, "all outputs of a dependency are used at once, and its module can't be read to list them").
		WithHint("name each output in a fromUnit"))
}

func (w *writer) template(parts []cty.Value) string {
	var text strings.Builder
	for i, part := range parts {
		switch {
		case SymbolOf(part) != nil:
			text.WriteString("${" + w.value(part) + "}")
		case strings.HasSuffix(part.AsString(), "$") && i+1 < len(parts):
			// A bare dollar sign would escape the next interpolation.
			text.WriteString("${" + w.value(part) + "}")
		default:
			quoted := quote(part.AsString())
			text.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	if len(parts) == 1 {
		return "tostring(" + w.value(parts[0]) + ")"
	}
	return `"` + text.String() + `"`
}

func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

func attribute(name string) string {
	if hclsyntax.ValidIdentifier(name) {
		return "." + name
	}
	return "[" + quote(name) + "]"
}
