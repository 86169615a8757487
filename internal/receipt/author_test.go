package receipt

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

const deployBot git.Identity = "Deploy Bot <deploy@example.com>"

// demand makes a server refuse each new commit that git log does not show as want in a format.
func demand(server *testenv.GitServer, format, want string) {
	server.PreReceive(`while read -r old new ref; do
	case $new in *[!0]*) ;; *) continue ;; esac
	if git log --format='` + format + `' "$new" --not --all | grep -qvxF '` + want + `'; then
		echo "policy: every commit must be ` + want + `" >&2
		exit 1
	fi
done
`)
}

func TestARefusedPushQuotesTheHostAndAKnownAuthorPasses(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, repo, s := newSharedOver(t, overHTTP)
	w := lock(t, s)
	demand(server, "%ae %ce", "deploy@example.com deploy@example.com")
	before := server.Pushes()
	hint := findingOf(t, w.Commit(t.Context(), put(record("a"))), CodeWrite).Hint
	if !strings.Contains(hint, "policy: every commit must be") || strings.Contains(hint, "network") {
		t.Errorf("got the hint %q", hint)
	}
	if pushes := server.Pushes() - before; pushes != git.RefusedTries {
		t.Errorf("it pushed %d times", pushes)
	}
	check(t, w.Close())

	known := openAt(t, repo, Location{Repository: "origin", Committer: git.Committer{Identity: deployBot}})
	write(t, known, put(sent("a", commitSource(repo, "one"))))

	server.Authorize(repo, testenv.GitReader)
	_, err := known.Lock(t.Context(), prod, LockOptions{})
	if hint := findingOf(t, err, CodeWrite).Hint; !strings.Contains(hint, "this account may not push") {
		t.Errorf("got the hint %q", hint)
	}
}

func TestEveryPushedCommitIsSigned(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, repo := newServer(t)
	key := filepath.Join(testenv.TempDir(t), "key")
	check(t, exec.CommandContext(t.Context(), testenv.Tool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	server.Bare.Write("signers", "deploy@example.com "+string(must(os.ReadFile(key+".pub"))(t)))
	server.Bare.Git("config", "gpg.ssh.allowedSignersFile", filepath.Join(server.Bare.Dir, "signers"))
	demand(server, "%G? %ce", "G deploy@example.com")

	// Local state needs no key, and its history is signed when it is published.
	signing := git.Committer{Identity: deployBot, Sign: true}
	write(t, openAt(t, repo, Location{Committer: signing}), put(sent("a", commitSource(repo, "one"))), put(record("b")))
	s := openAt(t, repo, Location{Repository: "origin", Committer: signing})
	repo.Git("config", "gpg.format", "ssh")
	_, err := s.Init(t.Context(), "ada", nil)
	if hint := findingOf(t, err, CodeWrite).Hint; !strings.Contains(hint, "user.signingKey") {
		t.Errorf("got the hint %q", hint)
	}
	repo.Git("config", "user.signingKey", key)
	must(s.Init(t.Context(), "ada", nil))(t)

	// Without an author, the signer's own identity stands.
	repo.Git("config", "user.name", "Deploy Bot")
	repo.Git("config", "user.email", "deploy@example.com")
	s = openAt(t, repo, Location{Repository: "origin", Committer: git.Committer{Sign: true}})
	write(t, s, put(sent("c", commitSource(repo, "two"))))
	if history := must(s.History(t.Context(), prod, "", 0))(t); len(history) != 3 || history[2].Who != "ada" {
		t.Errorf("got the history %+v", history)
	}
	wantUnits(t, s, "a", "b", "c")
	server.Bare.Git("fsck", "--strict")
}
