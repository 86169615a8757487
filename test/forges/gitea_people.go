package forges

import (
	"fmt"
	"net/http"
	"time"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

func (g *giteaRepository) SetRight(user forge.Login, right Right) {
	g.t.Helper()
	g.Token(user)
	if right == ReadByTeam {
		g.call(Owner, fmt.Sprintf("DELETE %s/collaborators/%s", g.path, user), nil, nil)
		g.addTeam("readers-"+forge.Team(user), true, user)
		return
	}
	g.call(Owner, fmt.Sprintf("PUT %s/collaborators/%s", g.path, user), object{"permission": right}, nil)
}

// AddTeam adds the Bot too, since Gitea shows a team only to its members.
func (g *giteaRepository) AddTeam(name forge.Team, members ...forge.Login) {
	g.t.Helper()
	g.addTeam(name, false, append([]forge.Login{Bot}, members...)...)
}

func (g *giteaRepository) addTeam(name forge.Team, mayRead bool, members ...forge.Login) {
	g.t.Helper()
	var team struct{ ID int64 }
	g.call(Owner, "POST /orgs/"+g.organisation+"/teams", object{
		"name": name, "permission": "read", "includes_all_repositories": mayRead,
		"units_map": object{"repo.code": "read", "repo.issues": "read", "repo.pulls": "read"},
	}, &team)
	for _, member := range members {
		g.Token(member)
		g.call(Owner, fmt.Sprintf("PUT /teams/%d/members/%s", team.ID, member), nil, nil)
	}
}

func (g *giteaRepository) Open(as forge.Login, branch string) forge.Number {
	g.t.Helper()
	var pull giteaPull
	g.call(as, "POST "+g.path+"/pulls", object{"title": branch, "head": branch, "base": "main"}, &pull)
	return pull.Number
}

func (g *giteaRepository) OpenFromFork(as forge.Login, from *testenv.Repo) forge.Number {
	g.t.Helper()
	fork := fmt.Sprintf("%s/%s-infra", as, g.organisation)
	g.call(as, "POST "+g.path+"/forks", object{"name": g.organisation + "-infra"}, nil)
	from.Git("-c", "credential.helper=", "-c", "credential.helper="+credentialHelper(g.Token(as)),
		"push", "--quiet", g.server.URL+"/"+fork+".git", "HEAD:refs/heads/forked")
	g.awaitBranch(as, "/repos/"+fork, "forked", from.Git("rev-parse", "HEAD"))
	return g.Open(as, string(as)+":forked")
}

// nextSecond lets what follows be later than all that went before, by Gitea's whole seconds.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func (g *giteaRepository) Review(as forge.Login, n forge.Number, verdict forge.Verdict) bool {
	g.t.Helper()
	event := map[forge.Verdict]string{forge.Approved: "APPROVED", forge.ChangesRequested: "REQUEST_CHANGES"}[verdict]
	nextSecond()
	status, text := g.send(as, g.Token(as), fmt.Sprintf("POST %s/pulls/%d/reviews", g.path, n), object{"event": event, "body": "reviewed"}, nil)
	if status != http.StatusOK && status != http.StatusUnprocessableEntity {
		g.t.Fatalf("a review by %s: %d %s", as, status, text)
	}
	return status == http.StatusOK
}

func (g *giteaRepository) Dismiss(n forge.Number, reviewer forge.Login) {
	g.t.Helper()
	var last int64
	for page := 1; ; page++ {
		var reviews []struct {
			ID   int64
			User struct{ Login forge.Login }
		}
		g.call(Owner, fmt.Sprintf("GET %s/pulls/%d/reviews?page=%d&limit=3", g.path, n, page), nil, &reviews)
		if len(reviews) == 0 {
			break
		}
		for _, review := range reviews {
			if review.User.Login == reviewer {
				last = review.ID
			}
		}
	}
	g.call(Owner, fmt.Sprintf("POST %s/pulls/%d/reviews/%d/dismissals", g.path, n, last), object{"message": "dismissed"}, nil)
}

func (g *giteaRepository) Comment(as forge.Login, n forge.Number, body string) forge.CommentID {
	g.t.Helper()
	var comment struct{ ID forge.CommentID }
	nextSecond()
	g.call(as, fmt.Sprintf("POST %s/issues/%d/comments", g.path, n), object{"body": body}, &comment)
	return comment.ID
}

func (g *giteaRepository) EditComment(_ forge.Number, id forge.CommentID, body string) {
	g.t.Helper()
	nextSecond()
	g.call(Owner, fmt.Sprintf("PATCH %s/issues/comments/%d", g.path, id), object{"body": body}, nil)
}

func (g *giteaRepository) Merge(n forge.Number, method MergeMethod) git.CommitID {
	g.t.Helper()
	// Gitea answers 405 until it has looked for conflicts.
	g.await("Gitea to merge", func() bool {
		status, text := g.send(Owner, g.Token(Owner), fmt.Sprintf("POST %s/pulls/%d/merge", g.path, n), object{"Do": method}, nil)
		if status != http.StatusOK && status != http.StatusMethodNotAllowed {
			g.t.Fatalf("merging %d: %d %s", n, status, text)
		}
		return status == http.StatusOK
	})
	return g.pull(n).MergeCommit
}

func (g *giteaRepository) Close(n forge.Number) {
	g.t.Helper()
	g.call(Owner, fmt.Sprintf("PATCH %s/pulls/%d", g.path, n), object{"state": "closed"}, nil)
}

func (g *giteaRepository) Comments(n forge.Number) []forge.Comment {
	g.t.Helper()
	var found []struct {
		ID      forge.CommentID
		User    forge.User
		Body    string
		URL     string    `json:"html_url"`
		Created time.Time `json:"created_at"`
		Updated time.Time `json:"updated_at"`
	}
	g.call(Owner, fmt.Sprintf("GET %s/issues/%d/comments", g.path, n), nil, &found)
	var comments []forge.Comment
	for _, c := range found {
		comments = append(comments, forge.Comment{ID: c.ID, URL: c.URL, Author: c.User, Body: c.Body, Created: c.Created, Updated: c.Updated})
	}
	return comments
}

func (g *giteaRepository) Statuses(commit git.CommitID) map[string]forge.Status {
	g.t.Helper()
	statuses := map[string]forge.Status{}
	for page := 1; ; page++ {
		var found []struct {
			Context, Description string
			Status               forge.StatusState
			URL                  string `json:"target_url"`
		}
		g.call(Owner, fmt.Sprintf("GET %s/statuses/%s?sort=highestindex&limit=3&page=%d", g.path, commit, page), nil, &found)
		if len(found) == 0 {
			return statuses
		}
		// This order, despite its name, starts with the oldest.
		for _, s := range found {
			statuses[s.Context] = forge.Status{Name: s.Context, State: s.Status, Description: s.Description, URL: s.URL}
		}
	}
}
