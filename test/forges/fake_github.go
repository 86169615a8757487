package forges

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"nyl/internal/forge"
)

// fakeGitHub is version 2022-11-28 of the REST API, under an Enterprise Server's paths.
type fakeGitHub struct{ *fake }

func gitHubAPI(f *fake) http.Handler {
	g, r := fakeGitHub{f}, routes{http.NewServeMux(), f, func(r *http.Request) string {
		return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}}
	const repository = " /api/v3/repos/" + fakeRepository
	r.on("GET /api/v3/user", g.self)
	r.on("POST /api/graphql", func(c call) {
		c.ok(object{"data": object{"viewer": object{"login": c.user.Login, "databaseId": c.user.ID}}})
	})
	r.on("GET"+repository, func(c call) { c.ok(object{"id": 1, "full_name": fakeRepository}) })
	r.on("GET"+repository+"/pulls", func(c call) {
		c.page(f.pullsWhere(gitHubPull, func(pull *fakePull) bool { return pull.State == forge.Open }))
	})
	r.onPull("GET"+repository+"/pulls/{n}", func(c call, pull *fakePull) { c.ok(gitHubPull(pull)) })
	r.onPull("GET"+repository+"/pulls/{n}/reviews", g.reviews)
	r.on("GET"+repository+"/commits/{sha}/pulls", g.pullsOfCommit)
	r.onPull("GET"+repository+"/issues/{n}/comments", func(c call, pull *fakePull) { c.page(f.commentsOf(pull, gitHubComment)) })
	r.onPull("POST"+repository+"/issues/{n}/comments", func(c call, pull *fakePull) {
		if body, ok := g.body(c); ok {
			c.created(gitHubComment(f.addComment(c.user.Login, pull.Number, body)))
		}
	})
	r.on("PATCH"+repository+"/issues/comments/{id}", g.updateComment)
	r.on("GET"+repository+"/collaborators/{user}/permission", g.permission)
	r.on("POST"+repository+"/statuses/{sha}", g.createStatus)
	r.on("GET /api/v3/orgs/acme/teams/{team}", g.team)
	r.on("GET /api/v3/orgs/acme/teams/{team}/memberships/{user}", g.team)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-GitHub-Api-Version") != "2022-11-28" {
			refuse(w, http.StatusBadRequest, "the next version of the API has no merge_commit_sha")
			return
		}
		r.ServeHTTP(w, request)
	})
}

const gitHubForbidden = "Resource not accessible by integration"

func (fakeGitHub) self(c call) {
	if c.user.Bot {
		c.refuse(http.StatusForbidden, gitHubForbidden)
		return
	}
	c.ok(gitHubUser(c.user))
}

func (fakeGitHub) reviews(c call, pull *fakePull) {
	var reviews []object
	for _, review := range pull.reviews {
		state := map[forge.Verdict]string{forge.Approved: "APPROVED", forge.ChangesRequested: "CHANGES_REQUESTED"}[review.Verdict]
		if review.Dismissed {
			state = "DISMISSED"
		}
		// An answer in a review's thread is a review too, and changes no verdict.
		reviews = append(reviews, object{"user": gitHubUser(review.Author), "state": state, "submitted_at": review.At},
			object{"user": gitHubUser(review.Author), "state": "COMMENTED", "submitted_at": review.At})
	}
	c.page(reviews)
}

func (g fakeGitHub) pullsOfCommit(c call) {
	if !g.hasCommit(c.commit()) {
		c.refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+string(c.commit()))
		return
	}
	c.page(g.pullsWhere(gitHubPull, func(pull *fakePull) bool { return slices.Contains(pull.commits, c.commit()) }))
}

func (fakeGitHub) body(c call) (string, bool) {
	switch body := c.fields()["body"]; {
	case c.readOnly:
		c.refuse(http.StatusForbidden, gitHubForbidden)
	case strings.TrimSpace(body) == "" || utf8.RuneCountInString(body) > 65536:
		c.refuse(http.StatusUnprocessableEntity, "Validation Failed")
	default:
		return body, true
	}
	return "", false
}

func (g fakeGitHub) updateComment(c call) {
	if id := c.number("id"); id < 1 || id > len(g.comments) {
		c.notFound()
	} else if body, ok := g.body(c); ok {
		g.comments[id-1].Body, g.comments[id-1].Updated = body, g.tick()
		c.ok(gitHubComment(g.comments[id-1]))
	}
}

func (g fakeGitHub) permission(c call) {
	switch user := forge.Login(c.PathValue("user")); {
	case !slices.Contains(g.users, user):
		c.refuse(http.StatusNotFound, string(user)+" is not a user")
	case user == Owner:
		c.ok(object{"permission": "admin", "role_name": "admin"})
	case g.rights[user] == Write:
		c.ok(object{"permission": "write", "role_name": "write"})
	case g.rights[user] == "":
		c.ok(object{"permission": "none", "role_name": ""})
	default:
		c.ok(object{"permission": "read", "role_name": "read"})
	}
}

func (g fakeGitHub) team(c call) {
	members, exists := g.teams[forge.Team(c.PathValue("team"))]
	switch user := forge.Login(c.PathValue("user")); {
	case exists && user == "":
		c.ok(object{"slug": c.PathValue("team")})
	case slices.Contains(members, user):
		c.ok(object{"state": "active", "role": "member"})
	default:
		c.notFound()
	}
}

func (g fakeGitHub) createStatus(c call) {
	switch fields := c.fields(); {
	case c.readOnly:
		c.refuse(http.StatusForbidden, gitHubForbidden)
	case !g.hasCommit(c.commit()):
		c.refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+string(c.commit()))
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, fields["state"]), utf8.RuneCountInString(fields["description"]) > 140:
		c.refuse(http.StatusUnprocessableEntity, "Validation Failed")
	default:
		g.setStatus(c.commit(), forge.Status{
			Name: fields["context"], State: forge.StatusState(fields["state"]), Description: fields["description"], URL: fields["target_url"],
		})
		c.created(object{"state": fields["state"]})
	}
}

func gitHubUser(user forge.User) object {
	return object{"login": user.Login, "id": user.ID, "type": map[bool]string{false: "User", true: "Bot"}[user.Bot]}
}

func gitHubComment(c *fakeComment) object {
	return object{"id": c.ID, "html_url": c.URL, "user": gitHubUser(c.Author), "body": c.Body, "created_at": c.Created, "updated_at": c.Updated}
}

func gitHubPull(pull *fakePull) object {
	source := 1
	if pull.Fork {
		source = 2
	}
	shown := object{
		"number": pull.Number, "html_url": pull.URL, "user": gitHubUser(pull.Author), "state": "closed", "merged_at": nil,
		"head": object{"sha": pull.Head, "ref": pull.HeadBranch, "repo": object{"id": source}},
		"base": object{"ref": pull.BaseBranch, "repo": object{"id": 1}},
		// Until the merge, this is a test merge.
		"merge_commit_sha": strings.Repeat("1", len(pull.Head)),
	}
	switch pull.State {
	case forge.Open:
		shown["state"] = "open"
	case forge.Merged:
		shown["merged_at"], shown["merge_commit_sha"] = pull.MergedAt, pull.MergeCommit
	}
	return shown
}
