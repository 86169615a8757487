package project

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// Unit is a declared unit with its inputs worked out. Making one reads no
// input file, external files aside.
type Unit struct {
	Desired     lifecycle.Desired
	Driver      driver.Driver
	Description driver.Description
	// Remote is the unit's code if that comes from outside the project, and could be had.
	Remote fs.FS
	// code is the tree that the unit's globs apply to.
	code *source.Tree
	// covered and listed are its inputs in code and in the project's tree.
	covered, listed []source.File
	External        ExternalFiles
	Findings        finding.List
	// ExternalFindings matter only when the unit is wanted: not every machine has every private file.
	ExternalFindings finding.List

	// Inspect makes, once, every check that needs no tool.
	Inspect func() (driver.Scope, finding.List)
	// gaps is what Inspect has found that the unit leaves open. Only validation reports it.
	gaps finding.List
}

// describe works out a unit's inputs in a tree.
func (p *Project) describe(ctx context.Context, u *unit.Unit, tree *source.Tree) *Unit {
	p.externals().separateGlobs(&u.Spec)
	d := p.Driver(u)
	s := &Unit{Desired: lifecycle.Desired{Unit: u, Folder: p.Files.Project, Info: d.Info()}, Driver: d, code: tree}
	s.Inspect = sync.OnceValues(func() (driver.Scope, finding.List) { return p.inspect(s) })
	s.Description, s.Findings = d.Describe(u.Spec.Fields, driver.Files{FS: tree, Project: p.Files.Project})
	s.Desired.KeyFields = s.Description.KeyFields
	if !s.Findings.HasErrors() {
		s.Description.Inputs.Globs = slices.Concat(s.Description.Inputs.Globs, hookFiles(d, u.Spec, driver.Files{FS: tree, Project: p.Files.Project}))
		s.External, s.ExternalFindings = p.externals().read(u.Spec)
		s.Findings = slices.Concat(s.Findings, p.matchGlobs(ctx, s), p.listFiles(s, tree))
	}
	s.Findings, s.ExternalFindings = u.Locate(s.Findings), u.Locate(s.ExternalFindings)
	return s
}

func (p *Project) matchGlobs(ctx context.Context, s *Unit) (findings finding.List) {
	inputs := s.Description.Inputs
	display := p.Files.Display
	if remote := inputs.Remote; remote != nil {
		code, err := p.remotes.Get(*remote, func() (*source.Tree, error) {
			if fetcher, ok := s.Driver.(driver.Fetcher); ok && !remote.Package.IsZero() {
				return source.Package(ctx, p.Repo, remote.Package, source.FetchWith(fetcher, s.Desired.Unit.Spec.Fields))
			}
			return source.Remote(ctx, p.Repo, p.SourceAddress(remote.Repository), remote.Revision, remote.Commit)
		})
		if err != nil {
			return inField(err, "/source")
		}
		s.Remote = code
		s.code, display = code, func(file string) string { return "source:" + file }
	}
	// A submodule is no fault where externalFiles brings its files.
	var supplied []string
	if len(s.External) > 0 {
		supplied = slices.DeleteFunc(s.code.Submodules(), func(folder string) bool { return !s.External.lieIn(folder) })
	}
	skip := func(file string) bool {
		// The tree can't follow a link to an external file. The link is an input by itself then.
		if len(s.External) > 0 && inputs.Remote == nil {
			if link, target, ok := s.code.Link(file); ok && s.External.holds(target) {
				s.covered = append(s.covered, link)
				return true
			}
		}
		return inputs.Remote == nil && (p.isConfiguration(file) || slices.Contains(supplied, file)) || inputs.Ignore != nil && inputs.Ignore(file)
	}
	for _, glob := range inputs.Globs {
		files, err := s.code.Match(glob.Path, skip)
		switch {
		case err != nil:
			findings = append(findings, inField(err, glob.Field)...)
		case len(files) == 0 && glob.Field != "":
			findings = append(findings, finding.Warnf(CodeGlobEmpty, "%s matches no file of unit %s", display(glob.Path), s.Desired.Unit.Name).
				WithHint("correct or remove it; files that Git ignores never match").InField(string(glob.Field)))
		}
		s.covered = append(s.covered, files...)
	}
	s.Desired.Matched = keyFiles(s.covered, display)
	return findings
}

func (p *Project) listFiles(s *Unit, tree *source.Tree) (findings finding.List) {
	external := func(file string) lifecycle.File {
		mode := "external"
		// The key of a file that is named alone has no place for its mode, and must not change.
		if s.External[file].Executable && !slices.Contains(s.Desired.Unit.Spec.ExternalFiles, file) {
			mode = "external executable"
		}
		return lifecycle.File{Path: p.Files.Display(file), Mode: mode, Content: digest.OfBytes(s.External[file].Content).Hex()}
	}
	externalPaths := s.externalPaths()
	for _, input := range s.Description.Inputs.Files {
		if slices.Contains(externalPaths, input.Path) {
			s.Desired.Listed = append(s.Desired.Listed, external(input.Path))
			continue
		}
		files, err := tree.File(input.Path)
		if err != nil {
			err = p.explainUnusable(input.Path, tree, err)
		}
		findings = append(findings, inField(err, input.Field)...)
		s.listed = append(s.listed, files...)
		s.Desired.Listed = append(s.Desired.Listed, keyFiles(files, p.Files.Display)...)
	}
	for _, file := range externalPaths {
		s.Desired.Matched = append(s.Desired.Matched, external(file))
	}
	return findings
}

// externalPaths lists the unit's private files, with those that it names and this machine lacks.
func (s *Unit) externalPaths() []string {
	paths := setOf(s.Desired.Unit.Spec.ExternalFiles)
	for file := range s.External {
		paths[file] = true
	}
	return slices.Sorted(maps.Keys(paths))
}

// explainUnusable says why a path is no file of the tree.
func (p *Project) explainUnusable(file string, tree *source.Tree, err error) error {
	if info, statErr := fs.Stat(tree, file); statErr == nil && info.IsDir() {
		return finding.Errorf(CodeInputMissing, "%s is a folder, not a file", p.Files.Display(file)).WithHint("name each file")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if tree.Ignored(file) {
		return finding.Errorf(CodeInputIgnored, "Git ignores %s, so it is not part of the source", p.Files.Display(file)).
			WithHint("commit it, or if it is private list it in externalFiles")
	}
	return finding.Errorf(CodeInputMissing, "there is no file %s", p.Files.Display(file)).
		WithHint("a path starts at the project folder, or with a leading / at the worktree root")
}

func (p *Project) inspect(s *Unit) (driver.Scope, finding.List) {
	covered := make(map[string]bool, len(s.covered))
	for _, file := range s.covered {
		covered[file.Path] = true
	}
	spec := s.Desired.Unit.Spec
	var disk fs.FS
	var external map[string][]byte
	ignored := func(string) bool { return false }
	if s.code == p.Tree {
		disk, ignored = os.DirFS(p.Repo.Root), p.Tree.Ignored
		for _, file := range s.listed {
			covered[file.Path] = true
		}
		maps.Copy(covered, setOf(s.externalPaths()))
		external = s.External.contents()
	}
	var secretReferences []digest.Pointer
	for _, reference := range spec.SensitiveReferences() {
		secretReferences = append(secretReferences, reference.At)
	}
	scope, findings := s.Driver.Inspect(driver.InspectRequest{
		Fields: spec.Fields, Outputs: spec.Outputs, SecretReferences: secretReferences, Project: p.Files, Source: s.code,
		Covered: func(file string) bool { return covered[file] }, Ignored: ignored, Disk: disk,
		External: external, HasCredentials: len(s.Desired.Unit.Governing.Credentials) > 0,
		NoteGap:     func(gaps ...finding.Finding) { s.gaps = append(s.gaps, gaps...) },
		Uncommitted: s.code.Uncommitted, Submodules: s.code.Submodules(), Builds: len(spec.Hooks.BeforePlan) > 0,
		Environment: slices.Concat(s.Desired.Unit.Governing.Passthrough, slices.Sorted(maps.Keys(spec.EnvValues)), slices.Sorted(maps.Keys(spec.EnvSecrets))),
	})
	return scope, s.Desired.Unit.Locate(slices.Concat(findings, p.inspectHooks(s)))
}

// Traits returns what a record keeps of the description.
func (s *Unit) Traits() receipt.Traits {
	d := s.Description
	return receipt.Traits{Secrets: d.Secrets, Origin: d.Origin, Repeatable: d.Repeatable, Verifies: d.Verifies, Remains: d.Remains, NeedsFormat2: d.NeedsFormat2}
}

func keyFiles(files []source.File, display func(string) string) []lifecycle.File {
	keyed := make([]lifecycle.File, len(files))
	for i, file := range files {
		keyed[i] = lifecycle.File{Path: display(file.Path), Mode: string(file.Mode), Content: string(file.Blob)}
	}
	return keyed
}

func inField(err error, field digest.Pointer) finding.List {
	findings := slices.Clone(finding.From(err, finding.Internal))
	for i := range findings {
		findings[i] = findings[i].InField(string(field))
	}
	return findings
}

func (s *Unit) inputsIn(tree *source.Tree) []source.File {
	if s.code != tree {
		return slices.Clone(s.listed)
	}
	return slices.Concat(s.listed, s.covered)
}
