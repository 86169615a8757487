package forges

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

type giteaServer struct {
	*servers.Gitea
	organisations atomic.Int64

	mutex  sync.Mutex
	tokens map[string]string // by user and scopes
}

func startGitea(t testing.TB) *giteaServer {
	t.Helper()
	return &giteaServer{Gitea: servers.StartGitea(t), tokens: map[string]string{}}
}

// giteaRepository acts through Gitea's API, with none of nyl's own client.
type giteaRepository struct {
	*front
	t      testing.TB
	server *giteaServer
	// organisation owns the repository infra, whose API is under path.
	organisation, path string
}

func (s *giteaServer) NewRepository(t testing.TB) Repository {
	t.Helper()
	target, err := url.Parse(s.URL)
	must(t, err)
	name := fmt.Sprint("acme", s.organisations.Add(1))
	g := &giteaRepository{
		front: startFront(t, forge.Gitea, httputil.NewSingleHostReverseProxy(target)),
		t:     t, server: s, organisation: name, path: "/repos/" + name + "/infra",
	}
	g.call(Owner, "POST /orgs", object{"username": name}, nil)
	g.call(Owner, "POST /orgs/"+name+"/repos", object{"name": "infra", "private": true, "default_branch": "main"}, nil)
	for _, user := range []forge.Login{Author, Alice, Bob, Bot} {
		g.SetRight(user, Write)
	}
	g.SetRight(Reader, Read)
	return g
}

// send makes a request such as "GET /user", and decodes a successful answer.
func (g *giteaRepository) send(user forge.Login, password, request string, body object, answer any) (status int, text []byte) {
	g.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	encoded, err := json.Marshal(body)
	must(g.t, err)
	r, err := http.NewRequest(method, g.server.URL+"/api/v1"+path, bytes.NewReader(encoded))
	must(g.t, err)
	r.Header.Set("Content-Type", "application/json")
	r.SetBasicAuth(string(user), password)
	response, err := http.DefaultClient.Do(r)
	must(g.t, err)
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	must(g.t, err)
	if answer != nil && response.StatusCode < http.StatusMultipleChoices {
		must(g.t, json.Unmarshal(text, answer))
	}
	return response.StatusCode, text
}

func (g *giteaRepository) mustSend(user forge.Login, password, request string, body object, answer any) {
	g.t.Helper()
	if status, text := g.send(user, password, request, body, answer); status >= http.StatusMultipleChoices {
		g.t.Fatalf("%s as %s: %d %s", request, user, status, text)
	}
}

func (g *giteaRepository) call(as forge.Login, request string, body object, answer any) {
	g.t.Helper()
	g.mustSend(as, g.token(as, "all"), request, body, answer)
}

// token makes the user too, at the first call.
func (g *giteaRepository) token(user forge.Login, scopes ...string) string {
	g.t.Helper()
	s := g.server
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, exists := s.tokens[string(user)]; !exists {
		g.mustSend("admin", s.AdminToken, "POST /admin/users", object{
			"username": user, "email": user + "@example.com", "password": servers.GiteaPassword, "must_change_password": false,
		}, nil)
		s.tokens[string(user)] = ""
	}
	key := fmt.Sprint(user, scopes)
	if s.tokens[key] == "" {
		var made struct{ SHA1 string }
		g.mustSend(user, servers.GiteaPassword, fmt.Sprintf("POST /users/%s/tokens", user), object{"name": key, "scopes": scopes}, &made)
		s.tokens[key] = made.SHA1
	}
	return s.tokens[key]
}

func (g *giteaRepository) Token(user forge.Login) string {
	g.t.Helper()
	if user == Bot {
		return g.token(Bot, "write:repository", "write:issue", "read:user", "read:organization")
	}
	return g.token(user, "all")
}

func (g *giteaRepository) ReadOnlyToken() string {
	g.t.Helper()
	return g.token(Bot, "read:repository", "read:issue", "read:user", "read:organization")
}

func (g *giteaRepository) Settings() forge.Settings {
	return forge.Settings{Kind: forge.Gitea, URL: g.url, Repository: g.organisation + "/infra"}
}

func (g *giteaRepository) GitURL() string { return g.server.URL + "/" + g.organisation + "/infra.git" }

func credentialHelper(token string) string {
	return fmt.Sprintf("!f() { echo username=token; echo password=%s; }; f", token)
}

func (g *giteaRepository) Clone(as forge.Login, options ...string) *testenv.Repo {
	g.t.Helper()
	clone := testenv.Clone(g.t, g.GitURL(), append([]string{"--config=credential.helper=" + credentialHelper(g.Token(as))}, options...)...)
	startOnMain(clone)
	return clone
}

// startOnMain names the unborn branch of an empty clone, which not every server does.
func startOnMain(clone *testenv.Repo) {
	if clone.Git("for-each-ref", "--count=1") == "" {
		clone.Git("symbolic-ref", "HEAD", "refs/heads/main")
	}
}

func (g *giteaRepository) Push(from *testenv.Repo, branch string) {
	g.t.Helper()
	from.Git("push", "--quiet", "--force", "origin", "HEAD:refs/heads/"+branch)
	commit := from.Git("rev-parse", "HEAD")
	g.awaitBranch(Owner, g.path, branch, commit)
	var pull giteaPull
	if status, _ := g.send(Owner, g.Token(Owner), "GET "+g.path+"/pulls/main/"+branch, nil, &pull); status == http.StatusOK && pull.State == "open" {
		g.await("the pull request to follow its branch", func() bool {
			return strings.HasPrefix(from.Git("ls-remote", "origin", fmt.Sprintf("refs/pull/%d/head", pull.Number)), commit)
		})
	}
}

func (g *giteaRepository) awaitBranch(as forge.Login, path, branch, commit string) {
	g.t.Helper()
	g.await("Gitea to notice the push", func() bool {
		var found struct{ Commit struct{ ID string } }
		g.send(as, g.Token(as), "GET "+path+"/branches/"+branch, nil, &found)
		return found.Commit.ID == commit
	})
}

// await asks slowly, since Gitea needs the processor for what is awaited.
func (g *giteaRepository) await(what string, done func() bool) {
	g.t.Helper()
	harness.WaitFor(g.t, what, func() bool {
		if done() {
			return true
		}
		time.Sleep(200 * time.Millisecond)
		return false
	})
}

type giteaPull struct {
	Number      forge.Number
	State       string
	MergeCommit git.CommitID `json:"merge_commit_sha"`
	Head        struct {
		Label string
		SHA   git.CommitID
	}
}

func (g *giteaRepository) pull(n forge.Number) (pull giteaPull) {
	g.t.Helper()
	g.call(Owner, fmt.Sprintf("GET %s/pulls/%d", g.path, n), nil, &pull)
	return pull
}

func (g *giteaRepository) run(gitToken string) run {
	return run{settings: g.Settings(), token: g.Token(Bot), gitURL: g.GitURL(), authorize: func(checkout *testenv.Repo) {
		checkout.Git("config", "credential.helper", credentialHelper(gitToken))
	}}
}

func (g *giteaRepository) PullRequestJob(n forge.Number) Job {
	g.t.Helper()
	r, pull := g.run(g.ReadOnlyToken()), g.pull(n)
	r.ref, r.branch, r.pull = fmt.Sprintf("refs/pull/%d/head", n), pull.Head.Label, forge.PullRequest{Number: n, Head: pull.Head.SHA}
	return r.job(g.t)
}

func (g *giteaRepository) BranchJob(branch string) Job {
	g.t.Helper()
	r := g.run(g.Token(Bot))
	r.ref, r.branch = "refs/heads/"+branch, branch
	return r.job(g.t)
}
