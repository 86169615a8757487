package command

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

var (
	// scriptFlag matches the option after which a shell takes its script: -c, or -ec and the like.
	scriptFlag = lazy.Regexp(`^-[a-zA-Z]*c$`)
	// shellWord matches a quoted text, or a run of characters that are not the shell's own.
	shellWord = lazy.Regexp(`"[^"]*"|'[^']*'|[^\s"'` + "`" + `;&|<>()=]+`)
)

// uncoveredFiles warns of the files that a shell's script names and that are no
// inputs. They are not made inputs, since that would change the unit's key.
func uncoveredFiles(s spec, request driver.InspectRequest) (faults finding.List) {
	for _, step := range s.steps() {
		for i := 1; i < len(step.args); i++ {
			if !scriptFlag().MatchString(step.args[i-1]) {
				continue
			}
			for _, name := range filesInScript(step.args[i], s.folder, request.Project.FS) {
				if !isCovered(name, request) {
					faults = append(faults, finding.Warnf(CodeFileUncovered, "%s uses %s, which files does not cover: a change to it would be skipped", step.field, request.Project.Display(name)).
						WithHint("%s", s.hintToCover(name, request.Project)).InField(string(step.pointer().Child(strconv.Itoa(i)))))
				}
			}
		}
	}
	return faults.Distinct()
}

// filesInScript returns the files of a tree that a script's words name. A cd may be
// undone or never reached, so a word is looked for in every folder that came before it.
func filesInScript(script, folder string, tree fs.FS) (names []string) {
	folders, previous := []string{folder}, ""
	for _, word := range shellWord().FindAllString(script, -1) {
		word = strings.Trim(word, `"'`)
		for _, here := range []string{"$PWD/", "${PWD}/", "$(pwd)/"} {
			word = strings.TrimPrefix(word, here)
		}
		for _, from := range folders {
			name := path.Join(from, word)
			info, err := fs.Stat(tree, name)
			switch {
			case err != nil || path.IsAbs(word):
			case !info.IsDir():
				names = append(names, name)
			case previous == "cd" && !slices.Contains(folders, name):
				folders = append(folders, name)
			}
		}
		previous = word
	}
	return names
}

// isCovered also takes a covered link above the file, which counts with all that it leads to.
func isCovered(name string, request driver.InspectRequest) bool {
	return name != "." && (request.Covered(name) || isCovered(path.Dir(name), request))
}

// hintToCover names the default too, since setting files ends it.
func (s spec) hintToCover(name string, project driver.Files) string {
	quoted := func(glob string) string { return "'" + strings.ReplaceAll(glob, "'", "''") + "'" }
	entry := quoted(driver.QuoteGlob(project.Display(name)))
	if s.Files != nil {
		return "add " + entry + " to files"
	}
	for _, glob := range spell(s.globs, project) {
		entry = quoted(glob) + ", " + entry
	}
	return "set files: [" + entry + "]"
}
