package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/module"
)

// covered reports whether a change to the file that a path leads to would make the unit due.
func (i inspection) covered(name string) bool {
	if i.added[name] != nil || i.request.Covered(name) {
		return true
	}
	target, links, err := module.RealPath(i.overlay, name)
	return err == nil && links != nil && i.request.Covered(target) && !slices.ContainsFunc(links, i.uncoveredLink)
}

func (i inspection) uncovered(name string) bool { return !i.covered(name) }

// uncoveredLink matters because pointing a link elsewhere changes what is read.
func (i inspection) uncoveredLink(link string) bool { return !i.request.Covered(link) }

// quoted spells a glob for YAML.
func quoted(glob string) string { return "'" + strings.ReplaceAll(glob, "'", "''") + "'" }

// addGlob is the hint to cover more. Setting files ends its default, so that is named too.
func (i inspection) addGlob(glob string) string {
	if len(i.spec.Files) == 0 && i.spec.Source.Inline == "" {
		return "set files: [" + quoted(below(i.source.Display(i.dir))) + ", " + quoted(glob) + "]"
	}
	return "add " + quoted(glob) + " to files"
}

func (i inspection) checkCalls() {
	for _, call := range i.module.Calls {
		switch link := slices.IndexFunc(call.Links, i.uncoveredLink); {
		case call.Source == "":
			i.report(finding.Warnf(CodeModuleUncovered, "the source of module %q is known only in a run, so nyl can't check that files covers it", call.Name).
				WithHint("if it is a local module, see that files covers every folder that it may be").At(call.Position))
		case call.Installed: // the call that installs it is checked
		case call.Dir == "":
			i.checkPinned(call)
		case link >= 0:
			i.reportUncovered(call, call.Links[link])
		case slices.ContainsFunc(call.Files, i.uncovered):
			i.reportUncovered(call, call.Dir)
		case call.Links == nil && len(call.Files) > 0 && i.added[call.Files[0]] == nil && i.request.External[call.Files[0]] == nil && !i.coversNewFiles(call):
			shown := i.source.Display(call.Dir)
			i.report(finding.Warnf(CodeModuleUncovered, "files covers only some names in the folder of module %q: a file that is added to %s could be skipped", call.Name, shown).
				WithHint("%s", i.addGlob(below(shown))).At(call.Position))
		}
	}
}

// coversNewFiles reports whether one more file of a module, in any syntax, would be an
// input. If it is not, the unit stays current, and so is not inspected again.
func (i inspection) coversNewFiles(call module.Call) bool {
	return !slices.ContainsFunc([]string{"added.tf", "added.tf.json", "added.tofu", "added.tofu.json"}, func(name string) bool {
		return module.IsConfigFile(name, i.tool.isOpenTofu()) && !i.wouldCover(path.Join(call.Dir, name))
	})
}

// wouldCover reports whether a file would be an input if it were added.
func (i inspection) wouldCover(name string) bool {
	return slices.ContainsFunc(i.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// inputGlobs returns the unit's globs, each as it is written and with the links before its first wildcard followed.
func (t Tool) inputGlobs(request driver.InspectRequest) []string {
	description, _ := t.Describe(request.Fields, request.Project) // the engine has reported any fault
	var globs []string
	for _, input := range description.Inputs.Globs {
		glob := input.Path
		// A last part with no wildcard may name a folder, and then covers its content.
		if !strings.ContainsAny(path.Base(glob), "*?[") {
			globs, glob = append(globs, glob), path.Join(glob, "**")
		}
		globs = append(globs, glob)
		base, rest := doublestar.SplitPattern(glob)
		if target, links, err := module.RealPath(request.Source, base); err == nil && links != nil {
			globs = append(globs, path.Join(driver.QuoteGlob(target), rest))
		}
	}
	return globs
}

func (i inspection) reportUncovered(call module.Call, dir string) {
	shown := i.source.Display(dir)
	i.report(finding.Errorf(CodeModuleUncovered, "module %q is in %s, which files does not cover: a change to it would be skipped", call.Name, shown).
		WithHint("%s", i.addGlob(below(shown))).At(call.Position))
}

var (
	registrySource = lazy.Regexp(`^([\w.-]+(:\d+)?/)?[\w-]+/[\w-]+/[a-z0-9]+(//.*)?$`)
	// fixedName finds a version, a commit or a checksum in a ref or in an archive's address.
	fixedName = lazy.Regexp(`\d+\.\d+|\b[0-9a-f]{7,}\b|^v\d+$`)
	refName   = lazy.Regexp(`[?&](?:ref|rev|tag|digest|checksum|version)=([^&]+)`)
	archive   = lazy.Regexp(`[^/]+/[^/]+\.(zip|tgz|txz|tbz2|tar\.\w+)\b`)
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
	if registrySource().MatchString(call.Source) {
		return exactVersion().MatchString(strings.TrimLeft(strings.TrimSpace(call.Version), "= v"))
	}
	if ref := refName().FindStringSubmatch(call.Source); ref != nil {
		return fixedName().MatchString(ref[1])
	}
	return fixedName().MatchString(archive().FindString(call.Source))
}
