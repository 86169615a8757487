package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"nyl/test/harness"
)

func TestEveryHelpHasExamplesWithKnownFlags(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	section, flag := regexp.MustCompile(`(?s)\nExamples:\n(.*?)\n\n`), regexp.MustCompile(` (--?[a-z][a-z-]*)`)
	member := regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
	var visited []string
	var visit func(words ...string)
	visit = func(words ...string) {
		name := strings.Join(append([]string{"nyl"}, words...), " ")
		visited = append(visited, name)
		help := p.Run(append(slices.Clone(words), "--help")...).Want(0).Stdout
		before, examples, after := help, "", ""
		if at := section.FindStringSubmatchIndex(help); at != nil {
			before, examples, after = help[:at[0]], help[at[2]:at[3]], help[at[1]:]
		}
		if !strings.Contains(examples, name) {
			t.Errorf("%s has no example of itself:\n%s", name, help)
		}
		if strings.Contains(before, name+" [command]") {
			for _, found := range member.FindAllStringSubmatch(after, -1) {
				if found[1] != "help" {
					visit(append(slices.Clone(words), found[1])...)
				}
			}
			return
		}
		for line := range strings.Lines(examples) {
			_, own, _ := strings.Cut(line, name)
			own = regexp.MustCompile(` -- | [|&>#]`).Split(own, 2)[0]
			for _, used := range flag.FindAllStringSubmatch(own, -1) {
				if !regexp.MustCompile(` ` + used[1] + `[ ,]`).MatchString(after) {
					t.Errorf("%s has no flag %s, which an example uses", name, used[1])
				}
			}
		}
	}
	visit()
	if !slices.Contains(visited, "nyl update provider-locks") {
		t.Errorf("found only %q", visited)
	}
}
