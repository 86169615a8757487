package promotion

import (
	"slices"
	"time"

	"nyl/internal/digest"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// NextPass returns the pass to record now that a reconcile of a commit has left every
// unit current with these records. It is nil if the last one says the same.
func NextPass(last *receipt.Pass, commit git.CommitID, records map[unit.Name]*receipt.Record, now time.Time) *receipt.Pass {
	versions := map[string]digest.Value{}
	for name, r := range records {
		if v := versionOf(r); v != absent {
			versions[string(name)] = digest.String(string(v))
		}
	}
	next := &receipt.Pass{Commit: commit, At: now, Receipts: digest.Of(digest.Object(versions))}
	// An environment that runs nothing proves nothing.
	if len(versions) == 0 || last != nil && last.Commit == commit && last.Receipts == next.Receipts {
		return nil
	}
	return next
}

// Pass is a recorded pass with the state that holds its receipts.
type Pass struct {
	receipt.Pass
	State git.CommitID
	Tree  git.TreeID
}

// Passes is an environment's passes, newest first.
type Passes []Pass

// PassesIn finds them among the versions of its header, which are newest first too.
func PassesIn(headers []receipt.HeaderVersion) (passes Passes) {
	for _, version := range headers {
		recorded := version.Header.Pass
		if recorded == nil {
			continue
		}
		if n := len(passes); n > 0 && passes[n-1].Commit == recorded.Commit && passes[n-1].At.Equal(recorded.At) {
			passes = passes[:n-1] // a later header that only carried it on
		}
		passes = append(passes, Pass{*recorded, version.Commit, version.Tree})
	}
	return passes
}

// Commits returns the commits that have passed, the latest to do so first.
func (passes Passes) Commits() (commits []git.CommitID) {
	seen := map[git.CommitID]bool{}
	for _, pass := range passes {
		if !seen[pass.Commit] {
			commits, seen[pass.Commit] = append(commits, pass.Commit), true
		}
	}
	return commits
}

// Ahead returns the passes of other commits that came after the last one of a commit
// which was taken at some time. If that commit never passed, they are those after the time.
func (passes Passes) Ahead(commit git.CommitID, taken time.Time) Passes {
	if at := slices.IndexFunc(passes, func(pass Pass) bool { return pass.Commit == commit }); at >= 0 {
		return passes[:at]
	}
	return slices.DeleteFunc(slices.Clone(passes), func(pass Pass) bool { return pass.At.Before(taken) })
}

// Timelines returns a timeline that holds a state, and starts no later than a time.
type Timelines func(state git.CommitID, since time.Time) ([]receipt.Moment, error)

// Prove judges a commit by a rule. Of several passes, the first that is proven counts,
// so that nothing which is built later can take the place of what was tested. With none, the latest does.
func (passes Passes) Prove(rule unit.Promotion, commit git.CommitID, timelines Timelines, now time.Time) (Proof, error) {
	proof, span := Proof{Rule: rule, Commit: commit}, time.Duration(rule.Soak)
	for i, pass := range slices.Backward(passes) {
		if pass.Commit != commit {
			continue
		}
		timeline, err := timelines(pass.State, pass.At.Add(-span-time.Second)) // a commit's time is rounded down
		if err != nil {
			return proof, err
		}
		if proof.Pass, proof.Soak = &passes[i], Judge(timeline, pass.State, span, now); proof.Progress == Proven {
			break
		}
	}
	return proof, nil
}
