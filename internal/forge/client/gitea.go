package client

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdk "gitea.dev/sdk"

	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/git"
)

type gitea struct {
	sdk         *sdk.Client
	owner, name string

	mutex sync.Mutex
	// official says, by the id of each reviewer seen so far, whether Gitea counts a review of theirs.
	official map[int64]bool
}

func newGitea(job forge.Job, web *http.Client) (*gitea, error) {
	g := &gitea{official: map[int64]bool{}}
	g.owner, g.name, _ = strings.Cut(job.Repository, "/")
	var err error
	// With no version, the library asks for none. Forgejo's would mean nothing to it.
	g.sdk, err = sdk.NewClient(job.URL, sdk.SetToken(string(job.Token)), sdk.SetHTTPClient(web), sdk.SetGiteaVersion(""), sdk.SetUserAgent("nyl"))
	return g, err
}

// commentLimit is GitHub's. Gitea has none of its own, but its database may.
func (*gitea) commentLimit() int { return 65536 }

func (*gitea) grant(r right) string {
	switch r {
	case readSelf:
		return "the scope read:user; or set forge.bot in nyl.toml"
	case readComments:
		return "the scope read:issue"
	case readTeams:
		return "the scope read:organization, and an owner who is a member of the team"
	case writeComments:
		return "the scope write:issue"
	case writeStatuses:
		return "the scope write:repository, and an owner with write access"
	}
	return "the scope read:repository, and an owner with access to the repository"
}

func (g *gitea) self(ctx context.Context) (forge.User, error) {
	user, _, err := g.sdk.Users.GetMyUserInfo(ctx)
	return giteaUser(user), err
}

func (g *gitea) findRepository(ctx context.Context) error {
	_, _, err := g.sdk.Repositories.GetRepo(ctx, g.owner, g.name)
	return err
}

func (g *gitea) pullRequest(ctx context.Context, n forge.Number) (forge.PullRequest, error) {
	pr, _, err := g.sdk.PullRequests.GetPullRequest(ctx, g.owner, g.name, int64(n))
	return giteaPullRequest(pr), err
}

func (g *gitea) openPullRequests(ctx context.Context) ([]forge.PullRequest, error) {
	prs, err := giteaPages(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return g.sdk.PullRequests.ListRepoPullRequests(ctx, g.owner, g.name, sdk.ListPullRequestsOptions{State: sdk.StateOpen, ListOptions: page})
	})
	return convertAll(prs, giteaPullRequest), err
}

func (g *gitea) pullRequestsOf(ctx context.Context, commit git.CommitID) ([]forge.PullRequest, error) {
	pr, _, err := g.sdk.PullRequests.GetCommitPullRequest(ctx, g.owner, g.name, string(commit))
	return []forge.PullRequest{giteaPullRequest(pr)}, err
}

func (g *gitea) comments(ctx context.Context, n forge.Number) ([]forge.Comment, error) {
	comments, err := giteaPages(func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return g.sdk.Issues.ListIssueComments(ctx, g.owner, g.name, int64(n), sdk.ListIssueCommentOptions{ListOptions: page})
	})
	return convertAll(comments, giteaComment), err
}

func (g *gitea) post(ctx context.Context, n forge.Number, body string) (forge.Comment, error) {
	comment, _, err := g.sdk.Issues.CreateIssueComment(ctx, g.owner, g.name, int64(n), sdk.CreateIssueCommentOption{Body: body})
	return giteaComment(comment), err
}

func (g *gitea) update(ctx context.Context, _ forge.Number, id forge.CommentID, body string) (forge.Comment, error) {
	comment, _, err := g.sdk.Issues.EditIssueComment(ctx, g.owner, g.name, int64(id), sdk.EditIssueCommentOption{Body: body})
	return giteaComment(comment), err
}

func (g *gitea) reviews(ctx context.Context, n forge.Number) ([]forge.Review, error) {
	all, err := giteaPages(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return g.sdk.PullRequests.ListPullReviews(ctx, g.owner, g.name, int64(n), sdk.ListPullReviewsOptions{ListOptions: page})
	})
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var reviews []forge.Review
	for _, found := range all {
		review := forge.Review{Author: giteaUser(found.Reviewer), At: found.Submitted, Dismissed: found.Dismissed}
		switch found.State {
		case sdk.ReviewStateApproved:
			review.Verdict = forge.Approved
		case sdk.ReviewStateRequestChanges:
			review.Verdict = forge.ChangesRequested
		default:
			continue
		}
		g.official[review.Author.ID] = g.official[review.Author.ID] || found.Official
		reviews = append(reviews, review)
	}
	return reviews, err
}

// canWrite gets a plain answer only for an administrator's token. Any other has
// the list of assignees, which holds the writers, but also whoever is in a team
// that may just read pull requests.
func (g *gitea) canWrite(ctx context.Context, user forge.User) (bool, error) {
	access, _, err := g.sdk.Repositories.CollaboratorPermission(ctx, g.owner, g.name, string(user.Login))
	if !hasStatus(err, http.StatusForbidden) {
		return access != nil && allowsWriting(access.Permission), err
	}
	assignees, _, err := g.sdk.Repositories.GetAssignees(ctx, g.owner, g.name)
	if err != nil || !giteaHas(assignees, user) {
		return false, err
	}
	teams, _, err := g.sdk.Repositories.GetRepoTeams(ctx, g.owner, g.name)
	if hasStatus(err, http.StatusMethodNotAllowed) { // a person's repository has no teams
		return true, nil
	}
	if err != nil {
		return false, err
	}
	reading := slices.IndexFunc(teams, func(team *sdk.Team) bool { return !teamMayPush(team) })
	if reading < 0 {
		return true, nil
	}
	g.mutex.Lock()
	official, reviewed := g.official[user.ID]
	g.mutex.Unlock()
	if reviewed {
		return official, nil
	}
	for _, team := range teams {
		if !teamMayPush(team) {
			continue
		}
		// The token sees only the teams that its owner is in.
		if member, err := g.isMember(ctx, team, user); member || err != nil && !hasStatus(err, http.StatusForbidden, http.StatusNotFound) {
			return member, err
		}
	}
	return false, finding.Errorf(forge.CodeDenied, "Gitea does not tell this token the writers from the members of a team that only reads").
		WithHint("put the token's owner into the team that gives %s write access, with the scope read:organization, or make it an administrator of the repository", user.Login)
}

func allowsWriting(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func teamMayPush(team *sdk.Team) bool {
	return team != nil && (team.Permission == sdk.AccessModeOwner || team.Permission == sdk.AccessModeAdmin ||
		allowsWriting(sdk.AccessMode(team.UnitsMap[string(sdk.RepoUnitCode)])))
}

func (g *gitea) inTeam(ctx context.Context, team forge.Team, user forge.User) (bool, error) {
	organisation, name := splitTeam(team, g.owner)
	teams, err := giteaPages(func(page sdk.ListOptions) ([]*sdk.Team, *sdk.Response, error) {
		return g.sdk.Organizations.ListOrgTeams(ctx, organisation, sdk.ListTeamsOptions{ListOptions: page})
	})
	if err != nil {
		return false, err
	}
	for _, found := range teams {
		if strings.EqualFold(found.Name, name) {
			return g.isMember(ctx, found, user)
		}
	}
	return false, &refusal{status: http.StatusNotFound}
}

// isMember lists the members, since a 404 for one of them may also mean that the token can't see the team.
func (g *gitea) isMember(ctx context.Context, team *sdk.Team, user forge.User) (bool, error) {
	members, err := giteaPages(func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
		return g.sdk.Organizations.ListTeamMembers(ctx, team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
	})
	return giteaHas(members, user), err
}

func (g *gitea) setStatus(ctx context.Context, commit git.CommitID, status forge.Status) error {
	_, _, err := g.sdk.Repositories.CreateStatus(ctx, g.owner, g.name, string(commit), sdk.CreateStatusOption{
		State: sdk.StatusState(status.State), Context: status.Name, Description: status.Description, TargetURL: status.URL,
	})
	return err
}

// giteaPages goes by the total as well as by the Link header. Reviews come in pages
// with no such header, less those that are pending, and comments come all at once.
func giteaPages[T any](list func(sdk.ListOptions) ([]*T, *sdk.Response, error)) ([]*T, error) {
	seen, longest := 0, 1
	return allPages(func(page int) ([]*T, bool, error) {
		items, response, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, false, err
		}
		seen, longest = seen+len(items), max(longest, len(items))
		total, _ := strconv.Atoi(response.Header.Get("X-Total-Count")) // without one, the Link decides
		return items, response.NextPage != 0 || seen < total && page*longest < total, nil
	})
}

func giteaHas(users []*sdk.User, user forge.User) bool {
	return slices.ContainsFunc(users, func(found *sdk.User) bool { return giteaUser(found).Login.Is(user.Login) })
}

// The ids of Gitea's built-in users.
const (
	giteaGhost   = -1
	giteaActions = -2
)

func giteaUser(user *sdk.User) forge.User {
	if user == nil || user.ID == giteaGhost {
		return forge.User{}
	}
	return forge.User{Login: forge.Login(user.UserName), ID: user.ID, Bot: user.ID == giteaActions}
}

func giteaComment(comment *sdk.Comment) forge.Comment {
	if comment == nil {
		return forge.Comment{}
	}
	return forge.Comment{
		ID: forge.CommentID(comment.ID), URL: comment.HTMLURL, Author: giteaUser(comment.Poster),
		Body: comment.Body, Created: comment.Created, Updated: comment.Updated,
	}
}

func giteaPullRequest(found *sdk.PullRequest) forge.PullRequest {
	if found == nil || found.Head == nil || found.Base == nil {
		return forge.PullRequest{}
	}
	pr := forge.PullRequest{
		Number: forge.Number(found.Index), URL: found.HTMLURL, Author: giteaUser(found.Poster), State: forge.Closed,
		Head: git.CommitID(found.Head.Sha), HeadRef: git.RefName(fmt.Sprintf("refs/pull/%d/head", found.Index)),
		HeadBranch: found.Head.Name, BaseBranch: found.Base.Ref,
		// A reader can open one with no branch, by a push to refs/for/. It is then as foreign as a fork's.
		Fork: found.Head.RepoID != found.Base.RepoID || found.Head.Name == "",
	}
	if found.HasMerged {
		pr.State, pr.MergeCommit, pr.MergedAt = forge.Merged, git.CommitID(valueOf(found.MergedCommitID)), valueOf(found.Merged)
	} else if found.State == sdk.StateOpen {
		pr.State = forge.Open
	}
	return pr
}
