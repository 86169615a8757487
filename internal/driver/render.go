package driver

import (
	"io/fs"

	"nyl/internal/digest"
)

// Renderer is a Driver whose units can be written out for use without nyl.
type Renderer interface {
	// Render returns the files that nyl adds to a unit's own. None holds a secret.
	Render(RenderRequest) (Rendered, error)
}

// RenderRequest is a unit to render. Neither tree has its external files.
type RenderRequest struct {
	// Fields may still hold references, whose values are secret or not known.
	Fields  digest.Value
	Project Files
	// Source is the tree that holds the unit's code.
	Source fs.FS
}

// Rendered is a unit's files, by their paths from the root of the tree that holds its code.
type Rendered struct {
	Files map[string]File
	// Dir is the folder in which the tool runs, and SetUp the commands that make it ready there.
	Dir   string
	SetUp [][]string
	// LeftOut names what a run would have and the files do not.
	LeftOut []string
}

// File is a file's content, or a link's target.
type File struct {
	Content []byte
	Mode    fs.FileMode
}
