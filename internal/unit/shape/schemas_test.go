package shape

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/testenv"
)

// schemas returns nyl's own schemas, by their files' paths from internal.
func schemas(t *testing.T) map[string]digest.Value {
	internal, found := os.DirFS(filepath.Join(testenv.Root(t), "internal")), map[string]digest.Value{}
	for _, pattern := range []string{"*/schema.json", "*/*/schema.json", "unit/schemas/*.json"} {
		files, _ := fs.Glob(internal, pattern)
		for _, file := range files {
			text, err := fs.ReadFile(internal, file)
			if err == nil {
				found[file], err = digest.Parse(text)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	if len(found) < 10 {
		t.Fatalf("found only %d schemas", len(found))
	}
	return found
}

// A field is compiled only when a document has it, so a broken one could go unnoticed.
func TestEveryFieldCompiles(t *testing.T) {
	all := schemas(t)
	for file, source := range all {
		schema, err := Compile(digest.Object(nil).With("$defs", all["unit/schemas/shared.json"]).Merge(source), "")
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for name, rules := range source.Field("properties").Fields() {
			if compiled, err := schema.field(name, rules); compiled == nil {
				t.Errorf("%s: %s: %v", file, name, err)
			}
		}
	}
}

// Editors get each schema as 2020-12, and draft 7 would silently pass over a later keyword.
func TestASchemaThatNamesNoDraftMeansTheSameInBoth(t *testing.T) {
	for file, schema := range schemas(t) {
		if _, named := schema.Lookup("$schema"); !named {
			checkDraft7(t, file, schema)
		}
	}
}

func checkDraft7(t *testing.T, file string, value digest.Value) {
	later := []string{"prefixItems", "dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties", "minContains", "maxContains"}
	if _, refers := value.Lookup("$ref"); refers && value.Without("$ref", "description").Len() > 0 {
		t.Errorf("%s: draft 7 ignores the keywords beside $ref in %s", file, value)
	}
	for name, field := range value.Fields() {
		if slices.Contains(later, name) {
			t.Errorf("%s: draft 7 ignores %s; name the draft in $schema", file, name)
		}
		checkDraft7(t, file, field)
	}
	for _, item := range value.Items() {
		checkDraft7(t, file, item)
	}
}
