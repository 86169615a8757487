package native

import (
	"archive/zip"
	"maps"
	"slices"

	"nyl/internal/digest"
)

// Contents is what a state says of its objects and outputs, in a form that does
// not depend on the order in which the tool wrote them. It leaves out the serial,
// the tool's version and the results of checks, which no later plan reads.
type Contents struct{ entries map[string]digest.Value }

type contentsDocument struct {
	Version   int                     `json:"version"`
	Outputs   map[string]digest.Value `json:"outputs"`
	Resources []digest.Value          `json:"resources"`
}

// RefreshedContents returns what the state would hold once a saved plan with no
// changes is applied. It fails for a plan that OpenTofu has encrypted.
//
// Compare it with the state that the backend holds. The plan's own copy of that
// state won't do: it already has the new schema versions and provider addresses.
func RefreshedContents(planFile string) (Contents, error) {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return Contents{}, err
	}
	defer archive.Close()
	refreshed, err := entry[contentsDocument](archive, "tfstate")
	if err != nil {
		return Contents{}, err
	}
	return refreshed.document.contents()
}

// Contents returns what the state holds.
func (s *State) Contents() (Contents, error) {
	document, _, err := decode[contentsDocument](s.JSON)
	if err != nil {
		return Contents{}, err
	}
	return document.contents()
}

// Equal reports whether two states say the same.
func (c Contents) Equal(other Contents) bool {
	return maps.EqualFunc(c.entries, other.entries, digest.Value.Equal)
}

// Empty reports whether the state has no object, no data source and no output.
func (c Contents) Empty() bool { return len(c.entries) == 0 }

// contents keeps every field, known or not, so that one which a newer tool adds is compared too.
func (d contentsDocument) contents() (Contents, error) {
	if d.Version != stateVersion {
		return Contents{}, errStateVersion
	}
	entries := map[string]digest.Value{}
	for name, output := range d.Outputs {
		entries["output."+name] = output
	}
	for _, resource := range d.Resources {
		// An ephemeral resource lasts for one run, and is never stored.
		if resource.Field("mode").Text() == string(modeEphemeral) {
			continue
		}
		for _, object := range resource.Field("instances").Items() {
			key := digest.Array(resource.Without("instances"), object.Field("index_key"), object.Field("deposed"))
			entries[key.String()] = comparableObject(object)
		}
	}
	return Contents{entries}, nil
}

// comparableObject sorts the fields that are sets, and drops the defaults that
// only some versions of the tools write out.
func comparableObject(object digest.Value) digest.Value {
	fields := map[string]digest.Value{}
	for name, field := range object.Fields() {
		switch {
		case slices.Contains([]string{"null", "[]", "0", "false"}, field.String()):
		case name == "sensitive_attributes" || name == "dependencies":
			var members []string
			for _, item := range field.Items() {
				members = append(members, item.String())
			}
			slices.Sort(members)
			fields[name] = digest.Strings(slices.Compact(members))
		default:
			fields[name] = field
		}
	}
	return digest.Object(fields)
}
