// Package project reads one tree: its configuration, its manifests, each unit's
// description and inputs, and which of them are not committed. It knows no state.
package project

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// Project is one tree, with its configuration and its manifests.
type Project struct {
	Repo    *git.Repo
	Tree    *source.Tree
	Files   driver.Files
	Config  unit.Config
	Drivers driver.Set
	Folders Folders
	// Manifests is nil until LoadManifests.
	Manifests *unit.Project

	// isManifest holds the files that are never inputs.
	isManifest map[string]bool
	remotes    parallel.Memo[driver.Remote, *source.Tree]
}

// Location says which tree to open.
type Location struct {
	Repo *git.Repo
	// Folder is the project folder from the worktree root.
	Folder string
	// Revision is read in place of the working tree, if it is set.
	Revision string
	// Tree is read in place of either, if it is set.
	Tree *source.Tree
}

// Open reads a project's configuration. The findings are warnings if a project is returned.
func Open(ctx context.Context, at Location, drivers driver.Set, environ Environ) (*Project, finding.List, error) {
	p := &Project{Repo: at.Repo, Drivers: drivers}
	var err error
	switch {
	case at.Tree != nil:
		p.Tree = at.Tree
	case at.Revision != "":
		p.Tree, err = source.AtRevision(ctx, at.Repo, at.Revision)
	default:
		p.Tree, err = source.Working(ctx, at.Repo)
	}
	if err != nil {
		return nil, nil, err
	}
	p.Files = driver.Files{FS: p.Tree, Project: at.Folder}
	var findings finding.List
	if p.Config, findings = unit.LoadConfig(p.Files); findings.HasErrors() {
		return nil, nil, findings.Distinct()
	}
	p.Folders = Folders{environ: environ, gitDir: at.Repo.CommonDir, project: p.Config.Name, runDir: p.Config.RunDir}
	return p, findings, nil
}

// LoadManifests reads the manifests, and returns their warnings.
func (p *Project) LoadManifests(ctx context.Context) (finding.List, error) {
	candidates, err := p.Candidates(ctx)
	if err != nil {
		return nil, err
	}
	manifests, findings := unit.Load(p.Files, p.Config, candidates, p.Drivers.Infos())
	if findings.HasErrors() {
		return nil, findings.Distinct()
	}
	p.Manifests, p.isManifest = manifests, setOf(manifests.Manifests)
	// What a linked manifest leads to is configuration too.
	for _, file := range append([]string{path.Join(p.Files.Project, unit.ConfigFile)}, manifests.Manifests...) {
		if info, err := fs.Lstat(p.Tree, file); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			targets, _ := p.Tree.File(file) // it has just been read
			for _, target := range targets {
				p.isManifest[target.Path] = true
			}
		}
	}
	return findings, nil
}

// Candidates returns the files that may be manifests, read in one batch.
func (p *Project) Candidates(ctx context.Context) ([]string, error) {
	candidates := unit.Candidates(p.Files, p.Config, p.Tree.Paths())
	return candidates, p.Tree.Preload(ctx, candidates)
}

// Declares reports whether a manifest declares an environment.
func (p *Project) Declares(name unit.EnvironmentName) bool {
	return slices.Contains(p.Manifests.EnvironmentNames(), name)
}

// Driver returns a declared unit's driver.
func (p *Project) Driver(u *unit.Unit) driver.Driver {
	d, _ := p.Drivers.For(u.Kind) // the manifests were checked against these drivers
	return d
}

// SourceAddress starts a relative path at the project folder. A bare word is left to git, for which it may name a remote.
func (p *Project) SourceAddress(repository string) string {
	if !strings.Contains(repository, "/") || strings.HasPrefix(repository, "-") {
		return repository
	}
	return p.Repo.Address(p.Files.Project, repository)
}

func (p *Project) isConfiguration(file string) bool {
	return p.isManifest[file] || path.Base(file) == unit.ConfigFile
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
