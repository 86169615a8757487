package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

// listActions returns the lines that a reviewer must have seen of a plan. They are compared with
// those of a comment that an earlier nyl may have written, so their spelling must not change.
func listActions(operation driver.Operation, plan driver.Plan, resources []Resource) (lines []string) {
	add := func(sign, action, what string) {
		lines = append(lines, fmt.Sprintf("%s %-7s %s", sign, action, legible(what)))
	}
	if operation == driver.OperationDestroy {
		add("-", "destroy", "the whole unit")
	} else if plan.Opaque {
		add("!", "run", "the unit, whose changes can't be listed")
	}
	for _, resource := range resources {
		sign := "~"
		switch resource.Action {
		case driver.ActionDelete, driver.ActionReplace:
			sign = "-"
		case driver.ActionForget, driver.ActionInvoke:
			sign = "!"
		case driver.ActionCreate, driver.ActionImport:
			sign = "+"
		case driver.ActionUpdate, driver.ActionMove:
		}
		add(sign, string(resource.Action), resource.Label())
	}
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		add("~", "output", name)
	}
	return lines
}

// Label names the object that an action is on.
func (r Resource) Label() string {
	text := r.Address
	if r.From != "" {
		text += " (from " + r.From + ")"
	}
	if r.Deposed != "" {
		text += " (deposed object " + r.Deposed + ")"
	}
	if r.Trigger != "" {
		text += " (" + r.Trigger + ")"
	}
	return text
}

// legible spells out the characters that can't be seen. A hash stands for the end of a text that would fill a comment.
func legible(text string) string {
	const longest = 2000
	var out strings.Builder
	for _, r := range text {
		if out.Len() > longest {
			return fmt.Sprintf("%s… (%s)", &out, digest.Of(digest.String(text)))
		}
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
