package terragrunt

import (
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

// copier finds the files that Terragrunt copies into a unit's module.
type copier struct {
	unit  *unitReader
	files *moduleFiles
	// places is the folders of all units, which are not copied.
	places map[string]place
	tool   config.Tool
}

// copyFiles lays the files of the unit's folder over its module, as Terragrunt does.
func (c copier) copyFiles() {
	home := c.unit.tree.Real(c.unit.dir)
	if home != c.files.origin.dir {
		filter := copyFilter{c.unit.texts(c.unit.terraform().Settings["include_in_copy"]), c.unit.texts(c.unit.terraform().Settings["exclude_from_copy"])}
		for _, name := range c.filesToCopy(home, ".", filter) {
			c.files.copyFile(path.Join(home, name), name)
		}
	}
	for _, name := range c.ignoredButLoaded(home) {
		if c.files.addExternal(name); home != c.files.origin.dir {
			c.files.copyFile(name, path.Base(name))
		}
	}
	if c.files.origin.dir != "" && home != c.files.origin.dir {
		for _, name := range c.ignoredButLoaded(c.files.origin.dir) {
			c.files.addExternal(name)
		}
	}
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
func (c copier) filesToCopy(home, folder string, filter copyFilter) (names []string) {
	entries, _ := fs.ReadDir(c.files.tracked.FS, path.Join(home, folder)) // the unit's file has been read from there
	for _, entry := range entries {
		name, base := path.Join(folder, entry.Name()), entry.Name()
		full := path.Join(home, name)
		_, isUnit := c.places[path.Join(c.unit.dir, name)]
		switch {
		case !filter.passes(name, entry.IsDir()), isUnit, full == c.files.origin.dir, base == module.LockFile:
		case entry.IsDir():
			if inner := c.filesToCopy(home, name, filter); len(inner) <= mostCopied {
				names = append(names, inner...)
			} else {
				c.unit.report(evaluate.Faultf(c.unit.config.At, "Terragrunt copies the folder %s into the module, and it has too many files to list", c.unit.tree.Display(full)).
					WithHint("move it into the module if that needs it"))
			}
		case c.unit.tree.IsDir(full):
			c.unit.report(evaluate.Faultf(c.unit.config.At, "Terragrunt copies %s into the module, and it is a link to a folder", c.unit.tree.Display(full)).
				WithHint("list the files that the module needs under extraFiles"))
		case strings.HasPrefix(base, "terragrunt.") && strings.Contains(base, ".hcl"), strings.Contains(base, ".tfstate"), strings.EqualFold(name, "README.md"):
		default:
			names = append(names, name)
		}
	}
	return names
}

// ignoredButLoaded returns a folder's private files that the tool loads unasked, less those which Terragrunt has generated.
func (c copier) ignoredButLoaded(dir string) []string {
	names := module.AutoVarFiles(c.unit.tree.Disk, dir)
	entries, _ := fs.ReadDir(c.unit.tree.Disk, dir) // a folder that can't be read has none
	for _, entry := range entries {
		if module.IsConfigFile(entry.Name(), c.tool == config.OpenTofu) && !module.IsOverride(entry.Name()) {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !c.unit.tree.Ignored(name) || isSigned(c.unit.tree, name) })
}
