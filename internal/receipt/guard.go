package receipt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
	"nyl/internal/unit/exact"
)

// guards refuse a state that was rewound, is another project's, or is not the only one.
type guards struct {
	at     Location
	refs   *stateRefs
	search *stateSearch
}

// checkContinuity refuses a state that has lost commits, or is gone.
func (g *guards) checkContinuity(ctx context.Context, env unit.EnvironmentName, v view) error {
	n := g.refs.names()
	ref := n.state(env)
	tip, seen, known := v.tips[ref], v.clone[n.seen(env)], v.tips[n.known(env)]
	if tip == "" && known != "" {
		return g.rewound(env, v, "is gone")
	}
	if seen == "" || seen == tip {
		return nil
	}
	if ended, err := g.takenDownSince(ctx, seen, known); ended || err != nil {
		return err
	}
	if tip == "" {
		return g.rewound(env, v, "is gone")
	}
	if ok, err := g.continues(ctx, tip, seen); ok || err != nil {
		return err
	}
	return g.rewound(env, v, fmt.Sprintf("was rewound: it no longer holds commit %.12s, which this clone has seen", seen))
}

// continues reports whether a state's history holds an earlier commit.
func (g *guards) continues(ctx context.Context, tip, earlier git.CommitID) (bool, error) {
	if ok, err := g.at.Repo.History().Reaches(ctx, tip, earlier); ok || err != nil {
		return ok, err
	}
	if err := g.refs.fetchHistory(ctx, tip); err != nil {
		return false, err
	}
	return g.at.Repo.History().Reaches(ctx, tip, earlier)
}

func (g *guards) rewound(env unit.EnvironmentName, v view, what string) error {
	n := g.refs.names()
	ref, seen := n.state(env), n.seen(env)
	restore := fmt.Sprintf("`git update-ref %s %s`", ref, seen)
	if g.refs.shared() {
		restore = fmt.Sprintf("`git push --force %s %s:%s`", g.refs.pushTarget(), seen, ref)
	}
	var accept []string
	if v.clone[seen] == "" {
		restore += ", in a clone that has used it"
	} else {
		accept = append(accept, fmt.Sprintf("`git update-ref -d %s`", seen))
	}
	if v.tips[ref] == "" && v.tips[n.known(env)] != "" {
		accept = append(accept, fmt.Sprintf("`git push %s :%s`", g.refs.pushTarget(), n.known(env)))
	}
	return finding.Errorf(CodeRewound, "the state of environment %q, %s, %s", env, g.refs.describe(ref), what).
		WithHint("restore it with %s; or, to accept that nyl forgets what was lost, run %s", restore, strings.Join(accept, " and "))
}

// checkOtherSide refuses to go on as if there were no state on the side that
// state.repository does not name.
func (g *guards) checkOtherSide(ctx context.Context, env unit.EnvironmentName, v view) error {
	if g.at.Previews {
		return nil // a preview is looked for on both sides, and stays where it is found
	}
	if g.refs.shared() {
		return g.checkPublished(ctx, env, v)
	}
	if len(v.clone) == 0 {
		err := g.search.checkNotRenamedInClone(ctx)
		if err == nil {
			v.clone, err = g.search.findSharedStates(ctx, false)
		}
		if err != nil {
			return explainBrokenRef(err)
		}
	}
	witness := g.refs.names().asShared().seen(env)
	if v.clone[witness] == "" && v.tips[g.refs.names().state(env)] == "" {
		for ref := range v.clone {
			if strings.HasPrefix(string(ref), "refs/remotes/") && path.Base(path.Dir(string(ref))) == string(env) {
				witness = ref
			}
		}
	}
	if v.clone[witness] == "" {
		return nil
	}
	return finding.Errorf(CodeDiverged, "environment %q has a shared state, but state.repository is not set", env).
		WithHint("set it again in nyl.toml; or go on alone with a copy: `git update-ref %s %s && git update-ref -d %[2]s`", g.refs.names().state(env), witness)
}

// checkFirstWrite refuses to start a local state until the remotes have said that they hold no shared one.
func (g *guards) checkFirstWrite(ctx context.Context, env unit.EnvironmentName, v view) error {
	if g.refs.shared() || g.at.Previews || len(v.clone) > 0 {
		return nil
	}
	if found, err := g.search.findSharedStates(ctx, true); len(found) == 0 {
		return err
	}
	return g.checkOtherSide(ctx, env, v)
}

// checkPublished refuses local state that the shared state does not hold.
func (g *guards) checkPublished(ctx context.Context, env unit.EnvironmentName, v view) error {
	local := g.refs.names().asLocal()
	own, tip := v.clone[local.state(env)], v.tips[g.refs.names().state(env)]
	if own == "" {
		return nil
	}
	if tip == "" {
		return finding.Errorf(CodeUninitialised, "environment %q has a state in this clone that is not in %s", env, g.refs.remote.URL()).
			WithHint("publish it with `nyl state init`")
	}
	if ok, err := g.continues(ctx, tip, own); ok || err != nil {
		return err
	}
	return finding.Errorf(CodeDiverged, "environment %q has one state in this clone and another in %s", env, g.refs.remote.URL()).
		WithHint("see what the local one records with `git log -p %s`; to give it up, run `git update-ref -d %[1]s && git update-ref -d %s`",
			local.state(env), local.seen(env))
}

// checkOwner refuses the state of another project: all its units would seem to have left.
func (g *guards) checkOwner(ctx context.Context, env unit.EnvironmentName, h Header) error {
	where := g.refs.describe(g.refs.names().state(env))
	if h.Project != g.at.Project || h.Environment != env {
		return finding.Errorf(CodeForeign, "%s holds the state of project %q, environment %q", where, h.Project, h.Environment).
			WithHint("move that ref back to where it was; to rename, correct %s in a commit on top of it", headerFile)
	}
	if h.Folder == g.at.Folder {
		return nil
	}
	switch name, err := g.projectIn(ctx, h.Folder); {
	case err != nil:
		return finding.Errorf(CodeForeign, "%s was written from folder %q, and nyl can't tell whether a project is still there: %s", where, h.Folder, oneLine(err.Error())).
			WithHint("make the nyl.toml in that folder readable, or remove it if the project has moved")
	case name == g.at.Project:
		return finding.Errorf(CodeForeign, "%s belongs to the project in folder %q, which is also named %q", where, h.Folder, h.Project).
			WithHint("give this project a name of its own: set project.name in its nyl.toml")
	}
	return nil
}

// projectIn returns the name of the project in a folder, or "" if there is none.
func (g *guards) projectIn(ctx context.Context, folder string) (unit.ProjectName, error) {
	content, err := g.readConfig(ctx, path.Join(folder, unit.ConfigFile))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	config, faults := exact.ParseTOML(unit.ConfigFile, exact.Decode(content))
	if faults != nil {
		return "", faults
	}
	return unit.ProjectName(cmp.Or(config.Field("project", "name").Text, "main")), nil
}

// readConfig reads a file of the worktree, even one that a sparse checkout hides.
func (g *guards) readConfig(ctx context.Context, file string) ([]byte, error) {
	if !filepath.IsLocal(file) {
		return nil, fs.ErrNotExist
	}
	content, absent := os.ReadFile(filepath.Join(g.at.Repo.Root, file)) //nolint:gosec // inside the worktree
	if absent == nil {
		return content, nil
	}
	listed, err := g.at.Repo.Run(ctx, git.Call{Args: []string{"ls-files", "-t", "--", ":(literal)" + file}})
	if err == nil && strings.HasPrefix(string(listed), "S ") {
		return g.at.Repo.ReadObject(ctx, "HEAD:"+file)
	}
	return nil, cmp.Or(err, absent)
}

// checkNewName refuses to start a shared state for a folder whose units are on record under another name.
func (g *guards) checkNewName(ctx context.Context, v view) error {
	if len(g.refs.names().environmentsIn(view{tips: v.tips})) > 0 {
		return nil // only the marker is missing
	}
	if len(v.clone) == 0 {
		if err := g.search.checkNotRenamedInClone(ctx); err != nil {
			return err
		}
	}
	return g.search.checkNotRenamedOnRemote(ctx)
}

// uninitialised explains why state.repository has no marker of the project.
func (g *guards) uninitialised(ctx context.Context, v view) error {
	if err := g.checkNewName(ctx, v); err != nil {
		return err
	}
	return finding.Errorf(CodeUninitialised, "%s holds no state of project %q", g.refs.remote.URL(), g.at.Project).
		WithHint("check state.repository and project.name; if the state is to start there, run `nyl state init`")
}
