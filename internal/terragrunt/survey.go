package terragrunt

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/module"
)

const cacheFolder = ".terragrunt-cache"

// place is a folder that is a unit, or that a stack would make one.
type place struct {
	file string
	// findings are those of its stack.
	findings finding.List
}

// survey finds the units, by folder. It warns of each file that it has to leave out.
func survey(r proposal.Repository, tree *evaluate.Tree, host evaluate.Host) (map[string]place, finding.List) {
	places := map[string]place{}
	var stacks []string
	for _, name := range r.Paths {
		if folders := strings.Split(name, "/"); slices.Contains(folders, cacheFolder) || slices.Contains(folders, evaluate.StackFolder) {
			continue
		}
		switch path.Base(name) {
		case evaluate.UnitFile, evaluate.UnitFile + ".json":
			places[path.Dir(name)] = place{file: name}
		case evaluate.StackFile:
			stacks = append(stacks, path.Dir(name))
		}
	}
	addStacks(places, stacks, tree, host)

	// Which files are units must be known before any dependency can be followed.
	host.Run = nil
	units, included := map[string]*evaluate.Unit{}, map[string]bool{}
	for dir, p := range places {
		if !p.findings.HasErrors() {
			units[dir] = evaluate.Evaluate(tree, host, dir, p.file)
			for _, name := range units[dir].Included {
				included[name] = included[name] || name != p.file
			}
		}
	}
	var warnings finding.List
	for _, dir := range slices.Sorted(maps.Keys(places)) {
		p, u := places[dir], units[dir]
		at := finding.Position{File: tree.Display(tree.Real(p.file)), Line: 1}
		hasCode := hasConfigFiles(r.Files.FS, tree.Real(dir))
		switch {
		case u == nil && p.findings.Has(module.CodeSyntax):
			warnings = append(warnings, p.findings[0].AsWarning())
		case u == nil:
			continue
		case u.Fault != nil && u.Fault.Code == module.CodeSyntax:
			warnings = append(warnings, u.Fault.AsWarning())
		case included[p.file] && hasCode:
			warnings = append(warnings, differs(at, "other units include this file, so it gets no unit, although its folder has a module").
				WithHint("if it is a unit too, move what the others include to root.hcl, and import again"))
		case included[p.file]:
		case u.Fault != nil, hasCode, u.Config.First("terraform").Settings["source"].IsSet():
			continue
		case hasUnitsBelow(places, dir):
		case len(u.Config.All("generate")) > 0:
			continue
		default:
			warnings = append(warnings, differs(at, "the file has no terraform.source and its folder has no module, so it gets no unit"))
		}
		delete(places, dir)
	}
	return places, warnings.Distinct()
}

// addStacks adds the units that stacks generate, and removes the folders which they are copied from.
func addStacks(places map[string]place, stacks []string, tree *evaluate.Tree, host evaluate.Host) {
	members, copied := map[string][]evaluate.Member{}, map[string]bool{}
	for _, dir := range stacks {
		members[dir] = evaluate.ExpandStack(tree, host, dir)
		for _, member := range members[dir] {
			copied[member.Source] = true
			copied[member.Dir] = true // a generated stack may have been committed
		}
	}
	maps.DeleteFunc(places, func(dir string, _ place) bool { return copied[dir] })
	for _, dir := range stacks {
		for _, member := range members[dir] {
			if !copied[dir] && !member.IsStack {
				places[member.Dir] = place{path.Join(member.Dir, evaluate.UnitFile), member.Findings}
			}
		}
	}
}

func hasConfigFiles(tree fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(tree, dir) // a folder that can't be read has none
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return module.IsConfigFile(entry.Name(), true) })
}

func hasUnitsBelow(places map[string]place, dir string) bool {
	for other := range places {
		if other != dir && isWithin(other, dir) {
			return true
		}
	}
	return false
}

func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// folderLabels names the folder that each unit lies in, from the one that holds them all, so that -l can select it.
func folderLabels(dirs []string) map[string]string {
	parents, common := map[string]string{}, ""
	for _, dir := range dirs {
		parents[dir] = path.Dir(strings.TrimPrefix(strings.ReplaceAll("/"+dir, "/"+evaluate.StackFolder+"/", "/"), "/"))
		for common = cmp.Or(common, parents[dir]); !isWithin(parents[dir], common); {
			common = path.Dir(common)
		}
	}
	labels := map[string]string{}
	for dir, parent := range parents {
		if parent != common {
			labels[dir] = proposal.Name(relativePath(common, parent))
		}
	}
	return labels
}
