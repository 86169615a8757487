package evaluate

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// Tree is a worktree as Terragrunt sees it once it has generated its stacks.
// Its paths start at the worktree root, whose absolute path is Root.
type Tree struct {
	Disk    fs.FS
	Root    string
	Ignored func(name string) bool
	// Display spells a path for a message.
	Display func(name string) string

	// copies holds the folders that stacks would generate.
	copies map[string]generatedFolder
	parsed map[string]*hclsyntax.Body
}

type generatedFolder struct {
	source string
	values cty.Value
}

// Resolve returns the path that a file in dir means. It starts with ".." if it leaves the worktree.
func (t *Tree) Resolve(dir, written string) string {
	if !path.IsAbs(written) {
		written = path.Join(t.Root, dir, written)
	}
	resolved, _ := filepath.Rel(t.Root, written) // both are absolute
	return resolved
}

// Real returns the path on disk, which for a stack's file is the one that it would be copied from.
func (t *Tree) Real(name string) string {
	for dir := name; dir != "." && fs.ValidPath(dir); dir = path.Dir(dir) {
		if folder, ok := t.copies[dir]; ok {
			return path.Join(folder.source, strings.TrimPrefix(name, dir))
		}
	}
	return name
}

// Exists reports whether there is a file or a folder.
func (t *Tree) Exists(name string) bool {
	_, err := fs.Stat(t.Disk, t.Real(name))
	return err == nil
}

// IsDir reports whether there is a folder.
func (t *Tree) IsDir(name string) bool {
	info, err := fs.Stat(t.Disk, t.Real(name))
	return err == nil && info.IsDir()
}

// Read returns a file whose content may go into a manifest. One that Git does not have may be private.
func (t *Tree) Read(name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, errors.New("it is outside the worktree")
	}
	if !t.Exists(name) {
		return nil, fs.ErrNotExist
	}
	resolved, _, err := module.RealPath(t.Disk, t.Real(name))
	if err != nil {
		return nil, errors.New("it is a link that leaves the worktree")
	}
	if t.Ignored(resolved) {
		return nil, errors.New("Git ignores it, so it may hold secrets") //nolint:staticcheck // Git is a name
	}
	return t.readAny(resolved)
}

func (t *Tree) readAny(name string) ([]byte, error) {
	if info, err := fs.Stat(t.Disk, name); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, errors.New("it is too large, or no regular file")
	}
	return fs.ReadFile(t.Disk, name)
}

func (t *Tree) position(r hcl.Range) finding.Position {
	return finding.Position{File: t.Display(t.Real(r.Filename)), Line: r.Start.Line}
}

func (t *Tree) parse(name string, wantedAt finding.Position) (*hclsyntax.Body, *finding.Finding) {
	if body, ok := t.parsed[name]; ok {
		return body, nil
	}
	content, err := t.Read(name)
	if err != nil {
		return nil, new(Faultf(wantedAt, "the file %s is not read: %v", name, err))
	}
	file, faults := module.Parse(name, content)
	if faults.HasErrors() {
		at := finding.Position{File: t.Display(t.Real(name))}
		if faults[0].Subject != nil {
			at = t.position(*faults[0].Subject)
		}
		return nil, new(finding.Errorf(module.CodeSyntax, "the file does not parse: %s", strings.ToLower(faults[0].Summary)).
			WithHint("correct it, delete any unit that is disabled for it, and import again").At(at))
	}
	body, ok := file.Body.(*hclsyntax.Body)
	if !ok {
		return nil, new(Faultf(finding.Position{File: t.Display(name), Line: 1}, "nyl does not read Terragrunt's JSON syntax"))
	}
	if t.parsed == nil {
		t.parsed = map[string]*hclsyntax.Body{}
	}
	t.parsed[name] = body
	return body, nil
}
