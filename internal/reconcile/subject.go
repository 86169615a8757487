package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// subject is a declared unit with its inputs worked out. Making one reads no
// input file, external files aside.
type subject struct {
	lifecycle.Desired
	driver      driver.Driver
	description driver.Description
	// code is the tree that the unit's globs apply to.
	code *source.Tree
	// covered and listed are its inputs in code and in the project's tree.
	covered, listed []source.File
	external        externalFiles
	findings        finding.List
	// externalFault matters only when the unit is wanted: not every machine has every private file.
	externalFault finding.List

	inspect func() (driver.Scope, finding.List)
}

// describe works out a unit's inputs in a tree.
func (p *project) describe(ctx context.Context, u *unit.Unit, tree *source.Tree) *subject {
	p.externals().separateGlobs(&u.Spec)
	d := p.declaredDriver(u)
	s := &subject{Desired: lifecycle.Desired{Unit: u, Folder: p.files.Project, Info: d.Info()}, driver: d, code: tree}
	s.inspect = sync.OnceValues(func() (driver.Scope, finding.List) { return p.inspect(s) })
	s.description, s.findings = d.Describe(u.Spec.Fields, driver.Files{FS: tree, Project: p.files.Project})
	s.KeyFields = s.description.KeyFields
	if !s.findings.HasErrors() {
		s.external, s.externalFault = p.externals().read(u.Spec)
		s.findings = slices.Concat(s.findings, p.matchGlobs(ctx, s), p.listFiles(s, tree))
	}
	s.findings, s.externalFault = u.Locate(s.findings), u.Locate(s.externalFault)
	return s
}

func (p *project) matchGlobs(ctx context.Context, s *subject) (findings finding.List) {
	inputs := s.description.Inputs
	display := p.files.Display
	if remote := inputs.Remote; remote != nil {
		code, err := p.remotes.get(*remote, func() (*source.Tree, error) {
			return source.Remote(ctx, p.repo, p.sourceAddress(remote.Repository), remote.Revision, remote.Commit)
		})
		if err != nil {
			return inField(err, "/source")
		}
		s.code, display = code, func(file string) string { return "source:" + file }
	}
	// A submodule is no fault where externalFiles brings its files.
	var supplied []string
	if len(s.external) > 0 {
		supplied = slices.DeleteFunc(s.code.Submodules(), func(folder string) bool { return !s.external.lieIn(folder) })
	}
	skip := func(file string) bool {
		return inputs.Remote == nil && (p.isConfiguration(file) || slices.Contains(supplied, file)) || inputs.Ignore != nil && inputs.Ignore(file)
	}
	for _, glob := range inputs.Globs {
		files, err := s.code.Match(glob.Path, skip)
		switch {
		case err != nil:
			findings = append(findings, inField(err, glob.Field)...)
		case len(files) == 0 && glob.Field != "":
			findings = append(findings, finding.Warnf(CodeGlobEmpty, "%s matches no file of unit %s", display(glob.Path), s.Unit.Name).
				WithHint("correct or remove it; files that Git ignores never match").InField(string(glob.Field)))
		}
		s.covered = append(s.covered, files...)
	}
	s.Matched = keyFiles(s.covered, display)
	return findings
}

// sourceAddress starts a relative path at the project folder. A bare word is left to git, for which it may name a remote.
func (p *project) sourceAddress(repository string) string {
	if !strings.Contains(repository, "/") || strings.HasPrefix(repository, "-") {
		return repository
	}
	return p.repo.Address(p.files.Project, repository)
}

func (p *project) isConfiguration(file string) bool {
	return p.isManifest[file] || path.Base(file) == unit.ConfigFile
}

func (p *project) listFiles(s *subject, tree *source.Tree) (findings finding.List) {
	external := func(file string) lifecycle.File {
		mode := "external"
		// The key of a file that is named alone has no place for its mode, and must not change.
		if s.external[file].Executable && !slices.Contains(s.Unit.Spec.ExternalFiles, file) {
			mode = "external executable"
		}
		return lifecycle.File{Path: p.files.Display(file), Mode: mode, Content: digest.OfBytes(s.external[file].Content).Hex()}
	}
	externalPaths := s.externalPaths()
	for _, input := range s.description.Inputs.Files {
		if slices.Contains(externalPaths, input.Path) {
			s.Listed = append(s.Listed, external(input.Path))
			continue
		}
		files, err := tree.File(input.Path)
		if err != nil {
			err = p.explainUnusable(input.Path, tree, err)
		}
		findings = append(findings, inField(err, input.Field)...)
		s.listed = append(s.listed, files...)
		s.Listed = append(s.Listed, keyFiles(files, p.files.Display)...)
	}
	for _, file := range externalPaths {
		s.Matched = append(s.Matched, external(file))
	}
	return findings
}

// externalPaths lists the unit's private files, with those that it names and this machine lacks.
func (s *subject) externalPaths() []string {
	paths := setOf(s.Unit.Spec.ExternalFiles)
	for file := range s.external {
		paths[file] = true
	}
	return sortedKeys(paths)
}

// explainUnusable says why a path is no file of the tree.
func (p *project) explainUnusable(file string, tree *source.Tree, err error) error {
	if info, statErr := fs.Stat(tree, file); statErr == nil && info.IsDir() {
		return finding.Errorf(CodeInputMissing, "%s is a folder, not a file", p.files.Display(file)).WithHint("name each file")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if tree.Ignored(file) {
		return finding.Errorf(CodeInputIgnored, "Git ignores %s, so it is not part of the source", p.files.Display(file)).
			WithHint("commit it, or if it is private list it in externalFiles")
	}
	return finding.Errorf(CodeInputMissing, "there is no file %s", p.files.Display(file)).
		WithHint("a path starts at the project folder, or with a leading / at the worktree root")
}

func (p *project) inspect(s *subject) (driver.Scope, finding.List) {
	covered := make(map[string]bool, len(s.covered))
	for _, file := range s.covered {
		covered[file.Path] = true
	}
	spec := s.Unit.Spec
	var disk fs.FS
	ignored := func(string) bool { return false }
	if s.code == p.tree {
		disk, ignored = os.DirFS(p.repo.Root), p.tree.Ignored
		for _, file := range s.listed {
			covered[file.Path] = true
		}
		maps.Copy(covered, setOf(s.externalPaths()))
	}
	scope, findings := s.driver.Inspect(driver.Subject{
		Fields: spec.Fields, Outputs: spec.Outputs, Project: p.files, Source: s.code,
		Covered: func(file string) bool { return covered[file] }, Ignored: ignored, Disk: disk,
		Uncommitted: s.code.Uncommitted, Submodules: s.code.Submodules(),
		Environment: slices.Concat(s.Unit.Governing.Passthrough, slices.Sorted(maps.Keys(spec.EnvValues)), slices.Sorted(maps.Keys(spec.EnvSecrets))),
	})
	return scope, s.Unit.Locate(findings)
}

func (s *subject) traits() receipt.Traits {
	d := s.description
	return receipt.Traits{Secrets: d.Secrets, Origin: d.Origin, Repeatable: d.Repeatable, Verifies: d.Verifies, Remains: d.Remains}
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
