package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const (
	teamStateRef = "refs/heads/nyl-state/main/default/state"
	teamLeaseRef = "refs/heads/nyl-state/main/default/lease"
)

// team is a project on a Git server, in the clone of the person who pushes it.
type team struct {
	*harness.Project
	server *testenv.GitServer
}

// newTeam pushes the manifests, and starts the shared state in origin.
func newTeam(t *testing.T, manifests ...string) team {
	t.Helper()
	tm := newTeamWithoutState(t, manifests...)
	tm.shareIn("origin")
	tm.Run("state", "init").Want(0)
	return tm
}

// newTeamWithoutState has nothing committed yet.
func newTeamWithoutState(t *testing.T, manifests ...string) team {
	t.Helper()
	tm := team{harness.NewProject(t), testenv.StartGitServer(t)}
	tm.server.Authorize(tm.Repo, testenv.GitWriter)
	tm.Git("remote", "add", "origin", tm.server.URL)
	tm.Write("units.yaml", strings.Join(manifests, ""))
	return tm
}

func (tm team) shareIn(repository string) {
	tm.Write("nyl.toml", fmt.Sprintf("[state]\nrepository = %q\n", repository))
	tm.push("Share the state")
}

// push commits the worktree, and force-pushes the branch.
func (tm team) push(message string) (commit string) {
	commit = tm.Commit(message)
	tm.Git("push", "--quiet", "--force", "origin", "HEAD")
	return commit
}

// runner returns a checkout as CI makes it: shallow, of one branch, detached, and with no identity.
func (tm team) runner(cloneOptions ...string) *harness.Project {
	r := tm.In(tm.server.Clone(append([]string{"--depth=1"}, cloneOptions...)...))
	r.Git("checkout", "--quiet", "--detach")
	for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
		r.Unsetenv(name)
	}
	r.Setenv("CI=true")
	return r
}

// serverRefs lists the server's refs with their commits.
func (tm team) serverRefs() string { return tm.server.Bare.Git("for-each-ref") }

// teamUnit is a Command that counts its runs under its name, and then takes the steps.
func teamUnit(name, steps string, fields ...string) string {
	command := strings.Join(strings.Fields("cue count "+name+" "+steps), ", ")
	return harness.Manifest("Command", name, append([]string{
		"command: [" + command + "]", "teardown: [cue, count, undo-" + name + "]",
	}, fields...)...)
}

func teamEnvironment(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func (tm team) wantJournal(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(tm.Journal(), " "); got != want {
		t.Fatalf("these ran: %q, want %q", got, want)
	}
}

func teamWantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
