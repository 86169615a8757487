package native

import (
	"encoding/json"
	"slices"
	"strings"

	"nyl/internal/digest"
)

// MarkedAttribute is a resource's attribute that is sensitive, wholly or in part.
type MarkedAttribute struct {
	// Address is the instance's, and Resource the same without any instance key.
	Address, Resource string
	Name              string
	// Value is the sensitive part. It is null while that is unknown.
	Value digest.Value
	// Pending says that the whole attribute is sensitive, and unknown until apply.
	Pending bool
}

// MarkedAttributes returns those of the changes and of the prior state, where the data sources are.
func (p *Plan) MarkedAttributes() []MarkedAttribute {
	var found []MarkedAttribute
	add := func(address string, object marked, unknown digest.Value) {
		for name, marks := range object.marks.Fields() {
			attribute := MarkedAttribute{Address: address, Resource: strings.Join(namesIn(address), "."), Name: name}
			if attribute.Pending = marks.IsTrue() && unknown.Field(name).IsTrue(); attribute.Pending {
				found = append(found, attribute)
			}
			object.child(name).eachSecret(marked{}, func(value digest.Value, _ marked) {
				attribute.Value = value
				found = append(found, attribute)
			})
		}
	}
	for _, resource := range p.ResourceChanges {
		add(resource.Address, resource.Change.after(), resource.Change.Unknown)
		add(resource.Address, resource.Change.before(), digest.Value{})
	}
	document, _ := digest.Parse(p.JSON) // it has been read as JSON before
	for modules := []digest.Value{document.Field("prior_state").Field("values").Field("root_module")}; len(modules) > 0; {
		for _, resource := range modules[0].Field("resources").Items() {
			add(resource.Field("address").Text(), marked{resource.Field("values"), resource.Field("sensitive_values")}, digest.Value{})
		}
		modules = slices.Concat(modules[1:], modules[0].Field("child_modules").Items())
	}
	return found
}

// MarkedAttributes returns the state's sensitive attributes.
func (s *State) MarkedAttributes() []MarkedAttribute {
	var document struct {
		Resources []struct {
			Module, Mode, Type, Name string
			Instances                []struct {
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
			name = resource.Mode + "." + name
		}
		name = strings.TrimPrefix(resource.Module+"."+name, ".")
		for _, each := range resource.Instances {
			attribute := MarkedAttribute{Address: name, Resource: strings.Join(namesIn(name), ".")}
			if !each.Key.IsZero() {
				attribute.Address += "[" + each.Key.String() + "]"
			}
			for _, path := range each.Sensitive {
				if len(path) > 0 {
					attribute.Name, attribute.Value = path[0].Value.Text(), follow(each.Attributes, path)
					found = append(found, attribute)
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
