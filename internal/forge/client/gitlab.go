package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"

	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/git"
)

type gitLab struct {
	sdk     *gitlab.Client
	job     forge.Job
	project string

	mutex sync.Mutex
	bots  map[int64]bool // by the id of each user that has been looked up
}

// unlimited takes the place of the library's own pacing, which is not safe for concurrent use.
type unlimited struct{}

func (unlimited) Wait(context.Context) error { return nil }

func newGitLab(job forge.Job, web *http.Client) (*gitLab, error) {
	sdk, err := gitlab.NewClient(string(job.Token), gitlab.WithURLWarningLogger(slog.New(slog.DiscardHandler)),
		gitlab.WithBaseURL(job.URL+"/api/v4"), gitlab.WithHTTPClient(web), gitlab.WithoutRetries(),
		gitlab.WithCustomLimiter(unlimited{}), gitlab.WithUserAgent("nyl"))
	return &gitLab{sdk: sdk, job: job, project: job.Repository, bots: map[int64]bool{}}, err
}

func (*gitLab) commentLimit() int { return 1_000_000 }

func (*gitLab) grant(r right) string {
	switch r {
	case readTeams:
		return "to see the group: use an access token of a group above it"
	case writeComments:
		return "the scope `api` and the role Reporter"
	case writeStatuses:
		return "the scope `api` and the role Developer, and for a commit of a protected branch the right to merge into it"
	}
	return "the scope `read_api` and the role Reporter; CI_JOB_TOKEN is not enough"
}

func (g *gitLab) self(ctx context.Context) (forge.User, error) {
	user, _, err := g.sdk.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil || user == nil {
		return forge.User{}, err
	}
	return forge.User{Login: forge.Login(user.Username), ID: user.ID, Bot: user.Bot}, nil
}

// author asks whether a user is a bot, which no note or approval says.
func (g *gitLab) author(ctx context.Context, id int64, login string) (forge.User, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if _, known := g.bots[id]; !known {
		user, _, err := g.sdk.Users.GetUser(id, nil, gitlab.WithContext(ctx))
		switch {
		case hasStatus(err, http.StatusNotFound): // deleted or hidden, so it is nobody who counts
			return forge.User{ID: id}, nil
		case err != nil || user == nil || user.ID != id:
			return forge.User{}, cmp.Or(err, errIncomplete)
		}
		g.bots[id] = user.Bot
	}
	return forge.User{Login: forge.Login(login), ID: id, Bot: g.bots[id]}, nil
}

func (g *gitLab) findRepository(ctx context.Context) error {
	_, _, err := g.sdk.Projects.GetProject(g.project, nil, gitlab.WithContext(ctx))
	return err
}

func (g *gitLab) pullRequest(ctx context.Context, n forge.Number) (forge.PullRequest, error) {
	found, _, err := g.sdk.MergeRequests.GetMergeRequest(g.project, int64(n), nil, gitlab.WithContext(ctx))
	if err != nil || found == nil {
		return forge.PullRequest{}, err
	}
	return gitLabPullRequest(&found.BasicMergeRequest), nil
}

func (g *gitLab) openPullRequests(ctx context.Context) ([]forge.PullRequest, error) {
	found, err := gitLabPages(ctx, func(page ...gitlab.RequestOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		options := &gitlab.ListProjectMergeRequestsOptions{State: new("opened"), ListOptions: gitlab.ListOptions{PerPage: pageSize}}
		return g.sdk.MergeRequests.ListProjectMergeRequests(g.project, options, page...)
	})
	return convertAll(found, gitLabPullRequest), err
}

func (g *gitLab) pullRequestsOf(ctx context.Context, commit git.CommitID) ([]forge.PullRequest, error) {
	found, err := gitLabPages(ctx, func(page ...gitlab.RequestOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return g.sdk.Commits.ListMergeRequestsByCommit(g.project, string(commit), page...)
	})
	return convertAll(found, func(request *gitlab.BasicMergeRequest) forge.PullRequest {
		pr := gitLabPullRequest(request)
		// When GitLab rebases as it fast-forwards, as a merge train does, no field names the new commit.
		if pr.State == forge.Merged && request.MergeCommitSHA == "" {
			pr.MergeCommit = commit
		}
		return pr
	}), err
}

func (g *gitLab) comments(ctx context.Context, n forge.Number) ([]forge.Comment, error) {
	notes, err := gitLabPages(ctx, func(page ...gitlab.RequestOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		options := &gitlab.ListMergeRequestNotesOptions{OrderBy: new("created_at"), Sort: new("asc"), ListOptions: gitlab.ListOptions{PerPage: pageSize}}
		return g.sdk.Notes.ListMergeRequestNotes(g.project, int64(n), options, page...)
	})
	var comments []forge.Comment
	for _, note := range notes {
		if note.System {
			continue
		}
		comment := g.comment(n, note)
		if comment.Author, err = g.author(ctx, note.Author.ID, note.Author.Username); err != nil {
			return nil, err
		}
		comments = append(comments, comment)
	}
	return comments, err
}

func (g *gitLab) post(ctx context.Context, n forge.Number, body string) (forge.Comment, error) {
	note, _, err := g.sdk.Notes.CreateMergeRequestNote(g.project, int64(n), &gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return g.comment(n, note), err
}

func (g *gitLab) update(ctx context.Context, n forge.Number, id forge.CommentID, body string) (forge.Comment, error) {
	note, _, err := g.sdk.Notes.UpdateMergeRequestNote(g.project, int64(n), int64(id), &gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return g.comment(n, note), err
}

func (g *gitLab) comment(n forge.Number, note *gitlab.Note) forge.Comment {
	if note == nil {
		return forge.Comment{}
	}
	return forge.Comment{
		ID: forge.CommentID(note.ID), URL: fmt.Sprintf("%s/%s/-/merge_requests/%d#note_%d", g.job.URL, g.project, n, note.ID),
		Author: forge.User{Login: forge.Login(note.Author.Username), ID: note.Author.ID},
		Body:   note.Body, Created: valueOf(note.CreatedAt), Updated: valueOf(note.UpdatedAt),
	}
}

func (g *gitLab) reviews(ctx context.Context, n forge.Number) ([]forge.Review, error) {
	reviews, err := g.requestsForChanges(ctx, n)
	if err != nil {
		return nil, err
	}
	approvals, _, err := g.sdk.MergeRequestApprovals.GetConfiguration(g.project, int64(n), gitlab.WithContext(ctx))
	if err != nil || approvals == nil {
		return nil, cmp.Or(err, errIncomplete)
	}
	for _, approval := range approvals.ApprovedBy {
		switch {
		case approval == nil || approval.User == nil:
			return nil, errIncomplete
		case approval.ApprovedAt == nil:
			return nil, finding.Errorf(forge.CodeFailed, "this GitLab does not say when an approval was given").
				WithHint("upgrade GitLab to a version whose approvals API has approved_at")
		case slices.ContainsFunc(reviews, func(r forge.Review) bool { return r.Author.ID == approval.User.ID }):
			continue
		}
		author, err := g.author(ctx, approval.User.ID, approval.User.Username)
		if err != nil {
			return nil, err
		}
		reviews = append(reviews, forge.Review{Author: author, Verdict: forge.Approved, At: *approval.ApprovedAt})
	}
	return reviews, nil
}

func (g *gitLab) requestsForChanges(ctx context.Context, n forge.Number) ([]forge.Review, error) {
	reviewers, err := gitLabPages(ctx, func(page ...gitlab.RequestOptionFunc) ([]*gitlab.MergeRequestReviewer, *gitlab.Response, error) {
		return g.sdk.MergeRequests.GetMergeRequestReviewers(g.project, int64(n), page...)
	})
	var reviews []forge.Review
	for _, reviewer := range reviewers {
		if reviewer.State != "requested_changes" || reviewer.User == nil {
			continue
		}
		author, err := g.author(ctx, reviewer.User.ID, reviewer.User.Username)
		if err != nil {
			return nil, err
		}
		reviews = append(reviews, forge.Review{Author: author, Verdict: forge.ChangesRequested})
	}
	return reviews, err
}

func (g *gitLab) canWrite(ctx context.Context, user forge.User) (bool, error) {
	member, _, err := g.sdk.ProjectMembers.GetInheritedProjectMember(g.project, user.ID, gitlab.WithContext(ctx))
	return member != nil && member.State == "active" && member.AccessLevel >= gitlab.DeveloperPermissions, err
}

// inTeam asks for direct members only. With inherited ones, everybody in acme would be in acme/sre.
func (g *gitLab) inTeam(ctx context.Context, team forge.Team, user forge.User) (bool, error) {
	group := string(team)
	if !strings.Contains(group, "/") {
		group = path.Dir(g.project) + "/" + group
	}
	member, _, err := g.sdk.GroupMembers.GetGroupMember(group, user.ID, gitlab.WithContext(ctx))
	if hasStatus(err, http.StatusNotFound) {
		_, _, err = g.sdk.Groups.GetGroup(group, &gitlab.GetGroupOptions{}, gitlab.WithContext(ctx))
		return false, err
	}
	return member != nil && member.State == "active", err
}

func (g *gitLab) setStatus(ctx context.Context, commit git.CommitID, status forge.Status) error {
	options := &gitlab.SetCommitStatusOptions{State: gitlab.BuildStateValue(status.State), Name: &status.Name, Description: &status.Description}
	if status.State == forge.Failure {
		options.State = gitlab.Failed
	}
	if status.URL != "" {
		options.TargetURL = &status.URL
	}
	// A pipeline of merged results runs on another commit than the head, and is the one that decides the merge.
	if g.job.Pipeline != 0 && (commit == g.job.PipelineCommit || commit == g.job.Head) {
		commit, options.PipelineID = g.job.PipelineCommit, &g.job.Pipeline
	}
	_, _, err := g.sdk.Commits.SetCommitStatus(g.project, string(commit), options, gitlab.WithContext(ctx))
	// GitLab refuses to make a pending status pending.
	if refused, ok := errors.AsType[*refusal](err); ok && status.State == forge.Pending && bytes.Contains(refused.body, []byte("from :pending")) {
		return nil
	}
	return err
}

func gitLabPages[T any](ctx context.Context, list func(...gitlab.RequestOptionFunc) ([]*T, *gitlab.Response, error)) ([]*T, error) {
	return allPages(func(page int) ([]*T, bool, error) {
		items, response, err := list(gitlab.WithContext(ctx), gitlab.WithOffsetPaginationParameters(int64(page)))
		return items, err == nil && (response.NextPage != 0 || response.NextLink != ""), err
	})
}

func gitLabPullRequest(found *gitlab.BasicMergeRequest) forge.PullRequest {
	pr := forge.PullRequest{
		Number: forge.Number(found.IID), URL: found.WebURL, State: forge.Closed,
		Head: git.CommitID(found.SHA), HeadRef: git.RefName(fmt.Sprintf("refs/merge-requests/%d/head", found.IID)),
		HeadBranch: found.SourceBranch, BaseBranch: found.TargetBranch, Fork: found.SourceProjectID != found.TargetProjectID,
	}
	if found.Author != nil {
		pr.Author = forge.User{Login: forge.Login(found.Author.Username), ID: found.Author.ID}
	}
	switch found.State {
	case "opened", "locked": // it is locked while it is being merged
		pr.State = forge.Open
	case "merged":
		// A fast-forward makes no merge commit.
		pr.State, pr.MergedAt = forge.Merged, valueOf(found.MergedAt)
		pr.MergeCommit = git.CommitID(cmp.Or(found.MergeCommitSHA, found.SquashCommitSHA, found.SHA))
	}
	return pr
}
