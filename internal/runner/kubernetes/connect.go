package kubernetes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/kube"
	"nyl/internal/parallel"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/runner/stream"
	"nyl/internal/unit"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 3 * time.Second
)

// stayConnected gives the stream one exec after another, for as long as it and the pod last.
func (s *session) stayConnected() {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := s.connect()
		if s.stream.Ended() {
			return
		}
		s.lastDrop.Store(&err)
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		if other, ok := errors.AsType[*stream.VersionError](err); ok {
			s.stream.Abort(finding.Errorf(runner.CodePodStart, "the pod has %s, and this is %s", other.Theirs, keeper.Handshake(s.host.Version)).
				WithHint("build the image of Runner %q with this very version of nyl", s.runner.Name))
		}
		if status := kube.StatusOf(err); !s.stream.Met() && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
			s.stream.Abort(s.namespace.fault("connect to the pod", err))
		}
		select {
		case <-s.stream.Done():
			return
		case <-time.After(max(pause, kube.RetryAfter(err))):
		}
		switch state := s.pod.now(); {
		case !state.ended():
		case s.stream.Met():
			s.stream.Abort(finding.Errorf(runner.CodePodEnded, "the pod %s ended without an answer: %s", state.pod.Name, state.howEnded()).
				WithHint("if it ran out of memory, raise the limit in the Runner's podTemplate"))
			return
		default:
			s.stream.Abort(s.endedEarly(state))
			return
		}
	}
}

// connect carries the stream over one exec, and returns why that ended.
func (s *session) connect() error {
	ctx, cancel := context.WithCancel(context.Background())
	stdin, toPod := io.Pipe()
	fromPod, stdout := io.Pipe()
	var stderr complaint
	var execErr error
	var running parallel.Group
	running.Go(func() {
		execErr = s.namespace.client.Exec(ctx, kube.Exec{
			Namespace: s.namespace.name, Pod: s.pod.now().pod.Name, Container: unit.WorkerContainer,
			Command: []string{"nyl", keeper.ConnectArgument}, Stdin: stdin, Stdout: stdout, Stderr: &stderr,
		})
		_, _ = stdin.Close(), stdout.Close()
	})
	err := s.stream.Attach(pipes{fromPod, toPod})
	cancel()
	running.Wait()
	if _, other := errors.AsType[*stream.VersionError](err); other || execErr == nil || errors.Is(execErr, context.Canceled) {
		return err
	}
	if said := stderr.String(); said != "" {
		return fmt.Errorf("%w: %s", execErr, said)
	}
	return execErr
}

// explain puts the error with which the stream ended into the user's terms.
func (s *session) explain(err error) finding.Finding {
	if f, ok := errors.AsType[finding.Finding](err); ok {
		return f
	}
	if errors.Is(err, context.Canceled) {
		return finding.Errorf(driver.CodeInterrupted, "the run was interrupted").WithHint("run nyl again")
	}
	if drop := s.lastDrop.Load(); drop != nil && errors.Is(err, stream.ErrLost) {
		err = fmt.Errorf("%w: %w", err, *drop)
	}
	return finding.Errorf(runner.CodeCluster, "no word from the pod of the Job %s: %v", s.job.Name, err).
		WithHint("check that kubectl exec reaches pods in the namespace %s, and run nyl again", s.namespace.name)
}

// pipes is an exec's standard output and input, as one connection.
type pipes struct {
	*io.PipeReader
	*io.PipeWriter
}

func (p pipes) Close() error { return errors.Join(p.PipeReader.Close(), p.PipeWriter.Close()) }

// complaint keeps the start of a standard error.
type complaint struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (c *complaint) Write(p []byte) (int, error) {
	const longest = 1 << 10
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text.Write(p[:min(len(p), longest-c.text.Len())])
	return len(p), nil
}

func (c *complaint) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.TrimSpace(c.text.String())
}
