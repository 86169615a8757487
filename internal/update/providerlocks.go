package update

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/project"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// LockOptions is what update provider-locks takes.
type LockOptions struct {
	Options   engine.Options
	Platforms []string
	Upgrade   bool
}

// ProviderLocks writes the lock file of each selected unit's module, with its own tool.
func ProviderLocks(ctx context.Context, e *engine.Engine, o LockOptions) *report.Report {
	return e.InProject(ctx, "update provider-locks", o.Options, func(c *engine.Command) error {
		units, err := unitsToLock(ctx, c)
		if err != nil {
			return err
		}
		l := providerLocks{command: c, options: o, done: map[string]bool{}, writtenFor: map[string]unit.Name{}}
		var faults finding.List
		for _, s := range units {
			found := l.lock(ctx, s)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			faults = append(faults, s.Desired.Unit.Locate(found)...)
		}
		c.Report.Sayf("%s up to date", words.Count(len(l.writtenFor), "lock file"))
		return c.Report.Note(faults)
	})
}

// providerLocks is one run of the command.
type providerLocks struct {
	command *engine.Command
	options LockOptions
	// done holds the modules, and the single units of modules, that need no more work.
	done map[string]bool
	// writtenFor gives the first unit of each lock file.
	writtenFor map[string]unit.Name
}

func (l *providerLocks) lock(ctx context.Context, s *project.Unit) finding.List {
	c, u := l.command, s.Desired.Unit
	// Units of one module have one lock file, unless each brings its own among its listed files, or has yet to get one.
	module := fmt.Sprint(u.Kind, s.Description.Origin, s.Description.Inputs.Remote, s.Description.Inputs.Files)
	if l.done[module] || l.done[module+string(u.Name)] {
		return nil
	}
	if s.Description.KeyFields.IsZero() || s.Description.Inputs.Remote != nil && s.Remote == nil {
		return s.Findings
	}
	request := driver.LockRequest{
		Fields: u.Spec.Fields, Worktree: c.Project.Repo.Root, Project: c.Project.Files.Project, Remote: s.Remote,
		NewFile: "locks/" + string(u.DeclaredAs()) + ".lock.hcl", Platforms: l.options.Platforms, Upgrade: l.options.Upgrade,
	}
	for name, value := range u.Spec.EnvValues {
		request.Env = append(request.Env, name+"="+value)
	}
	c.Engine.Observer.Notice("locking the providers of " + string(u.Name))
	file, err := s.Driver.(driver.Locker).Lock(ctx, request)
	faults := finding.From(err, finding.Internal)
	if faults.HasErrors() || file.Path != "" && file.Wiring == nil {
		l.done[module] = true
	}
	l.done[module+string(u.Name)] = true
	if file.Path == "" {
		return faults
	}
	if file.Wiring != nil {
		faults = append(faults, finding.From(l.wire(u, *file.Wiring), unit.CodePin)...)
	}
	l.note(ctx, u, file)
	return faults
}

// wire makes a unit use its new lock file.
func (l *providerLocks) wire(u *unit.Unit, item driver.ListItem) error {
	manifest, err := l.command.Project.Files.Resolve(u.ManifestFile())
	if err != nil {
		return err
	}
	return editManifest(l.command, manifest, func(content []byte) ([]byte, error) {
		edited, err := u.AddListItem(content, item)
		if err == nil && !bytes.Equal(edited, content) {
			l.command.Report.Sayf("added the lock file to the %s of %s in %s", item.List, u.DeclaredAs(), u.ManifestFile())
		}
		return edited, err
	})
}

// note reports a lock file, and what would keep it from serving.
func (l *providerLocks) note(ctx context.Context, u *unit.Unit, file driver.LockFile) {
	c := l.command
	shown := c.Project.Files.Display(file.Path)
	first, shared := l.writtenFor[file.Path]
	if !shared {
		l.writtenFor[file.Path] = u.Name
	}
	if file.Changed {
		c.Report.Sayf("wrote %s", shown)
	}
	if file.Changed && shared {
		c.Report.Warn(finding.Warnf(unit.CodePin, "%s was written for unit %s, and then differently for unit %s or another environment", shown, first, u.Name).
			At(u.Position).WithHint("give each its own lock file, as with {{ environment.name }} or {{ unit.name }} in its path"))
	}
	if rule := c.Project.Repo.IgnoreRule(ctx, file.Path); rule.Pattern != "" {
		c.Report.Warn(finding.Warnf(project.CodeInputIgnored, "the line %q makes Git ignore lock files, which nyl needs committed", rule.Pattern).
			At(finding.Position{File: c.Project.Files.Display(rule.File), Line: rule.Line}).WithHint("remove that line, then commit the lock files"))
	}
}

// unitsToLock returns the selected units that have lock files: of the environment asked for, or else of all.
func unitsToLock(ctx context.Context, c *engine.Command) (units []*project.Unit, err error) {
	environments, err := environmentsToLock(ctx, c)
	if err != nil {
		return nil, err
	}
	wanted, found := c.Options.Selection.Units, map[unit.Name]bool{}
	for _, env := range environments {
		for _, name := range env.Declared.Units.Order {
			if found[name] = true; len(wanted) > 0 && !slices.Contains(wanted, name) {
				continue
			}
			s := env.Declared.Unit(ctx, name)
			if _, locks := s.Driver.(driver.Locker); locks {
				units = append(units, s)
			}
		}
	}
	for _, name := range wanted {
		if !found[name] {
			return nil, finding.Usagef("there is no unit %q", name).WithHint("%s", finding.Suggest(name, slices.Sorted(maps.Keys(found))))
		}
	}
	return units, nil
}

func environmentsToLock(ctx context.Context, c *engine.Command) ([]*engine.Environment, error) {
	asked := c.Options.Environment
	if asked == "" {
		return c.AllDeclared(ctx)
	}
	if _, err := c.ChooseEnvironment(ctx, asked); err != nil {
		return nil, err
	}
	env, err := c.WithoutRecords(ctx, asked)
	return []*engine.Environment{env}, err
}
