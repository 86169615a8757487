//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/testenv"
	"nyl/test/forges"
	"nyl/test/harness"
)

// team is a repository on a forge, with shared state, and the people who work in it.
type team struct {
	forges.Repository
	t *testing.T
	// desk is the author's clone. Its native states and its cues are those of every job.
	desk *harness.Project
}

func environmentManifest(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// newTeam pushes a project with these environments and no unit. On GitHub its state is beside the source, where a
// pull request's job can only read it. Elsewhere it has a repository of its own, since a push to Gitea starts three large processes.
func newTeam(t *testing.T, server forges.Server, environments string) *team {
	t.Helper()
	m, state := &team{Repository: server.NewRepository(t), t: t}, "origin"
	m.desk = harness.NewProject(t).In(m.Clone(forges.Author))
	if m.Settings().Kind != forge.GitHub {
		state = testenv.TempDir(t)
		m.desk.Git("init", "--quiet", "--bare", state)
	}
	m.desk.Write("nyl.toml", fmt.Sprintf("[state]\nrepository = %q\n", state))
	m.desk.Write("environments.yaml", environments)
	m.push("main")
	m.desk.Run("state", "init").Want(0)
	return m
}

// reviewed is an environment that takes only what was approved and merged.
func reviewed() string { return environmentManifest("prod", "protectedRefs: [main], review: {}") }

func (m *team) job(given forges.Job) *harness.Project {
	m.t.Helper()
	job := m.desk.In(given.Checkout)
	job.Setenv(given.Environ...)
	return job
}

// laptop is a clone outside any CI, with a user's token, whose nyl.toml names the forge.
func (m *team) laptop(user forge.Login) *harness.Project {
	m.t.Helper()
	p, s := m.desk.In(m.Clone(forges.Author)), m.Settings()
	p.Write("nyl.toml", p.Read("nyl.toml")+fmt.Sprintf("[forge]\nkind = %q\nurl = %q\nrepository = %q\nbot = %q\n", s.Kind, s.URL, s.Repository, forges.Bot))
	p.Setenv(forge.TokenVariable + "=" + m.Token(user))
	return p
}

// run runs nyl in a job, and sees that the token is in none of its output.
func (m *team) run(job *harness.Project, status int, args ...string) harness.Report {
	m.t.Helper()
	report := job.JSON(status, args...)
	if strings.Contains(report.Result.Stdout+report.Result.Stderr, job.Getenv(forge.TokenVariable)) {
		m.t.Fatalf("the token is in the output of %s", report.Result)
	}
	return report
}

func (m *team) plan(n forge.Number, status int) harness.Report {
	m.t.Helper()
	return m.run(m.job(m.PullRequestJob(n)), status, "pr", "plan")
}

func (m *team) check(n forge.Number, status int) harness.Report {
	m.t.Helper()
	return m.run(m.job(m.PullRequestJob(n)), status, "pr", "check")
}

func (m *team) apply(status int, flags ...string) harness.Report {
	m.t.Helper()
	return m.run(m.job(m.BranchJob("main")), status, append([]string{"reconcile", "--approve-reviews"}, flags...)...)
}

// fromMain puts the author's clone at the tip of main.
func (m *team) fromMain() *testenv.Repo {
	m.t.Helper()
	m.desk.Git("fetch", "--quiet", "origin", "main")
	m.desk.Git("checkout", "--quiet", "--detach", "FETCH_HEAD")
	return m.desk.Repo
}

// push commits what the author has written, and pushes it.
func (m *team) push(branch string) git.CommitID {
	m.t.Helper()
	commit := m.desk.Commit("Work on " + branch)
	m.Push(m.desk.Repo, branch)
	return git.CommitID(commit)
}

// propose opens a pull request with what write changes on main, and returns its head too.
func (m *team) propose(branch string, write func()) (forge.Number, git.CommitID) {
	m.t.Helper()
	m.fromMain()
	write()
	head := m.push(branch)
	return m.Open(forges.Author, branch), head
}

func (m *team) approve(as forge.Login, n forge.Number) {
	m.t.Helper()
	if !m.Review(as, n, forge.Approved) {
		m.t.Fatalf("the forge refused the review of %s", as)
	}
}

// writeCommand writes a unit that is cheap to plan, and that counts its runs under a word.
func (m *team) writeCommand(name, word string) {
	m.t.Helper()
	m.desk.Write(name+".yaml", harness.Manifest("Command", name, fmt.Sprintf("command: [cue, count, %s]", word), "files: []"))
}

func (m *team) writeModule(name, main string, fields ...string) {
	m.t.Helper()
	m.desk.WriteModule(name, main)
	m.desk.Write(name+".yaml", harness.OpenTofu.Unit(name, fields...))
}

// posts returns nyl's comments on a topic.
func (m *team) posts(n forge.Number, topic string) (posts []forge.Comment) {
	m.t.Helper()
	for _, comment := range m.Comments(n) {
		if strings.Contains(comment.Body, m.Token(forges.Bot)) {
			m.t.Fatalf("the token is in a comment:\n%s", comment.Body)
		}
		if comment.Author.Login.Is(forges.Bot) && strings.HasPrefix(comment.Body, "<!-- nyl "+topic+" ") {
			posts = append(posts, comment)
		}
	}
	return posts
}

// wantPost ends the test unless there are so many comments on a topic, and the last has each text. It returns that one.
func (m *team) wantPost(n forge.Number, topic string, count int, texts ...string) forge.Comment {
	m.t.Helper()
	posts := m.posts(n, topic)
	if len(posts) != count {
		m.t.Fatalf("pull request %d has %d %s comments, want %d: %.2000v", n, len(posts), topic, count, posts)
	}
	for _, text := range texts {
		if !strings.Contains(posts[count-1].Body, text) {
			m.t.Fatalf("the comment lacks %q:\n%.5000s", text, posts[count-1].Body)
		}
	}
	return posts[count-1]
}

func (m *team) wantStatus(commit git.CommitID, state forge.StatusState, text string) {
	m.t.Helper()
	if got := m.Statuses(commit)["nyl/main"]; got.State != state || !strings.Contains(got.Description, text) {
		m.t.Fatalf("the status is %+v, want %s with %q", got, state, text)
	}
}

func (m *team) wantReason(r harness.Report, name, text string) {
	m.t.Helper()
	if u := r.Units[name]; u.State != "awaiting-approval" || !strings.Contains(strings.Join(u.Reasons, "\n"), text) {
		m.t.Errorf("%s is %s, want it to wait with %q: %q", name, u.State, text, u.Reasons)
	}
}

func (m *team) wantApproval(r harness.Report, name, by string, n forge.Number) {
	m.t.Helper()
	if got, want := r.Units[name].Approval, (harness.Approval{By: by, Digest: r.Units[name].ChangeDigest, Reviewed: true, PullRequest: int(n)}); got != want {
		m.t.Fatalf("the receipt of %s has %+v, want %+v", name, got, want)
	}
}
