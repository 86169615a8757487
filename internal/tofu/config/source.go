package config

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// inlineFolder, in the project folder of a checkout, is where an inline module runs.
const inlineFolder = ".nyl-inline"

// Source is where a root module is. The module: form is read into Remote and Path.
type Source struct {
	Path   string
	Remote *driver.Remote
	Inline string
}

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	// moduleAddress captures the URL, the path and the ref.
	moduleAddress = regexp.MustCompile(`^git::((?:[A-Za-z][A-Za-z0-9+.-]*://)?[^?]+?)(?://([^?]*))?\?ref=([^&]*)$`)
)

func parseSource(v digest.Value) (Source, finding.List) {
	source := Source{Path: text(v.Field("path")), Inline: text(v.Field("inline"))}
	given := slices.DeleteFunc(v.Names(), func(name string) bool { return text(v.Field(name)) == "" })
	switch {
	case slices.Equal(given, []string{"path"}), slices.Equal(given, []string{"inline"}):
		return source, nil
	case slices.Equal(given, []string{"module"}):
		return parseModuleAddress(text(v.Field("module")))
	case slices.Contains(given, "repository") && source.Inline == "" && !slices.Contains(given, "module"):
		source.Remote = &driver.Remote{
			Repository: text(v.Field("repository")),
			Revision:   text(v.Field("revision")),
			Commit:     strings.ToLower(text(v.Field("commit"))),
		}
		return source, checkRemote(source.Remote, "/source/repository",
			finding.Errorf(CodeSpec, "source.repository needs source.commit, the full id of a commit").
				WithHint("set source.revision to a branch or tag, and run `nyl update source-locks`").InField("/source"))
	}
	return source, finding.List{finding.Errorf(CodeSpec, "source must have exactly one form, but has {%s}", strings.Join(given, ", ")).
		WithHint("write {path}, {repository, revision, commit, path}, {inline} or {module}").InField("/source")}
}

func parseModuleAddress(address string) (Source, finding.List) {
	const field = "/source/module"
	// The address is not quoted: one that is malformed may hold a credential anywhere.
	malformed := finding.Errorf(CodeSpec, "source.module is not a Git address that is pinned to the full id of a commit").
		WithHint("write git::<url>//<path>?ref=<commit>; to follow a branch or tag, use source.repository and source.revision").InField(field)
	parts := moduleAddress.FindStringSubmatch(address)
	if parts == nil {
		return Source{}, finding.List{malformed}
	}
	remote := &driver.Remote{Repository: parts[1], Commit: strings.ToLower(parts[3])}
	return Source{Path: parts[2], Remote: remote}, checkRemote(remote, field, malformed)
}

func checkRemote(remote *driver.Remote, field string, unpinned finding.Finding) finding.List {
	switch {
	case repositoryHoldsCredential(remote.Repository):
		return finding.List{finding.Errorf(CodeCredential, "the repository's address holds a credential").
			WithHint("remove it, and give it to Git through a credential helper or an SSH key").InField(field)}
	case !commitID.MatchString(remote.Commit):
		return finding.List{unpinned}
	}
	return nil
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
