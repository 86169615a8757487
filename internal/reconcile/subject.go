package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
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

// externalFiles holds the private files that a unit needs, by their paths.
type externalFiles map[string][]byte

// describe works out a unit's inputs in a tree.
func (p *project) describe(ctx context.Context, u *unit.Unit, tree *source.Tree) *subject {
	d := p.declaredDriver(u)
	s := &subject{Desired: lifecycle.Desired{Unit: u, Info: d.Info()}, driver: d, code: tree}
	s.inspect = sync.OnceValues(func() (driver.Scope, finding.List) { return p.inspect(s) })
	s.description, s.findings = d.Describe(u.Spec.Fields, driver.Files{FS: tree, Project: p.files.Project})
	s.KeyFields = s.description.KeyFields
	if !s.findings.HasErrors() {
		s.external, s.externalFault = p.readExternal(u.Spec.ExternalFiles)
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
	skip := func(file string) bool {
		return inputs.Remote == nil && p.isConfiguration(file) || inputs.Ignore != nil && inputs.Ignore(file)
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
		return lifecycle.File{Path: p.files.Display(file), Mode: "external", Content: digest.OfBytes(s.external[file]).Hex()}
	}
	for _, input := range s.description.Inputs.Files {
		if slices.Contains(s.Unit.Spec.ExternalFiles, input.Path) {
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
	for _, file := range s.Unit.Spec.ExternalFiles {
		s.Matched = append(s.Matched, external(file))
	}
	return findings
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

// readExternal reads the private files that a unit needs from the user's worktree.
func (p *project) readExternal(files []string) (contents map[string][]byte, findings finding.List) {
	for _, file := range files {
		name := p.files.Display(file)
		content, err := os.ReadFile(filepath.Join(p.repo.Root, filepath.FromSlash(file)))
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		_, notInTree := fs.Stat(p.tree, file)
		switch {
		case err != nil:
			findings = append(findings, finding.Errorf(CodeExternalFile, "the external file %s can't be read: %v", name, err).
				WithHint("put it in place; it is not in Git, so every machine needs its own copy").InField("/externalFiles"))
		case notInTree == nil:
			findings = append(findings, finding.Errorf(CodeExternalFile, "Git does not ignore the external file %s", name).
				WithHint("add it to .gitignore and remove it from Git, or take it out of externalFiles").InField("/externalFiles"))
		case contents == nil:
			contents = map[string][]byte{file: content}
		default:
			contents[file] = content
		}
	}
	return contents, findings
}

func (p *project) inspect(s *subject) (driver.Scope, finding.List) {
	covered := make(map[string]bool, len(s.covered))
	for _, file := range s.covered {
		covered[file.Path] = true
	}
	spec := s.Unit.Spec
	var disk fs.FS
	if s.code == p.tree {
		disk = os.DirFS(p.repo.Root)
		for _, file := range s.listed {
			covered[file.Path] = true
		}
		maps.Copy(covered, setOf(spec.ExternalFiles))
	}
	scope, findings := s.driver.Inspect(driver.Subject{
		Fields: spec.Fields, Outputs: spec.Outputs, Project: p.files, Source: s.code,
		Covered: func(file string) bool { return covered[file] }, Ignored: s.code.Ignored, Disk: disk,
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
