package testenv

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// wantFailure runs a program that must fail, and say so in these words.
func wantFailure(t *testing.T, repo *Repo, words, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(Tool(t, program), args...)
	cmd.Dir, cmd.Env = repo.Dir, repo.environ
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), words) {
		t.Fatalf("%s must fail with %q (%v):\n%s", cmd, words, err, output)
	}
}

func TestGitServerInjectsItsFaults(t *testing.T) {
	t.Parallel()
	server := StartGitServer(t)
	repo := NewRepo(t)
	commit := repo.Commit("First")
	wantFailure(t, repo, "could not read Username", "git", "ls-remote", server.URL)

	server.Authorize(repo, GitReader)
	repo.Git("ls-remote", server.URL)
	wantFailure(t, repo, "403", "git", "push", server.URL, "main")

	server.Authorize(repo, GitWriter)
	server.GoAway()
	wantFailure(t, repo, "unable to access", "git", "push", server.URL, "main")
	server.ComeBack()

	server.DropNextPushAnswer()
	wantFailure(t, repo, "RPC failed", "git", "push", server.URL, "main")
	if got := server.Clone("--depth=1").Git("rev-parse", "HEAD"); got != commit || server.Pushes() != 1 {
		t.Errorf("after %d pushes the server has %s, want %s after one", server.Pushes(), got, commit)
	}
}

func TestStateServerInjectsItsFaults(t *testing.T) {
	t.Parallel()
	server := StartStateServer(t)
	repo := NewRepo(t)
	repo.Write("main.tf.json", `{"terraform": {"backend": {"http": `+server.Backend("a")+`}}, "resource": {"terraform_data": {"a": {}}}}`)
	tofu := func(args ...string) { run(t, repo.Dir, repo.environ, Tool(t, "tofu"), args...) }
	tofu("init")

	server.Lock("a", "lock-id", "another-run")
	wantFailure(t, repo, "lock-id", "tofu", "apply", "-auto-approve")
	server.Unlock("a")

	server.RejectWrites(true)
	wantFailure(t, repo, "errored.tfstate", "tofu", "apply", "-auto-approve")
	server.RejectWrites(false)

	tofu("state", "push", filepath.Join(repo.Dir, "errored.tfstate"))
	if state := string(server.State("a")); !strings.Contains(state, "terraform_data") || server.Locked("a") {
		t.Errorf("locked: %t, state: %s", server.Locked("a"), state)
	}
}
