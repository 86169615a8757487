package config_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
)

// tree maps paths to contents. A content that starts with "-> " is a link.
type tree map[string]string

func (files tree) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

// spec is a unit of the module in app, with more fields laid over.
func spec(t *testing.T, more string) digest.Value {
	t.Helper()
	fields, err := digest.Parse([]byte("{" + more + "}"))
	if err != nil {
		t.Fatal(err)
	}
	if _, ok := fields.Lookup("source"); !ok {
		fields = fields.With("source", digest.Object(nil).With("path", digest.String("app")))
	}
	return fields
}

func backendBlock(kind, body string) string {
	return "terraform {\n  backend \"" + kind + "\" {\n" + body + "\n  }\n}\n"
}

// inspect runs Inspect with the inputs that Describe gives.
func inspect(t *testing.T, tool config.Tool, files tree, request driver.InspectRequest) (driver.Scope, finding.List) {
	t.Helper()
	request.Source = files.fs()
	request.Project = driver.Files{FS: request.Source, Project: "."}
	description, faults := tool.Describe(request.Fields, request.Project)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	external := request.Covered
	request.Covered = func(name string) bool {
		_, held := files[name]
		return external != nil && external(name) || held && slices.ContainsFunc(description.Inputs.Globs, func(glob driver.Input) bool {
			return doublestar.MatchUnvalidated(glob.Path, name) || strings.HasPrefix(name, glob.Path+"/")
		})
	}
	if request.Ignored == nil {
		request.Ignored = func(name string) bool { return strings.HasPrefix(name, "ignored/") || request.Disk != nil }
	}
	request.Uncommitted = func(name string) bool { return strings.Contains(name, "uncommitted") }
	return tool.Inspect(request)
}
