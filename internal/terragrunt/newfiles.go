package terragrunt

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// These folders of the project get the files that the import makes.
const (
	sharedFolder = "nyl-files"
	lockFolder   = "locks"
)

// newFiles is the files that the import adds beside the manifests.
type newFiles struct {
	repository proposal.Repository
	made       []proposal.File
}

// add returns a manifest's spelling of a file with some content. It takes the first name that is free, or has that content.
func (f *newFiles) add(folder, base, content string) string {
	stem, ending, _ := strings.Cut(base, ".")
	for n := 1; ; n++ {
		name := path.Join(f.repository.Files.Project, folder, base)
		base = strings.TrimSuffix(stem+"-"+strconv.Itoa(n+1)+"."+ending, ".")
		there, err := fs.ReadFile(f.repository.Disk, name)
		if i := slices.IndexFunc(f.made, func(file proposal.File) bool { return file.Path == name }); i >= 0 {
			there, err = f.made[i].Content, nil
		}
		if err == nil && !bytes.Equal(there, []byte(content)) {
			continue
		}
		if err != nil { // the write reports anything but a missing file
			f.made = append(f.made, proposal.File{Path: name, Content: []byte(content)})
		}
		return f.repository.Files.Display(name)
	}
}

func (f *newFiles) isIgnored(folder, base string) bool {
	return f.repository.Ignored(path.Join(f.repository.Files.Project, folder, base))
}

// shareGenerated moves each text that several units have into one file.
func (f *newFiles) shareGenerated(units []*translation) {
	type generated struct{ base, content string }
	users := map[generated]int{}
	for _, t := range units {
		for _, extra := range t.files.extras {
			users[generated{path.Base(extra.Destination), extra.Content}]++
		}
	}
	for _, t := range units {
		for i, extra := range t.files.extras {
			base := path.Base(extra.Destination)
			if extra.Source != "" || users[generated{base, extra.Content}] < 2 {
				continue
			}
			// With the ending of a module's file, the folder would pass for a module, and Git often ignores such names.
			if base += ".in"; !f.isIgnored(sharedFolder, base) {
				t.files.extras[i].Source, t.files.extras[i].Content = f.add(sharedFolder, base, extra.Content), ""
			}
		}
	}
}

// giveLockFile lets a unit keep the provider versions that it has under Terragrunt.
func (f *newFiles) giveLockFile(t *translation, unitName string, all []*translation) {
	home := t.unit.tree.Real(t.unit.dir)
	own, base := path.Join(home, module.LockFile), unitName+".lock.hcl"
	content, err := fs.ReadFile(t.unit.tree.Disk, own)
	if t.module.origin.dir == t.unit.dir {
		return // its lock file is the module's
	}
	if errors.Is(err, fs.ErrNotExist) && home != t.unit.dir {
		content, err = fs.ReadFile(t.unit.tree.Disk, path.Join(t.unit.dir, module.LockFile)) // in a generated stack
	} else if err == nil && !t.unit.tree.Ignored(own) {
		t.files.putExtra(config.ExtraFile{Source: t.unit.tree.Display(own), Destination: module.LockFile})
		return
	}
	needsOwn := slices.ContainsFunc(all, func(other *translation) bool { return t.sharesModuleButNotProviders(other) })
	if err != nil && !needsOwn || f.isIgnored(lockFolder, base) {
		return // nyl update provider-locks finds a place
	}
	t.files.putExtra(config.ExtraFile{Source: f.add(lockFolder, base, string(content)), Destination: module.LockFile})
	if err != nil {
		t.unit.report(finding.Warnf(config.CodeLockFile, "the unit's lock file is still empty").WithHint("run `nyl update provider-locks --track`"))
	}
}

// sharesModuleButNotProviders reports whether one lock file in the module's folder would not serve both units.
func (t *translation) sharesModuleButNotProviders(other *translation) bool {
	dir, ours, theirs := t.module.origin.dir, t.module.loaded, other.module.loaded
	return dir != "" && dir == other.module.origin.dir && ours != nil && theirs != nil &&
		(t.tool != other.tool || !slices.Equal(ours.Plugins, theirs.Plugins) || !maps.EqualFunc(ours.Requirements, theirs.Requirements,
			func(a, b module.Requirement) bool { return a.Source == b.Source && a.Version == b.Version }))
}
