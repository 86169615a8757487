package terragrunt

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// mostCopied is how many files of one subfolder are still listed one by one.
const mostCopied = 200

// copyFiles lays the files of the unit's folder over its module, as Terragrunt does.
func (t *translation) copyFiles() {
	home := t.tree.Real(t.dir)
	if home != t.origin.dir {
		filter := copyFilter{t.texts(t.terraform().Settings["include_in_copy"]), t.texts(t.terraform().Settings["exclude_from_copy"])}
		for _, name := range t.filesToCopy(home, ".", filter) {
			t.copyFile(path.Join(home, name), name)
		}
	}
	for _, name := range t.ignoredButLoaded(home) {
		if t.addExternal(name); home != t.origin.dir {
			t.copyFile(name, path.Base(name))
		}
	}
	if t.origin.dir != "" && home != t.origin.dir {
		for _, name := range t.ignoredButLoaded(t.origin.dir) {
			t.addExternal(name)
		}
	}
}

func (t *translation) copyFile(name, destination string) {
	t.putExtra(config.ExtraFile{Source: t.shown(name), Destination: destination, Replace: t.origin.address != "" || t.moduleHas(destination)})
}

// copyFilter is include_in_copy and exclude_from_copy.
type copyFilter struct{ include, exclude []string }

func (f copyFilter) passes(name string, isDir bool) bool {
	matches := func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	}
	leadsThere := func(glob string) bool { return isDir && strings.HasPrefix(path.Clean(glob), name+"/") }
	hidden := strings.Contains("/"+name, "/.")
	return !slices.ContainsFunc(f.exclude, matches) && (!hidden || slices.ContainsFunc(f.include, matches) || slices.ContainsFunc(f.include, leadsThere))
}

// filesToCopy lists a folder below home, less other units and what no module reads.
func (t *translation) filesToCopy(home, folder string, filter copyFilter) (names []string) {
	entries, _ := fs.ReadDir(t.repository.Files.FS, path.Join(home, folder)) // the unit's file has been read from there
	for _, entry := range entries {
		name, base := path.Join(folder, entry.Name()), entry.Name()
		full := path.Join(home, name)
		_, isUnit := t.places[path.Join(t.dir, name)]
		switch {
		case !filter.passes(name, entry.IsDir()), isUnit, full == t.origin.dir, base == module.LockFile:
		case entry.IsDir():
			if inner := t.filesToCopy(home, name, filter); len(inner) <= mostCopied {
				names = append(names, inner...)
			} else {
				t.report(evaluate.Faultf(t.config.At, "Terragrunt copies the folder %s into the module, and it has too many files to list", t.shown(full)).
					WithHint("move it into the module if that needs it"))
			}
		case t.tree.IsDir(full):
			t.report(evaluate.Faultf(t.config.At, "Terragrunt copies %s into the module, and it is a link to a folder", t.shown(full)).
				WithHint("list the files that the module needs under extraFiles"))
		case strings.HasPrefix(base, "terragrunt.") && strings.Contains(base, ".hcl"), strings.Contains(base, ".tfstate"), strings.EqualFold(name, "README.md"):
		default:
			names = append(names, name)
		}
	}
	return names
}

// ignoredButLoaded returns a folder's private files that the tool loads unasked, less those which Terragrunt has generated.
func (t *translation) ignoredButLoaded(dir string) []string {
	names := module.AutoVarFiles(t.tree.Disk, dir)
	entries, _ := fs.ReadDir(t.tree.Disk, dir) // a folder that can't be read has none
	for _, entry := range entries {
		if module.IsConfigFile(entry.Name(), t.tool == config.OpenTofu) && !module.IsOverride(entry.Name()) {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !t.tree.Ignored(name) || t.isSigned(name) })
}

// isSigned reports whether Terragrunt has generated a file.
func (t *translation) isSigned(name string) bool {
	content, _ := fs.ReadFile(t.tree.Disk, name) // a missing file has no signature
	first, _, _ := bytes.Cut(content, []byte("\n"))
	return bytes.Contains(first, []byte(signature))
}

func (t *translation) addExternal(name string) {
	if shown := t.shown(name); !slices.Contains(t.external, shown) {
		t.external = append(t.external, shown)
	}
}

func (t *translation) moduleHas(name string) bool {
	_, absent := fs.Stat(t.repository.Files.FS, path.Join(t.origin.dir, name))
	return t.origin.dir != "" && absent == nil
}

func (t *translation) extraAt(destination string) int {
	return slices.IndexFunc(t.extras, func(extra config.ExtraFile) bool { return extra.Destination == destination })
}

// putExtra adds an extra file, in the place of any earlier one with its destination.
func (t *translation) putExtra(extra config.ExtraFile) {
	t.dropExtra(extra.Destination)
	t.extras = append(t.extras, extra)
}

func (t *translation) dropExtra(destination string) {
	t.extras = slices.DeleteFunc(t.extras, func(extra config.ExtraFile) bool { return extra.Destination == destination })
}

// fileAt returns the file of the worktree that the module will have under a name, or "" if that is generated or absent.
func (t *translation) fileAt(name string) string {
	if i := t.extraAt(name); i >= 0 {
		if t.extras[i].Source == "" {
			return ""
		}
		resolved, _ := t.repository.Files.Resolve(t.extras[i].Source) // it was made from a path of the worktree
		return resolved
	}
	if inModule := path.Join(t.origin.dir, name); t.origin.dir != "" && t.tree.Exists(inModule) {
		return inModule
	}
	return ""
}
