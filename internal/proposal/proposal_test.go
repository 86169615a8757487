package proposal

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

func TestTheNextCommandCanBePasted(t *testing.T) {
	for dir, want := range map[string]string{"": "nyl adopt", "infra": "nyl -C infra adopt", "it's $x": `nyl -C 'it'\''s $x' adopt`} {
		if got := commandLine(dir, "adopt"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	root := t.TempDir()
	if err := write(root, nil, []File{{"units.yaml", []byte("# mine")}}); err != nil {
		t.Fatal(err)
	}
	// No revision, one that is outdated, and two that are taken back.
	for _, revisions := range [][]revision{nil, {{"units.yaml", "# old", ""}}, {{"units.yaml", "# mine", ""}}, {{"units.yaml", "# mine", "#"}}} {
		err := write(root, revisions, []File{{"units/new.yaml", nil}, {"units.yaml", nil}, {"units/new.yaml", nil}})
		if !finding.From(err, "").Has(CodeWrite) {
			t.Errorf("got %v", err)
		}
	}
	entries, _ := os.ReadDir(root)
	if kept, _ := os.ReadFile(filepath.Join(root, "units.yaml")); len(entries) != 1 || string(kept) != "# mine" {
		t.Errorf("the worktree has %v, and units.yaml %q", entries, kept)
	}
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{"", "no", "012", "1.10", "a: 'b' # \"c\"", "two\nlines\n", " lead\nx", "tab\t\u2028\\", "a\r\nb", "- x", "end\n\n"} {
		var y yamlText
		y.field(0, "plain", digest.String(text))
		y.field(0, "nested", digest.Object(nil).With(text, digest.Strings([]string{text})))
		var read struct {
			Plain  any
			Nested map[any][]any
		}
		if err := yaml.Unmarshal([]byte(y.String()), &read); err != nil || read.Plain != text || !slices.Equal(read.Nested[text], []any{text}) {
			t.Errorf("%q is written as\n%s\nand read as %v, %v", text, y.String(), read, err)
		}
	}
}

func TestAUnitGetsTheShortestNameThatIsFree(t *testing.T) {
	r := Repository{Existing: []Existing{{Kind: "Terraform", Name: "db"}, {Kind: "Terraform", Name: "kept", From: "old/one"}}}
	want := map[string]string{
		"envs/prod/app": "prod-app", "envs/test/app": "test-app", "Café [1] {{ x }}": "cafe-1-x", "a b": "a-b", "a-b": "a-b-2",
		"日本": "unit", "data/db": "data-db", "old/one": "kept", "dns#prod": "dns-prod",
	}
	if got := r.UnitNames(slices.Collect(maps.Keys(want))); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestALargeRepositoryGetsAFileForEachPart(t *testing.T) {
	units := []*Document{{Name: "zone", From: "dns/zone"}, {Name: "lone", From: "apps/lone"}}
	for n := range mostInOneFile {
		name := fmt.Sprint([]string{"pay", "shop"}[n%2], "-", n)
		units = append(units, &Document{Name: name, From: "apps/" + name})
	}
	if got := slices.Sorted(maps.Keys(parts(units, 0))); !slices.Equal(got, []string{"apps", "apps-pay", "apps-shop", "dns"}) {
		t.Errorf("got %v", got)
	}
}
