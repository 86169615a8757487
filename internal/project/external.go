package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// ExternalFiles holds the private files that a unit needs, by their paths.
type ExternalFiles map[string]source.External

// lieIn reports whether one of the files is below a folder.
func (e ExternalFiles) lieIn(folder string) bool {
	for file := range e {
		if strings.HasPrefix(file, folder+"/") {
			return true
		}
	}
	return false
}

// holds reports whether a path is one of the files, or a folder above one.
func (e ExternalFiles) holds(name string) bool {
	_, isFile := e[name]
	return isFile || e.lieIn(name)
}

func (e ExternalFiles) contents() map[string][]byte {
	contents := make(map[string][]byte, len(e))
	for name, file := range e {
		contents[name] = file.Content
	}
	return contents
}

// externalReader finds the entries of externalFiles in the user's worktree.
type externalReader struct {
	root string
	// files is the source tree, which must not hold them.
	files driver.Files
}

func (p *Project) externals() externalReader {
	return externalReader{p.Repo.Root, driver.Files{FS: p.Tree, Project: p.Files.Project}}
}

// separateGlobs moves a spec's folders and globs to ExternalGlobs. Only the
// worktree can tell them from files: a file's own name may hold brackets.
func (r externalReader) separateGlobs(spec *unit.Spec) {
	var files, globs []string
	for _, entry := range spec.ExternalFiles {
		written := r.files.Display(entry)
		switch info, err := os.Stat(filepath.Join(r.root, entry)); {
		case err == nil && info.IsDir():
			globs = append(globs, path.Join(driver.QuoteGlob(entry), "**"))
		case err != nil && driver.QuoteGlob(written) != written:
			glob, _ := r.files.ResolveGlob(written) // the entry has been resolved once already
			globs = append(globs, glob)
		default:
			files = append(files, entry)
		}
	}
	if globs != nil {
		spec.ExternalFiles, spec.ExternalGlobs = files, append(spec.ExternalGlobs, globs...)
	}
}

// read returns a unit's private files.
func (r externalReader) read(spec unit.Spec) (contents ExternalFiles, findings finding.List) {
	files := slices.Clone(spec.ExternalFiles)
	for _, glob := range spec.ExternalGlobs {
		matched, faults := r.match(glob)
		files, findings = append(files, matched...), append(findings, faults...)
	}
	contents = ExternalFiles{}
	for _, file := range files {
		name := r.files.Display(file)
		content, err := source.ReadExternal(r.root, file)
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		switch {
		case err != nil:
			findings = append(findings, externalFault(putInPlace, "the external file %s can't be read: %v", name, err))
		case r.inTree(file):
			findings = append(findings, r.notIgnored(file))
		default:
			contents[file] = content
		}
	}
	return contents, findings
}

// match passes over the files that the tree has, such as a folder's .gitkeep. It refuses
// to find nothing: to a module, a folder that was not built is one whose files were deleted.
func (r externalReader) match(glob string) ([]string, finding.List) {
	name := r.files.Display(glob)
	files, err := source.MatchOnDisk(r.root, glob)
	if err != nil {
		return nil, finding.List{externalFault("correct the entry or narrow it", "the external files %s can't be read: %v", name, err)}
	}
	onDisk := len(files)
	switch files = slices.DeleteFunc(files, r.inTree); {
	case onDisk == 0:
		return nil, finding.List{externalFault(putInPlace, "no file matches %s of externalFiles", name)}
	case len(files) == 0:
		return nil, finding.List{externalFault("put the ignored files in place; if there are to be none, take it out of externalFiles",
			"Git ignores none of the files that match %s of externalFiles", name)}
	}
	return files, nil
}

func (r externalReader) inTree(file string) bool {
	_, err := fs.Stat(r.files.FS, file)
	return err == nil
}

func (r externalReader) notIgnored(file string) finding.Finding {
	return externalFault("add it to .gitignore and remove it from Git, or take it out of externalFiles",
		"Git does not ignore the external file %s", r.files.Display(file))
}

const putInPlace = "put it in place; it is not in Git, so every machine needs its own copy"

func externalFault(hint, format string, args ...any) finding.Finding {
	return finding.Errorf(CodeExternalFile, format, args...).WithHint("%s", hint).InField("/externalFiles")
}

// ReadExternal reads the private files of a recorded spec from the user's worktree.
func (p *Project) ReadExternal(spec unit.Spec) (ExternalFiles, finding.List) {
	return p.externals().read(spec)
}
