package scaffold

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/git"
	"nyl/internal/query"
	"nyl/internal/report"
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
func Init(ctx context.Context, e *engine.Engine, o Options) *report.Report {
	result := report.New(commandName)
	dir := cmp.Or(o.Dir, ".")
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return result.Fail(err)
	}
	defer func() { _ = repo.Close() }() // it only ends a reader
	in := Input{Files: driver.Files{Project: repo.Start}, Disk: os.DirFS(repo.Root), Root: repo.Root, Drivers: e.Drivers, Kind: o.Kind}
	if found, folder, err := source.FindProject(ctx, dir); err == nil {
		_ = found.Close()
		origins, loaded := query.Origins(ctx, e, commandName, engine.Options{Dir: dir})
		if result = loaded; result.ExitCode != report.ExitDone {
			return result
		}
		in.Files.Project = folder
		for _, name := range slices.Sorted(maps.Keys(origins)) {
			in.Existing = append(in.Existing, Existing{Name: string(name), Dir: origins[name]})
		}
	}
	return result.Fail(propose(ctx, repo, in, o, result))
}

func propose(ctx context.Context, repo *git.Repo, in Input, o Options, result *report.Report) error {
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
	result.Findings = append(result.Findings, proposal.Findings...)
	for _, u := range proposal.Units {
		result.Sayf("found %s: unit %s, of kind %s", u.Dir, u.Name, u.Kind)
	}
	for _, file := range proposal.Files {
		if o.DryRun {
			result.Sayf("would write %s:\n\n%s\n", in.Files.Display(file.Path), file.Content)
		} else {
			result.Sayf("wrote %s", in.Files.Display(file.Path))
		}
	}
	switch {
	case len(proposal.Units) == 0:
		result.Sayf("found no root module that lacks a unit")
	case !o.DryRun:
		result.Sayf("read the new units, deal with any warning, and commit")
		result.Next = nextCommand(o.Dir, proposal.Findings)
	}
	return nil
}
