// Package update rewrites the files that pin what units run: source locks and provider locks. It writes no state.
package update

import (
	"context"
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/report"
	"nyl/internal/source"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// SourceLocks pins each remote source to the commit that its revision names now, or to the content of its module.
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
		// Every source is resolved before any file is written.
		changes := map[string]map[unit.Name]string{}
		r := resolver{command: c}
		var updates []string
		for _, pin := range pins {
			now, err := r.resolve(ctx, pin)
			if err != nil {
				return at(err, pin.Position)
			}
			if now.pin != now.written {
				if changes[pin.File] == nil {
					changes[pin.File] = map[unit.Name]string{}
				}
				changes[pin.File][pin.Unit] = now.pin
				updates = append(updates, string(pin.Unit)+": "+now.follows+" is now "+now.pin)
			}
		}
		for _, file := range slices.Sorted(maps.Keys(changes)) {
			if err := editManifest(c, file, func(content []byte) ([]byte, error) { return unit.RewritePins(content, changes[file]) }); err != nil {
				return at(err, finding.Position{File: c.Project.Files.Display(file)})
			}
		}
		c.Report.Messages = updates
		c.Report.Sayf("%s of %d updated", words.Count(len(updates), "source lock"), len(pins))
		return nil
	})
}

// resolver finds what sources name now, and asks for each once.
type resolver struct {
	command  *engine.Command
	commits  parallel.Memo[driver.Remote, git.CommitID]
	packages parallel.Memo[driver.Package, digest.Digest]
}

// resolved is the commit or digest that a source follows, beside the one in its manifest.
type resolved struct{ follows, pin, written string }

func (r *resolver) resolve(ctx context.Context, pin unit.SourcePin) (resolved, error) {
	p := r.command.Project
	if pin.Fields.IsZero() {
		commit, err := r.commits.Get(driver.Remote{Repository: pin.Repository, Revision: pin.Revision}, func() (git.CommitID, error) {
			return source.ResolveRemote(ctx, p.Repo, p.SourceAddress(pin.Repository), pin.Revision)
		})
		return resolved{pin.Revision, string(commit), pin.Commit}, err
	}
	d, _ := p.Drivers.For(pin.Kind)
	fetcher, ok := d.(driver.Fetcher)
	if !ok {
		return resolved{}, finding.Errorf(source.CodeFetch, "a unit of kind %s can't have a source.module", pin.Kind).WithHint("remove it")
	}
	named, err := fetcher.PackageOf(pin.Fields)
	if err != nil || named.IsZero() {
		return resolved{}, err
	}
	content, err := r.packages.Get(driver.Package{Address: named.Address, Version: named.Version}, func() (digest.Digest, error) {
		r.command.Engine.Observer.Notice("fetching " + named.String())
		return source.ResolvePackage(ctx, p.Repo, named, source.FetchWith(fetcher, pin.Fields))
	})
	return resolved{named.String(), string(content), string(named.Digest)}, err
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
			return nil, finding.Usagef("no unit %q has a source to pin", name).WithHint("%s", finding.Suggest(name, pinned))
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
