package parallel

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// mayUseGo is the folders whose code may hold a go statement.
var mayUseGo = []string{"internal/parallel", "internal/testenv"}

// The linter forbids the library functions that start a goroutine, but it has no rule for the statement.
func TestNoOtherPackageHasAGoStatement(t *testing.T) {
	repo, files, parsed := os.DirFS("../.."), token.NewFileSet(), 0
	for _, root := range []string{"cmd", "internal"} {
		err := fs.WalkDir(repo, root, func(name string, _ fs.DirEntry, err error) error {
			if slices.Contains(mayUseGo, name) {
				return fs.SkipDir
			}
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path.Join("../..", name), nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			parsed++
			for node := range ast.Preorder(file) {
				if _, ok := node.(*ast.GoStmt); ok {
					t.Errorf("%s: use parallel.Go or a parallel.Group, so that a panic can't end nyl with status 2", files.Position(node.Pos()))
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if parsed == 0 {
		t.Error("found no source files")
	}
}
