package receipt

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/internal/unit"
)

const previewRefs = "refs/heads/nyl-previews/main/prod/"

func openPreviews(t *testing.T, repo *testenv.Repo, repository string) *Store {
	t.Helper()
	return openAt(t, repo, Location{Repository: repository, Previews: true})
}

func remove(t *testing.T, s *Store, units ...unit.Name) {
	t.Helper()
	w := lock(t, s)
	check(t, w.Commit(t.Context(), Change{Subject: "tear down", Delete: units}))
	check(t, w.Remove(t.Context()))
	check(t, w.Close())
}

func TestOnlyAPreviewThatOwnsNothingIsRemoved(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	declared, previews := open(t, repo, ""), openPreviews(t, repo, "")
	write(t, previews, put(sent("a", commitSource(repo, "one"))))
	if names := must(declared.Environments(t.Context()))(t); len(names) > 0 {
		t.Errorf("the declared environments' store sees %v", names)
	}
	for want, s := range map[string]*Store{"is no preview": declared, "still has units": previews} {
		w := lock(t, s)
		if err := w.Remove(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		check(t, w.Close())
	}
	remove(t, previews, "a")
	if refs := repo.Git("for-each-ref"); strings.Contains(refs, "nyl") {
		t.Errorf("these refs are left:\n%s", refs)
	}
}

func TestAPreviewThatWasTakenDownIsToldFromOneThatWasLost(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	server, repo := newServer(t)
	writer, reader := openPreviews(t, repo, "origin"), openPreviews(t, server.Clone(), "origin")
	check(t, writer.InitPreviews(t.Context(), "ada"))
	write(t, writer, put(record("a")))
	wantUnits(t, reader, "a")

	remove(t, writer, "a")
	write(t, writer, put(record("b")), put(record("c")))
	wantUnits(t, reader, "b", "c")

	tip := server.Bare.Git("rev-parse", previewRefs+"state")
	server.Bare.Git("update-ref", previewRefs+"state", tip+"~")
	wantCode(t, readError(t, reader), CodeRewound)
	server.Bare.Git("update-ref", "-d", previewRefs+"state")
	wantCode(t, readError(t, reader), CodeRewound)
	server.Bare.Git("update-ref", previewRefs+"state", tip)

	remove(t, writer, "b", "c")
	wantUnits(t, reader)
	if got := server.Bare.Git("for-each-ref", "--format=%(refname)", "refs/heads/nyl-previews"); got != "refs/heads/nyl-previews/main/_project" {
		t.Errorf("these refs are left:\n%s", got)
	}
}

func TestAServerWithoutAtomicPushesMayStopARemovalAtAnyRef(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	server, repo := newServer(t)
	server.Bare.Git("config", "receive.advertiseAtomic", "false")
	source := commitSource(repo, "one")
	for _, ref := range []string{"/sources", "/_known/prod", "/state", "/lease"} {
		s := openPreviews(t, repo, "origin")
		write(t, s, put(sent("a", source)))
		server.PreReceive(`read old new ref; case "$new $ref" in 00000000*` + ref + ") exit 1;; esac\n")
		w := lock(t, s)
		check(t, w.Commit(t.Context(), Change{Subject: "tear down", Delete: []unit.Name{"a"}}))
		wantCode(t, w.Remove(t.Context()), CodeWrite)
		_ = w.Close() // it fails where the lease can't be deleted
		server.PreReceive("")

		if got := fmt.Sprint(must(s.Previews(t.Context()))(t)); got != "[prod]" {
			t.Fatalf("stopped at %s, the previews are %s", ref, got)
		}
		remove(t, s)
		if left := server.Bare.Git("for-each-ref", "refs/heads/nyl-previews"); left != "" {
			t.Fatalf("stopped at %s, these refs are left:\n%s", ref, left)
		}
	}
}

func TestAnotherRepositorysPreviewsAreRefused(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	store := cheapest(t)
	ours, _ := newServer(t)
	theirs, _ := newServer(t)
	// The servers' own addresses differ only in their ports, as two transports of one repository would.
	ours.URL, theirs.URL = "file://"+ours.Bare.Dir, "file://"+theirs.Bare.Dir
	check(t, openPreviews(t, theirs.Clone("--depth=1"), store.URL).InitPreviews(t.Context(), "ada"))
	must(openPreviews(t, theirs.Clone("--depth=1"), store.URL).Previews(t.Context()))(t)
	_, err := openPreviews(t, ours.Clone("--depth=1"), store.URL).Previews(t.Context())
	wantCode(t, err, CodeForeign)
}
