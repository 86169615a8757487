package receipt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/git"
	"nyl/internal/testenv"
)

// unreachableSource returns a source whose tree no ref reaches, as that of an uncommitted change.
func unreachableSource(repo *testenv.Repo, content string) Source {
	repo.Write("module/main.tf", content)
	repo.Git("add", "module")
	tree := git.TreeID(repo.Git("write-tree"))
	repo.Git("reset", "-q")
	return Source{Tree: tree, Folder: "."}
}

// looseObject returns the file of an object that is not packed.
func looseObject(repo *testenv.Repo, id string) string {
	return filepath.Join(repo.Dir, ".git/objects", id[:2], id[2:])
}

func TestAGcBeforeTheRefMovesLosesNothing(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	s := open(t, repo, "")
	batch, sources := s.refs.newBatch(), sourceRef{ref: s.refs.names().sources(prod)}
	update := must(sources.hold(t.Context(), batch, []git.TreeID{unreachableSource(repo, "one").Tree}))(t)
	release := must(s.refs.storeObjects(t.Context(), batch))(t)
	repo.Git("gc", "--quiet", "--prune=now")
	check(t, s.refs.swap(t.Context(), []git.RefUpdate{update}))
	release()
	repo.Git("fsck", "--connectivity-only")
	if kept := must(filepath.Glob(filepath.Join(repo.Dir, ".git/objects/pack/*.keep")))(t); kept != nil {
		t.Errorf("%v stayed", kept)
	}
}

// A gc decides what is reachable, and only then deletes the other loose objects.
func TestAGcThatStartedBeforeARunLosesNothing(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	reachable := repo.Git("rev-list", "--objects", "--all")
	tracked, untracked := unreachableSource(repo, "one"), unreachableSource(repo, "two")
	untracked.Untracked = true
	write(t, open(t, repo, ""), put(sent("a", tracked)), put(sent("b", untracked)))
	for id := range strings.FieldsSeq(repo.Git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")) {
		if !strings.Contains(reachable, id) {
			check(t, os.RemoveAll(looseObject(repo, id)))
		}
	}
	repo.Git("fsck", "--connectivity-only")
	wantUnits(t, open(t, repo, ""), "a", "b")
}

func TestASourceThatLostAFileIsNotRecorded(t *testing.T) {
	t.Parallel()
	repo := newProject(t)
	source := unreachableSource(repo, "one")
	check(t, os.Remove(looseObject(repo, repo.Git("rev-parse", string(source.Tree)+":module/main.tf"))))
	s := open(t, repo, "")
	wantCode(t, lock(t, s).Commit(t.Context(), put(sent("a", source))), CodeWrite)
	wantUnits(t, s)
}
