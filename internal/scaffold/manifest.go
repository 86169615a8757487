package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

const configText = `# This file makes its folder a nyl project. Every setting is optional.

[project]
# name = "main"          # part of the names of the state's refs
# concurrency = 4        # how many units run at once

# To share nyl's state with a team and its CI, name a remote and run "nyl state init".
# [state]
# repository = "origin"
`

// document is a manifest's text. It is written line by line, for its comments.
type document struct{ strings.Builder }

func (d *document) line(depth int, text string) {
	d.WriteString(strings.Repeat("  ", depth) + text + "\n")
}

func (d *document) comment(depth int, text string) {
	if text != "" {
		d.line(depth, "# "+strings.Map(inComment, text))
	}
}

// inComment keeps a user's text from ending the comment that quotes it.
func inComment(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return ' '
}

func (f *found) manifest() string {
	var d document
	for _, open := range slices.DeleteFunc(slices.Clone(f.Findings), lacksLocks) {
		d.comment(0, fmt.Sprintf("Check: %s: %s.", open.Position, open.Message))
		d.comment(0, "  Fix: "+open.Hint+".")
	}
	d.line(0, "apiVersion: units.gitops.nyl/v1")
	d.line(0, "kind: "+string(f.kind))
	d.line(0, "metadata:")
	d.line(1, "name: "+scalar(f.name))
	d.line(0, "spec:")
	if f.cannotRun() {
		d.comment(1, "Until the point above is fixed, this keeps the unit out of the others' way.")
		d.line(1, "enabled: false")
	}
	for _, field := range f.Fields {
		d.comment(1, field.Comment)
		d.field(1, field.Name, field.Value)
	}
	d.outputs(f.Outputs)
	if len(f.tracks) > 0 {
		d.comment(1, "The module reads these units' states, so it is due whenever they change something.")
		d.line(1, "dependsOn:")
		for _, producer := range f.tracks {
			d.line(2, "- {unit: "+scalar(producer.name)+", track: true}")
		}
	}
	d.comment(1, "A plan that changes anything waits for its digest to be approved.")
	d.line(1, "approval: {mode: manual, bind: plan}")
	return d.String()
}

func (d *document) field(depth int, name string, value digest.Value) {
	if value.Len() == 0 {
		d.line(depth, key(name)+": "+flow(value))
		return
	}
	d.line(depth, key(name)+":")
	for _, element := range value.Items() {
		d.line(depth+1, "- "+flow(element))
	}
	for name, field := range value.Fields() {
		if !field.IsZero() {
			d.field(depth+1, name, field)
		}
	}
}

func (d *document) outputs(outputs driver.Outputs) {
	var typed, untyped []string
	for _, name := range outputs.Names() {
		output := outputs[name]
		entry := ""
		if output.Sensitive {
			entry += ", sensitive: true"
		}
		if output.Nullable {
			entry += ", nullable: true"
		}
		if output.Description != "" {
			entry += ", description: " + scalar(output.Description)
		}
		if output.Type == "" {
			untyped = append(untyped, key(name)+": {type: TYPE"+entry+"}")
		} else {
			typed = append(typed, key(name)+": {type: "+string(output.Type)+entry+"}")
		}
	}
	if typed != nil {
		d.comment(1, "What is recorded, for `nyl get` and for other units. A sensitive value never is.")
		d.line(1, "outputs:")
	} else if untyped != nil {
		d.comment(1, "outputs:")
	}
	for _, entry := range typed {
		d.line(2, entry)
	}
	for _, entry := range untyped {
		d.comment(2, entry)
	}
}

func flow(value digest.Value) string {
	var parts []string
	switch value.Type() {
	case digest.TypeString:
		return scalar(value.Text())
	case digest.TypeArray:
		for _, element := range value.Items() {
			parts = append(parts, flow(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case digest.TypeObject:
		for name, field := range value.Fields() {
			parts = append(parts, key(name)+": "+flow(field))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return value.String()
	}
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	// keyword is what some reader of YAML takes for a boolean or null.
	keyword = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$`)
)

// scalar writes text so that neither YAML nor a placeholder makes anything else of it.
func scalar(text string) string { return key(strings.ReplaceAll(text, "{{", `{{ "{{" }}`)) }

func key(text string) string {
	switch {
	case plainText.MatchString(text) && !keyword.MatchString(text):
		return text
	case strings.Map(inComment, text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
}
