package evaluate

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/finding"
)

// Setting is an argument's value. The zero Setting is one that is not written.
type Setting struct {
	Value cty.Value
	At    finding.Position
}

// IsSet reports whether the argument is written, and not null.
func (s Setting) IsSet() bool { return s.Value != cty.NilVal && !s.Value.IsNull() }

// Block is an evaluated block, or a whole file. A file's inputs are a block too, so that each has its position.
type Block struct {
	Type, Name string
	At         finding.Position
	Settings   map[string]Setting
	Blocks     []*Block
	// Whole is set when an argument stands for the block, and its value is no map.
	Whole Setting
}

// All returns the nested blocks of a type.
func (b *Block) All(blockType string) []*Block {
	return slices.DeleteFunc(slices.Clone(b.Blocks), func(nested *Block) bool { return nested.Type != blockType })
}

// First returns the first nested block of a type, or an empty one with no Type.
func (b *Block) First(blockType string) *Block {
	if all := b.All(blockType); len(all) > 0 {
		return all[0]
	}
	return &Block{At: b.At}
}

func (b *Block) object() cty.Value {
	if b.Whole.IsSet() {
		return b.Whole.Value
	}
	fields := map[string]cty.Value{}
	for name, setting := range b.Settings {
		fields[name] = setting.Value
	}
	named := map[string]map[string]cty.Value{}
	for _, nested := range b.Blocks {
		if nested.Name == "" {
			fields[nested.Type] = nested.object()
			continue
		}
		if named[nested.Type] == nil {
			named[nested.Type] = map[string]cty.Value{}
		}
		named[nested.Type][nested.Name] = nested.object()
	}
	for blockType, blocks := range named {
		fields[blockType] = cty.ObjectVal(blocks)
	}
	return cty.ObjectVal(fields)
}

// merge lays a child's block over that of a file which it includes.
func merge(parent, child *Block, deep bool) *Block {
	merged := &Block{Type: child.Type, Name: child.Name, At: child.At, Settings: map[string]Setting{}, Blocks: slices.Clone(parent.Blocks), Whole: child.Whole}
	if parent.Whole.IsSet() {
		merged.Whole = parent.Whole
	}
	maps.Copy(merged.Settings, parent.Settings)
	for name, setting := range child.Settings {
		under, inherited := parent.Settings[name]
		switch {
		case !inherited:
		case child.Type != "inputs" && !setting.IsSet():
			setting = under
		case deep || child.Type == "dependencies":
			setting.Value = mergeDeeply(under.Value, setting.Value, setting.At)
		}
		merged.Settings[name] = setting
	}
	for _, nested := range child.Blocks {
		i := slices.IndexFunc(parent.Blocks, func(b *Block) bool { return b.Type == nested.Type && b.Name == nested.Name })
		switch {
		case i < 0:
			merged.Blocks = append(merged.Blocks, nested)
		case slices.Contains([]string{"inputs", "terraform", "dependencies"}, nested.Type),
			deep && slices.Contains([]string{"dependency", "feature", "errors", "exclude"}, nested.Type):
			merged.Blocks[i] = merge(parent.Blocks[i], nested, deep)
		default:
			merged.Blocks[i] = nested
		}
	}
	return merged
}

func mergeDeeply(under, over cty.Value, at finding.Position) cty.Value {
	switch {
	case IsList(under) && IsList(over):
		return cty.TupleVal(slices.Concat(under.AsValueSlice(), over.AsValueSlice()))
	case IsMap(under) && IsMap(over):
		fields := map[string]cty.Value{}
		maps.Copy(fields, under.AsValueMap())
		for name, field := range over.AsValueMap() {
			if inherited, ok := fields[name]; ok {
				field = mergeDeeply(inherited, field, at)
			}
			fields[name] = field
		}
		return cty.ObjectVal(fields)
	case mayBeCollection(under) && mayBeCollection(over):
		return deferMerge(under, over, at)
	}
	return over
}

// deferMerge leaves a deep merge to the run. If the two turn out to be of different kinds, the child's value wins.
func deferMerge(under, over cty.Value, at finding.Position) cty.Value {
	isFlat := func(v cty.Value) bool { return IsMap(v) && !slices.ContainsFunc(v.AsValueSlice(), mayBeCollection) }
	w, function := writer{at: at}, "merge"
	switch {
	case SymbolOf(under) == nil && under.LengthInt() == 0:
		return over
	case IsList(under) || IsList(over), isSameOutput(under, over):
		function = "concat"
	case isFlat(under) || isFlat(over):
	default:
		w.list([]cty.Value{over, under}) // an unknown value has the better reason
		w.refuse(Faultf(at, "a deep include merges this with a value whose type only a run can tell"))
	}
	return w.result("try(" + function + "(" + w.list([]cty.Value{under, over}) + "), " + w.value(over) + ")")
}

// isSameOutput reports whether both files pass on one output, as they often do with an id.
func isSameOutput(under, over cty.Value) bool {
	first, _ := SymbolOf(under).(*Computed)
	second, _ := SymbolOf(over).(*Computed)
	return first != nil && second != nil && first.Plain && first.Text == second.Text
}

func mayBeCollection(v cty.Value) bool {
	switch SymbolOf(v).(type) {
	case *Computed, *Unknown, *outputSet:
		return true
	}
	return IsMap(v) || IsList(v)
}
