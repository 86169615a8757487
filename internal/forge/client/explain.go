package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"nyl/internal/finding"
	"nyl/internal/forge"
	"nyl/internal/secret"
)

// right is what a token needs for a call.
type right int

const (
	readSelf right = iota
	readPulls
	readComments
	readRights
	readTeams
	writeComments
	writeStatuses
)

var errIncomplete = errors.New("the answer lacks a field that nyl needs")

// quoteLimit is the most characters of a server's words that an error repeats.
const quoteLimit = 300

// explain turns any error of a call into a finding. action completes "can't …".
func (c *client) explain(ctx context.Context, err error, needed right, action string) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	fail := func(code finding.Code, cause string) finding.Finding {
		return finding.Errorf(code, "can't %s in %s/%s: %s", secret.Printable(action), c.job.URL, c.job.Repository, c.quote(cause))
	}
	if known, ok := errors.AsType[finding.Finding](err); ok {
		return fail(known.Code, known.Message).WithHint("%s", known.Hint)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	refused, isRefusal := errors.AsType[*refusal](err)
	cause, variable := err.Error(), cmp.Or(c.job.TokenFrom, forge.TokenVariable)
	if isRefusal {
		cause = "it answers " + refused.Error() + said(refused.body)
	}
	switch {
	case isRefusal && refused.limited:
		return fail(forge.CodeRateLimited, "the token has reached a rate limit").
			WithHint("run the job again in %s, or use a token with a higher limit", max(refused.wait, time.Minute).Round(time.Second))
	case isPassing(err):
		return fail(forge.CodeUnreachable, cause).WithHint("run the job again when the forge is back; if it is up, check forge.url in nyl.toml")
	case hasStatus(err, http.StatusUnauthorized):
		return fail(forge.CodeDenied, cause).WithHint("the token in %s is wrong or has expired; replace it", variable)
	case hasStatus(err, http.StatusForbidden):
		return fail(forge.CodeDenied, cause).WithHint("the token in %s needs %s", variable, c.api.grant(needed))
	case hasStatus(err, http.StatusNotFound):
		return fail(forge.CodeNotFound, cause).WithHint("check the name or number; if it is right, the token in %s needs %s", variable, c.api.grant(needed))
	}
	return fail(forge.CodeFailed, cause).WithHint("check that forge.kind, forge.url and forge.repository in nyl.toml name the forge and the repository as they are now")
}

// said returns the message of a forge's own error. A proxy's page is left out.
func said(body []byte) string {
	var answer struct {
		Message     json.RawMessage
		Description string `json:"error_description"`
	}
	if json.Unmarshal(body, &answer) != nil {
		return ""
	}
	// GitLab's message may be an object.
	message := string(answer.Message)
	_ = json.Unmarshal(answer.Message, &message)
	if message = cmp.Or(message, answer.Description); message == "" {
		return ""
	}
	return ": " + message
}

// quote makes a server's or a library's words fit for one line of a log.
func (c *client) quote(text string) string {
	masker := secret.NewMasker()
	masker.Add(string(c.job.Token))
	return shorten(secret.Printable(strings.Join(strings.Fields(masker.Mask(text)), " ")), quoteLimit)
}
