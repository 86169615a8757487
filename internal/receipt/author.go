package receipt

import (
	"context"
	"slices"
	"strings"

	"nyl/internal/git"
	"nyl/internal/unit"
)

// newBatch returns a batch for the refs that hold the state. Only a host asks for
// signatures, so local state goes without, and needs no key.
func (s *Store) newBatch() *git.Batch {
	committer := s.at.Committer
	committer.Sign = committer.Sign && s.Shared()
	return s.at.Repo.NewBatch(committer)
}

// recommit makes a local state's history anew with the configured author and
// signature, since a host judges every commit of a push. It moves the local refs
// before anything is published, so that the two sides never differ.
func (s *Store) recommit(ctx context.Context, env unit.EnvironmentName, tip git.CommitID) (git.CommitID, error) {
	if s.at.Committer == (git.Committer{}) {
		return tip, nil
	}
	history, err := s.at.Repo.Log(ctx, tip, "", 0)
	if err != nil {
		return "", err
	}
	batch := s.newBatch()
	var remade git.CommitID
	for _, entry := range slices.Backward(history) {
		commit := git.Commit{Tree: entry.Tree, Parent: remade, Message: entry.Message, At: entry.At}
		// The history tells who mended the state by hand from the commit's author.
		if author := git.Identity(entry.Author); !strings.HasPrefix(entry.Message, titlePrefix) && author.Valid() {
			commit.Author = author
		}
		if remade, err = batch.Commit(ctx, commit); err != nil {
			return "", s.writeFailure(err)
		}
	}
	// Should the machine stop between the two refs, a seen ref that is gone does
	// no harm, while one that names the old history would pass for a rewind.
	local := localStore(s.at)
	return remade, local.publish(ctx, leaseTries, batch,
		git.RefUpdate{Name: local.names().seen(env), Unchecked: true},
		git.RefUpdate{Name: local.names().state(env), Old: tip, New: remade})
}
