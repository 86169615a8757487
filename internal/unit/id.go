package unit

import (
	"cmp"
)

// ID names a unit of one of the project's environments.
type ID struct {
	Environment EnvironmentName
	Unit        Name
}

func (id ID) String() string { return string(id.Unit) + " in " + string(id.Environment) }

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
