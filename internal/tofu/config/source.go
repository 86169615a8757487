package config

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// inlineFolder, in the project folder of a checkout, is where an inline module runs.
const inlineFolder = ".nyl-inline"

// Source is where a root module is. The module: form is read into Remote and Path.
type Source struct {
	Path   string
	Remote *driver.Remote
	Inline string
}

var commitID = lazy.Regexp(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

func parseSource(v digest.Value) (Source, finding.List) {
	source := Source{Path: text(v.Field("path")), Inline: text(v.Field("inline"))}
	given := slices.DeleteFunc(v.Names(), func(name string) bool { return text(v.Field(name)) == "" })
	switch {
	case slices.Equal(given, []string{"path"}), slices.Equal(given, []string{"inline"}):
		return source, nil
	case isForm(given, "module", "version", "digest"):
		source, faults := parseModuleSource(v)
		if faults == nil && source.isPackage() {
			faults = checkPin(source.Remote.Package)
		}
		return source, faults
	case isForm(given, "repository", "revision", "commit", "path"):
		source.Remote = &driver.Remote{
			Repository: text(v.Field("repository")),
			Revision:   text(v.Field("revision")),
			Commit:     strings.ToLower(text(v.Field("commit"))),
		}
		return source, checkRemote(source.Remote)
	}
	return source, finding.List{finding.Errorf(CodeSpec, "source must have exactly one form, but has {%s}", strings.Join(given, ", ")).
		WithHint("write {path}, {repository, revision, commit, path}, {inline} or {module, version, digest}").InField("/source")}
}

// isForm reports whether the given fields are the required one, and none but the optional ones beside it.
func isForm(given []string, required string, optional ...string) bool {
	return slices.Contains(given, required) &&
		!slices.ContainsFunc(given, func(name string) bool { return name != required && !slices.Contains(optional, name) })
}

func checkRemote(remote *driver.Remote) finding.List {
	switch {
	case repositoryHoldsCredential(remote.Repository):
		return finding.List{finding.Errorf(CodeCredential, "the repository's address holds a credential").
			WithHint("remove it, and give it to Git through a credential helper or an SSH key").InField("/source/repository")}
	case !commitID().MatchString(remote.Commit):
		return finding.List{finding.Errorf(CodeSpec, "source.repository needs source.commit, the full id of a commit").
			WithHint("set source.revision to a branch or tag, and run `nyl update source-locks`").InField("/source")}
	}
	return nil
}

func (s Source) isPackage() bool { return s.Remote != nil && !s.Remote.Package.IsZero() }

// defaultFiles is the glob of a unit that names none. A package is pinned whole, so all of it counts.
func (s Source) defaultFiles(dir string) string {
	if s.isPackage() {
		return below(".")
	}
	return below(dir)
}

// files returns the tree in which the source's path and the unit's globs start.
func (s Source) files(project driver.Files, tree fs.FS) driver.Files {
	if s.Remote != nil {
		return driver.Files{FS: tree, Project: "."}
	}
	return driver.Files{FS: tree, Project: project.Project}
}

// dir returns the root module's folder in the tree that files gives.
func (s Source) dir(files driver.Files) (string, finding.List) {
	if s.Inline != "" {
		return path.Join(files.Project, inlineFolder), nil
	}
	dir, err := files.Resolve(s.Path)
	return dir, inField(err, "/source/path")
}

func inField(err error, field digest.Pointer) finding.List {
	faults := finding.From(err, CodeSpec)
	for i := range faults {
		faults[i].Field = string(field)
	}
	return faults
}
