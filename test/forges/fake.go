package forges

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

// fakeServer is GitHub or GitLab. Each of its repositories is a server of its own.
type fakeServer forge.Kind

// fake is what the two have in common: the records behind their APIs, and what people do to them.
type fake struct {
	*front
	t   testing.TB
	git *testenv.GitServer

	// mutex is held by each request and by each method of People.
	mutex    sync.Mutex
	clock    time.Time
	users    []forge.Login // a user's id is the index plus one
	rights   map[forge.Login]Right
	teams    map[forge.Team][]forge.Login
	pulls    []*fakePull
	comments []*fakeComment
	statuses map[git.CommitID]map[string]forge.Status
}

type fakePull struct {
	forge.PullRequest
	// reviews is the whole history.
	reviews []forge.Review
	// commits are those by which it is found.
	commits []git.CommitID
	// squashed is GitLab's squash_commit_sha, and fastForward says that it made no merge commit.
	squashed    git.CommitID
	fastForward bool
}

type fakeComment struct {
	forge.Comment
	pull forge.Number
	// system marks a note that GitLab wrote about an event.
	system bool
}

const fakeRepository = "acme/infra"

func (kind fakeServer) NewRepository(t testing.TB) Repository {
	t.Helper()
	f := &fake{
		t: t, git: testenv.StartGitServer(t), rights: map[forge.Login]Right{},
		teams: map[forge.Team][]forge.Login{}, statuses: map[git.CommitID]map[string]forge.Status{},
	}
	api := gitHubAPI(f)
	if forge.Kind(kind) == forge.GitLab {
		api = gitLabAPI(f)
	}
	f.front = startFront(t, forge.Kind(kind), api)
	for _, user := range []forge.Login{Owner, Author, Alice, Bob, Bot} {
		f.SetRight(user, Write)
	}
	f.SetRight(Reader, Read)
	return f
}

func (f *fake) lock() (unlock func()) {
	f.mutex.Lock()
	return f.mutex.Unlock
}

// tick returns a time for an event, a second or more after the last.
func (f *fake) tick() time.Time {
	f.clock = f.clock.Add(time.Second)
	if now := time.Now().UTC().Truncate(time.Second); now.After(f.clock) {
		f.clock = now
	}
	return f.clock
}

func (f *fake) user(login forge.Login) forge.User {
	if !slices.Contains(f.users, login) {
		f.users = append(f.users, login)
	}
	return forge.User{Login: login, ID: int64(slices.Index(f.users, login) + 1), Bot: strings.HasSuffix(string(login), "[bot]")}
}

func (f *fake) Settings() forge.Settings {
	return forge.Settings{Kind: f.kind, URL: f.url, Repository: fakeRepository}
}

func (*fake) Token(user forge.Login) string { return fmt.Sprintf("fake-token-%x", user) }

func (*fake) ReadOnlyToken() string { return "fake-token-for-reading" }

func (f *fake) SetRight(user forge.Login, right Right) {
	defer f.lock()()
	f.rights[f.user(user).Login] = right
}

func (f *fake) AddTeam(name forge.Team, members ...forge.Login) {
	defer f.lock()()
	f.teams[name] = members
}

func (f *fake) pull(n forge.Number) *fakePull {
	f.t.Helper()
	if n < 1 || int(n) > len(f.pulls) {
		f.t.Fatalf("there is no pull request %d", n)
	}
	return f.pulls[n-1]
}

func (f *fake) Review(as forge.Login, n forge.Number, verdict forge.Verdict) bool {
	f.t.Helper()
	defer f.lock()()
	pull := f.pull(n)
	if f.kind == forge.GitHub && pull.Author.Login == as {
		return false
	}
	if f.kind == forge.GitLab {
		f.withdraw(pull, as)
		f.addComment(as, n, "reviewed this merge request").system = true
	}
	pull.reviews = append(pull.reviews, forge.Review{Author: f.user(as), Verdict: verdict, At: f.tick()})
	return true
}

func (*fake) withdraw(pull *fakePull, reviewer forge.Login) {
	pull.reviews = slices.DeleteFunc(pull.reviews, func(r forge.Review) bool { return r.Author.Login == reviewer })
}

func (f *fake) Dismiss(n forge.Number, reviewer forge.Login) {
	f.t.Helper()
	defer f.lock()()
	pull := f.pull(n)
	for i, review := range slices.Backward(pull.reviews) {
		if review.Author.Login != reviewer {
			continue
		}
		if pull.reviews[i].Dismissed = true; f.kind == forge.GitLab {
			f.withdraw(pull, reviewer)
		}
		return
	}
	f.t.Fatalf("%s has not reviewed pull request %d", reviewer, n)
}

func (f *fake) addComment(as forge.Login, n forge.Number, body string) *fakeComment {
	now, id := f.tick(), forge.CommentID(len(f.comments)+1)
	page := fmt.Sprintf("%s#issuecomment-%d", f.pulls[n-1].URL, id)
	if f.kind == forge.GitLab {
		page = fmt.Sprintf("%s#note_%d", f.pulls[n-1].URL, id)
	}
	comment := &fakeComment{pull: n, Comment: forge.Comment{ID: id, URL: page, Author: f.user(as), Body: body, Created: now, Updated: now}}
	f.comments = append(f.comments, comment)
	return comment
}

func (f *fake) Comment(as forge.Login, n forge.Number, body string) forge.CommentID {
	f.t.Helper()
	defer f.lock()()
	return f.addComment(as, f.pull(n).Number, body).ID
}

func (f *fake) EditComment(n forge.Number, id forge.CommentID, body string) {
	f.t.Helper()
	defer f.lock()()
	if id < 1 || int(id) > len(f.comments) || f.comments[id-1].pull != n {
		f.t.Fatalf("pull request %d has no comment %d", n, id)
	}
	f.comments[id-1].Body, f.comments[id-1].Updated = body, f.tick()
}

func (f *fake) Close(n forge.Number) {
	f.t.Helper()
	defer f.lock()()
	f.pull(n).State = forge.Closed
}

func (f *fake) Comments(n forge.Number) []forge.Comment {
	defer f.lock()()
	var comments []forge.Comment
	for _, comment := range f.comments {
		if comment.pull == n && !comment.system {
			comments = append(comments, comment.Comment)
		}
	}
	return comments
}

func (f *fake) setStatus(commit git.CommitID, status forge.Status) {
	if f.statuses[commit] == nil {
		f.statuses[commit] = map[string]forge.Status{}
	}
	f.statuses[commit][status.Name] = status
}

func (f *fake) Statuses(commit git.CommitID) map[string]forge.Status {
	defer f.lock()()
	return maps.Clone(f.statuses[commit])
}
