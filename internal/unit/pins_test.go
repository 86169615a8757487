package unit

import (
	"strings"
	"testing"
)

func TestRewritePinsChangesOnlyTheCommit(t *testing.T) {
	const head = "# é\napiVersion: units.gitops.nyl/v1\nkind: Module\nmetadata: {name: a}\nspec:\n  source:"
	for before, after := range map[string]string{
		" {path: é, repository: r, commit: 'old'} # old\n":         " {path: é, repository: r, commit: 'abc'} # old\n",
		" {repository: r, revision: \"main\"}\n":                   " {repository: r, revision: \"main\", commit: \"abc\"}\n",
		"\n    repository: r\n    revision: main # why\n":          "\n    repository: r\n    revision: main # why\n    commit: abc\n",
		"\n    repository: r\n    commit: # none\n    path: p\n":   "\n    repository: r\n    commit: abc # none\n    path: p\n",
		"\n    repository: r\n    commit: &old old\n    path: p\n": "\n    repository: r\n    commit: &old abc\n    path: p\n",
		"\n    repository: r\n":                                    "\n    commit: abc\n    repository: r\n",
	} {
		for _, save := range []func(string) string{
			strings.Clone, utf16, func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			files, _ := tree{"a.yaml": save(head + before)}.files()
			pins, faults := SourcePins(files, Config{}, []string{"a.yaml"}, testKinds)
			if len(pins) != 1 || pins[0].Repository != "r" || faults != nil {
				t.Fatalf("pins of %q: %v %v", before, pins, faults)
			}
			got, err := RewritePins([]byte(save(head+before)), map[Name]string{pins[0].Unit: "abc"})
			if want := save(head + after); string(got) != want {
				t.Errorf("got %q, %v\nwant %q", got, err, want)
			}
		}
	}
}
