package terragrunt

import (
	"io/fs"
	"path"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
)

// moduleFiles is the files that a unit adds to its module.
type moduleFiles struct {
	tree    *evaluate.Tree
	tracked driver.Files
	origin  origin
	extras  []config.ExtraFile
	// external is the files that Git ignores and the unit needs.
	external []string
}

func (f *moduleFiles) addExternal(name string) {
	if shown := f.tree.Display(name); !slices.Contains(f.external, shown) {
		f.external = append(f.external, shown)
	}
}

func (f *moduleFiles) moduleHas(name string) bool {
	_, absent := fs.Stat(f.tracked.FS, path.Join(f.origin.dir, name))
	return f.origin.dir != "" && absent == nil
}

func (f *moduleFiles) extraAt(destination string) int {
	return slices.IndexFunc(f.extras, func(extra config.ExtraFile) bool { return extra.Destination == destination })
}

// putExtra adds an extra file, in the place of any earlier one with its destination.
func (f *moduleFiles) putExtra(extra config.ExtraFile) {
	f.dropExtra(extra.Destination)
	f.extras = append(f.extras, extra)
}

func (f *moduleFiles) dropExtra(destination string) {
	f.extras = slices.DeleteFunc(f.extras, func(extra config.ExtraFile) bool { return extra.Destination == destination })
}

func (f *moduleFiles) copyFile(name, destination string) {
	f.putExtra(config.ExtraFile{Source: f.tree.Display(name), Destination: destination, Replace: f.origin.address != "" || f.moduleHas(destination)})
}

// fileAt returns the file of the worktree that the module will have under a name, or "" if that is generated or absent.
func (f *moduleFiles) fileAt(name string) string {
	if i := f.extraAt(name); i >= 0 {
		if f.extras[i].Source == "" {
			return ""
		}
		resolved, _ := f.tracked.Resolve(f.extras[i].Source) // it was made from a path of the worktree
		return resolved
	}
	if inModule := path.Join(f.origin.dir, name); f.origin.dir != "" && f.tree.Exists(inModule) {
		return inModule
	}
	return ""
}

func (f *moduleFiles) extraFiles() digest.Value {
	var entries []digest.Value
	for _, extra := range f.extras {
		entry := digest.Object(nil).With("destination", digest.String(extra.Destination))
		if extra.Source != "" {
			entry = entry.With("source", digest.String(extra.Source))
		} else {
			entry = entry.With("content", digest.String(extra.Content))
		}
		if extra.Replace {
			entry = entry.With("replace", digest.Bool(true))
		}
		entries = append(entries, entry)
	}
	return digest.Array(entries...)
}
