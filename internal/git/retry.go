package git

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"nyl/internal/finding"
	"nyl/internal/secret"
)

const (
	// ReadTries is how often a read of a remote is tried.
	ReadTries = 3
	// RefusedTries is low: a host that refuses by a rule will do so again, but its hook can also fail by accident.
	RefusedTries = 2
	// OptionalReadTimeout bounds a read of a remote whose answer the caller can do without.
	OptionalReadTimeout = 10 * time.Second
)

// Backoff is the pause before the first retry. It doubles each time.
type Backoff time.Duration

// DefaultBackoff suits a remote on the internet.
const DefaultBackoff = Backoff(250 * time.Millisecond)

// Retry runs try until it succeeds, or fails for a reason other than git's.
func (b Backoff) Retry(ctx context.Context, tries int, try func() error) error {
	refusals := 0
	for pause := time.Duration(b); ; pause *= 2 {
		err := try()
		if _, refused := Refusal(err); refused {
			refusals++
		}
		if tries--; tries == 0 || refusals == RefusedTries || !Failed(err) {
			return err
		}
		if err := Pause(ctx, pause); err != nil {
			return err
		}
	}
}

// Read retries a read of a remote, and explains its failure.
func (b Backoff) Read(ctx context.Context, remote *Remote, read func() error) error {
	return remote.Unreachable(b.Retry(ctx, ReadTries, read))
}

// Failed reports whether an error is that of a git command.
func Failed(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// Pause waits a little more or less than asked, so that competing processes fall out of step.
func Pause(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span*3/4 + rand.N(span/2+1)): //nolint:gosec // jitter
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Unreachable explains a git command's failure to read the remote. It returns any other error as it is.
func (m *Remote) Unreachable(err error) error {
	if !Failed(err) {
		return err
	}
	return finding.Errorf(CodeUnreachable, "can't read the repository %s: %s", m.URL(), strings.Join(strings.Fields(secret.Printable(err.Error())), " ")).
		WithHint("check the network, Git's credentials, and that state.repository names a remote, a URL or a path")
}
