// Package forges lets a test act as people on a forge. Gitea is the real server.
// GitHub and GitLab are fakes that follow their documentation, over real bare
// repositories. All listen on loopback and give pages of three items, so that every
// test pages. Every method fails the test on an error.
package forges

import (
	"testing"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

// The people of every Repository.
const (
	Owner  forge.Login = "olivia" // administers it, merges and dismisses
	Author forge.Login = "arthur" // may write
	Alice  forge.Login = "alice"  // may write
	Bob    forge.Login = "bob"    // may write
	Reader forge.Login = "rita"   // may only read
	Bot    forge.Login = "nyl-bot"
)

// Right is what a user may do in a repository.
type Right string

// The rights.
const (
	Read  Right = "read"
	Write Right = "write"
	// ReadByTeam is Read as a member of a team, which Gitea lists among the assignees as if it could write.
	ReadByTeam Right = "read-by-team"
)

// MergeMethod is how a pull request gets into its base.
type MergeMethod string

// The ways to merge.
const (
	MergeCommit MergeMethod = "merge"
	Squash      MergeMethod = "squash"
	Rebase      MergeMethod = "rebase"
)

// Server is a running forge. Any number of subtests may use it at once.
type Server interface {
	// NewRepository returns an empty private repository, in an organisation of
	// its own. Its default branch is main.
	NewRepository(t testing.TB) Repository
}

// Start starts a forge that stops with the test. Gitea takes some seconds, and
// needs `scripts/tools.sh integration`.
func Start(t testing.TB, kind forge.Kind) Server {
	t.Helper()
	if kind == forge.Gitea {
		return startGitea(t)
	}
	return fakeServer(kind)
}

// Repository is one repository on a forge. Reviews, comments and edits each get
// a later time than all that went before, although a forge counts whole seconds.
type Repository interface {
	People
	Faults

	// Settings is the table [forge] for this repository, without a bot.
	Settings() forge.Settings
	// Token is a user's token for the API. The Bot's has no more rights than docs/ci.md asks for.
	Token(user forge.Login) string
	// ReadOnlyToken is a token of the Bot that can't comment or set a status.
	ReadOnlyToken() string
	// GitURL holds no credential.
	GitURL() string
	// Clone returns a clone that fetches and pushes as the user. The options are for `git clone`.
	Clone(as forge.Login, options ...string) *testenv.Repo
	// Push pushes the clone's HEAD to a branch, by force, and returns when the
	// branch's pull request shows it. After a plain `git push` it may not.
	Push(from *testenv.Repo, branch string)

	// PullRequestJob is a job for a pull request: on GitHub its test merge is checked
	// out, and elsewhere its head. Git may only fetch.
	PullRequestJob(n forge.Number) Job
	// BranchJob is a job for the tip of a branch. Git may push.
	BranchJob(branch string) Job
}

// People is what people do on a forge's pages, and what they see there.
type People interface {
	// SetRight gives a user, who may be new, this right in place of any other.
	// On the fakes, a login that ends in "[bot]" is a bot's.
	SetRight(user forge.Login, right Right)
	// AddTeam makes a team in the repository's organisation. It gives no rights.
	AddTeam(name forge.Team, members ...forge.Login)

	// Open opens a pull request from a branch that has been pushed, into main.
	Open(as forge.Login, branch string) forge.Number
	// OpenFromFork pushes the clone's HEAD to a fork of the user's, and opens a pull request from there.
	OpenFromFork(as forge.Login, from *testenv.Repo) forge.Number
	// Review reports whether the forge took the review: only GitLab takes the author's own.
	Review(as forge.Login, n forge.Number, verdict forge.Verdict) bool
	// Dismiss dismisses the user's last review. On GitLab the user withdraws it.
	Dismiss(n forge.Number, reviewer forge.Login)
	Comment(as forge.Login, n forge.Number, body string) forge.CommentID
	// EditComment edits anybody's comment, as the Owner.
	EditComment(n forge.Number, id forge.CommentID, body string)
	// Merge merges as the Owner, and returns the new tip of main.
	Merge(n forge.Number, method MergeMethod) git.CommitID
	Close(n forge.Number)

	// Comments returns what people and bots wrote, oldest first.
	Comments(n forge.Number) []forge.Comment
	// Statuses returns a commit's latest status of each name.
	Statuses(commit git.CommitID) map[string]forge.Status
}

// Faults spoils the API's answers to nyl. Git and the People are not affected.
// A text such as "POST" or "/reviews" picks the requests whose method and path hold it.
type Faults interface {
	// Fail answers the next such requests with the status, and with a message that quotes the token.
	// 429 is the forge's own kind of rate limit, with Retry-After: 1. A negative count is for ever.
	Fail(text string, status, count int)
	// LoseAnswer carries out the next such request, and then cuts the connection.
	LoseAnswer(text string)
	// GoAway cuts every connection.
	GoAway()
	// Mend ends all faults.
	Mend()
	// Requests returns the method and path of each request so far.
	Requests() []string
}

// Job is what a forge's CI gives a job.
type Job struct {
	// Checkout is a fresh clone of depth 1 with a detached HEAD. Its remote is origin.
	Checkout *testenv.Repo
	// Environ is the CI's variables and NYL_FORGE_TOKEN, the Bot's, as NAME=value.
	Environ []string
}
