package native

import (
	"encoding/json"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"nyl/internal/digest"
)

// MarkedAttribute is a resource's attribute that is sensitive, wholly or in part.
type MarkedAttribute struct {
	// Address is the instance's, and Resource the same without any instance key.
	Address, Resource string
	Name              string
	// Value is the sensitive part. It is null while that is unknown.
	Value digest.Value
}

func attributeOf(address, name string, value digest.Value) MarkedAttribute {
	return MarkedAttribute{Address: address, Resource: strings.Join(namesIn(address), "."), Name: name, Value: value}
}

// PendingAttributes returns those that are sensitive as a whole, and unknown until apply.
func (p *Plan) PendingAttributes() []MarkedAttribute {
	var found []MarkedAttribute
	for _, resource := range p.ResourceChanges {
		for name, marks := range resource.Change.AfterMarks.Fields() {
			if marks.IsTrue() && resource.Change.Unknown.Field(name).IsTrue() {
				found = append(found, attributeOf(resource.Address, name, digest.Value{}))
			}
		}
	}
	return found
}

// MarkedAttributes returns those of the changes and of the prior state, where the data sources are.
func (p *Plan) MarkedAttributes() []MarkedAttribute {
	var found []MarkedAttribute
	add := func(address string, object marked) {
		for name := range object.marks.Fields() {
			object.child(name).eachSecret(marked{}, func(value digest.Value, _ marked) {
				found = append(found, attributeOf(address, name, value))
			})
		}
	}
	for _, resource := range p.ResourceChanges {
		add(resource.Address, resource.Change.after())
		add(resource.Address, resource.Change.before())
	}
	for modules := []stateModule{p.PriorState.Values.Root}; len(modules) > 0; {
		for _, resource := range modules[0].Resources {
			add(resource.Address, marked{resource.Values, resource.Marks})
		}
		modules = slices.Concat(modules[1:], modules[0].Children)
	}
	return found
}

// MarkedAttributes returns the state's sensitive attributes. Older tools don't store
// the marks that come from a provider's schema, so it takes those that were pending too.
func (s *State) MarkedAttributes(pending []MarkedAttribute) []MarkedAttribute {
	planned := map[string][][]pathStep{}
	for _, attribute := range pending {
		planned[attribute.Address] = append(planned[attribute.Address], []pathStep{{digest.String(attribute.Name)}})
	}
	var document struct {
		Resources []struct {
			Module, Type, Name string
			Mode               tfjson.ResourceMode
			Instances          []struct {
				instance
				Key digest.Value `json:"index_key"`
			}
		}
	}
	_ = json.Unmarshal(s.JSON, &document) // it has been read before, or there is no state
	var found []MarkedAttribute
	for _, resource := range document.Resources {
		name := resource.Type + "." + resource.Name
		if resource.Mode != modeManaged {
			name = string(resource.Mode) + "." + name
		}
		name = strings.TrimPrefix(resource.Module+"."+name, ".")
		for _, each := range resource.Instances {
			address := name
			if !each.Key.IsZero() {
				address += "[" + each.Key.String() + "]"
			}
			for _, path := range slices.Concat(each.Sensitive, planned[address]) {
				if len(path) > 0 {
					found = append(found, attributeOf(address, path[0].Value.Text(), follow(each.Attributes, path)))
				}
			}
		}
	}
	return found
}

// PlainUpdates returns, by each text or number that the plan replaces where nothing is marked, what takes its place.
func (p *Plan) PlainUpdates() map[string][]string {
	updates := map[string][]string{}
	var compare func(before, after marked)
	compare = func(before, after marked) {
		switch {
		case before.sensitive() || after.sensitive() || before.value.IsZero() || after.value.IsZero():
		case isContainer(before.value):
			for step := range steps(before.value) {
				compare(before.child(step), after.child(step))
			}
		case !isContainer(after.value) && !before.value.Equal(after.value):
			updates[before.value.Text()] = append(updates[before.value.Text()], after.value.Text())
		}
	}
	for _, resource := range p.ResourceChanges {
		if !resource.Change.Actions.NoOp() {
			compare(resource.Change.before(), resource.Change.after())
		}
	}
	return updates
}
