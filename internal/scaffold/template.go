package scaffold

import (
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/proposal"
)

const (
	namePlaceholder = "{{ environment.name }}"
	// stageValue is the word of an environment's name that stageIn finds, such as prod in eu-prod.
	stageValue = "stage"
)

// templater writes one value that gives each of several environments its own.
type templater struct {
	environments []string
	// values takes what the environments' names don't explain. With none, such a value can't be written.
	values *environmentValues
	// unit names the values that other units have no use for.
	unit string
}

// unify takes a value for each environment. key is the name under which they stand.
func (t templater) unify(key string, each []digest.Value) (digest.Value, bool) {
	first := each[0]
	differs := func(same func(digest.Value) bool) bool {
		return slices.ContainsFunc(each, func(v digest.Value) bool { return v.Type() != first.Type() || !same(v) })
	}
	switch {
	case !differs(first.Equal):
		return proposal.Literal(first), true
	case first.Type() == digest.TypeString && !differs(func(digest.Value) bool { return true }):
		if text, ok := t.text(each); ok {
			return digest.String(text), true
		}
	case first.Type() == digest.TypeObject && !differs(func(v digest.Value) bool { return slices.Equal(v.Names(), first.Names()) }):
		return t.object(each)
	case first.Type() == digest.TypeArray && !differs(func(v digest.Value) bool { return v.Len() == first.Len() }):
		if list, ok := t.list(each); ok {
			return list, true
		}
	}
	if t.values == nil {
		return digest.Value{}, false
	}
	return digest.String(t.values.add(t.unit, key, t.environments, each)), true
}

func pick(each []digest.Value, part func(digest.Value) digest.Value) (parts []digest.Value) {
	for _, value := range each {
		parts = append(parts, part(value))
	}
	return parts
}

func (t templater) object(each []digest.Value) (digest.Value, bool) {
	fields := map[string]digest.Value{}
	for _, name := range each[0].Names() {
		field, ok := t.unify(name, pick(each, func(v digest.Value) digest.Value { return v.Field(name) }))
		if !ok {
			return field, false
		}
		fields[name] = field
	}
	return digest.Object(fields), true
}

// list leaves the environments' values alone: a list goes there whole or not at all.
func (t templater) list(each []digest.Value) (digest.Value, bool) {
	var items []digest.Value
	for n := range each[0].Len() {
		item, ok := templater{environments: t.environments}.unify("", pick(each, func(v digest.Value) digest.Value { return v.Items()[n] }))
		if !ok {
			return item, false
		}
		items = append(items, item)
	}
	return digest.Array(items...), true
}

func (t templater) text(each []digest.Value) (string, bool) {
	if pieces, ok := around(t.environments, each); ok {
		return strings.Join(pieces, namePlaceholder), true
	}
	var stages []string
	for _, name := range t.environments {
		stages = append(stages, stageIn(name))
	}
	if pieces, ok := around(stages, each); ok && t.values != nil {
		return strings.Join(pieces, t.values.add(t.unit, stageValue, t.environments, digest.Strings(stages).Items())), true
	}
	return "", false
}

// around returns the pieces that give each text when they are joined by its word, as a manifest spells them.
func around(words []string, texts []digest.Value) ([]string, bool) {
	if slices.Contains(words, "") {
		return nil, false
	}
	for n, word := range words {
		pieces := strings.Split(texts[n].Text(), word)
		if slices.EqualFunc(words, texts, func(word string, text digest.Value) bool { return strings.Join(pieces, word) == text.Text() }) {
			for i, piece := range pieces {
				pieces[i] = proposal.LiteralText(piece)
			}
			return pieces, true
		}
	}
	return nil, false
}

// environmentValues is the values of the new environments, by their names.
type environmentValues struct {
	of map[string]map[string]digest.Value
}

// add returns the placeholder of a value. Units share one as long as they agree on it.
func (v *environmentValues) add(unit, key string, environments []string, each []digest.Value) string {
	fits := func(name string) bool {
		return slices.EqualFunc(environments, each, func(environment string, value digest.Value) bool {
			earlier, has := v.of[environment][name]
			return !has || earlier.Equal(proposal.Literal(value))
		})
	}
	key = strings.ReplaceAll(proposal.Name(key), "-", "_")
	name := key
	if slices.Contains([]string{"key", "prefix", "path", "backend", "variables", "varfiles", "workspace"}, key) || !fits(name) {
		name = unit + "_" + key
	}
	for !fits(name) {
		name += "_"
	}
	for n, environment := range environments {
		if v.of[environment] == nil {
			v.of[environment] = map[string]digest.Value{}
		}
		v.of[environment][name] = proposal.Literal(each[n])
	}
	return "{{ values." + name + " }}"
}
