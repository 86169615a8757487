// Package scaffold proposes a project for a repository that has none: nyl.toml,
// and a unit for all that the drivers discover. It overwrites nothing, and
// lists what it could not decide instead of guessing.
package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

const configFile = "nyl.toml"

// Input is the worktree, and what the user asked for.
type Input struct {
	// Files.Project is the folder that is to be the project.
	Files driver.Files
	// Paths is the tree's files, from the worktree root.
	Paths   []string
	Ignored func(path string) bool
	// Disk is the worktree with its ignored files, and Root its absolute path.
	Disk    fs.FS
	Root    string
	Drivers driver.Set
	// Kind, if set, is the kind of every unit.
	Kind     driver.Kind
	Existing []Existing
}

// Existing is a unit that the project declares already.
type Existing struct {
	Name string
	// Dir is its Description.Origin: for code in this worktree, its folder from the root.
	Dir string
}

// Proposal is what `nyl init` would write. Its findings are warnings.
type Proposal struct {
	Files    []File
	Units    []Unit
	Findings finding.List
}

// File is a new file. Its path starts at the worktree root.
type File struct {
	Path    string
	Content []byte
}

// Unit is a proposed unit. Dir is spelt as in a manifest.
type Unit struct {
	Name string
	Kind driver.Kind
	Dir  string
}

// found is a candidate, and what was decided about it.
type found struct {
	driver.Candidate
	kind     driver.Kind
	name     string
	declared bool
	tracks   []*found
}

// Plan works out the proposal and writes nothing.
func Plan(in Input) (Proposal, error) {
	all, err := discover(in)
	if err != nil {
		return Proposal{}, err
	}
	name(all, in)
	link(all)
	var proposal Proposal
	if config := path.Join(in.Files.Project, configFile); !exists(in.Disk, config) {
		proposal.Files = append(proposal.Files, File{config, []byte(configText + admissions(all, in.Files))})
	}
	var documents []string
	for _, f := range slices.DeleteFunc(slices.Clone(all), func(f *found) bool { return f.declared }) {
		at := finding.Position{File: in.Files.Display(f.Dir)}
		f.Findings = slices.Concat(f.Findings, f.untypedOutputs(at), f.sharedState(all, at)).Distinct()
		if f.cannotRun() {
			f.Findings = disabled(f.Findings, f.name)
		}
		proposal.Units = append(proposal.Units, Unit{f.name, f.kind, at.File})
		proposal.Findings = append(proposal.Findings, f.Findings...)
		documents = append(documents, f.manifest())
	}
	proposal.Findings = byRemedy(proposal.Findings)
	if documents != nil {
		proposal.Files = append(proposal.Files, File{freeManifest(in), []byte(strings.Join(documents, "---\n"))})
	} else if len(all) == 0 && len(in.Existing) == 0 {
		proposal.Findings = append(proposal.Findings, finding.Warnf(CodeUndecided, "no root module was found in the project folder").
			WithHint("run nyl init in a folder above your modules, or write a unit by hand"))
	}
	return proposal, nil
}

func exists(disk fs.FS, name string) bool {
	_, err := fs.Lstat(disk, name)
	return !errors.Is(err, fs.ErrNotExist)
}

func freeManifest(in Input) string {
	name := path.Join(in.Files.Project, "units.yaml")
	for n := 2; exists(in.Disk, name); n++ {
		name = path.Join(in.Files.Project, "units-"+strconv.Itoa(n)+".yaml")
	}
	return name
}

// discover asks the drivers, and gives each folder to one kind.
func discover(in Input) ([]*found, error) {
	survey := driver.Survey{Files: in.Files, Paths: projectPaths(in), Ignored: in.Ignored, Disk: in.Disk, Root: in.Root}
	offers := map[string][]*found{}
	proven := map[driver.Kind]int{}
	var kinds []driver.Kind
	for _, d := range in.Drivers {
		discoverer, ok := d.(driver.Discoverer)
		if !ok {
			continue
		}
		kind := d.Info().Kind
		if kinds = append(kinds, kind); in.Kind != "" && in.Kind != kind {
			continue
		}
		for _, candidate := range discoverer.Discover(survey) {
			offers[candidate.Dir] = append(offers[candidate.Dir], &found{Candidate: candidate, kind: kind})
			if candidate.Evidence == driver.EvidenceFiles {
				proven[kind]++
			}
		}
	}
	if in.Kind != "" && !slices.Contains(kinds, in.Kind) {
		return nil, finding.Errorf(CodeKind, "nyl init can't discover units of kind %q", in.Kind).WithHint("%s", finding.Suggest(in.Kind, kinds))
	}
	var all []*found
	for _, dir := range slices.Sorted(maps.Keys(offers)) {
		all = append(all, choose(offers[dir], proven, in.Files.Display(dir)))
	}
	return all, nil
}

// choose goes by the folder's own files, then by those of the other folders, then by what is installed.
func choose(offers []*found, proven map[driver.Kind]int, shown string) *found {
	proof := func(f *found) int { return int(f.Evidence / driver.EvidenceFiles) }
	best := slices.MaxFunc(offers, func(a, b *found) int {
		return cmp.Or(cmp.Compare(proof(a), proof(b)), cmp.Compare(proven[a.kind], proven[b.kind]), cmp.Compare(a.Evidence, b.Evidence))
	})
	if len(offers) > 1 && best.Evidence != driver.EvidenceFiles {
		best.Findings = append(best.Findings, finding.Warnf(CodeUndecided, "no file says which tool runs this module, so its kind is %s", best.kind).
			WithHint("correct kind if that is wrong, or give --kind").At(finding.Position{File: shown}))
	}
	return best
}

// projectPaths keeps the project's own files: those below its folder, less nested projects.
func projectPaths(in Input) []string {
	inside := func(dir, name string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }
	var nested []string
	for _, name := range in.Paths {
		if dir := path.Dir(name); path.Base(name) == configFile && dir != in.Files.Project && inside(in.Files.Project, name) {
			nested = append(nested, dir)
		}
	}
	return slices.DeleteFunc(slices.Clone(in.Paths), func(name string) bool {
		return !inside(in.Files.Project, name) || slices.ContainsFunc(nested, func(dir string) bool { return inside(dir, name) })
	})
}

func (f *found) untypedOutputs(at finding.Position) finding.List {
	var faults finding.List
	for _, name := range f.Outputs.Names() {
		if f.Outputs[name].Type == "" {
			faults = append(faults, finding.Warnf(CodeUndecided, "the type of output %q can't be told, so it is commented out", name).
				WithHint("to record it, give it a type under outputs of unit %s", f.name).At(at))
		}
	}
	return faults
}

func (f *found) sharedState(all []*found, at finding.Position) finding.List {
	for _, other := range all {
		if other != f && !f.Scope.IsZero() && other.Scope == f.Scope {
			return finding.List{finding.Warnf(CodeUndecided, "units %s and %s would own the same state", f.name, other.name).
				WithHint("complete their backend or workspace, or keep only one").At(at)}
		}
	}
	return nil
}
