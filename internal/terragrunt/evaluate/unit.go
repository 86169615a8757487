// Package evaluate works out Terragrunt's configuration without Terragrunt. It
// decrypts nothing and reads no state: what only a run can know stays a Symbol,
// and what can't be worked out says where and why.
package evaluate

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/finding"
	"nyl/internal/words"
)

// The names of Terragrunt's files.
const (
	UnitFile   = "terragrunt.hcl"
	StackFile  = "terragrunt.stack.hcl"
	valuesFile = "terragrunt.values.hcl"
)

const (
	// CodeUnsupported marks a part of a Terragrunt configuration that nyl can't
	// work out or express. Complete the disabled unit as the hint says, and enable it.
	CodeUnsupported finding.Code = "NYL-TERRAGRUNT-UNSUPPORTED"
	// CodeDiffers warns of something that an imported unit does otherwise than
	// Terragrunt, such as a value that is now fixed. Check that it suits you.
	CodeDiffers finding.Code = "NYL-TERRAGRUNT-DIFFERS"
)

// A step is one expression, one value, or bytesPerStep of text.
const (
	maxSteps     = 1_000_000
	bytesPerStep = 64
	maxFileBytes = 10 << 20
)

// Faultf makes the finding that disables a unit.
func Faultf(at finding.Position, format string, args ...any) finding.Finding {
	return finding.Errorf(CodeUnsupported, format, args...).WithHint("complete the unit by hand").At(at)
}

// Host is what an evaluation asks of the world outside the tree.
type Host struct {
	LookupEnv func(name string) (string, bool)
	// Run returns what a program prints. It is nil if no program may run.
	Run func(dir string, command []string) (string, error)
	// UnitName returns the name of the unit in a folder, or "" if there is none.
	UnitName func(dir string) string
	// Outputs lists that unit's outputs, if its module could be read.
	Outputs func(dir string) (names []string, known bool)
	// MayBeNull reports whether an output can be null, and an expression may test that.
	MayBeNull func(Output) bool
}

// Unit is the evaluation of one unit.
type Unit struct {
	// Config is the unit's file with those that it includes merged in. It is nil after a Fault.
	Config *Block
	Fault  *finding.Finding
	// Included is the paths of the included files.
	Included []string
	// Skip is the unit's own skip, which is not inherited.
	Skip Setting
	// Notes warns of each value that has been fixed.
	Notes finding.List
	// AsksAccount says that a function asks who the caller is at AWS.
	AsksAccount bool

	tree *Tree
	host Host
	dir  string
	// files maps each text that file() has returned to its path.
	files map[string]string
	// programs maps each text that a program has printed to that program.
	programs         map[string]*Printed
	set, unset       fixedVariables
	read, templates  memo
	steps, openLoops int
}

// overrun is the panic that ends a runaway evaluation. No try catches it.
type overrun struct{ at finding.Position }

func newUnit(tree *Tree, host Host, dir string) *Unit {
	return &Unit{tree: tree, host: host, dir: dir, files: map[string]string{}, programs: map[string]*Printed{}, read: memo{}, templates: memo{}}
}

// Evaluate works out the unit that a file in a folder declares.
func Evaluate(tree *Tree, host Host, dir, name string) *Unit {
	u := newUnit(tree, host, dir)
	u.within(name, func(c *configuration) {
		u.Skip = c.main.block("").Settings["skip"]
		u.Config = c.merged("")
	})
	return u
}

// within opens a file and works on it, and keeps the Fault that ends either step.
func (u *Unit) within(name string, work func(*configuration)) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case overrun:
			u.Config, u.Fault = nil, new(Faultf(caught.at, "the expressions take too much work to evaluate"))
		default:
			panic(caught)
		}
	}()
	c, fault := u.open(name, finding.Position{File: u.tree.Display(u.tree.Real(name)), Line: 1})
	if u.Fault = fault; fault == nil {
		work(c)
	}
}

func (u *Unit) position(r hcl.Range) finding.Position { return u.tree.position(r) }

func (u *Unit) spend(steps int, at finding.Position) {
	if u.steps += steps; u.steps > maxSteps {
		panic(overrun{at})
	}
}

// weigh charges for a value's size, since a few lines can double one many times.
func (u *Unit) weigh(v cty.Value, at finding.Position) {
	u.spend(1, at)
	var parts []cty.Value
	switch symbol := SymbolOf(v).(type) {
	case *Computed:
		u.spend(len(symbol.Text)/bytesPerStep, at)
	case *Template:
		parts = symbol.Parts
	case nil:
		if IsMap(v) || IsList(v) {
			parts = v.AsValueSlice()
		} else if v.Type() == cty.String && !v.IsNull() {
			u.spend(len(v.AsString())/bytesPerStep, at)
		}
	}
	for _, part := range parts {
		u.weigh(part, at)
	}
}

func (u *Unit) note(at finding.Position, format string, args ...any) {
	note := finding.Warnf(CodeDiffers, format, args...).WithHint("edit the unit when that value changes").At(at)
	if !slices.ContainsFunc(u.Notes, func(f finding.Finding) bool { return f.Message == note.Message }) {
		u.Notes = append(u.Notes, note)
	}
}

// Freeze fixes each environment variable in a value at what it is now, unless it is secret or unset.
func (u *Unit) Freeze(v cty.Value) cty.Value {
	return mapLeaves(v, func(leaf cty.Value) cty.Value {
		variable, ok := SymbolOf(leaf).(*Variable)
		if !ok || variable.Value.IsNull() {
			return leaf
		}
		u.noteFixed(variable)
		return variable.Value
	})
}

// fixedVariables is the environment variables that one of the Notes names.
type fixedVariables struct {
	names []string
	note  int
}

// noteFixed keeps one note for the variables that are set and one for the others, since a manifest shows only a few notes.
func (u *Unit) noteFixed(v *Variable) {
	group := &u.unset
	one, several := "was not set during the import, so it is fixed at its default", "were not set during the import, so they are fixed at their defaults"
	if v.IsSet {
		group = &u.set
		one, several = "is fixed at the value that it had during the import", "are fixed at the values that they had during the import"
	}
	if slices.Contains(group.names, v.Name) {
		return
	}
	if group.names = append(group.names, v.Name); len(group.names) == 1 {
		group.note = len(u.Notes)
		u.note(v.At, "the environment variable %s %s", v.Name, one)
		return
	}
	u.Notes[group.note].Message = "the environment variables " + words.Join(group.names) + " " + several
}

// FileWith returns the file of the worktree from which a text was read, or "".
func (u *Unit) FileWith(text string) string { return u.files[text] }

func (u *Unit) output(dir, name string) cty.Value {
	return wrap(&Computed{Text: "unit" + attribute(u.host.UnitName(dir)) + attribute(name), Reads: []Output{{dir, name}}, Plain: true})
}

// memo works out each named value once, and ends a cycle. A nil entry is being worked out.
type memo map[string]*cty.Value

func (m memo) get(name string, at finding.Position, work func() cty.Value) cty.Value {
	if m[name] == nil {
		value := m.during(name, at, work)
		if _, isOpen := m[name]; isOpen {
			return value
		}
		m[name] = &value
	}
	return *m[name]
}

// during is get for a value that is not kept.
func (m memo) during(name string, at finding.Position, work func() cty.Value) cty.Value {
	if _, isOpen := m[name]; isOpen {
		return wrap(&Unknown{Reason: Faultf(at, "%s depends on itself", name)})
	}
	m[name] = nil
	defer delete(m, name)
	return work()
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
