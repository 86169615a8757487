package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v93/github"

	"nyl/internal/forge"
	"nyl/internal/git"
)

// gitHub relies on the library's API version, 2022-11-28: the next one has no merge_commit_sha.
type gitHub struct {
	sdk         *github.Client
	graphQL     string
	owner, name string
}

func newGitHub(job forge.Job, web *http.Client) (*gitHub, error) {
	address, err := gitHubAPI(job)
	if err != nil {
		return nil, err
	}
	g := &gitHub{graphQL: strings.TrimSuffix(address, "/v3") + "/graphql"}
	g.owner, g.name, _ = strings.Cut(job.Repository, "/")
	address += "/"
	g.sdk, err = github.NewClient(github.WithHTTPClient(web), github.WithAuthToken(string(job.Token)),
		github.WithURLs(&address, &address), github.WithUserAgent("nyl"), github.WithDisableRateLimitCheck())
	return g, err
}

// gitHubAPI knows that GitHub's own hosts have a second host for the API, and an Enterprise Server a path.
func gitHubAPI(job forge.Job) (string, error) {
	if job.API != "" {
		return strings.TrimRight(job.API, "/"), nil
	}
	server, err := url.Parse(job.URL)
	if err != nil {
		return "", err
	}
	if host := strings.ToLower(server.Host); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host, nil
	}
	return job.URL + "/api/v3", nil
}

func (*gitHub) commentLimit() int { return 65536 }

func (*gitHub) grant(r right) string {
	switch r {
	case readSelf:
		return "to be allowed to name its owner; or set forge.bot in nyl.toml"
	case readTeams:
		return "the organisation's permission `members: read`, which an App's token can have and a job's GITHUB_TOKEN can't"
	case writeComments:
		return "the permission `pull-requests: write`, which a job for a fork or for Dependabot never has"
	case writeStatuses:
		return "the permission `statuses: write`"
	}
	return "the permissions `contents: read` and `pull-requests: read` on this repository"
}

func (g *gitHub) self(ctx context.Context) (forge.User, error) {
	user, _, err := g.sdk.Users.Get(ctx, "")
	if !hasStatus(err, http.StatusForbidden) {
		return gitHubUser(user), err
	}
	// An App's token, such as a job's, is refused there, but GraphQL names it.
	request, err := g.sdk.NewRequest(ctx, http.MethodPost, g.graphQL, map[string]string{"query": "{viewer{login databaseId}}"})
	if err != nil {
		return forge.User{}, err
	}
	var answer struct {
		Data struct {
			Viewer struct {
				Login      string
				DatabaseID int64
			}
		}
	}
	if _, err := g.sdk.Do(request, &answer); err != nil || answer.Data.Viewer.Login == "" {
		return forge.User{}, err
	}
	// REST always shows an App with this suffix. Without it, a person could hold the name.
	viewer := answer.Data.Viewer
	return forge.User{Login: forge.Login(strings.TrimSuffix(viewer.Login, "[bot]") + "[bot]"), ID: viewer.DatabaseID, Bot: true}, nil
}

func (g *gitHub) findRepository(ctx context.Context) error {
	_, _, err := g.sdk.Repositories.Get(ctx, g.owner, g.name)
	return err
}

func (g *gitHub) pullRequest(ctx context.Context, n forge.Number) (forge.PullRequest, error) {
	pr, _, err := g.sdk.PullRequests.Get(ctx, g.owner, g.name, int(n))
	return gitHubPullRequest(pr), err
}

func (g *gitHub) openPullRequests(ctx context.Context) ([]forge.PullRequest, error) {
	prs, err := gitHubPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return g.sdk.PullRequests.List(ctx, g.owner, g.name, &github.PullRequestListOptions{State: "open", ListOptions: page})
	})
	return convertAll(prs, gitHubPullRequest), err
}

func (g *gitHub) pullRequestsOf(ctx context.Context, commit git.CommitID) ([]forge.PullRequest, error) {
	prs, err := gitHubPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return g.sdk.PullRequests.ListPullRequestsWithCommit(ctx, g.owner, g.name, string(commit), &page)
	})
	return convertAll(prs, gitHubPullRequest), err
}

func (g *gitHub) comments(ctx context.Context, n forge.Number) ([]forge.Comment, error) {
	comments, err := gitHubPages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.sdk.Issues.ListComments(ctx, g.owner, g.name, int(n), &github.IssueListCommentsOptions{ListOptions: page})
	})
	return convertAll(comments, gitHubComment), err
}

func (g *gitHub) post(ctx context.Context, n forge.Number, body string) (forge.Comment, error) {
	comment, _, err := g.sdk.Issues.CreateComment(ctx, g.owner, g.name, int(n), github.IssueCommentRequest{Body: body})
	return gitHubComment(comment), err
}

func (g *gitHub) update(ctx context.Context, _ forge.Number, id forge.CommentID, body string) (forge.Comment, error) {
	comment, _, err := g.sdk.Issues.UpdateComment(ctx, g.owner, g.name, int64(id), github.IssueCommentRequest{Body: body})
	return gitHubComment(comment), err
}

func (g *gitHub) reviews(ctx context.Context, n forge.Number) ([]forge.Review, error) {
	all, err := gitHubPages(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return g.sdk.PullRequests.ListReviews(ctx, g.owner, g.name, int(n), &page)
	})
	var reviews []forge.Review
	for _, found := range all {
		review := forge.Review{Author: gitHubUser(found.GetUser()), At: found.GetSubmittedAt().Time}
		switch found.GetState() {
		case "APPROVED":
			review.Verdict = forge.Approved
		case "CHANGES_REQUESTED":
			review.Verdict = forge.ChangesRequested
		case "DISMISSED":
			review.Dismissed = true
		default:
			continue
		}
		if review.At.IsZero() {
			return nil, errIncomplete
		}
		reviews = append(reviews, review)
	}
	return reviews, err
}

func (g *gitHub) canWrite(ctx context.Context, user forge.User) (bool, error) {
	level, _, err := g.sdk.Repositories.GetPermissionLevel(ctx, g.owner, g.name, url.PathEscape(string(user.Login)))
	// The role "maintain" shows as "write", and "triage" as "read".
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func (g *gitHub) inTeam(ctx context.Context, team forge.Team, user forge.User) (bool, error) {
	organisation, slug := splitTeam(team, g.owner)
	organisation, slug = url.PathEscape(organisation), url.PathEscape(slug)
	membership, _, err := g.sdk.Teams.GetTeamMembershipBySlug(ctx, organisation, slug, url.PathEscape(string(user.Login)))
	if hasStatus(err, http.StatusNotFound) {
		_, _, err = g.sdk.Teams.GetTeamBySlug(ctx, organisation, slug)
		return false, err
	}
	return membership.GetState() == "active", err
}

func (g *gitHub) setStatus(ctx context.Context, commit git.CommitID, status forge.Status) error {
	request := github.RepoStatus{State: new(string(status.State)), Context: &status.Name, Description: &status.Description}
	if status.URL != "" {
		request.TargetURL = &status.URL
	}
	_, _, err := g.sdk.Repositories.CreateStatus(ctx, g.owner, g.name, string(commit), request)
	return err
}

func gitHubPages[T any](list func(github.ListOptions) ([]*T, *github.Response, error)) ([]*T, error) {
	return allPages(func(page int) ([]*T, bool, error) {
		items, response, err := list(github.ListOptions{Page: page, PerPage: pageSize})
		return items, err == nil && response.NextPage != 0, err
	})
}

func gitHubUser(user *github.User) forge.User {
	return forge.User{Login: forge.Login(user.GetLogin()), ID: user.GetID(), Bot: user.GetType() == "Bot"}
}

func gitHubComment(comment *github.IssueComment) forge.Comment {
	return forge.Comment{
		ID: forge.CommentID(comment.GetID()), URL: comment.GetHTMLURL(), Author: gitHubUser(comment.GetUser()),
		Body: comment.GetBody(), Created: comment.GetCreatedAt().Time, Updated: comment.GetUpdatedAt().Time,
	}
}

func gitHubPullRequest(found *github.PullRequest) forge.PullRequest {
	pr := forge.PullRequest{
		Number: forge.Number(found.GetNumber()), URL: found.GetHTMLURL(), Author: gitHubUser(found.GetUser()), State: forge.Closed,
		Head: git.CommitID(found.GetHead().GetSHA()), HeadRef: git.RefName(fmt.Sprintf("refs/pull/%d/head", found.GetNumber())),
		HeadBranch: found.GetHead().GetRef(), BaseBranch: found.GetBase().GetRef(),
		Fork: cmp.Or(found.GetHead().GetRepo().GetID(), -1) != found.GetBase().GetRepo().GetID(),
	}
	// A list has no field `merged`. Before the merge, merge_commit_sha is a test merge.
	if at := found.GetMergedAt().Time; !at.IsZero() {
		pr.State, pr.MergeCommit, pr.MergedAt = forge.Merged, git.CommitID(found.GetMergeCommitSHA()), at
	} else if found.GetState() == "open" {
		pr.State = forge.Open
	}
	return pr
}
