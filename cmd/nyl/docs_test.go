package main

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"nyl/internal/testenv"
)

// filesUnder returns the content of the repository's files with a suffix, less tests and their data.
func filesUnder(t *testing.T, suffix string, roots ...string) map[string]string {
	t.Helper()
	repo, files := os.DirFS(testenv.Root(t)), map[string]string{}
	for _, root := range roots {
		err := fs.WalkDir(repo, root, func(name string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(name, suffix) && !strings.HasSuffix(name, "_test.go") && !strings.Contains(name, "testdata") {
				var content []byte
				content, err = fs.ReadFile(repo, name)
				files[name] = string(content)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func testRoot() *cobra.Command { return rootCommand(&app{drivers: drivers()}) }

func TestCommandReferenceIsCurrent(t *testing.T) {
	if filesUnder(t, ".md", "docs")["docs/commands.md"] != reference(testRoot()) {
		t.Error("docs/commands.md is out of date; run: go run ./cmd/nyl docs reference > docs/commands.md")
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, flag := range regexp.MustCompile(` --([a-z-]+)`).FindAllStringSubmatch(cmd.Example, -1) {
			if !cmd.HasSubCommands() && cmd.Flag(flag[1]) == nil {
				t.Errorf("an example of %s has the unknown flag --%s", cmd.CommandPath(), flag[1])
			}
		}
		for _, member := range cmd.Commands() {
			check(member)
		}
	}
	check(testRoot())
}

func TestEveryCodeHasItsCauseAndRemedy(t *testing.T) {
	code := regexp.MustCompile(`NYL-[A-Z]+(-[A-Z]+)*`)
	raised, listed := map[string]bool{}, map[string]bool{}
	for _, source := range filesUnder(t, ".go", "cmd", "internal") {
		for _, found := range code.FindAllString(source, -1) {
			raised[found] = true
		}
	}
	pages := filesUnder(t, ".md", "README.md", "docs", "examples")
	for _, row := range regexp.MustCompile(`(?m)^\| (.+) \| .+ \| .+ \|$`).FindAllStringSubmatch(pages["docs/codes.md"], -1) {
		for _, found := range code.FindAllString(row[1], -1) {
			listed[found] = true
		}
	}
	for _, found := range slices.Sorted(maps.Keys(raised)) {
		if !listed[found] {
			t.Errorf("docs/codes.md has no row for %s", found)
		}
	}
	for name, page := range pages {
		for _, found := range code.FindAllString(page, -1) {
			if !raised[found] {
				t.Errorf("%s names %s, which nothing raises", name, found)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := filesUnder(t, ".md", "README.md", "docs", "examples")
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.+)$`), regexp.MustCompile(`[^a-z0-9_ -]`)
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target, anchor := path.Join(path.Dir(name), link[1]), link[2]
			if link[1] == "" {
				target = name
			}
			_, err := fs.Stat(os.DirFS(testenv.Root(t)), target)
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s has the dead link %s", name, link[0])
			}
		}
	}
}
