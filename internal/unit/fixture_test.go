package unit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

var testKinds = []driver.Info{
	{Kind: "Module", ReferenceField: "variables", Plans: true, TakesContext: true, Schema: []byte(`{"type": "object", "properties": {
		"source": {"type": "object", "additionalProperties": false, "required": ["path"], "properties": {"path": {"type": "string"}}},
		"version": {"type": "string"}, "files": {"$ref": "#/$defs/list"}, "backend": {"type": "object"},
		"variables": {"type": "object"}, "context": {"type": "object"}}, "$defs": {"list": {"type": "array"}}}`)},
	{Kind: "Image", StaysLocal: true, ReferenceField: "args", Artifacts: []string{"image"}, Schema: []byte(`{"properties": {"args": {"type": "object"},
		"tags": {"type": "array", "items": {"type": "string"}}}}`)},
}

// tree is a project's files, by path.
type tree map[string]string

// unitDoc, like the two after it, takes five lines, with the spec on the fourth.
func unitDoc(name, spec string) string { return doc("Module", name, spec) }

func envDoc(name, spec string) string { return doc(kindEnvironment, name, spec) }

func doc(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n---\n", apiVersionOf(kind), kind, name, spec)
}

func (tr tree) files() (driver.Files, []string) {
	files := fstest.MapFS{ConfigFile: {}}
	for path, content := range tr {
		files[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return driver.Files{FS: files, Project: "."}, slices.Sorted(maps.Keys(files))
}

func (tr tree) load() (*Project, finding.List) {
	files, paths := tr.files()
	config, faults := LoadConfig(files)
	if faults != nil {
		return nil, faults
	}
	project, faults := Load(files, config, Candidates(files, config, paths), testKinds)
	if project != nil {
		faults = append(faults, project.Validate()...)
	}
	return project, faults
}

func (tr tree) environment(t testing.TB, name EnvironmentName) *Environment {
	t.Helper()
	project, faults := tr.load()
	if len(faults) > 0 {
		t.Fatalf("unexpected faults:\n%v", faults)
	}
	environment, faults := project.Environment(name)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	return environment
}

// wantFault requires exactly one fault, which holds each of the parts between bars.
func (tr tree) wantFault(t *testing.T, parts string) {
	t.Helper()
	_, faults := tr.load()
	for part := range strings.SplitSeq(parts, "|") {
		if len(faults) != 1 || !faults.HasErrors() || !strings.Contains(faults.Error(), part) {
			t.Fatalf("want one fault with %q, got:\n%v", part, faults)
		}
	}
}

func same[T any](t *testing.T, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}
