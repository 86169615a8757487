package scaffold

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/git"
	"nyl/internal/reconcile"
	"nyl/internal/source"
)

const commandName = "init"

// Options is what nyl init takes.
type Options struct {
	// Dir becomes the project folder, unless it lies in a project already.
	Dir    string
	Kind   driver.Kind
	DryRun bool
}

// Init starts a project, or adds to one the units that it lacks.
func Init(ctx context.Context, engine *reconcile.Engine, o Options) *reconcile.Report {
	report := reconcile.NewReport(commandName)
	dir := cmp.Or(o.Dir, ".")
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return report.Fail(err)
	}
	defer func() { _ = repo.Close() }() // it only ends a reader
	in := Input{Files: driver.Files{Project: repo.Start}, Disk: os.DirFS(repo.Root), Root: repo.Root, Drivers: engine.Drivers, Kind: o.Kind}
	if found, folder, err := source.FindProject(ctx, dir); err == nil {
		_ = found.Close()
		origins, loaded := engine.Origins(ctx, commandName, reconcile.Options{Dir: dir})
		if report = loaded; report.ExitCode != reconcile.ExitDone {
			return report
		}
		in.Files.Project = folder
		for _, name := range slices.Sorted(maps.Keys(origins)) {
			in.Existing = append(in.Existing, Existing{Name: string(name), Dir: origins[name]})
		}
	}
	return report.Fail(propose(ctx, repo, in, o, report))
}

func propose(ctx context.Context, repo *git.Repo, in Input, o Options, report *reconcile.Report) error {
	tree, err := source.Working(ctx, repo)
	if err != nil {
		return err
	}
	in.Files.FS, in.Paths, in.Ignored = tree, tree.Paths(), tree.Ignored
	proposal, err := Plan(in)
	if err == nil && !o.DryRun {
		err = proposal.Write(repo.Root)
	}
	if err != nil {
		return err
	}
	report.Findings = append(report.Findings, proposal.Findings...)
	for _, u := range proposal.Units {
		report.Sayf("found %s: unit %s, of kind %s", u.Dir, u.Name, u.Kind)
	}
	for _, file := range proposal.Files {
		if o.DryRun {
			report.Sayf("would write %s:\n\n%s\n", in.Files.Display(file.Path), file.Content)
		} else {
			report.Sayf("wrote %s", in.Files.Display(file.Path))
		}
	}
	switch {
	case len(proposal.Units) == 0:
		report.Sayf("found no root module that lacks a unit")
	case !o.DryRun:
		report.Sayf("read the new units, deal with any warning, and commit")
		report.Next = nextCommand(o.Dir, proposal.Findings)
	}
	return nil
}
