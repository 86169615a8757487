package project

import (
	"maps"
	"path"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// hookFiles returns a glob for each file that the hooks in the key may name. Most arguments name none, so these may match nothing.
func hookFiles(d driver.Driver, spec unit.Spec, files driver.Files) (globs []driver.Input) {
	for _, args := range slices.Concat(spec.Hooks.BeforePlan, spec.Hooks.BeforeApply) {
		for _, named := range driver.NamedPaths(args, driver.FolderOf(d, spec.Fields, files), "") {
			if named.Path != "." {
				globs = append(globs, driver.Input{Path: driver.QuoteGlob(named.Path)})
			}
		}
	}
	return globs
}

// inspectHooks finds the hooks whose scripts can't be run. It only warns, since an apply may write one.
// What comes after a beforePlan hook is not judged, because that hook may build it.
func (p *Project) inspectHooks(s *Unit) (warnings finding.List) {
	spec := s.Desired.Unit.Spec
	stages := spec.Hooks.ByStage()
	if len(spec.Hooks.BeforePlan) > 0 {
		stages = driver.Hooks{BeforePlan: spec.Hooks.BeforePlan[:1]}.ByStage()
	}
	code := p.Files
	if s.code != p.Tree {
		code = driver.Files{FS: s.code, Project: "."}
	}
	for _, stage := range slices.Sorted(maps.Keys(stages)) {
		for i, args := range stages[stage] {
			if !driver.RunsFromTree(args[0]) {
				continue
			}
			name := path.Join(driver.FolderOf(s.Driver, spec.Fields, p.Files), args[0])
			if fault, hint := driver.ScriptFault(code, name); fault != "" && !p.supplies(s, name) {
				warnings = append(warnings, finding.Warnf(driver.CodeHook, "the %s hook runs %q, but %s", stage, args[0], fault).
					WithHint("%s", hint).InField(string(stage.Field(i))))
			}
		}
	}
	return warnings
}

// supplies reports whether a run adds a file to the unit's checkout.
func (p *Project) supplies(s *Unit, name string) bool {
	if slices.Contains(s.externalPaths(), name) {
		return true
	}
	renderer, ok := s.Driver.(driver.Renderer)
	if !ok {
		return false
	}
	rendered, _ := renderer.Render(driver.RenderRequest{Fields: s.Desired.Unit.Spec.Fields, Project: p.Files, Source: s.code}) // Inspect reports its faults
	_, added := rendered.Files[name]
	return added
}
