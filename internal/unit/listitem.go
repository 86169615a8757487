package unit

import (
	"errors"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// DeclaredAs returns the name in the unit's manifest, which a variant shares with its unit.
func (u *Unit) DeclaredAs() Name { return Name(u.document.name) }

// ManifestFile returns the file that declares the unit, as a manifest would spell its path.
func (u *Unit) ManifestFile() string { return u.document.position.File }

// AddListItem returns the unit's manifest with an item in a list of its spec. Its
// comments, layout, line ends and encoding stay as they are.
func (u *Unit) AddListItem(content []byte, item driver.ListItem) ([]byte, error) {
	edited, err := u.addListItem(content, item)
	if err != nil {
		return nil, finding.Errorf(CodePin, "can't add to the %s of unit %q: %v", item.List, u.Name, err).
			WithHint("add this item to that list yourself: %s", item.YAML).InField("/" + item.List)
	}
	return edited, nil
}

func (u *Unit) addListItem(content []byte, item driver.ListItem) ([]byte, error) {
	// Lists don't merge, so a new one in the spec would hide the defaults', or be hidden by a variant's.
	if inForce, own := u.written.Field(item.List), u.document.spec().Field(item.List); inForce.Exists() && (!own.IsList() || own.Position != inForce.Position) {
		return nil, errors.New("the list comes from " + ConfigFile + ", a variant or a placeholder")
	}
	documents, faults := exact.ParseYAML("", exact.Decode(content))
	if faults != nil {
		return nil, faults
	}
	index := slices.IndexFunc(documents, func(d exact.Document) bool { return unitNameOf(d.Root) == u.DeclaredAs() })
	if index < 0 {
		return nil, errors.New("the file no longer declares it")
	}
	return exact.AddItem(content, exact.Addition{Document: index, Path: []string{"spec"}, Key: item.List, Item: item.YAML})
}
