package config

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/module"
)

// readTarget is the files that one read may take in.
type readTarget struct {
	module.Read
	// folder is where the read starts, with its links followed: a file, if glob is empty.
	folder, glob string
	// writes is the files and folders that the module makes by itself.
	writes []string
}

// readTargetOf is widestTargetOf for a read that is fit to say what a unit's files must cover.
func readTargetOf(m *module.Module, read module.Read, tree, disk fs.FS) (readTarget, bool) {
	r, ok := widestTargetOf(m, read, tree, disk)
	return r, ok && !r.isGuess()
}

// widestTargetOf returns false for a read that leaves the tree, or that takes in what the module writes.
// An argument may name a file or a folder; the trees that are not nil say which.
func widestTargetOf(m *module.Module, read module.Read, tree, disk fs.FS) (readTarget, bool) {
	r := readTarget{Read: read, glob: read.Pattern, writes: m.Writes}
	written := read.Path
	if read.Kind == module.ReadSet {
		r.writes = nil // the tool lists the files before anything is written
		base, glob := doublestar.SplitPattern(path.Clean(read.Pattern))
		written, r.glob = path.Join(written, base), glob
	}
	var err error
	if r.folder, _, err = module.RealPath(tree, written); err != nil || r.passesOver(written) || r.passesOver(r.folder) {
		return r, false
	}
	if !read.IsCall() && (isFolder(tree, r.folder) || disk != nil && isFolder(disk, r.folder)) {
		r.glob = "**"
	}
	return r, true
}

// isGuess reports whether the read is a fileset whose folder is known only in a run.
func (r readTarget) isGuess() bool { return r.Doubtful && r.Kind == module.ReadSet }

// doubt says why the files may not be read at all, or is empty. A text that names a file by its extension leaves none.
func (r readTarget) doubt() string {
	switch {
	case r.isGuess():
		return "its folder is known only in a run, so nyl looked at all that it could be"
	case r.Doubtful && (r.glob != "" || path.Ext(r.folder) == ""):
		return "this holds only if the argument is a path on this machine"
	}
	return ""
}

func isFolder(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.IsDir()
}

func within(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name+"/", folder+"/")
}

// notInput matches the tools' own files, which no glob makes an input.
var notInput = lazy.Regexp(`(^|/)(\.terraform|\.git)(/|$)|(^|/)nyl\.toml$|\.tfstate[^/]*$`)

func (r readTarget) passesOver(name string) bool {
	return notInput().MatchString(name) ||
		slices.ContainsFunc(r.writes, func(written string) bool { return within(name, written) }) ||
		slices.ContainsFunc(r.Excludes, func(glob string) bool {
			return doublestar.MatchUnvalidated(path.Join(driver.QuoteGlob(r.folder), glob, "**"), name)
		})
}

func (r readTarget) pattern() string { return path.Join(driver.QuoteGlob(r.folder), r.glob) }

// find returns the first file of a tree that is read and that is wanted, or "".
func (r readTarget) find(tree fs.FS, wanted func(name string) bool) (found string, err error) {
	if r.glob == "" {
		if info, err := fs.Stat(tree, r.folder); err == nil && !info.IsDir() && wanted(r.folder) {
			return r.folder, nil
		}
		return "", nil
	}
	if !isFolder(tree, r.folder) {
		return "", nil
	}
	err = fs.WalkDir(tree, r.folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case entry != nil && entry.IsDir() && (r.passesOver(name) || !r.enters(name)):
			return fs.SkipDir
		case err != nil:
			return err
		case entry.IsDir() || r.passesOver(name) || !doublestar.MatchUnvalidated(r.pattern(), name) || !wanted(name):
			return nil
		}
		found = name
		return fs.SkipAll
	})
	return found, err
}

// enters reports whether a file below a folder could be read.
func (r readTarget) enters(folder string) bool {
	switch {
	case r.glob == "":
		return within(r.folder, folder)
	case within(r.folder, folder):
		return true
	case !within(folder, r.folder):
		return false
	case slashInBraces().MatchString(r.glob):
		return true
	}
	parts := strings.Split(r.glob, "/")
	for i, name := range strings.Split(strings.TrimPrefix(folder, r.folder+"/"), "/") {
		if parts[i] == "**" {
			return true
		}
		if i == len(parts)-1 || !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

var (
	slashInBraces = lazy.Regexp(`\{[^}]*/`)
	braces        = lazy.Regexp(`\{([^{}]*)\}`)
	class         = lazy.Regexp(`\[([^\]])[^\]]*\]`)
)

// samples returns names of files that would be read if they were added: one for each
// of the glob's alternatives, with each ** as no folder and as two.
func (r readTarget) samples() []string {
	const mostAlternatives = 256
	var names []string
	for pending := []string{r.glob}; len(pending) > 0 && len(pending)+len(names) < mostAlternatives; pending = pending[1:] {
		glob := pending[0]
		if at := braces().FindStringIndex(glob); at != nil {
			for alternative := range strings.SplitSeq(glob[at[0]+1:at[1]-1], ",") {
				pending = append(pending, glob[:at[0]]+alternative+glob[at[1]:])
			}
			continue
		}
		for _, folders := range []string{"", "added/added/"} {
			filler := strings.NewReplacer("**/", folders, "**", folders+"added", "*", "added", "?", "a", `\`, "")
			names = append(names, path.Join(r.folder, filler.Replace(class().ReplaceAllString(glob, "$1"))))
		}
	}
	return slices.DeleteFunc(slices.Compact(names), r.passesOver)
}

// shown returns what covers the read, as a manifest would spell it.
func (r readTarget) shown(files driver.Files) string {
	return path.Join(driver.QuoteGlob(files.Display(r.folder)), r.glob)
}

func (i inspection) checkReads() {
	for _, read := range i.module.Reads {
		r, ok := widestTargetOf(i.module, read, i.overlay, i.request.Disk)
		if !ok {
			continue
		}
		if fault := i.absent(r); fault != nil {
			if doubt := r.doubt(); doubt != "" {
				fault.Severity, fault.Message = finding.SeverityWarning, fault.Message+" ("+doubt+")"
			}
			i.report(fault.At(read.Position))
		} else if !r.isGuess() && i.missesChanges(r) {
			glob := r.shown(i.source)
			i.report(finding.Warnf(CodeFileUncovered, "%s reads %s, which files does not cover: a change to it would be skipped", read, glob).
				WithHint("%s", i.addGlob(glob)).At(read.Position))
		}
	}
}

// missesChanges judges by what could match too: a unit that stays current is not inspected again.
func (i inspection) missesChanges(r readTarget) bool {
	// That a command runs in the module's own folder says nothing of what it reads.
	if r.Kind == module.ReadMention && r.folder == i.dir {
		return false
	}
	if name, err := r.find(i.overlay, i.uncovered); name != "" || err != nil {
		return true
	}
	if _, err := fs.Stat(i.overlay, r.folder); r.glob == "" && (err == nil || !r.IsCall()) || i.submoduleOf(r) != "" {
		return false
	}
	return slices.ContainsFunc(r.samples(), func(name string) bool {
		return !i.covered(name) && !i.wouldCover(name) && !i.wouldCoverAsWritten(r, name) && !i.request.Ignored(name)
	})
}

// wouldCoverAsWritten is for a read that passes a link, which a glob may pass too.
func (i inspection) wouldCoverAsWritten(r readTarget, name string) bool {
	target, links, err := module.RealPath(i.overlay, r.Path)
	return err == nil && links != nil && i.wouldCover(path.Join(r.Path, strings.TrimPrefix(name, target)))
}
