package exact

import (
	"strings"
	"testing"
)

func TestAddItemChangesNothingElse(t *testing.T) {
	const item = "{a: b}"
	for before, after := range map[string]string{
		"spec: {x: 1} # c\n": "spec: {list: [{a: b}], x: 1} # c\n",
		"spec:\n  x: |\n    t\n\n    # t\n\n# c\n---\ny: 1\n": "spec:\n  x: |\n    t\n\n    # t\n  list:\n    - {a: b}\n\n# c\n---\ny: 1\n",
		"spec:\n  list: [] # c\n":                             "spec:\n  list: [{a: b}] # c\n",
		"spec:\n  list: # c\n  x: 1\n":                        "spec:\n  list: [{a: b}] # c\n  x: 1\n",
		"spec:\n  list:\n  - c: 1\n    d: 2\n  # x\n  x: 1":   "spec:\n  list:\n  - c: 1\n    d: 2\n  - {a: b}\n  # x\n  x: 1",
		"spec:\n  list:\n    - a: b\n":                        "spec:\n  list:\n    - a: b\n",
		"spec:\n  list: &l [1]\n  other: *l\n":                "",
	} {
		for _, save := range []func(string) string{strings.Clone, func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }} {
			got, err := AddItem([]byte(save(before)), Addition{Path: []string{"spec"}, Key: "list", Item: item})
			if string(got) != save(after) || (err != nil) != (after == "") {
				t.Errorf("got %q, %v\nwant %q", got, err, save(after))
			}
		}
	}
}
