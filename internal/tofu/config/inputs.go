package config

import (
	"io/fs"
	"path"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/tofu/module"
)

// Worktree is the user's files, with and without those that Git ignores.
type Worktree struct {
	driver.Files
	Disk    fs.FS
	Ignored func(path string) bool
}

// InputsOf returns the files and the externalFiles with which a unit passes Inspect, as a
// manifest spells them. The module is one that was read from the disk.
func (w Worktree) InputsOf(m *module.Module, varFiles []string) (globs, external []string) {
	in := inputList{Worktree: w}
	in.addModule(m.Dir, m.Files)
	for _, call := range m.Calls {
		if call.Dir != "" && !notInput().MatchString(call.Dir) {
			for _, link := range call.Links {
				in.addFolder(link)
			}
			in.addModule(call.Dir, call.Files)
		}
	}
	for _, name := range slices.Concat(module.AutoVarFiles(w.Disk, m.Dir), varFiles) {
		in.addIfIgnored(name)
	}
	for _, read := range m.Reads {
		if r, ok := readTargetOf(m, read, w.Disk, nil); ok {
			in.addRead(r)
		}
	}
	return in.globs, in.external
}

type inputList struct {
	Worktree
	globs, external []string
	// folders is those that the globs or the external entries cover whole.
	folders, externalFolders []string
}

func isWithinAny(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(name, folder) })
}

func (in *inputList) addGlob(name, glob string) {
	if !isWithinAny(name, in.folders) && !slices.Contains(in.globs, glob) {
		in.globs = append(in.globs, glob)
	}
}

func (in *inputList) addExternal(name, entry string) {
	if !isWithinAny(name, in.externalFolders) && !slices.Contains(in.external, entry) {
		in.external = append(in.external, entry)
	}
}

func (in *inputList) addFolder(dir string) {
	in.addGlob(dir, below(in.Display(dir)))
	in.folders = append(in.folders, dir)
}

func (in *inputList) addModule(dir string, files []string) {
	if !isFolder(in.FS, dir) && in.Ignored(files[0]) {
		in.addExternal(dir, in.Display(dir))
		in.externalFolders = append(in.externalFolders, dir)
		return
	}
	in.addFolder(dir)
	for _, name := range files {
		in.addIfIgnored(name)
	}
	entries, _ := fs.ReadDir(in.FS, dir) // the module has been read from there
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			in.addIfIgnored(path.Join(dir, entry.Name()))
		}
	}
}

// addIfIgnored takes the target of a link that Git tracks.
func (in *inputList) addIfIgnored(name string) {
	if target, _, err := module.RealPath(in.FS, name); err == nil && in.Ignored(target) {
		in.addExternal(target, in.Display(target))
	}
}

func (in *inputList) addRead(r readTarget) {
	// A fileset that is empty today may not stay so. Inspect reports a folder that can't be read.
	tracked, _ := r.find(in.FS, func(string) bool { return true })
	staysEmpty := r.Kind != module.ReadSet || slices.ContainsFunc(r.samples(), in.Ignored)
	if tracked != "" || !staysEmpty {
		in.addGlob(r.folder, r.shown(in.Files))
	}
	if r.Kind == module.ReadMention || r.doubt() != "" {
		return
	}
	if ignored, _ := r.find(in.Disk, func(name string) bool { return !junkFile().MatchString(name) && in.Ignored(name) }); ignored == r.folder {
		in.addExternal(r.folder, in.Display(r.folder))
	} else if ignored != "" {
		in.addExternal(r.folder, r.shown(in.Files))
	}
}
