package unit

import (
	"cmp"
	"strings"
)

// ID names a unit of one of the project's environments.
type ID struct {
	Environment EnvironmentName
	Unit        Name
}

func (id ID) String() string { return string(id.Unit) + " in " + string(id.Environment) }

// Qualified spells it ENV/UNIT, as a command of several environments does.
func (id ID) Qualified() Name { return Name(id.Environment) + "/" + id.Unit }

// Split undoes ID.Qualified, and reports whether the name is such a one.
func (n Name) Split() (id ID, qualified bool) {
	environment, name, qualified := strings.Cut(string(n), "/")
	return ID{Environment: EnvironmentName(environment), Unit: Name(name)}, qualified
}

// Compare orders units by environment, and then by name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Environment, other.Environment), cmp.Compare(id.Unit, other.Unit))
}

// Set is some of an environment's units.
type Set map[Name]bool

// SetOf returns the set of some names.
func SetOf(names []Name) Set {
	set := make(Set, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
