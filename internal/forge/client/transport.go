package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"nyl/internal/git"
)

const (
	// tries is how often a request is sent at most.
	tries = 5
	// answerTimeout is for one try, with the whole of its answer.
	answerTimeout = time.Minute
	// patience is how long one request waits for rate limits in all.
	patience = 3 * time.Minute
	// unstatedLimit is the wait that GitHub asks for when its answer names none.
	unstatedLimit = time.Minute
	maxRedirects  = 5
)

// pauser waits for at least the span, unless the context ends.
type pauser func(ctx context.Context, span time.Duration) error

// sleep is not git.Pause, which may end early, and so before a rate limit does.
func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(span):
		return nil
	}
}

// backoff is the pause after a try that failed.
func backoff(try int) time.Duration { return time.Duration(git.DefaultBackoff) << (try - 1) }

// refusal is an answer of 400 or above. The transport returns it as an error, so
// that it looks the same through each library.
type refusal struct {
	status int
	body   []byte
	// limited says that it is a rate limit, which lasts for wait.
	limited bool
	wait    time.Duration
}

func (r *refusal) Error() string { return fmt.Sprintf("%d %s", r.status, http.StatusText(r.status)) }

// noAnswer says that a request may or may not have been carried out.
type noAnswer struct{ cause error }

func (e *noAnswer) Error() string { return e.cause.Error() }

func hasStatus(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && !refused.limited && slices.Contains(statuses, refused.status)
}

// isPassing reports whether a fault, other than a rate limit, may be gone at the next try.
func isPassing(err error) bool {
	if refused, ok := errors.AsType[*refusal](err); ok {
		// GitLab answers 409 while another request sets a status of the same commit.
		return refused.status >= http.StatusInternalServerError || hasStatus(err, http.StatusRequestTimeout, http.StatusConflict)
	}
	_, lost := errors.AsType[*noAnswer](err)
	return lost
}

type onceKey struct{}

// sendOnce marks a request that does harm if it is carried out twice. It is repeated only after a rate limit.
func sendOnce(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

func newHTTPClient(pause pauser) *http.Client {
	return &http.Client{Transport: &transport{pause: pause}, CheckRedirect: checkRedirect}
}

// checkRedirect follows a renamed repository. It keeps the token from another
// server, and a write from turning into a read that succeeds.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method || len(via) > maxRedirects {
		return fmt.Errorf("it redirects to %s://%s%s", next.URL.Scheme, next.URL.Host, next.URL.Path)
	}
	return nil
}

// transport repeats a request that meets a passing fault or a rate limit.
type transport struct{ pause pauser }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	var waited time.Duration
	for try := 1; ; try++ {
		response, err := send(request, body)
		if err == nil || try == tries || ctx.Err() != nil {
			return response, err
		}
		span := backoff(try)
		if refused, ok := errors.AsType[*refusal](err); ok && refused.limited {
			span = max(span, refused.wait)
			if waited += span; waited > patience {
				return nil, err
			}
		} else if !isPassing(err) || ctx.Value(onceKey{}) != nil {
			return nil, err
		} else if ok && refused.wait <= patience/tries {
			span = max(span, refused.wait)
		}
		if err := t.pause(ctx, span); err != nil {
			return nil, err
		}
	}
}

// send reads the whole answer, so that one that is cut off counts as none.
func send(request *http.Request, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), answerTimeout)
	defer cancel()
	copied := request.Clone(ctx)
	if len(body) > 0 {
		copied.Body, copied.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	} else {
		copied.Body = nil
	}
	response, err := http.DefaultTransport.RoundTrip(copied)
	if err != nil {
		return nil, &noAnswer{err}
	}
	answer, err := io.ReadAll(response.Body)
	_ = response.Body.Close() // it has been read
	switch {
	case err != nil:
		return nil, &noAnswer{err}
	case response.StatusCode >= http.StatusBadRequest:
		return nil, refusalOf(response, answer)
	}
	response.Body, response.Request = io.NopCloser(bytes.NewReader(answer)), request
	return response, nil
}

func refusalOf(response *http.Response, body []byte) *refusal {
	wait, stated := statedWait(response.Header)
	r := &refusal{status: response.StatusCode, body: body, wait: wait}
	// GitHub also answers a rate limit with 403, and not always with a header.
	r.limited = r.status == http.StatusTooManyRequests ||
		r.status == http.StatusForbidden && (stated || bytes.Contains(bytes.ToLower(body), []byte("rate limit")))
	if r.limited && !stated {
		r.wait = unstatedLimit
	}
	return r
}

// statedWait goes by the server's clock, since this machine's may differ.
func statedWait(header http.Header) (time.Duration, bool) {
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if until, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return until.Sub(now), true
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		if reset, err := strconv.ParseUint(header.Get(prefix+"Reset"), 10, 32); err == nil && header.Get(prefix+"Remaining") == "0" {
			return time.Unix(int64(reset), 0).Sub(now) + time.Second, true
		}
	}
	return 0, false
}
