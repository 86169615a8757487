package project

import (
	"io/fs"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// Render returns a unit's input files together with those that its driver generates. The driver must be a Renderer.
func (p *Project) Render(s *Unit, bound unit.Bindings) (driver.Rendered, error) {
	// A private file that Git does not ignore is in the tree, and would be copied with the rest.
	for _, file := range s.Desired.Unit.Spec.ExternalFiles {
		if external := p.externals(); external.inTree(file) {
			return driver.Rendered{}, s.Desired.Unit.Locate(finding.List{external.notIgnored(file)})
		}
	}
	spec, err := p.Folders.WithStateDir(s.Desired.Unit.Spec)
	if err != nil {
		return driver.Rendered{}, err
	}
	rendered, err := s.Driver.(driver.Renderer).Render(driver.RenderRequest{Fields: bound.Fill(spec.Fields), Project: p.Files, Source: s.code})
	if err != nil {
		return rendered, s.Desired.Unit.Locate(finding.From(err, finding.Internal))
	}
	for _, input := range s.covered {
		if _, generated := rendered.Files[input.Path]; generated {
			continue
		}
		if rendered.Files[input.Path], err = readEntry(s.code, input.Path); err != nil {
			return rendered, err
		}
	}
	return rendered, nil
}

func readEntry(tree fs.FS, name string) (driver.File, error) {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return driver.File{}, err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := fs.ReadLink(tree, name)
		return driver.File{Content: []byte(target), Mode: info.Mode()}, err
	}
	content, err := fs.ReadFile(tree, name)
	return driver.File{Content: content, Mode: info.Mode()}, err
}
