package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nyl/internal/finding"
	"nyl/internal/forge"
)

// These tests are for the answers that a healthy forge can't be made to give.
// test/forges/contract has the others.

const token = "the-token-of-the-test"

var kinds = []forge.Kind{forge.GitHub, forge.GitLab, forge.Gitea}

// scripted is a client of a handler. It notes its pauses, and does not wait.
type scripted struct {
	forge.Forge
	pauses []time.Duration
}

func script(t *testing.T, job forge.Job, handler http.HandlerFunc) *scripted {
	t.Helper()
	server, s := httptest.NewServer(handler), &scripted{}
	t.Cleanup(server.Close)
	job.URL, job.Repository, job.Token = server.URL, "acme/infra", token
	var err error
	s.Forge, err = open(job, func(ctx context.Context, span time.Duration) error {
		s.pauses = append(s.pauses, span)
		return ctx.Err()
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func on(kind forge.Kind) forge.Job { return forge.Job{Settings: forge.Settings{Kind: kind}} }

func wantError(t *testing.T, err error, code finding.Code, text string) {
	t.Helper()
	if !finding.From(err, finding.Internal).Has(code) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), token) {
		t.Errorf("got %v, want %s with %q and no token", err, code, text)
	}
}

func TestARequestWaitsAsItIsToldAndThenNamesTheFault(t *testing.T) {
	const date = "Tue, 29 Dec 2026 04:00:00 GMT"
	now, _ := http.ParseTime(date)
	soon := fmt.Sprint(now.Unix() + 69)
	for _, c := range []struct {
		status       int
		header       map[string]string
		body, pauses string
		code         finding.Code
		text         string
	}{
		{429, map[string]string{"Retry-After": "7"}, "", "[7s 7s 7s 7s]", forge.CodeRateLimited, "again in 1m0s"},
		{429, map[string]string{"Retry-After": "0"}, "", "[250ms 500ms 1s 2s]", forge.CodeRateLimited, ""},
		{429, map[string]string{"Retry-After": "Tue, 29 Dec 2026 04:01:40 GMT"}, "", "[1m40s]", forge.CodeRateLimited, ""},
		{429, map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": soon}, "", "[1m10s 1m10s]", forge.CodeRateLimited, ""},
		{403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": soon}, "", "[1m10s 1m10s]", forge.CodeRateLimited, ""},
		{403, map[string]string{"Retry-After": "3600"}, "", "[]", forge.CodeRateLimited, "again in 1h0m0s"},
		{403, nil, `{"message": "a secondary rate limit"}`, "[1m0s 1m0s 1m0s]", forge.CodeRateLimited, ""},
		{403, map[string]string{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": soon}, "", "[]", forge.CodeDenied, "NYL_FORGE_TOKEN needs"},
		{503, map[string]string{"Retry-After": "9"}, "<html>" + token, "[9s 9s 9s 9s]", forge.CodeUnreachable, "503 Service Unavailable"},
		{500, nil, `{"message": "\u001b[31m` + token + `\n::error::"}`, "[250ms 500ms 1s 2s]", forge.CodeUnreachable, "Error: *** ::error::"},
		{401, nil, "", "[]", forge.CodeDenied, "wrong or has expired"},
		{200, nil, "<html>Sign in, " + token, "[]", forge.CodeFailed, "forge.url"},
		{200, nil, "[null]", "[]", forge.CodeFailed, "null"},
	} {
		for _, kind := range kinds {
			s := script(t, on(kind), func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Date", date)
				for name, value := range c.header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			_, err := s.Reviews(t.Context(), 1)
			wantError(t, err, c.code, c.text)
			if got := fmt.Sprint(s.pauses); got != c.pauses {
				t.Errorf("%s, %d %v: paused %s, want %s", kind, c.status, c.header, got, c.pauses)
			}
		}
	}
}

func TestAListWithAPageMissingIsNoList(t *testing.T) {
	for _, kind := range kinds {
		s := script(t, on(kind), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("page") == "2" {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			w.Header().Set("Link", `<http://`+r.Host+`/?page=2>; rel="next"`)
			_, _ = io.WriteString(w, `[{"state": "APPROVED", "user": {"id": 1, "login": "alice"}, "submitted_at": "2026-12-29T04:00:00Z"}]`)
		})
		reviews, err := s.Reviews(t.Context(), 1)
		if wantError(t, err, forge.CodeUnreachable, "502"); reviews != nil {
			t.Errorf("%s gave %v", kind, reviews)
		}
	}
}

func TestGiteasReviewsGoOnAfterAPageOfPendingOnes(t *testing.T) {
	s := script(t, on(forge.Gitea), func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Total-Count", "5")
		pages := map[string]string{"1": `{"state": "APPROVED"}, {"state": "COMMENT"}`, "3": `{"state": "REQUEST_CHANGES"}`}
		_, _ = io.WriteString(w, "["+pages[r.URL.Query().Get("page")]+"]")
	})
	if reviews, err := s.Reviews(t.Context(), 1); err != nil || len(reviews) != 2 || reviews[1].Verdict != forge.ChangesRequested {
		t.Errorf("got %v, %v", reviews, err)
	}
}

func TestAnAnswerWithoutItsTimesIsRefused(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/approvals"):
			_, _ = io.WriteString(w, `{"approved_by": [{"user": {"id": 1, "username": "alice"}}]}`)
		case strings.HasSuffix(r.URL.Path, "/users/0"):
			_, _ = io.WriteString(w, `{}`)
		default:
			_, _ = io.WriteString(w, `[{"id": 1, "body": "a plan"}]`)
		}
	}
	for _, kind := range kinds {
		_, err := script(t, on(kind), handler).Comments(t.Context(), 1)
		wantError(t, err, forge.CodeFailed, "lacks a field")
	}
	_, err := script(t, on(forge.GitLab), handler).Reviews(t.Context(), 1)
	wantError(t, err, forge.CodeFailed, "upgrade GitLab")
}

func TestACommentIsNotSentAgainUnlessItIsKnownToBeMissing(t *testing.T) {
	for _, kind := range kinds {
		var posts atomic.Int64
		s := script(t, on(kind), func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				posts.Add(1)
			}
			if posts.Load() > 0 {
				w.WriteHeader(http.StatusGatewayTimeout)
			}
			_, _ = io.WriteString(w, "[]")
		})
		_, err := s.Post(t.Context(), 1, "text")
		if wantError(t, err, forge.CodeUnreachable, "504"); posts.Load() != 1 {
			t.Errorf("%s posted %d times", kind, posts.Load())
		}
	}
}

func TestARedirectTakesTheTokenNowhereAndLosesNoWrite(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was asked") }))
	defer other.Close()
	for _, kind := range kinds {
		_, err := script(t, on(kind), http.RedirectHandler(other.URL+"/?key="+token, http.StatusTemporaryRedirect).ServeHTTP).Self(t.Context())
		wantError(t, err, forge.CodeFailed, "it redirects to "+other.URL)

		s := script(t, on(kind), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/renamed" {
				http.Redirect(w, r, "/renamed", http.StatusMovedPermanently)
				return
			}
			_, _ = io.WriteString(w, `{"login": "bot", "username": "bot"}`)
		})
		if self, err := s.Self(t.Context()); err != nil || self.Login != "bot" {
			t.Errorf("%s: got %v, %v", kind, self, err)
		}
		wantError(t, s.SetStatus(t.Context(), "abc", forge.Status{Name: "nyl", State: forge.Failure}), forge.CodeFailed, "/renamed")
	}
}

func TestAnInterruptEndsTheRetries(t *testing.T) {
	for _, kind := range kinds {
		ctx, cancel := context.WithCancel(t.Context())
		s := script(t, on(kind), func(w http.ResponseWriter, _ *http.Request) {
			cancel()
			w.WriteHeader(http.StatusTooManyRequests)
		})
		if _, err := s.Comments(ctx, 1); !errors.Is(err, context.Canceled) || len(s.pauses) > 0 {
			t.Errorf("%s: got %v after %v", kind, err, s.pauses)
		}
		cancel()
	}
}

func TestAStatusJoinsGitLabsPipelineOfMergedResults(t *testing.T) {
	job, requests := on(forge.GitLab), make(chan string, 2)
	job.Head, job.Pipeline, job.PipelineCommit = "head", 7, "merged"
	s := script(t, job, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprint(r.URL.Path[strings.LastIndex(r.URL.Path, "/"):], " ", strings.Contains(string(body), `"pipeline_id":7`))
		_, _ = io.WriteString(w, "{}")
	})
	status := forge.Status{Name: "nyl", State: forge.Pending}
	if err := errors.Join(s.SetStatus(t.Context(), "head", status), s.SetStatus(t.Context(), "other", status)); err != nil {
		t.Fatal(err)
	}
	if got := <-requests + ", " + <-requests; got != "/merged true, /other false" {
		t.Errorf("got %s", got)
	}
}

func TestNoServerIsAssumed(t *testing.T) {
	for _, kind := range kinds {
		_, err := Open(forge.Job{Settings: forge.Settings{Kind: kind, Repository: "acme/infra"}, Token: token})
		wantError(t, err, forge.CodeSettings, "missing")
	}
}

func TestGitHubsAPIAddress(t *testing.T) {
	for server, want := range map[string]string{
		"https://github.com": "https://api.github.com", "https://acme.ghe.com": "https://api.acme.ghe.com", "https://hub.test": "https://hub.test/api/v3",
	} {
		if got, err := gitHubAPI(forge.Job{Settings: forge.Settings{URL: server}}); err != nil || got != want {
			t.Errorf("%s: got %s, %v", server, got, err)
		}
	}
}
