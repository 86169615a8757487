package reconcile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// UpdateSourceLocks pins each remote source to the commit that its revision names now.
func (e *Engine) UpdateSourceLocks(ctx context.Context, o Options) *Report {
	return e.inTree(ctx, "update source-locks", o, func(p *project) error {
		candidates, err := p.candidates(ctx)
		if err != nil {
			return err
		}
		pins, findings := unit.SourcePins(p.files, p.config, candidates, p.Drivers.Infos())
		if err := p.note(findings); err != nil {
			return err
		}
		if pins, err = selectPins(pins, o.Selection.Units); err != nil {
			return err
		}
		// Every revision is resolved before any file is written.
		commits := map[string]map[unit.Name]string{}
		var resolved memo[driver.Remote, git.CommitID]
		var updates []string
		for _, pin := range pins {
			commit, err := resolved.get(driver.Remote{Repository: pin.Repository, Revision: pin.Revision}, func() (git.CommitID, error) {
				return source.ResolveRemote(ctx, p.repo, p.sourceAddress(pin.Repository), pin.Revision)
			})
			if err != nil {
				return at(err, pin.Position)
			}
			if string(commit) != pin.Commit {
				if commits[pin.File] == nil {
					commits[pin.File] = map[unit.Name]string{}
				}
				commits[pin.File][pin.Unit] = string(commit)
				updates = append(updates, string(pin.Unit)+": "+pin.Revision+" is now "+string(commit))
			}
		}
		for _, file := range sortedKeys(commits) {
			if err := rewritePins(filepath.Join(p.repo.Root, filepath.FromSlash(file)), commits[file]); err != nil {
				return at(err, finding.Position{File: p.files.Display(file)})
			}
		}
		p.report.Messages = updates
		p.report.Sayf("%s of %d updated", count(len(updates), "source lock"), len(pins))
		return nil
	})
}

func selectPins(pins []unit.SourcePin, names []unit.Name) ([]unit.SourcePin, error) {
	if len(names) == 0 {
		return pins, nil
	}
	pinned := make([]unit.Name, len(pins))
	for i, pin := range pins {
		pinned[i] = pin.Unit
	}
	for _, name := range names {
		if !slices.Contains(pinned, name) {
			return nil, usagef("no unit %q has a source in another repository", name).WithHint("%s", finding.Suggest(name, pinned))
		}
	}
	return slices.DeleteFunc(pins, func(pin unit.SourcePin) bool { return !slices.Contains(names, pin.Unit) }), nil
}

func at(err error, position finding.Position) finding.List {
	findings := slices.Clone(finding.From(err, finding.Internal))
	for i := range findings {
		findings[i].Position = position
	}
	return findings
}

// rewritePins replaces a manifest in one step, so that a crash can't leave half of it.
func rewritePins(path string, commits map[unit.Name]string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if content, err = unit.RewritePins(content, commits); err != nil {
		return err
	}
	next := path + ".nyl-new"
	if err := os.WriteFile(next, content, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Rename(next, path)
}

// LockOptions is what update provider-locks takes.
type LockOptions struct {
	Options
	Platforms []string
	Upgrade   bool
}

// UpdateProviderLocks writes the lock file of each selected unit's module, with its own tool.
func (e *Engine) UpdateProviderLocks(ctx context.Context, o LockOptions) *Report {
	return e.inProject(ctx, "update provider-locks", o.Options, func(p *project) error {
		subjects, err := p.subjectsToLock(ctx)
		if err != nil {
			return err
		}
		var faults finding.List
		locked := map[string]bool{}
		for _, s := range subjects {
			file, err := p.lockProviders(ctx, s, o)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			faults = append(faults, s.Unit.Locate(finding.From(err, finding.Internal))...)
			if file.Path == "" {
				continue
			}
			if locked[file.Path] = true; file.Changed {
				p.report.Sayf("wrote %s", p.files.Display(file.Path))
			}
			if rule := p.repo.IgnoreRule(ctx, file.Path); rule.Pattern != "" {
				p.warn(finding.Warnf(CodeInputIgnored, "the line %q makes Git ignore lock files, which nyl needs committed", rule.Pattern).
					At(finding.Position{File: p.files.Display(rule.File), Line: rule.Line}).WithHint("remove that line, then commit the lock files"))
			}
		}
		p.report.Sayf("%s up to date", count(len(locked), "lock file"))
		return p.note(faults)
	})
}

// subjectsToLock returns one unit for each module: of the environment asked for, or else of all.
func (p *project) subjectsToLock(ctx context.Context) (subjects []*subject, err error) {
	names := p.manifests.EnvironmentNames()
	if asked := p.options.Environment; asked != "" {
		if _, err := p.chooseEnvironment(ctx, asked); err != nil {
			return nil, err
		}
		names = []unit.EnvironmentName{asked}
	}
	wanted, found := p.options.Selection.Units, map[unit.Name]bool{}
	seen := map[string]bool{}
	for _, name := range names {
		env, err := p.declare(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, name := range env.declared.Order {
			if found[name] = true; len(wanted) > 0 && !slices.Contains(wanted, name) {
				continue
			}
			s := env.subject(ctx, name)
			// Units of one module have one lock file, unless each brings its own among its listed files.
			module := fmt.Sprint(s.Unit.Kind, s.description.Origin, s.description.Inputs.Files)
			if _, locks := s.driver.(driver.Locker); locks && !seen[module] {
				seen[module] = true
				subjects = append(subjects, s)
			}
		}
	}
	for _, name := range wanted {
		if !found[name] {
			return nil, usagef("there is no unit %q", name).WithHint("%s", finding.Suggest(name, sortedKeys(found)))
		}
	}
	return subjects, nil
}

func (p *project) lockProviders(ctx context.Context, s *subject, o LockOptions) (driver.LockFile, error) {
	request := driver.LockRequest{Fields: s.Unit.Spec.Fields, Worktree: p.repo.Root, Project: p.files.Project, Platforms: o.Platforms, Upgrade: o.Upgrade}
	for name, value := range s.Unit.Spec.EnvValues {
		request.Env = append(request.Env, name+"="+value)
	}
	p.Observer.Notice("locking the providers of " + string(s.Unit.Name))
	return s.driver.(driver.Locker).Lock(ctx, request)
}
