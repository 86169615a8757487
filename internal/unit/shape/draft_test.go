package shape

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/testenv"
)

// Editors get each schema as 2020-12, and draft 7 would silently pass over a later keyword.
func TestASchemaThatNamesNoDraftMeansTheSameInBoth(t *testing.T) {
	var files []string
	for _, pattern := range []string{"*/schema.json", "*/*/schema.json", "unit/schemas/*.json"} {
		found, _ := filepath.Glob(filepath.Join(testenv.Root(t), "internal", pattern))
		files = append(files, found...)
	}
	if len(files) < 10 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		schema, err := digest.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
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
