package config

import (
	"io/fs"
	"path"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/module"
)

// junkFile matches what desktops, editors and interpreters drop beside any file. No run needs it.
var junkFile = lazy.Regexp(`(^|/)(\.DS_Store|Thumbs\.db|__pycache__/.*|\..*\.sw[op]|.*~)$`)

// absent finds what a read takes in when the user runs the tool, and what no checkout
// has. To a module those files look deleted, and so it deletes what it made of them.
func (i inspection) absent(r readTarget) *finding.Finding {
	if r.Kind == module.ReadMention {
		return nil
	}
	report := finding.Errorf
	if r.Kind == module.ReadArgument && i.module.RunsCommands {
		report = finding.Warnf // a command of the module may build it first
	}
	shown := r.shown(i.source)
	entry := quoted(shown)
	if folder := i.submoduleOf(r); folder != "" && !i.isSupplied(r, folder) {
		hint := "run `git submodule update --init`, and add " + quoted(driver.QuoteGlob(i.source.Display(folder))) + " to externalFiles"
		if i.request.Disk == nil {
			hint = "commit those files to the source's own repository"
		}
		return new(report(CodeFileIgnored, "%s reads %s, but %s is a submodule, which is empty in a run", r.Read, shown, i.source.Display(folder)).WithHint("%s", hint))
	}
	if name, _ := r.find(i.overlay, i.isUncommitted); name != "" { // missesChanges reports a fault
		return new(report(CodeFileIgnored, "%s reads %s, but %s is in no commit, so a run would go without it", r.Read, shown, i.source.Display(name)).
			WithHint("commit it, and %s", i.addGlob(shown)))
	}
	// If a hook fails to build one file, the tool says so. Of a folder, it takes whatever is there.
	if i.request.Disk == nil || i.request.Builds && r.glob == "" {
		return nil
	}
	if i.request.Builds {
		report = func(code finding.Code, format string, args ...any) finding.Finding {
			return finding.Warnf(code, format+", unless a beforePlan hook builds them", args...)
		}
	}
	switch name, err := r.find(i.request.Disk, i.isWithheld); {
	case err != nil:
		return new(report(CodeFileIgnored, "%s reads %s, and nyl can't tell whether Git ignores files there: %v", r.Read, shown, err).WithHint("make it readable"))
	case name != "":
		return new(report(CodeFileIgnored, "%s reads %s, but Git ignores %s, so a run would go without it", r.Read, shown, i.source.Display(name)).
			WithHint("add %s to externalFiles; or commit the file, or remove it", entry))
	case r.Kind == module.ReadSet && i.isUnbuilt(r):
		return new(report(CodeFileIgnored, "%s reads %s, which Git ignores and this worktree lacks, so a run would find no files", r.Read, shown).
			WithHint("build them first, and add %s to externalFiles; or commit them", entry))
	}
	return nil
}

// submoduleOf returns a submodule that a read reaches into, or "". One that externalFiles does not supply comes first.
func (i inspection) submoduleOf(r readTarget) (found string) {
	for _, folder := range i.request.Submodules {
		if r.enters(folder) && !r.passesOver(folder) {
			if found = folder; !i.isSupplied(r, folder) {
				break
			}
		}
	}
	return found
}

// isSupplied reports whether externalFiles brings all that is read from a submodule, and that is not nothing.
func (i inspection) isSupplied(r readTarget, submodule string) bool {
	if i.request.Disk == nil {
		return false
	}
	if entries, _ := fs.ReadDir(i.request.Disk, submodule); len(entries) == 0 {
		return false // it is not initialised, so there is no telling what it holds
	}
	lacking, err := r.find(i.request.Disk, func(name string) bool {
		return within(name, submodule) && !i.covered(name) && !junkFile().MatchString(name)
	})
	return lacking == "" && err == nil
}

func (i inspection) isUncommitted(name string) bool {
	return i.request.Uncommitted != nil && i.request.Uncommitted(name) && !junkFile().MatchString(name) && !i.covered(name)
}

// isWithheld reports whether a file of the worktree is kept from a checkout. Ignored
// tells it from one that came after the commit that is run.
func (i inspection) isWithheld(name string) bool {
	if _, err := fs.Lstat(i.overlay, name); err == nil || junkFile().MatchString(name) || i.covered(name) {
		return false
	}
	return i.request.Ignored(name)
}

// isUnbuilt reports whether a fileset finds nothing here, where Git would ignore
// what it finds elsewhere. That is how a fresh clone sees a folder of built files.
func (i inspection) isUnbuilt(r readTarget) bool {
	counts := func(name string) bool {
		return !slices.Contains([]string{".gitkeep", ".keep", ".gitignore"}, path.Base(name)) && !junkFile().MatchString(name)
	}
	tracked, _ := r.find(i.overlay, counts) // a fault counts as no file, which stops the run
	external, _ := r.find(i.request.Disk, func(name string) bool { return counts(name) && i.covered(name) })
	return tracked == "" && external == "" && slices.ContainsFunc(r.samples(), i.request.Ignored)
}
