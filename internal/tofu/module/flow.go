package module

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"nyl/internal/digest"
)

// Flow follows a root module's outputs back through its locals and its local modules.
type Flow struct {
	files fs.FS
	root  *Module
	// scopes holds the modules that have been read, by folder.
	scopes map[string]*scope
}

// scope is one module.
type scope struct {
	*folder
	dir       string
	resources blocks
	// judged keeps a local that is used many times from being followed again.
	judged map[hclsyntax.Expression]origin
}

// term is an expression, and the module in which it stands.
type term struct {
	hclsyntax.Expression
	in *scope
}

// origin says what an expression's value is made of. Of two parts, the later origin here wins.
type origin int

const (
	// spelledOut is literals and the root module's plain variables.
	spelledOut origin = iota
	// unmarked is those, and at least one result of nonsensitive().
	unmarked
	untraced
)

// NewFlow takes a module, and the files that it was loaded from.
func NewFlow(files fs.FS, root *Module) *Flow {
	return &Flow{files: files, root: root, scopes: map[string]*scope{}}
}

// Unmarked returns the parts of an output that the module passes through nonsensitive().
// A part that mixes such a result with what a resource gives is not among them.
func (f *Flow) Unmarked(output string, value digest.Value) []digest.Pointer {
	return f.unmarkedParts(f.read(f.root.Dir, f.root.Files).output(output), value, "")
}

// Repeats reports whether a root module's resource sets an argument to the very reference that an output has.
func (f *Flow) Repeats(output, resource, argument string) bool {
	root := f.read(f.root.Dir, f.root.Files)
	if root.resources[resource] == nil {
		return false
	}
	given := f.follow(root.termOf(root.resources[resource].arguments[argument]))
	if call, ok := given.Expression.(*hclsyntax.FunctionCallExpr); ok && isCall(call, "sensitive") {
		given = f.follow(term{call.Args[0], given.in})
	}
	published := f.follow(root.output(output))
	// A module's folder may have many instances, so only a reference from the root names one value.
	if given.in != root || published.in != root {
		given, published = root.termOf(root.resources[resource].arguments[argument]), root.output(output)
	}
	return referenceOf(given.Expression) != "" && referenceOf(given.Expression) == referenceOf(published.Expression)
}

// read passes over a file that it can't read: the module has been loaded, so the tool will say what is wrong.
func (f *Flow) read(dir string, files []string) *scope {
	if f.scopes[dir] != nil {
		return f.scopes[dir]
	}
	s := &scope{folder: newFolder(), dir: dir, resources: blocks{}, judged: map[hclsyntax.Expression]origin{}}
	for _, name := range files {
		content, _ := fs.ReadFile(f.files, name)
		file, fault := parse(name, content)
		if fault != nil {
			continue
		}
		s.add(file.Body)
		declared, _, _ := file.Body.PartialContent(fileSchema)
		for _, resource := range declared.Blocks.OfType("resource") {
			s.resources.merge(strings.Join(resource.Labels, "."), resource)
		}
	}
	f.scopes[dir] = s
	return s
}

func (s *scope) output(name string) term {
	if s.outputs[name] == nil {
		return term{}
	}
	return s.termOf(s.outputs[name].arguments["value"])
}

// termOf reads a JSON file's string as the template that it is.
func (s *scope) termOf(argument *hcl.Attribute) term {
	if argument == nil {
		return term{}
	}
	if expression, ok := argument.Expr.(hclsyntax.Expression); ok {
		return term{expression, s}
	}
	raw, _ := argument.Expr.Value(nil)
	template, faults := hclsyntax.ParseTemplate([]byte(textOf(raw)), argument.Range.Filename, argument.Range.Start)
	if faults.HasErrors() || textOf(raw) == "" {
		return term{}
	}
	return term{template, s}
}

// definition returns the local or the local module's output with which a
// reference starts, and whether the reference is to the whole of it.
func (f *Flow) definition(reference hcl.Traversal, in *scope) (defined term, whole bool) {
	switch name := step(reference, 1); {
	case reference.RootName() == "local":
		return in.termOf(in.locals[name]), len(reference) == 2
	case reference.RootName() == "module" && in.calls[name] != nil:
		dir, _, _ := RealPath(f.files, path.Join(in.dir, textOf(literal(in.calls[name].arguments["source"]))))
		if len(reference) > 3 && (in.calls[name].arguments["count"] != nil || in.calls[name].arguments["for_each"] != nil) {
			reference = reference[1:]
		}
		for _, call := range f.root.Calls {
			if call.Name == name && call.Dir != "" && call.Dir == dir {
				return f.read(call.Dir, call.Files).output(step(reference, 2)), len(reference) == 3
			}
		}
	}
	return term{}, false
}

// follow skips what only hands a value on.
func (f *Flow) follow(t term) term {
	const longestChain = 100 // The tools refuse a cycle, but only when they plan.
	for range longestChain {
		switch e := t.Expression.(type) {
		case *hclsyntax.ParenthesesExpr:
			t.Expression = e.Expression
		case *hclsyntax.TemplateWrapExpr:
			t.Expression = e.Wrapped
		case *hclsyntax.ScopeTraversalExpr:
			defined, whole := f.definition(e.Traversal, t.in)
			if defined.Expression == nil || !whole {
				return t
			}
			t = defined
		default:
			return t
		}
	}
	return t
}

func (f *Flow) unmarkedParts(t term, value digest.Value, at digest.Pointer) []digest.Pointer {
	t = f.follow(t)
	var parts []digest.Pointer
	descend := func(part hclsyntax.Expression, name string) {
		if inner, ok := value.At(digest.Pointer("").Child(name)); ok {
			parts = append(parts, f.unmarkedParts(term{part, t.in}, inner, at.Child(name))...)
		}
	}
	switch e := t.Expression.(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			descend(item.ValueExpr, textOf(constants.value(item.KeyExpr)))
		}
	case *hclsyntax.TupleConsExpr:
		for i, item := range e.Exprs {
			descend(item, strconv.Itoa(i))
		}
	default:
		if f.originOf(t.in, t.Expression) == unmarked {
			return []digest.Pointer{at}
		}
	}
	return parts
}

// originOf returns the origin of a value that is made of these parts.
func (f *Flow) originOf(in *scope, parts ...hclsyntax.Expression) origin {
	result := spelledOut
	for _, part := range parts {
		if part == nil {
			return untraced
		}
		if _, ok := in.judged[part]; !ok {
			in.judged[part] = untraced // for a cycle
			in.judged[part] = f.judge(in, part)
		}
		result = max(result, in.judged[part])
	}
	return result
}

func (f *Flow) judge(in *scope, expression hclsyntax.Expression) origin {
	switch e := expression.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return f.judgeReference(in, e.Traversal)
	case *hclsyntax.FunctionCallExpr:
		// try(nonsensitive(x), x) is for the versions that refuse an x with no mark.
		if isCall(e, "nonsensitive") || isCall(e, "try") && f.originOf(in, e.Args[0]) == unmarked {
			return unmarked
		}
	}
	parts, known := partsOf(expression)
	if !known {
		return untraced
	}
	return f.originOf(in, parts...)
}

func (f *Flow) judgeReference(in *scope, reference hcl.Traversal) origin {
	if reference.RootName() == "var" && in.dir == f.root.Dir && !f.root.Variables[step(reference, 1)].Sensitive {
		return spelledOut
	}
	defined, _ := f.definition(reference, in)
	return f.originOf(defined.in, defined.Expression)
}

// partsOf returns the expressions whose values may end up in an expression's own.
func partsOf(expression hclsyntax.Expression) (parts []hclsyntax.Expression, known bool) {
	switch e := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
	case *hclsyntax.ParenthesesExpr:
		parts = append(parts, e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		parts = append(parts, e.Wrapped)
	case *hclsyntax.RelativeTraversalExpr:
		parts = append(parts, e.Source)
	case *hclsyntax.IndexExpr:
		parts = append(parts, e.Collection)
	case *hclsyntax.ConditionalExpr:
		parts = append(parts, e.TrueResult, e.FalseResult)
	case *hclsyntax.ForExpr:
		parts = append(parts, e.ValExpr)
	case *hclsyntax.TemplateExpr:
		parts = e.Parts
	case *hclsyntax.FunctionCallExpr:
		parts = e.Args
	case *hclsyntax.TupleConsExpr:
		parts = e.Exprs
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			parts = append(parts, item.ValueExpr)
		}
	default:
		return nil, false
	}
	return parts, true
}

func isCall(call *hclsyntax.FunctionCallExpr, function string) bool {
	return strings.TrimPrefix(call.Name, "core::") == function && len(call.Args) > 0
}

// referenceOf spells a plain reference such as aws_vpc.main.id. It is empty for any other expression.
func referenceOf(expression hclsyntax.Expression) string {
	reference, ok := expression.(*hclsyntax.ScopeTraversalExpr)
	if !ok {
		return ""
	}
	steps := []string{reference.Traversal.RootName()}
	for _, part := range reference.Traversal[1:] {
		switch part := part.(type) {
		case hcl.TraverseAttr:
			steps = append(steps, part.Name)
		case hcl.TraverseIndex:
			steps = append(steps, part.Key.GoString())
		}
	}
	return strings.Join(steps, ".")
}
