package testenv

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// GitPassword is the password of both accounts of a GitServer. It must never
// show in anything that nyl prints or records.
const GitPassword = "git-server-password"

// GitAccount is a user of a GitServer.
type GitAccount string

// The accounts of a GitServer.
const (
	GitWriter GitAccount = "writer"
	GitReader GitAccount = "reader" // may fetch, but not push
)

// GitServer serves one repository, empty at first, through git http-backend on
// loopback. Every request needs a credential.
type GitServer struct {
	URL  string // holds no credential: see Authorize and Clone
	Bare *Repo  // the served repository, to inspect or to tamper with

	t        testing.TB
	backend  http.Handler
	away     atomic.Bool
	dropNext atomic.Bool
	pushes   atomic.Int64
}

// StartGitServer starts a server that stops with the test.
func StartGitServer(t testing.TB) *GitServer {
	t.Helper()
	bare := emptyFolder(t)
	bare.Git("init", "--quiet", "--bare", "--initial-branch=main")
	bare.Git("config", "http.receivepack", "true")
	bare.configure()

	const path = "/repository.git"
	s := &GitServer{Bare: bare, t: t, backend: &cgi.Handler{
		Path:   Tool(t, "git"),
		Args:   []string{"http-backend"},
		Root:   path,
		Dir:    bare.Dir,
		Env:    append([]string{"GIT_PROJECT_ROOT=" + bare.Dir, "GIT_HTTP_EXPORT_ALL=1"}, bare.environ...),
		Stderr: t.Output(),
	}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL + path
	return s
}

// Authorize gives a repository the account's credential, through a credential helper.
func (s *GitServer) Authorize(repo *Repo, account GitAccount) {
	repo.t.Helper()
	repo.Git("config", "credential.helper", credentialHelper(account))
}

// Clone returns a clone that may push, made with options for `git clone`.
func (s *GitServer) Clone(options ...string) *Repo {
	s.t.Helper()
	return Clone(s.t, s.URL, append([]string{"--config=credential.helper=" + credentialHelper(GitWriter)}, options...)...)
}

// GoAway makes the server cut every connection, until ComeBack.
func (s *GitServer) GoAway() { s.away.Store(true) }

// ComeBack undoes GoAway.
func (s *GitServer) ComeBack() { s.away.Store(false) }

// DropNextPushAnswer makes the server carry out the next push and then cut the
// connection, so that the client takes it for failed.
func (s *GitServer) DropNextPushAnswer() { s.dropNext.Store(true) }

// PreReceive installs a shell script as the hook that judges each push.
func (s *GitServer) PreReceive(script string) {
	s.t.Helper()
	s.Bare.Write("hooks/pre-receive", "#!/bin/sh\n"+script)
	if err := os.Chmod(filepath.Join(s.Bare.Dir, "hooks/pre-receive"), 0o700); err != nil { //nolint:gosec // git runs it
		s.t.Fatal(err)
	}
}

// Pushes counts the pushes that reached the repository, accepted or not.
func (s *GitServer) Pushes() int { return int(s.pushes.Load()) }

func credentialHelper(account GitAccount) string {
	return fmt.Sprintf("!f() { echo username=%s; echo password=%s; }; f", account, GitPassword)
}

func (s *GitServer) serve(w http.ResponseWriter, r *http.Request) {
	if s.away.Load() {
		panic(http.ErrAbortHandler)
	}
	user, password, _ := r.BasicAuth()
	writing := strings.HasSuffix(r.URL.RequestURI(), "git-receive-pack")
	switch {
	case password != GitPassword:
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "a credential is needed", http.StatusUnauthorized)
	case writing && GitAccount(user) != GitWriter:
		http.Error(w, "this account may not push", http.StatusForbidden)
	default:
		s.forward(w, r, writing)
	}
}

func (s *GitServer) forward(w http.ResponseWriter, r *http.Request, writing bool) {
	// Git sends a large push in chunks, which CGI can't take.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := r.Clone(r.Context())
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	// Before a large push, Git probes with a lone flush packet.
	if writing && len(body) > len("0000") {
		s.pushes.Add(1)
		if s.dropNext.Swap(false) {
			s.backend.ServeHTTP(httptest.NewRecorder(), request)
			cutAnswer(w)
		}
	}
	s.backend.ServeHTTP(w, request)
}

// cutAnswer ends the connection after the headers. With no answer at all, the
// client's HTTP library would send the request again by itself.
func cutAnswer(w http.ResponseWriter) {
	_ = http.NewResponseController(w).Flush() // the connection is being cut anyway
	panic(http.ErrAbortHandler)
}
