package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"go.yaml.in/yaml/v3"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestSchemasDescribeEveryField(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	for _, kind := range []string{"OpenTofu", "Terraform", "OciImage", "Command", "Environment", "ProviderConfig", "Runner"} {
		schema := printedSchema(t, p, kind)
		seen := map[*jsonschema.Schema]bool{}
		var walk func(s *jsonschema.Schema, path string)
		walk = func(s *jsonschema.Schema, path string) {
			for ; s != nil && !seen[s]; s = s.Ref {
				seen[s] = true
				for name, field := range s.Properties {
					if field.Description == "" && (field.Ref == nil || field.Ref.Description == "") {
						t.Errorf("%s.%s has no description", path, name)
					}
					walk(field, path+"."+name)
				}
			}
		}
		if walk(schema, kind); len(seen) < 5 {
			t.Errorf("the schema of %s has hardly any fields", kind)
		}
	}
	p.JSON(1, "schema", "opentofu").WantFinding("NYL-MANIFEST-KIND", `"OpenTofu"`)
}

func TestAnEditorAcceptsTheQuickstartAndMarksATypo(t *testing.T) {
	t.Parallel()
	schema := printedSchema(t, harness.NewProject(t), "OpenTofu")
	manifests, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "quickstart", "units.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for manifest := range strings.SplitSeq(string(manifests), "---\n") {
		for text, valid := range map[string]bool{manifest: true, strings.Replace(manifest, "variables:", "vars:", 1): false} {
			var document map[string]any
			if err := yaml.Unmarshal([]byte(text), &document); err != nil {
				t.Fatal(err)
			}
			if err := schema.Validate(document); (err == nil) != valid {
				t.Errorf("got %v for:\n%s", err, text)
			}
		}
	}
}

func printedSchema(t *testing.T, p *harness.Project, kind string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.ExtractAnnotations = true
	if err := compiler.AddResource(kind, strings.NewReader(p.Run("schema", kind).Want(0).Stdout)); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile(kind)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}
