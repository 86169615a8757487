package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"nyl/internal/ancestry"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/source"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Command is one command's view of a project: one tree, its state, and the report in the making.
type Command struct {
	// Name is the command's words, such as "state mv".
	Name    string
	Engine  *Engine
	Options Options
	Project *project.Project
	Store   *receipt.Store
	// Previews have stores of their own.
	Previews *Previews
	// Ancestry judges the commits of the project's repository.
	Ancestry *ancestry.Checker
	Runner   runner.Runner
	Report   *report.Report
	// Operator names who runs nyl.
	Operator func() string

	environments parallel.Memo[unit.EnvironmentName, *Environment]
	// waited is how long it has waited for locks.
	waited time.Duration
	// selected and stops are set by InEnvironments: the units of a narrowed selection, and why it gave up on an environment.
	selected map[unit.ID]bool
	stops    map[unit.EnvironmentName]error
}

// NewCommand returns a command that has no project yet.
func (e *Engine) NewCommand(name string, o Options) *Command {
	c := &Command{Name: name, Engine: e, Options: o, Report: report.New(name)}
	c.Previews = &Previews{command: c, opened: map[unit.EnvironmentName]*Preview{}}
	return c
}

// InTree runs a command on a project whose manifests are not yet read.
func (e *Engine) InTree(ctx context.Context, name string, o Options, do func(*Command) error) *report.Report {
	c := e.NewCommand(name, o)
	if o.Source != "" && o.Worktree {
		return c.Report.Fail(finding.Usagef("--source and --worktree name two different trees").WithHint("give one of them"))
	}
	repo, folder, err := source.FindProject(ctx, cmp.Or(o.Dir, "."))
	if err != nil {
		return c.Report.Fail(err)
	}
	defer func() { _ = repo.Close() }() // it only ends a reader
	c.Operator = sync.OnceValue(func() string { return e.identify(context.WithoutCancel(ctx), repo) })
	if err := c.open(ctx, project.Location{Repo: repo, Folder: folder, Revision: o.Source}); err != nil {
		return c.Report.Fail(err)
	}
	defer c.Runner.Close()
	err = do(c)
	for _, store := range append(c.Previews.inUse(), c.Store) {
		c.Report.Warn(store.Warnings(context.WithoutCancel(ctx))...)
	}
	return c.Report.Fail(err)
}

// InProject runs a command on a project with valid manifests.
func (e *Engine) InProject(ctx context.Context, name string, o Options, do func(*Command) error) *report.Report {
	return e.InTree(ctx, name, o, func(c *Command) error {
		if err := c.loadManifests(ctx); err != nil {
			return err
		}
		return do(c)
	})
}

func (c *Command) loadManifests(ctx context.Context) error {
	warnings, err := c.Project.LoadManifests(ctx)
	if err != nil {
		return err
	}
	c.Report.Warn(warnings...)
	if known, asked := c.Project.Manifests.RunnerNames(), c.Options.Runner; asked != "" && !slices.Contains(known, asked) {
		return finding.Usagef("there is no Runner %q", asked).WithHint("%s", finding.Suggest(asked, known))
	}
	return nil
}

// InEnvironment runs a command on the chosen environment, and then gives up its lock, if it took it.
func (e *Engine) InEnvironment(ctx context.Context, name string, o Options, do func(*Environment) error) *report.Report {
	return e.InProject(ctx, name, o, func(c *Command) error {
		chosen, err := c.ChooseEnvironment(ctx, o.Environment)
		if err != nil {
			return err
		}
		c.Report.Environment = chosen
		env, err := c.Environment(ctx, chosen)
		if err != nil {
			return err
		}
		defer env.Unlock()
		return do(env)
	})
}

func (c *Command) open(ctx context.Context, at project.Location) error {
	p, warnings, err := project.Open(ctx, at, c.Engine.Drivers, c.Engine.Environ)
	if err != nil {
		return err
	}
	c.Report.Warn(warnings...)
	if as := c.Options.StateAs; as != nil {
		p.Config.StateRepository, p.Config.StateCommitter = as.StateRepository, as.StateCommitter
	}
	c.Project, c.Runner, c.Report.Project = p, c.Engine.NewRunner(p), p.Config.Name
	c.Store, err = receipt.Open(ctx, receipt.Location{
		Repo: p.Repo, Project: p.Config.Name, Folder: at.Folder, Repository: p.Config.StateRepository, Committer: p.Config.StateCommitter,
		Offline: c.Options.Offline,
	})
	if err != nil {
		return err
	}
	c.Ancestry = &ancestry.Checker{
		Repo: p.Repo, Backoff: git.DefaultBackoff,
		StateRepository: p.Config.StateRepository, StateBranches: []string{receipt.BranchFolder, receipt.PreviewBranchFolder}, StartedFrom: c.Store.StartedFrom,
	}
	return nil
}

// ChooseEnvironment returns the environment that was asked for, or the only one.
func (c *Command) ChooseEnvironment(ctx context.Context, asked unit.EnvironmentName) (unit.EnvironmentName, error) {
	declared := c.Project.Manifests.EnvironmentNames()
	switch {
	case asked == "" && len(declared) == 1:
		return declared[0], nil
	case asked == "" && len(declared) == 0:
		return "", c.Previews.onlyTemplates()
	case asked == "":
		return "", finding.Usagef("the project has several environments: %s", words.Join(declared)).WithHint("choose one with -e, or set NYL_ENVIRONMENT")
	case slices.Contains(declared, asked):
		return asked, nil
	}
	known, err := c.AllEnvironments(ctx)
	if err != nil {
		return "", err
	}
	if !slices.Contains(known, asked) {
		return asked, c.Previews.choose(ctx, asked, known)
	}
	return asked, nil
}

// UnknownEnvironment is the error for a name that is not among the known ones.
func UnknownEnvironment(asked unit.EnvironmentName, known []unit.EnvironmentName) error {
	f := finding.Usagef("there is no environment %q", asked)
	if strings.ContainsAny(string(asked), ",*?[") {
		return f.WithHint("-e takes one name; plan, reconcile, status, verify, sync and graph take several with --environments")
	}
	return f.WithHint("%s", finding.SuggestCautiously(asked, known))
}

// AllEnvironments returns the declared environments and those left only in the state.
func (c *Command) AllEnvironments(ctx context.Context) ([]unit.EnvironmentName, error) {
	recorded, err := c.Store.Environments(ctx)
	all := slices.Concat(recorded, c.Project.Manifests.EnvironmentNames())
	slices.Sort(all)
	return slices.Compact(all), err
}

// Commands spells the commands that hints name.
func (c *Command) Commands() report.Commands {
	commands := report.Commands{Dir: c.Options.Dir, Unattended: c.Engine.Prompter == nil, Reconcile: c.Previews.ways()}
	if c.Project.Manifests == nil {
		return commands
	}
	if declared := c.Project.Manifests.EnvironmentNames(); len(declared) == 1 {
		commands.Implied = declared[0]
	}
	return commands
}

// Note returns a note by the operator, made now.
func (c *Command) Note(reason string) receipt.Note {
	return receipt.Note{By: c.Operator(), Reason: reason, At: c.Engine.Stamp()}
}

// WarnIfEphemeral warns of a state that will go with a CI job.
func (e *Environment) WarnIfEphemeral() {
	if c := e.Command; c.Engine.Environ.InCI() && !e.Store.Shared() {
		c.Report.Warn(finding.Warnf(CodeStateEphemeral, "CI is set and nyl's state is local, so the receipts will vanish with this checkout").
			WithHint(`set [state] repository = "origin" in nyl.toml, and run nyl state init once`))
	}
}

// WarnOfLeftEnvironments names the other environments that only the state knows:
// no command for a declared one would ever show their units.
func (c *Command) WarnOfLeftEnvironments(ctx context.Context, own unit.EnvironmentName) error {
	names, err := c.AllEnvironments(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == own || c.Project.Declares(name) || c.Report.Environments[name] != nil {
			continue
		}
		left, err := c.Environment(ctx, name)
		if err != nil {
			return err
		}
		live := 0
		for _, r := range left.Ledger.All() {
			if r.Sent != nil && !r.Governing.Retain {
				live++
			}
		}
		if live > 0 {
			c.Report.Warn(finding.Warnf(CodeEnvironmentLeft, "environment %s is no longer declared, and still has %s", name, words.Count(live, "unit")).
				WithHint("see them with: %s", left.Line("status")))
		}
	}
	return nil
}
