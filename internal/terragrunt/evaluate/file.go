package evaluate

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/finding"
)

// file is one file of a configuration. Each part of it is evaluated when it is first needed.
type file struct {
	unit   *Unit
	config *configuration
	path   string
	body   *hclsyntax.Body
	locals memo
}

func (f *file) setting(expr hcl.Expression) Setting {
	value, _ := scope{file: f}.attempt(expr)
	at := f.unit.position(expr.Range())
	f.unit.weigh(value, at)
	return Setting{value, at}
}

// block evaluates the file's blocks of one type, or for "" all that says what the unit does.
func (f *file) block(only string) *Block {
	b := &Block{At: finding.Position{File: f.unit.position(f.body.SrcRange).File, Line: 1}, Settings: map[string]Setting{}}
	for _, nested := range f.body.Blocks {
		if nested.Type == only || only == "" && !slices.Contains([]string{"locals", "include", "catalog"}, nested.Type) {
			b.Blocks = append(b.Blocks, f.nested(nested))
		}
	}
	if only != "" {
		return b
	}
	for _, name := range sortedKeys(f.body.Attributes) {
		expr := f.body.Attributes[name].Expr
		switch setting := f.setting(expr); {
		case name == "inputs":
			b.Blocks = append(b.Blocks, f.inputs(setting, expr))
		case name == "remote_state" && setting.IsSet(), name == "generate" && SymbolOf(setting.Value) != nil:
			b.Blocks = append(b.Blocks, blockOf(name, "", setting))
		case name == "generate" && IsMap(setting.Value):
			files := setting.Value.AsValueMap()
			for _, label := range sortedKeys(files) {
				b.Blocks = append(b.Blocks, blockOf(name, label, Setting{files[label], setting.At}))
			}
		default:
			b.Settings[name] = setting
		}
	}
	return b
}

func (f *file) nested(written *hclsyntax.Block) *Block {
	b := &Block{Type: written.Type, Name: cmp.Or(written.Labels...), At: f.unit.position(written.TypeRange), Settings: map[string]Setting{}}
	for _, name := range sortedKeys(written.Body.Attributes) {
		b.Settings[name] = f.setting(written.Body.Attributes[name].Expr)
	}
	for _, nested := range written.Body.Blocks {
		b.Blocks = append(b.Blocks, f.nested(nested))
	}
	return b
}

// blockOf returns the block that an argument stands for.
func blockOf(blockType, name string, setting Setting) *Block {
	b := &Block{Type: blockType, Name: name, At: setting.At, Settings: map[string]Setting{}}
	if !IsMap(setting.Value) {
		b.Whole = setting
		return b
	}
	for name, value := range setting.Value.AsValueMap() {
		b.Settings[name] = Setting{value, setting.At}
	}
	return b
}

func (f *file) inputs(setting Setting, expr hcl.Expression) *Block {
	b := blockOf("inputs", "", setting)
	items, _ := hcl.ExprMap(expr) // any other expression leaves each input at its start
	for _, item := range items {
		name := hcl.ExprAsKeyword(item.Key)
		if input, ok := b.Settings[name]; ok {
			b.Settings[name] = Setting{input.Value, f.unit.position(item.Key.Range())}
		}
	}
	return b
}

func (f *file) localDefinitions() hclsyntax.Attributes {
	all := hclsyntax.Attributes{}
	for _, b := range f.body.Blocks {
		if b.Type == "locals" {
			maps.Copy(all, b.Body.Attributes)
		}
	}
	return all
}

// localsNamed returns an object of one local, or for "" of all.
func (f *file) localsNamed(only string) cty.Value {
	fields, definitions := map[string]cty.Value{}, f.localDefinitions()
	for _, name := range sortedKeys(definitions) {
		if expr := definitions[name].Expr; only == "" || name == only {
			fields[name] = f.locals.get("local."+name, f.unit.position(expr.Range()), func() cty.Value { return f.setting(expr).Value })
		}
	}
	return cty.ObjectVal(fields)
}

// export returns the file as read_terragrunt_config or an exposed include shows it.
func (f *file) export(b *Block) cty.Value {
	fields := map[string]cty.Value{}
	maps.Copy(fields, b.object().AsValueMap())
	fields["locals"] = f.localsNamed("")
	if len(b.All("dependency")) > 0 {
		fields["dependency"] = f.config.dependencies(b.At)
	}
	return cty.ObjectVal(fields)
}

func stepName(steps hcl.Traversal, i int) string {
	if i < len(steps) {
		if key := keyOf(steps[i]); key.Type() == cty.String {
			return key.AsString()
		}
	}
	return ""
}

// lookup returns the value at which a reference starts, and the steps that are left.
func (s scope) lookup(e *hclsyntax.ScopeTraversalExpr) (cty.Value, hcl.Traversal) {
	root, rest, c := e.Traversal.RootName(), e.Traversal[1:], s.file.config
	if value, ok := s.bound[root]; ok {
		return value, rest
	}
	switch root {
	case "local":
		return s.file.localsNamed(stepName(rest, 0)), rest
	case "dependency":
		return c.dependencies(s.at(e)), rest
	case "feature":
		return c.features(s.at(e)), rest
	case "values":
		if values := c.values(s.at(e)); values != cty.NilVal {
			return values, rest
		}
	case "include":
		for _, included := range c.includes {
			steps := rest
			if included.name != "" && included.name == stepName(rest, 0) {
				steps = rest[1:]
			} else if included.name != "" {
				continue
			}
			if stepName(steps, 0) == "locals" {
				return included.file.localsNamed(stepName(steps, 1)), steps[1:]
			}
			return c.parts.get("include."+included.name, s.at(e), func() cty.Value { return included.file.export(included.file.block("")) }), steps
		}
		return s.unknown(e, "this names no included file"), nil
	}
	s.fail(e, "there is nothing called %q here", root)
	return cty.NilVal, nil
}

// configuration is a file together with those that it includes.
type configuration struct {
	dir      string
	main     *file
	includes []include
	parts    memo
}

type include struct {
	name, strategy string
	file           *file
}

func (u *Unit) open(name string, wantedAt finding.Position) (*configuration, *finding.Finding) {
	c := &configuration{dir: path.Dir(name), parts: memo{}}
	var fault *finding.Finding
	if c.main, fault = c.openFile(u, name, wantedAt); fault != nil {
		return nil, fault
	}
	var includes []include
	for _, b := range c.main.block("include").Blocks {
		written, fault := u.Text(b.Settings["path"])
		strategy, strategyFault := u.Text(b.Settings["merge_strategy"])
		if fault = cmp.Or(fault, strategyFault); fault != nil {
			return nil, fault
		}
		if !slices.Contains([]string{"", "shallow", "deep", "no_merge"}, strategy) {
			return nil, new(Faultf(b.At, "an include can't have the merge_strategy %q", strategy))
		}
		target := u.tree.Resolve(c.dir, written)
		u.Included = append(u.Included, target)
		included, fault := c.openFile(u, target, b.At)
		if fault != nil {
			return nil, fault
		}
		if slices.ContainsFunc(included.body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "include" }) {
			return nil, new(Faultf(b.At, "the included file has an include of its own, which Terragrunt does not allow"))
		}
		includes = append(includes, include{b.Name, strategy, included})
	}
	c.includes = includes
	// Locals that an include's path has used were worked out with no include in view.
	clear(c.main.locals)
	clear(c.parts)
	return c, nil
}

func (c *configuration) openFile(u *Unit, name string, wantedAt finding.Position) (*file, *finding.Finding) {
	body, fault := u.tree.parse(name, wantedAt)
	return &file{unit: u, config: c, path: name, body: body, locals: memo{}}, fault
}

func (c *configuration) merged(only string) *Block {
	b := c.main.block(only)
	for _, included := range slices.Backward(c.includes) {
		if included.strategy != "no_merge" {
			b = merge(included.file.block(only), b, included.strategy == "deep")
		}
	}
	return b
}

func (c *configuration) features(at finding.Position) cty.Value {
	return c.parts.get("feature", at, func() cty.Value {
		flags := map[string]cty.Value{}
		for _, b := range c.merged("feature").Blocks {
			if fallback := b.Settings["default"]; fallback.IsSet() {
				c.main.unit.note(b.At, "the feature %q is fixed at its default", b.Name)
				flags[b.Name] = cty.ObjectVal(map[string]cty.Value{"value": fallback.Value})
			}
		}
		return cty.ObjectVal(flags)
	})
}

// values returns what a stack gives to the folder, or cty.NilVal.
func (c *configuration) values(at finding.Position) cty.Value {
	u, name := c.main.unit, path.Join(c.dir, valuesFile)
	if given := u.tree.copies[c.dir].values; given != cty.NilVal || !u.tree.Exists(name) {
		return given
	}
	return c.parts.get("values", at, func() cty.Value {
		f, fault := c.openFile(u, name, at)
		if fault != nil {
			return wrap(&Unknown{Reason: *fault})
		}
		return f.block("").object()
	})
}
