package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// requestTimeout bounds one try of any request but a watch.
	requestTimeout = 30 * time.Second
	// throttledTries is how often a request is sent to a cluster that answers 429.
	throttledTries = 30
	longestPause   = 30 * time.Second
)

// Error is a request that the cluster refused.
type Error struct {
	Status int `json:"code"`
	// Reason is a word such as Forbidden, and Message the cluster's own sentence.
	Reason  string `json:"reason"`
	Message string `json:"message"`

	retryAfter time.Duration
}

func (e *Error) Error() string {
	return cmp.Or(e.Message, fmt.Sprintf("the cluster answered %d %s", e.Status, http.StatusText(e.Status)))
}

// StatusOf returns the HTTP status with which the cluster refused a request, or 0 for any other error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// RetryAfter returns how long the cluster has asked to be left alone, or 0 if the error is no 429.
func RetryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusTooManyRequests {
		return refusal.retryAfter
	}
	return 0
}

// IsNotFound reports whether the object, or its namespace, does not exist.
func IsNotFound(err error) bool { return StatusOf(err) == http.StatusNotFound }

// IsConflict reports whether a created object exists already, or an updated one has changed since it was read.
func IsConflict(err error) bool { return StatusOf(err) == http.StatusConflict }

// IsRefusal reports whether the cluster has judged a request, so that sending it again would not help.
func IsRefusal(err error) bool {
	status := StatusOf(err)
	return status >= 400 && status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
}

type request struct {
	method, path string
	query        url.Values
	accept       string
	body         []byte
}

func (c *Client) address(path string, query url.Values) *url.URL {
	address := c.server.JoinPath(path)
	address.RawQuery = query.Encode()
	return address
}

// do sends a request, and returns the whole answer.
func (c *Client) do(ctx context.Context, r request) (answer []byte, err error) {
	// A request that waits out a 429 keeps its turn, so the whole client slows down.
	select {
	case c.requests <- struct{}{}:
		defer func() { <-c.requests }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	err = whileThrottled(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		body, err := c.open(ctx, r)
		if err != nil {
			return err
		}
		defer body.Close()
		answer, err = io.ReadAll(body)
		return err
	})
	return answer, err
}

// whileThrottled tries again after each 429, no sooner than the cluster asks.
func whileThrottled(ctx context.Context, try func() error) error {
	for tries := 1; ; tries++ {
		err := try()
		if StatusOf(err) != http.StatusTooManyRequests || tries == throttledTries {
			return err
		}
		if err := Pause(ctx, RetryAfter(err)); err != nil {
			return err
		}
	}
}

// Pause waits for a span and up to a quarter more, so that many who wait don't come back together.
func Pause(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span + rand.N(span/4+1)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	sent, err := http.NewRequestWithContext(ctx, r.method, c.address(r.path, r.query).String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	sent.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	sent.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(sent)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("can't reach %s: %w", c.Server(), err)
	}
	if response.StatusCode >= 200 && response.StatusCode < 300 {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, refusalIn(response)
}

func refusalIn(response *http.Response) *Error {
	refusal := &Error{retryAfter: time.Second}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // the status says enough without it
	if json.Unmarshal(body, refusal) != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		refusal.Message = strings.TrimSpace(string(body))
	}
	refusal.Status = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && seconds >= 0 {
		refusal.retryAfter = min(time.Duration(seconds)*time.Second, longestPause)
	}
	return refusal
}
