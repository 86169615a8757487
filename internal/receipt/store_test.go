package receipt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"

	"nyl/internal/testenv"
	"nyl/internal/unit"
)

func TestLocalStateStartsByItself(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		repo := testenv.NewRepo(t)
		check(t, os.RemoveAll(filepath.Join(repo.Dir, ".git")))
		repo.Git("init", "-q", "--object-format="+format)
		s := open(t, repo, "")
		write(t, s)
		if refs := repo.Git("for-each-ref"); refs != "" {
			t.Fatalf("a run with no change wrote %s", refs)
		}
		write(t, s, put(record("a"), record("a-b"), record("b")), Change{Subject: "forget", Delete: []unit.Name{"b"}})
		wantUnits(t, open(t, repo, ""), "a", "a-b")
		if envs := must(s.Environments(t.Context()))(t); !slices.Equal(envs, []unit.EnvironmentName{prod}) {
			t.Errorf("got environments %v", envs)
		}
		repo.Git("fsck", "--strict")
	}
}

func TestOneLocalWriter(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	s, other := open(t, repo, ""), open(t, repo, "")
	w := lock(t, s)
	_, err := other.Lock(t.Context(), prod, LockOptions{Who: "bob"})
	if busy := findingOf(t, err, CodeBusy); !strings.Contains(busy.Message, "ada (reconcile") {
		t.Errorf("the holder is not named: %v", busy)
	}
	if holder := holderOf(t, other); holder == nil || holder.Who != "ada" {
		t.Errorf("got holder %v", holder)
	}
	next := must(other.Lock(t.Context(), prod, LockOptions{Wait: patience, Waiting: func(Holder) { check(t, w.Close()) }}))(t)
	check(t, next.Close())
	if w.Commit(t.Context(), put(record("a"))) == nil {
		t.Error("a closed writer wrote")
	}
}

func TestLookingIsNotWriting(t *testing.T) {
	t.Parallel()
	s := open(t, newProject(t), "")
	ctx, stop := context.WithCancel(t.Context())
	var looker sync.WaitGroup
	defer looker.Wait()
	defer stop()
	looker.Go(func() {
		for range 3000 {
			_, _ = s.cloneLocks.cloneHolder(ctx, prod)
		}
	})
	for range 50 {
		check(t, must(s.cloneLocks.lockClone(ctx, prod, Holder{}))(t).release())
	}
}

func TestWriterOutlivesItsContextAndAStaleRefLock(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	s := open(t, repo, "")
	ctx, cancel := context.WithCancel(t.Context())
	w := must(s.Lock(ctx, prod, LockOptions{}))(t)
	cancel()
	repo.Write(".git/"+localState+".lock", "")
	check(t, w.Commit(t.Context(), put(record("a"))))
	check(t, w.Close())
	wantUnits(t, s, "a")
}

func TestChangesShareACommitAndKeepTheirEntries(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	s := open(t, repo, "")
	w := lock(t, s)
	const forged = "why\n\nChange: forged\nBy: eve\nUnits: b"
	var writers sync.WaitGroup
	w.turn.Lock()
	for i, name := range []unit.Name{"a", "a-b", "b"} {
		writers.Go(func() {
			if err := w.Commit(t.Context(), Change{Subject: "run\n" + string(name), Body: forged + "\x00", Put: []*Record{record(name)}}); err != nil {
				t.Error(err)
			}
		})
		eventually(t, func() bool {
			w.queueMu.Lock()
			defer w.queueMu.Unlock()
			return len(w.queue) > i
		})
	}
	w.turn.Unlock()
	writers.Wait()
	if count := repo.Git("rev-list", "--count", localState); count != "1" {
		t.Errorf("got %s commits", count)
	}
	all := must(s.History(t.Context(), prod, "", 0))(t)
	want := Entry{Commit: all[0].Commit, At: all[0].At, Who: "ada", Units: []unit.Name{"b"}, Subject: "run b", Body: forged}
	if len(all) != 3 || !reflect.DeepEqual(all[0], want) {
		t.Fatalf("got %+v", all)
	}
	check(t, w.Commit(t.Context(), put(record("a-b"))))
	for _, limit := range []int{0, 1} {
		if got := must(s.History(t.Context(), prod, "b", limit))(t); !reflect.DeepEqual(got, []Entry{want}) {
			t.Errorf("got %+v", got)
		}
	}
	if got := must(s.History(t.Context(), prod, "", 2))(t); len(got) != 2 || got[0].Subject != "put" {
		t.Errorf("got %+v", got)
	}
}

func TestAPatientChangeGoesOutWithTheNextOrAlone(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	s := open(t, repo, "")
	w := lock(t, s)
	willRetry := put(record("a"))
	willRetry.Patience = time.Hour
	committed := make(chan error)
	go func() { committed <- w.Commit(t.Context(), willRetry) }()
	eventually(t, func() bool {
		w.queueMu.Lock()
		defer w.queueMu.Unlock()
		return len(w.queue) == 1
	})
	check(t, w.Commit(t.Context(), put(record("b"))))
	check(t, <-committed)
	alone := put(record("c"))
	alone.Patience = time.Millisecond
	check(t, w.Commit(t.Context(), alone))
	wantUnits(t, s, "a", "b", "c")
	if count := repo.Git("rev-list", "--count", localState); count != "2" {
		t.Errorf("got %s commits", count)
	}
}

func TestUnfitChangesAreRefused(t *testing.T) {
	t.Parallel()
	s := open(t, newProject(t), "")
	w := lock(t, s)
	for _, change := range []Change{
		put(&Record{Name: "a"}), put(record("../a")), put(sent("a", Source{Tree: "HEAD"})),
		{Rescued: map[unit.Name][]byte{"a": []byte(`{"in": "clear"}`)}},
	} {
		if w.Commit(t.Context(), change) == nil {
			t.Errorf("stored %+v", change)
		}
	}
	check(t, w.Commit(t.Context(), put(record("b"))))
	wantUnits(t, s, "b")
}

func TestRescuedStateFollowsItsRecord(t *testing.T) {
	t.Parallel()
	s := open(t, newProject(t), "")
	key, stranger := must(age.GenerateX25519Identity())(t), must(age.GenerateX25519Identity())(t)
	_, err := Seal(nil, []string{key.String()})
	if strings.Contains(findingOf(t, err, CodeRescue).Error(), key.String()) {
		t.Error("the error shows a private key")
	}
	sealed := must(Seal([]byte("native"), []string{key.Recipient().String()}))(t)
	old, renamed := record("a"), record("b")
	old.Rescue = &Rescue{Attempt: "1", Sealed: true}
	renamed.Rescue = old.Rescue
	write(t, s,
		Change{Put: []*Record{old}, Rescued: map[unit.Name][]byte{"a": sealed}},
		Change{Put: []*Record{renamed}, Delete: []unit.Name{"a"}})
	stored := must(localStore(s.at).Rescued(t.Context(), prod, "b"))(t)
	if plain := must(Unseal(stored, []byte(key.String())))(t); string(plain) != "native" {
		t.Errorf("got %q", plain)
	}
	_, err = Unseal(stored, []byte(stranger.String()))
	wantCode(t, err, CodeRescue)
	write(t, s, put(record("b")))
	for _, name := range []unit.Name{"a", "b"} {
		_, err = s.Rescued(t.Context(), prod, name)
		wantCode(t, err, CodeRescue)
	}
}

func TestObjectsArePackedAndNoneIsLost(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	repo.Write("loose", "the user's, and unreachable")
	unreachable := repo.Git("hash-object", "-w", "loose")
	s := open(t, repo, "")
	var changes []Change
	for i := range tidyPeriod {
		changes = append(changes, put(manyRecords(fmt.Sprint(i), 1)...))
	}
	write(t, s, changes...)
	if counts := repo.Git("count-objects", "-v"); !strings.HasPrefix(counts, "count: 0\n") || !strings.Contains(counts, "\npacks: 1\n") {
		t.Errorf("loose: %s", counts)
	}
	repo.Git("cat-file", "-e", unreachable)
}
