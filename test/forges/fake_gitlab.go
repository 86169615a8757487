package forges

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"nyl/internal/forge"
)

// fakeGitLab is version 4 of the REST API, of the free edition.
type fakeGitLab struct{ *fake }

func gitLabAPI(f *fake) http.Handler {
	g, r := fakeGitLab{f}, routes{http.NewServeMux(), f, func(r *http.Request) string { return r.Header.Get("Private-Token") }}
	const project = " /api/v4/projects/acme%2Finfra"
	const request = project + "/merge_requests/{n}"
	r.on("GET /api/v4/user", func(c call) { c.ok(gitLabProfile(c.user)) })
	r.on("GET /api/v4/users/{id}", g.withUser(func(c call, user forge.User) { c.ok(gitLabProfile(user)) }))
	r.on("GET"+project, func(c call) { c.ok(object{"id": 1, "path_with_namespace": fakeRepository}) })
	r.on("GET"+project+"/merge_requests", func(c call) {
		c.page(f.pullsWhere(gitLabRequest, func(pull *fakePull) bool { return c.URL.Query().Get("state") != "opened" || pull.State == forge.Open }))
	})
	r.onPull("GET"+request, func(c call, pull *fakePull) { c.ok(gitLabRequest(pull)) })
	r.onPull("GET"+request+"/approvals", g.approvals)
	r.onPull("GET"+request+"/reviewers", g.reviewers)
	r.onPull("GET"+request+"/notes", g.notes)
	r.onPull("POST"+request+"/notes", func(c call, pull *fakePull) {
		if body, ok := g.body(c); ok {
			c.created(gitLabNote(f.addComment(c.user.Login, pull.Number, body)))
		}
	})
	r.onPull("PUT"+request+"/notes/{id}", g.updateNote)
	r.on("GET"+project+"/repository/commits/{sha}/merge_requests", g.requestsOfCommit)
	r.on("GET"+project+"/members/all/{id}", g.withUser(g.projectMember))
	r.on("POST"+project+"/statuses/{sha}", g.createStatus)
	r.on("GET /api/v4/groups/{group}", func(c call) {
		if _, exists := g.group(c); exists {
			c.ok(object{"id": 3, "full_path": c.PathValue("group")})
		} else {
			c.notFound()
		}
	})
	r.on("GET /api/v4/groups/{group}/members/{id}", g.withUser(func(c call, user forge.User) {
		if members, _ := g.group(c); slices.Contains(members, user.Login) {
			c.ok(gitLabMember(user, 30))
		} else {
			c.notFound()
		}
	}))
	return r
}

func (g fakeGitLab) withUser(handle func(call, forge.User)) func(call) {
	return func(c call) {
		if id := c.number("id"); id >= 1 && id <= len(g.users) {
			handle(c, g.user(g.users[id-1]))
		} else {
			c.notFound()
		}
	}
}

func (g fakeGitLab) group(c call) (members []forge.Login, exists bool) {
	name, within := strings.CutPrefix(c.PathValue("group"), "acme/")
	members, exists = g.teams[forge.Team(name)]
	return members, exists && within
}

func (g fakeGitLab) projectMember(c call, user forge.User) {
	switch right := g.rights[user.Login]; {
	case user.Login == Owner:
		c.ok(gitLabMember(user, 50))
	case right == Write:
		c.ok(gitLabMember(user, 30))
	case right == "":
		c.notFound()
	default:
		c.ok(gitLabMember(user, 20))
	}
}

func (fakeGitLab) approvals(c call, pull *fakePull) {
	approvers := []object{}
	for _, review := range pull.reviews {
		if review.Verdict == forge.Approved {
			approvers = append(approvers, object{"user": gitLabUser(review.Author), "approved_at": review.At})
		}
	}
	c.ok(object{"approved": len(approvers) > 0, "approved_by": approvers})
}

func (fakeGitLab) reviewers(c call, pull *fakePull) {
	var reviewers []object
	for _, review := range pull.reviews {
		state := map[forge.Verdict]string{forge.Approved: "approved", forge.ChangesRequested: "requested_changes"}[review.Verdict]
		reviewers = append(reviewers, object{"user": gitLabUser(review.Author), "state": state})
	}
	c.page(reviewers)
}

func (g fakeGitLab) notes(c call, pull *fakePull) {
	notes := g.commentsOf(pull, gitLabNote)
	if c.URL.Query().Get("sort") != "asc" {
		slices.Reverse(notes)
	}
	c.page(notes)
}

func (g fakeGitLab) requestsOfCommit(c call) {
	if !g.hasCommit(c.commit()) {
		c.refuse(http.StatusNotFound, "404 Commit Not Found")
		return
	}
	c.page(g.pullsWhere(gitLabRequest, func(pull *fakePull) bool { return slices.Contains(pull.commits, c.commit()) }))
}

func (fakeGitLab) mayWrite(c call) bool {
	if c.readOnly {
		reply(c.ResponseWriter, http.StatusForbidden, object{
			"error": "insufficient_scope", "error_description": "The token's scope does not allow this request.", "scope": "api",
		})
	}
	return !c.readOnly
}

// body fails the test for a line that GitLab might run as a quick action. Older
// servers know only fences of three backticks, so a fence is no excuse.
func (g fakeGitLab) body(c call) (string, bool) {
	if !g.mayWrite(c) {
		return "", false
	}
	body := strings.TrimRight(strings.ReplaceAll(c.fields()["body"], "\r", ""), " \n")
	if body == "" || utf8.RuneCountInString(body) > 1_000_000 {
		reply(c.ResponseWriter, http.StatusBadRequest, object{"message": object{"note": []string{"is blank or too long"}}})
		return "", false
	}
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "/") {
			g.t.Errorf("GitLab may run this line of a comment as a quick action: %s", line)
		}
	}
	return body, true
}

func (g fakeGitLab) updateNote(c call, pull *fakePull) {
	if id := c.number("id"); id < 1 || id > len(g.comments) || g.comments[id-1].pull != pull.Number {
		c.notFound()
	} else if note := g.comments[id-1]; note.Author != c.user {
		c.refuse(http.StatusForbidden, "403 Forbidden")
	} else if body, ok := g.body(c); ok {
		note.Body, note.Updated = body, g.tick()
		c.ok(gitLabNote(note))
	}
}

func (g fakeGitLab) createStatus(c call) {
	fields := c.fields()
	state, known := map[string]forge.StatusState{"pending": forge.Pending, "success": forge.Success, "failed": forge.Failure}[fields["state"]]
	switch {
	case !g.mayWrite(c):
	case !g.hasCommit(c.commit()):
		c.refuse(http.StatusNotFound, "404 Commit Not Found")
	case !known:
		reply(c.ResponseWriter, http.StatusBadRequest, object{"error": "state does not have a valid value"})
	case state == forge.Pending && g.statuses[c.commit()][fields["name"]].State == forge.Pending:
		c.refuse(http.StatusBadRequest, "Cannot transition status via :enqueue from :pending")
	default:
		g.setStatus(c.commit(), forge.Status{Name: fields["name"], State: state, Description: fields["description"], URL: fields["target_url"]})
		c.created(object{"status": fields["state"]})
	}
}

func gitLabUser(user forge.User) object {
	return object{"id": user.ID, "username": user.Login, "state": "active"}
}

// gitLabProfile is the only form of a user that says whether it is a bot.
func gitLabProfile(user forge.User) object {
	profile := gitLabUser(user)
	profile["bot"] = user.Bot
	return profile
}

func gitLabMember(user forge.User, level int) object {
	member := gitLabUser(user)
	member["access_level"] = level
	return member
}

func gitLabNote(c *fakeComment) object {
	return object{"id": c.ID, "author": gitLabUser(c.Author), "body": c.Body, "system": c.system, "created_at": c.Created, "updated_at": c.Updated}
}

func gitLabRequest(pull *fakePull) object {
	shown := object{
		"id": 1000 + pull.Number, "iid": pull.Number, "web_url": pull.URL, "author": gitLabUser(pull.Author), "sha": pull.Head,
		"state":         map[forge.State]string{forge.Open: "opened", forge.Closed: "closed", forge.Merged: "merged"}[pull.State],
		"source_branch": pull.HeadBranch, "target_branch": pull.BaseBranch, "source_project_id": 1, "target_project_id": 1,
		"merged_at": nil, "merge_commit_sha": nil, "squash_commit_sha": nil,
	}
	if pull.Fork {
		shown["source_project_id"] = 2
	}
	if pull.State == forge.Merged {
		shown["merged_at"] = pull.MergedAt
		if !pull.fastForward {
			shown["merge_commit_sha"] = pull.MergeCommit
		}
	}
	if pull.squashed != "" {
		shown["squash_commit_sha"] = pull.squashed
	}
	return shown
}
