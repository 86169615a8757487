// Package update rewrites the files that pin what units run: source locks and provider locks. It writes no state.
package update

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/durable"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/report"
	"nyl/internal/source"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// SourceLocks pins each remote source to the commit that its revision names now.
func SourceLocks(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	return e.InTree(ctx, "update source-locks", o, func(c *engine.Command) error {
		candidates, err := c.Project.Candidates(ctx)
		if err != nil {
			return err
		}
		pins, findings := unit.SourcePins(c.Project.Files, c.Project.Config, candidates, c.Engine.Drivers.Infos())
		if err := c.Report.Note(findings); err != nil {
			return err
		}
		if pins, err = selectPins(pins, o.Selection.Units); err != nil {
			return err
		}
		// Every revision is resolved before any file is written.
		commits := map[string]map[unit.Name]string{}
		var resolved parallel.Memo[driver.Remote, git.CommitID]
		var updates []string
		for _, pin := range pins {
			commit, err := resolved.Get(driver.Remote{Repository: pin.Repository, Revision: pin.Revision}, func() (git.CommitID, error) {
				return source.ResolveRemote(ctx, c.Project.Repo, c.Project.SourceAddress(pin.Repository), pin.Revision)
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
		for _, file := range slices.Sorted(maps.Keys(commits)) {
			if err := rewritePins(filepath.Join(c.Project.Repo.Root, filepath.FromSlash(file)), commits[file]); err != nil {
				return at(err, finding.Position{File: c.Project.Files.Display(file)})
			}
		}
		c.Report.Messages = updates
		c.Report.Sayf("%s of %d updated", words.Count(len(updates), "source lock"), len(pins))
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
			return nil, finding.Usagef("no unit %q has a source in another repository", name).WithHint("%s", finding.Suggest(name, pinned))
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
	return durable.WriteFile(path, content, info.Mode().Perm())
}
