package config

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// covered reports whether a change to the file that a path leads to would make the unit due.
func (i inspection) covered(name string) bool {
	if i.added[name] != nil || i.subject.Covered(name) {
		return true
	}
	target, links, err := module.RealPath(i.overlay, name)
	return err == nil && links != nil && i.subject.Covered(target) && !slices.ContainsFunc(links, i.uncoveredLink)
}

func (i inspection) uncovered(name string) bool { return !i.covered(name) }

// uncoveredLink matters because pointing a link elsewhere changes what is read.
func (i inspection) uncoveredLink(link string) bool { return !i.subject.Covered(link) }

// addGlob is the hint to cover more. Setting files ends its default, so that is named too.
func (i inspection) addGlob(glob string) string {
	quote := func(glob string) string { return "'" + strings.ReplaceAll(glob, "'", "''") + "'" }
	if len(i.spec.Files) == 0 && i.spec.Source.Inline == "" {
		return "set files: [" + quote(below(i.source.Display(i.dir))) + ", " + quote(glob) + "]"
	}
	return "add " + quote(glob) + " to files"
}

func (i inspection) checkCalls() {
	for _, call := range i.module.Calls {
		switch link := slices.IndexFunc(call.Links, i.uncoveredLink); {
		case call.Source == "":
			i.report(finding.Warnf(CodeModuleUncovered, "the source of module %q is known only in a run, so nyl can't check that files covers it", call.Name).
				WithHint("if it is a local module, see that files covers every folder that it may be").At(call.Position))
		case call.Dir == "":
			i.checkPinned(call)
		case link >= 0:
			i.reportUncovered(call, call.Links[link])
		case slices.ContainsFunc(call.Files, i.uncovered):
			i.reportUncovered(call, call.Dir)
		case call.Links == nil && len(call.Files) > 0 && i.added[call.Files[0]] == nil && !i.coversNewFiles(call):
			shown := i.source.Display(call.Dir)
			i.report(finding.Warnf(CodeModuleUncovered, "files names the files of module %q one by one: one that is added to %s would be skipped", call.Name, shown).
				WithHint("%s", i.addGlob(below(shown))).At(call.Position))
		}
	}
}

// coversNewFiles reports whether one more file of a module would be an input.
// If it is not, the unit stays current, and so is not inspected again.
func (i inspection) coversNewFiles(call module.Call) bool {
	added := path.Join(call.Dir, "added-"+path.Base(call.Files[0]))
	return len(i.spec.Files) == 0 || slices.ContainsFunc(i.spec.Files, func(written string) bool {
		glob, _ := i.source.ResolveGlob(written) // Describe has reported any fault
		return doublestar.MatchUnvalidated(glob, added) || doublestar.MatchUnvalidated(path.Join(glob, "**"), added)
	})
}

func (i inspection) reportUncovered(call module.Call, dir string) {
	shown := i.source.Display(dir)
	i.report(finding.Errorf(CodeModuleUncovered, "module %q is in %s, which files does not cover: a change to it would be skipped", call.Name, shown).
		WithHint("%s", i.addGlob(below(shown))).At(call.Position))
}

var (
	registrySource = regexp.MustCompile(`^([\w.-]+(:\d+)?/)?[\w-]+/[\w-]+/[a-z0-9]+(//.*)?$`)
	// fixedName finds a version, a commit or a checksum in a ref or in an archive's address.
	fixedName = regexp.MustCompile(`\d+\.\d+|\b[0-9a-f]{7,}\b|^v\d+$`)
	refName   = regexp.MustCompile(`[?&](?:ref|rev|tag|digest|checksum|version)=([^&]+)`)
	archive   = regexp.MustCompile(`[^/]+/[^/]+\.(zip|tgz|txz|tbz2|tar\.\w+)\b`)
)

// checkPinned never shows the source, which may hold a credential.
func (i inspection) checkPinned(call module.Call) {
	if isPinned(call) {
		return
	}
	i.report(finding.Warnf(CodeModuleUnpinned, "module %q has no fixed version, so it can change while the unit stays current", call.Name).
		WithHint(`give a registry module an exact version = "1.2.3", and a Git one ?ref=<tag or commit>`).At(call.Position))
}

func isPinned(call module.Call) bool {
	if registrySource.MatchString(call.Source) {
		return exactVersion.MatchString(strings.TrimLeft(strings.TrimSpace(call.Version), "= v"))
	}
	if ref := refName.FindStringSubmatch(call.Source); ref != nil {
		return fixedName.MatchString(ref[1])
	}
	return fixedName.MatchString(archive.FindString(call.Source))
}

func (i inspection) checkReads() {
	for _, read := range i.module.Reads {
		if slices.ContainsFunc(filesRead(i.overlay, read), i.uncovered) {
			glob := globOf(i.source, read)
			i.report(finding.Warnf(CodeFileUncovered, "%s() reads %s, which files does not cover: a change to it would be skipped", read.Function, glob).
				WithHint("%s", i.addGlob(glob)).At(read.Position))
		}
	}
}

// filesRead returns the files that a read finds in the tree. One that isn't there may be made during the run.
func filesRead(tree fs.FS, read module.Read) []string {
	names, _ := doublestar.Glob(tree, path.Join(driver.QuoteGlob(read.Path), read.Pattern), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	// These are never inputs, whatever the globs say.
	return slices.DeleteFunc(names, func(name string) bool {
		return path.Base(name) == "nyl.toml" || strings.Contains(path.Base(name), ".tfstate")
	})
}

// globOf returns what covers a read, as a manifest would spell it.
func globOf(files driver.Files, read module.Read) string {
	return path.Join(driver.QuoteGlob(files.Display(read.Path)), read.Pattern)
}
