package proposal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/lazy"
)

const configHead = `# This file makes its folder a nyl project. Every setting is optional.

[project]
# name = "main"          # part of the names of the state's refs
# concurrency = 4        # how many units run at once
`

const configState = `
# To share nyl's state with a team and its CI, name a remote and run "nyl state init".
# [state]
# repository = "origin"
`

// defaults is the fields that nyl.toml gives to all units of a kind.
type defaults map[driver.Kind][]Field

// mayBeDefault lists the fields that a unit written later can safely inherit. None of them locates code or a state.
var mayBeDefault = []string{"env", "approval", "version", "retry", "lockTimeout", "parallelism", "timeout", "policy", "sync"}

// sharedBy returns the fields that all units of a kind have in common.
func sharedBy(documents []*Document) defaults {
	shared, count := defaults{}, map[driver.Kind]int{}
	for _, d := range documents {
		if !isUnit(d.Kind) {
			continue
		}
		if count[d.Kind]++; count[d.Kind] == 1 {
			shared[d.Kind] = slices.Clone(d.Spec)
		}
		shared[d.Kind] = slices.DeleteFunc(shared[d.Kind], func(f Field) bool {
			return !slices.Contains(mayBeDefault, f.Name) || !f.isAmong(d.Spec) || !fitsTOML(f.Value)
		})
	}
	maps.DeleteFunc(shared, func(kind driver.Kind, fields []Field) bool { return count[kind] < 2 || len(fields) == 0 })
	return shared
}

// configText returns a new nyl.toml.
func configText(shared defaults, secrets []Field, exclude []string) []byte {
	var text strings.Builder
	text.WriteString(configHead)
	if len(exclude) > 0 {
		text.WriteString("# nyl can't tell whether these files declare units.\nexclude = " + toml(digest.Strings(exclude)) + "\n")
	}
	text.WriteString(configState)
	table := func(name string, fields []Field) {
		fmt.Fprintf(&text, "\n[%s]\n", name)
		for _, field := range fields {
			if field.Comment != "" {
				text.WriteString("# " + strings.Map(printable, field.Comment) + "\n")
			}
			text.WriteString(field.setting() + "\n")
		}
	}
	if len(secrets) > 0 {
		table("secrets", secrets)
	}
	for _, kind := range slices.Sorted(maps.Keys(shared)) {
		table("units."+string(kind), shared[kind])
	}
	return []byte(text.String())
}

func (f Field) setting() string { return tomlKey(f.Name) + " = " + toml(f.Value) }

// fitsTOML rules out null, which TOML lacks.
func fitsTOML(value digest.Value) bool {
	for _, item := range value.Items() {
		if !fitsTOML(item) {
			return false
		}
	}
	for _, field := range value.Fields() {
		if !fitsTOML(field) {
			return false
		}
	}
	return !value.IsZero() && value.String() != "null" && !strings.Contains(value.String(), "\x7f")
}

var bareKey = lazy.Regexp(`^[\w-]+$`)

func tomlKey(name string) string {
	if bareKey().MatchString(name) {
		return name
	}
	return digest.String(name).String()
}

func toml(value digest.Value) string {
	var parts []string
	switch value.Type() {
	case digest.TypeArray:
		for _, item := range value.Items() {
			parts = append(parts, toml(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case digest.TypeObject:
		for name, field := range value.Fields() {
			parts = append(parts, Field{Name: name, Value: field}.setting())
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	default:
		return value.String() // JSON's scalars are TOML's
	}
}
