package receipt

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

func TestRacingWritersLoseNoUpdate(t *testing.T) {
	t.Parallel()
	server, _, s := newShared(t)
	racers := testenv.ByEffort(3, 4)
	var group sync.WaitGroup
	for range racers {
		racer := openAt(t, server.Clone("--depth=1"), Location{Repository: "origin", Backoff: git.Backoff(50 * time.Millisecond)})
		group.Go(func() {
			w, err := racer.Lock(t.Context(), prod, LockOptions{Who: "racer", Wait: patience})
			if err != nil {
				t.Error(err)
				return
			}
			counter := record("counter")
			if last := w.State().Records["counter"]; last != nil {
				counter.Revision = last.Revision
			}
			counter.Revision++
			for _, err := range []error{w.Commit(t.Context(), put(counter)), w.Close()} {
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if got := must(s.Read(t.Context(), prod))(t).Records["counter"].Revision; got != racers {
		t.Errorf("counted %d, want %d", got, racers)
	}
	if holder := holderOf(t, s); holder != nil {
		t.Errorf("%v still holds the lease", holder)
	}
}

func TestPausedHolderCanWriteNothing(t *testing.T) {
	t.Parallel()
	for _, atomic := range testenv.ByEffort([]string{"false"}, []string{"true", "false"}) {
		server, _, s := newShared(t)
		server.Bare.Git("config", "receive.advertiseAtomic", atomic)
		paused := lock(t, s)
		other := open(t, server.Clone(), "origin")
		_, err := other.Lock(t.Context(), prod, LockOptions{Who: "bob"})
		wantCode(t, err, CodeBusy)

		// Its last renewal lies an hour back, and it has not noticed.
		batch := s.refs.newBatch()
		stale := must(paused.lease.renewal(t.Context(), batch, time.Now().Add(-time.Hour)))(t)
		check(t, s.refs.publish(t.Context(), 1, batch, stale))
		paused.lease.tip = stale.New

		next := lock(t, other)
		wantCode(t, paused.Commit(t.Context(), put(record("late"))), CodeLeaseLost)
		<-paused.Lost()
		check(t, paused.Close())
		check(t, next.Commit(t.Context(), put(record("a"))))
		wantUnits(t, s, "a")
		if first := must(s.History(t.Context(), prod, "", 0))(t)[1]; !strings.HasPrefix(first.Subject, "take over the lease of ada") {
			t.Errorf("got %+v", first)
		}
	}
}

func TestBrokenLeaseIsNoticed(t *testing.T) {
	t.Parallel()
	server, _, s := newShared(t)
	w := lock(t, s)
	other := open(t, server.Clone(), "origin")
	if holder := must(other.BreakLease(t.Context(), prod, Note{By: "bob", Reason: "hung"}))(t); holder.Who != "ada" {
		t.Errorf("got %v", holder)
	}
	wantCode(t, w.Commit(t.Context(), put(record("a"))), CodeLeaseLost)
	if last := must(other.History(t.Context(), prod, "", 1))(t)[0]; last.Who != "bob" || last.Body != "reason: hung" {
		t.Errorf("got %+v", last)
	}
	if holder := must(other.BreakLease(t.Context(), prod, Note{}))(t); holder != nil {
		t.Errorf("broke %v", holder)
	}
}

func TestDeadHolderInThisCloneIsReplacedAtOnce(t *testing.T) {
	t.Parallel()
	_, repo, s := newShared(t)
	dead, other := lock(t, s), open(t, repo, "origin")
	if holderOf(t, other) == nil {
		t.Fatal("a live holder is not seen")
	}
	check(t, dead.lock.release())
	if holder := holderOf(t, other); holder != nil {
		t.Fatalf("%v seems alive", holder)
	}
	write(t, other, put(record("a")))
}

func TestLeaseFromAClockFarAheadLapses(t *testing.T) {
	t.Parallel()
	server, _, s := newShared(t)
	lock(t, s)
	other := open(t, server.Clone(), "origin")
	var watched renewalWatch
	_, err := other.leases.acquire(t.Context(), prod, newLease(Holder{}, "other", defaultLease), &watched)
	wantCode(t, err, CodeBusy)
	watched.since = watched.since.Add(-defaultLease)
	must(other.leases.acquire(t.Context(), prod, newLease(Holder{}, "other", defaultLease), &watched))(t)
}

func TestLeaseIsRenewedUntilItCannotBe(t *testing.T) {
	t.Parallel()
	server, _, s := newSharedOver(t, overHTTP)
	w := must(s.Lock(t.Context(), prod, LockOptions{Lease: 16 * time.Second}))(t)
	defer w.Close()
	first := server.Bare.Git("rev-parse", sharedLease)
	eventually(t, func() bool { return server.Bare.Git("rev-parse", sharedLease) != first })
	server.GoAway()
	w.turn.Lock()
	w.expiry.Reset(0) // spares the wait for the rest of the term
	w.turn.Unlock()
	<-w.Lost()
	server.ComeBack()
	wantCode(t, w.Commit(t.Context(), put(record("a"))), CodeLeaseLost)
}

func TestLostAnswers(t *testing.T) {
	t.Parallel()
	server, _, s := newSharedOver(t, overHTTP)
	server.DropNextPushAnswer()
	w := lock(t, s)
	server.DropNextPushAnswer()
	check(t, w.Commit(t.Context(), put(record("a"))))

	// A renewal arrives that the writer took for failed.
	forgotten := w.lease.tip
	check(t, w.publish(t.Context(), 1, s.refs.newBatch(), nil))
	w.lease.tip = forgotten
	check(t, w.Commit(t.Context(), put(record("b"))))

	server.DropNextPushAnswer()
	check(t, w.Close())
	if count := server.Bare.Git("rev-list", "--count", sharedState); count != "2" || server.Bare.Git("for-each-ref", sharedLease) != "" {
		t.Errorf("got %s commits, and refs:\n%s", count, server.Bare.Git("for-each-ref"))
	}
}

func TestRemoteGoesAwayMidRun(t *testing.T) {
	t.Parallel()
	server, _, s := newSharedOver(t, overHTTP)
	w := lock(t, s)
	check(t, w.Commit(t.Context(), put(record("a"))))
	server.GoAway()
	wantCode(t, w.Commit(t.Context(), put(record("b"))), CodeWrite)
	server.ComeBack()
	wantCode(t, w.Commit(t.Context(), put(record("c"))), CodeWrite)
	server.GoAway()
	wantCode(t, w.Close(), CodeWrite)
	server.ComeBack()
	write(t, s, put(record("d")))
	wantUnits(t, s, "a", "d")
}

func TestReadersNeedNoWriteAccessAndNeverCollide(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, _, s := newSharedOver(t, overHTTP)
	clone := testenv.NewRepo(t)
	server.Authorize(clone, testenv.GitReader)
	w := lock(t, s)
	check(t, w.Commit(t.Context(), put(record("a"))))
	var group sync.WaitGroup
	for range 3 {
		reader := open(t, clone, server.URL)
		group.Go(func() {
			state, err := reader.Read(t.Context(), prod)
			if err != nil || state.Records["a"] == nil {
				t.Errorf("got %v, %v", state, err)
			}
			v, _ := reader.snapshots.listChecked(t.Context())
			if holder, err := reader.leases.holderIn(t.Context(), prod, v); holder == nil {
				t.Errorf("no holder: %v", err)
			}
		})
	}
	check(t, w.Commit(t.Context(), put(record("b"))))
	group.Wait()
	check(t, w.Close())
	_, err := open(t, clone, server.URL).Lock(t.Context(), prod, LockOptions{})
	wantCode(t, err, CodeWrite)
}

func TestTheUsersCloneIsLeftAlone(t *testing.T) {
	t.Parallel()
	server, repo, s := newShared(t)
	repo.Git("tag", "-a", "-m", "unpushed", "v1")
	write(t, open(t, server.Clone(), "origin"), put(record("a")))
	for _, setting := range []string{"push.followTags", "push.gpgSign", "commit.gpgSign", "fetch.prune", "log.showSignature"} {
		repo.Git("config", setting, "true")
	}
	for _, hook := range []string{"pre-push", "reference-transaction"} {
		repo.Write(".git/hooks/"+hook, "#!/bin/sh\nexit 1\n")
		check(t, os.Chmod(filepath.Join(repo.Dir, ".git/hooks", hook), 0o700))
	}
	users := func() string {
		return repo.Git("for-each-ref", "refs/heads", "refs/remotes", "refs/tags") + repo.Git("status", "--porcelain") + server.Bare.Git("tag")
	}
	before := users()
	write(t, s, put(record("b")))
	if after := users(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	if _, err := os.Stat(filepath.Join(repo.Dir, ".git/FETCH_HEAD")); err == nil {
		t.Error("FETCH_HEAD was written")
	}
}

func TestOpenAttemptsAreLiveWhileTheirRunIs(t *testing.T) {
	t.Parallel()
	server, repo, s := newShared(t)
	reader, begun := open(t, server.Clone(), "origin"), sent("a", commitSource(repo, "one"))
	begun.Attempt = &Attempt{ID: "one"}
	w := lock(t, s)
	check(t, w.Commit(t.Context(), put(begun)))
	if !must(reader.Read(t.Context(), prod))(t).Live {
		t.Error("the attempt of a run that holds the lease is not live")
	}
	check(t, w.Close())
	if must(reader.Read(t.Context(), prod))(t).Live {
		t.Error("the attempt of a run that has ended is live")
	}

	// A reader's look at the refs may be older than the attempt's end.
	must(reader.Environments(t.Context()))(t)
	must(reader.Environments(t.Context()))(t)
	write(t, s, put(record("a")))
	if must(reader.Read(t.Context(), prod))(t).Records["a"].Attempt != nil {
		t.Error("an attempt that was closed is taken for lost")
	}
}

func TestOneLookServesEveryEnvironment(t *testing.T) {
	thoroughOnly(t)
	t.Parallel()
	server, _, s := newSharedOver(t, overHTTP)
	write(t, s, put(record("a")))
	must(s.Environments(t.Context()))(t)
	server.GoAway()
	wantUnits(t, s, "a")
	must(s.Read(t.Context(), "staging"))(t)
	wantCode(t, readError(t, s), git.CodeUnreachable)
}
