// Package scaffold finds the root modules of a repository for nyl init, and each
// state that they are run on. Where it can't tell the state, it disables the unit
// instead of guessing.
package scaffold

import (
	"context"
	"io/fs"
	"path"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
)

// Options is what nyl init takes beside proposal.Options.
type Options struct {
	// ListWorkspaces asks the backends, which needs credentials and the network.
	ListWorkspaces bool
}

// Finder returns the finder of nyl init.
func Finder(o Options) proposal.Finder {
	return func(ctx context.Context, r proposal.Repository) (proposal.Proposal, error) {
		atlantis, warnings := readAtlantis(r)
		roots := findRoots(r, atlantis)
		roots, instead, more := leaveTerragrunt(r, roots)
		if warnings = append(warnings, more...); instead != "" {
			return proposal.Proposal{Findings: warnings, Instead: instead}, nil
		}
		warnings = append(warnings, chooseTools(r, roots)...)
		readMentions(r, roots)
		findSettingsFiles(r, roots)
		var all []*instance
		for _, root := range roots {
			for _, s := range root.setups(ctx, o) {
				all = append(all, root.instance(s))
			}
		}
		if len(all) == 0 && len(r.Existing) == 0 {
			warnings = append(warnings, finding.Warnf(proposal.CodeUndecided, "no root module was found in the project folder").
				WithHint("run nyl init in a folder above your modules, or write a unit by hand"))
		}
		found := proposal.Proposal{Findings: warnings, Documents: documents(r, all)}
		if slices.ContainsFunc(all, func(i *instance) bool { return i.awaitsList() && !i.declared }) {
			found.Retry = "init --list-workspaces"
		}
		return found, ctx.Err()
	}
}

// undecided is the reason for which a unit is disabled.
func undecided(format string, args ...any) finding.Finding {
	return finding.Errorf(config.CodeUndecided, format, args...)
}

// doubt is a remark on a unit that may run.
func doubt(format string, args ...any) finding.Finding {
	return finding.Warnf(config.CodeUndecided, format, args...)
}

func asError(f finding.Finding) finding.Finding {
	f.Severity = finding.SeverityError
	return f
}

// readOptional returns nothing for a file that is absent.
func readOptional(disk fs.FS, elements ...string) []byte {
	content, _ := fs.ReadFile(disk, path.Join(elements...))
	return content
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// upwards lists a folder and those above it, as far as the worktree's root.
func upwards(dir string) []string {
	dirs := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func isWithin(name, dir string) bool { return slices.Contains(upwards(name), dir) }
