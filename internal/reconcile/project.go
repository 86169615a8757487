package reconcile

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"sync"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// project is one command's view of a project: one tree, its manifests, its store.
type project struct {
	*Engine
	options Options
	report  *Report

	repo      *git.Repo
	tree      *source.Tree
	files     driver.Files
	config    unit.Config
	manifests *unit.Project
	// isManifest holds the files that are never inputs.
	isManifest map[string]bool
	store      *receipt.Store
	operator   func() string

	remotes      memo[driver.Remote, *source.Tree]
	environments memo[unit.EnvironmentName, *environment]
}

// inTree runs a command on a project whose manifests are not yet read.
func (e *Engine) inTree(ctx context.Context, command string, o Options, do func(*project) error) *Report {
	report := NewReport(command)
	if o.Source != "" && o.Worktree {
		return report.Fail(usagef("--source and --worktree name two different trees").WithHint("give one of them"))
	}
	repo, folder, err := source.FindProject(ctx, cmp.Or(o.Dir, "."))
	if err != nil {
		return report.Fail(err)
	}
	defer func() { _ = repo.Close() }() // it only ends a reader
	p := &project{Engine: e, options: o, report: report, repo: repo}
	p.operator = sync.OnceValue(func() string { return e.identify(context.WithoutCancel(ctx), repo) })
	if err := p.open(ctx, folder); err != nil {
		return report.Fail(err)
	}
	err = do(p)
	p.warn(p.store.Warnings(context.WithoutCancel(ctx))...)
	return report.Fail(err)
}

// inProject runs a command on a project with valid manifests.
func (e *Engine) inProject(ctx context.Context, command string, o Options, do func(*project) error) *Report {
	return e.inTree(ctx, command, o, func(p *project) error {
		if err := p.loadManifests(ctx); err != nil {
			return err
		}
		return do(p)
	})
}

// inEnvironment runs a command on the chosen environment, and then gives up its lock, if it took it.
func (e *Engine) inEnvironment(ctx context.Context, command string, o Options, do func(*environment) error) *Report {
	return e.inProject(ctx, command, o, func(p *project) error {
		name, err := p.chooseEnvironment(ctx, o.Environment)
		if err != nil {
			return err
		}
		p.report.Environment = name
		env, err := p.environment(ctx, name)
		if err != nil {
			return err
		}
		defer env.unlock()
		return do(env)
	})
}

func (p *project) open(ctx context.Context, folder string) (err error) {
	if p.options.Source != "" {
		p.tree, err = source.AtRevision(ctx, p.repo, p.options.Source)
	} else {
		p.tree, err = source.Working(ctx, p.repo)
	}
	if err != nil {
		return err
	}
	p.files = driver.Files{FS: p.tree, Project: folder}
	var findings finding.List
	p.config, findings = unit.LoadConfig(p.files)
	if err := p.note(findings); err != nil {
		return err
	}
	p.report.Project = p.config.Name
	p.store, err = receipt.Open(ctx, receipt.Location{
		Repo: p.repo, Project: p.config.Name, Folder: folder, Repository: p.config.StateRepository, Committer: p.config.StateCommitter,
		Offline: p.report.Command == "validate", // it promises to reach no remote
	})
	return err
}

func (p *project) loadManifests(ctx context.Context) error {
	candidates, err := p.candidates(ctx)
	if err != nil {
		return err
	}
	manifests, findings := unit.Load(p.files, p.config, candidates, p.Drivers.Infos())
	if err := p.note(findings); err != nil {
		return err
	}
	p.manifests, p.isManifest = manifests, setOf(manifests.Manifests)
	// What a linked manifest leads to is configuration too.
	for _, file := range append([]string{path.Join(p.files.Project, unit.ConfigFile)}, manifests.Manifests...) {
		if info, err := fs.Lstat(p.tree, file); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			targets, _ := p.tree.File(file) // it has just been read
			for _, target := range targets {
				p.isManifest[target.Path] = true
			}
		}
	}
	return nil
}

// candidates returns the files that may be manifests, read in one batch.
func (p *project) candidates(ctx context.Context) ([]string, error) {
	candidates := unit.Candidates(p.files, p.config, p.tree.Paths())
	return candidates, p.tree.Preload(ctx, candidates)
}

// note returns findings as an error if they hold one, and otherwise reports them as warnings.
func (p *project) note(findings finding.List) error {
	findings = findings.Distinct()
	if findings.HasErrors() {
		return findings
	}
	p.warn(findings...)
	return nil
}

// warn reports findings that do not stop this command.
func (p *project) warn(findings ...finding.Finding) {
	for _, f := range findings {
		f.Severity = finding.SeverityWarning
		p.report.Findings = append(p.report.Findings, f)
	}
	p.report.Findings = p.report.Findings.Distinct()
}

func (p *project) chooseEnvironment(ctx context.Context, asked unit.EnvironmentName) (unit.EnvironmentName, error) {
	declared := p.manifests.EnvironmentNames()
	switch {
	case asked == "" && len(declared) == 1:
		return declared[0], nil
	case asked == "":
		return "", usagef("the project has several environments: %s", join(declared)).WithHint("choose one with -e, or set NYL_ENVIRONMENT")
	case slices.Contains(declared, asked):
		return asked, nil
	}
	known, err := p.allEnvironments(ctx)
	if err != nil {
		return "", err
	}
	if !slices.Contains(known, asked) {
		return "", unknownEnvironment(asked, known)
	}
	return asked, nil
}

func unknownEnvironment(asked unit.EnvironmentName, known []unit.EnvironmentName) error {
	return usagef("there is no environment %q", asked).WithHint("%s", finding.Suggest(asked, known))
}

// allEnvironments returns the declared environments and those left only in the state.
func (p *project) allEnvironments(ctx context.Context) ([]unit.EnvironmentName, error) {
	recorded, err := p.store.Environments(ctx)
	all := slices.Concat(recorded, p.manifests.EnvironmentNames())
	slices.Sort(all)
	return slices.Compact(all), err
}

func (p *project) declaredDriver(u *unit.Unit) driver.Driver {
	d, _ := p.Drivers.For(u.Kind) // the manifests were checked against these drivers
	return d
}

// recordedDriver can fail, since another nyl may have written the record.
func (p *project) recordedDriver(kind driver.Kind) (driver.Driver, error) {
	d, ok := p.Drivers.For(kind)
	if !ok {
		return nil, finding.Errorf(CodeUnitState, "the state holds a unit of kind %q, which this nyl does not know", kind).WithHint("upgrade nyl")
	}
	return d, nil
}
