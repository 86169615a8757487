// Package forge defines what nyl needs of GitHub, GitLab and Gitea, and finds
// out from a CI job's variables which of them to ask. It calls none itself:
// client.Open(job), in package forge/client, returns the Forge that does.
// A merge request is a pull request here.
package forge

import (
	"context"
	"strings"
	"time"

	"nyl/internal/git"
)

// Forge is one repository on a forge, as one token sees it. It is safe for
// concurrent use.
//
// A list is whole or it is an error, and an answer that could not be had is
// never a "no" or a "yes". Passing faults have been retried. Each error is a
// finding with one of this package's codes, or the context's, and never holds the token.
type Forge interface {
	// Self returns the token's owner.
	Self(ctx context.Context) (User, error)

	PullRequest(ctx context.Context, n Number) (PullRequest, error)
	// OpenPullRequests returns them by rising number.
	OpenPullRequests(ctx context.Context) ([]PullRequest, error)
	// MergedBy returns the merged pull requests whose MergeCommit is one of the
	// commits, in the order of the commits. It costs a request for each commit.
	// After a fast-forward on GitLab, any of the pull request's commits stands for its MergeCommit.
	MergedBy(ctx context.Context, commits []git.CommitID) ([]PullRequest, error)

	// Comments returns what people and bots wrote, oldest first.
	Comments(ctx context.Context, n Number) ([]Comment, error)
	// Post adds a comment once, even if the forge's answer is lost.
	Post(ctx context.Context, n Number, body string) (Comment, error)
	Update(ctx context.Context, n Number, id CommentID, body string) (Comment, error)
	// CommentLimit is the most bytes that a body may have.
	CommentLimit() int

	// Reviews returns approvals and requests for changes, oldest first. One
	// person may have several, of which the last is the verdict.
	Reviews(ctx context.Context, n Number) ([]Review, error)
	// CanWrite reports whether the user may push to the repository now.
	CanWrite(ctx context.Context, user User) (bool, error)
	// InTeam is an error for a team that does not exist or that the token can't see.
	InTeam(ctx context.Context, team Team, user User) (bool, error)

	// SetStatus replaces the commit's status of that name.
	SetStatus(ctx context.Context, commit git.CommitID, status Status) error
}

// Number is a pull request's number within its repository.
type Number int

// Login is a user's name.
type Login string

// Is compares two logins as the forges do, without regard to case.
func (l Login) Is(other Login) bool { return l != "" && strings.EqualFold(string(l), string(other)) }

// User is an account. One that has been deleted may have no Login.
type User struct {
	Login Login
	// ID is what GitLab wants in place of the login. Pass on a User as the Forge gave it.
	ID int64
	// Bot is set for the authors that Comments and Reviews return. Gitea marks only its own Actions user.
	Bot bool
}

// Team is "name" within the organisation or group that owns the repository, or
// "organisation/name". On GitLab it is a group's direct members, and with a slash the group's full path.
type Team string

// State says whether a pull request is open.
type State string

// The states of a pull request.
const (
	Open   State = "open"
	Closed State = "closed" // without a merge
	Merged State = "merged"
)

// PullRequest is a pull request as it is now.
type PullRequest struct {
	Number Number
	// URL is its page.
	URL    string
	Author User
	State  State
	// Head is its last commit, and HeadRef the ref by which that can be fetched
	// from the repository, even for a fork or after the branch is deleted.
	Head       git.CommitID
	HeadRef    git.RefName
	HeadBranch string
	// BaseBranch is the branch that it goes into, without refs/heads/.
	BaseBranch string
	// Fork says that the head is in another repository, or in one that is gone.
	Fork bool
	// MergeCommit is the base's tip right after the merge: the merge commit, the
	// squashed one, or the last rebased one. It and MergedAt are zero unless the State is Merged.
	MergeCommit git.CommitID
	MergedAt    time.Time
}

// CommentID names a comment within its pull request.
type CommentID int64

// Comment is a comment on a pull request as a whole. Its times, like a Review's,
// are by the forge's clock and may be whole seconds.
type Comment struct {
	ID  CommentID
	URL string
	// Author wrote the first version. Others may have edited it since.
	Author User
	// Body is as the forge keeps it, which may be without the space around it. Its lines end in "\n".
	Body             string
	Created, Updated time.Time
}

// Edited reports whether the comment has changed since it was posted. On GitLab a reaction counts as a change.
func (c Comment) Edited() bool { return !c.Updated.Equal(c.Created) }

// Verdict is what a review says.
type Verdict string

// The verdicts. A review that only comments is left out.
const (
	Approved         Verdict = "approved"
	ChangesRequested Verdict = "changes-requested"
)

// Review is one person's verdict at one time.
type Review struct {
	Author User
	// Verdict is empty for a dismissed review on GitHub, which does not say what it was.
	Verdict Verdict
	// At is zero for a request for changes on GitLab, which is then that person's only Review.
	At time.Time
	// Dismissed is never set on GitLab, which forgets an approval that is withdrawn.
	Dismissed bool
}

// StatusState is the colour of a commit status.
type StatusState string

// The states of a commit status.
const (
	Pending StatusState = "pending"
	Success StatusState = "success"
	Failure StatusState = "failure"
)

// Status is a commit status.
type Status struct {
	// Name is what a branch protection requires, such as "nyl/plan".
	Name  string
	State StatusState
	// Description is cut to 140 characters.
	Description string
	// URL, if set, is where the status links to.
	URL string
}
