package git

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"

	"nyl/internal/parallel"
)

// batch is a git command that answers requests for as long as its Repo is
// open. It starts on first use, unless it was started before.
type batch struct {
	args []string

	mu     sync.Mutex
	cmd    *exec.Cmd
	cancel context.CancelFunc
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

// exchange sends the request while read takes the answers. After a fault the
// two may be out of step, so the process is ended.
func (b *batch) exchange(ctx context.Context, r *Repo, request []byte, read func(answers *bufio.Reader) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cmd == nil {
		if err := b.start(context.WithoutCancel(ctx), r); err != nil {
			return fmt.Errorf("can't start git: %w", err)
		}
	}
	var sending parallel.Group
	defer sending.Wait()
	sending.Go(func() { _, _ = b.stdin.Write(request) }) // a failed write shows as a short answer

	disarm := parallel.WhenDone(ctx, b.cancel)
	err := read(b.stdout)
	if disarm() && err == nil {
		return nil
	}
	b.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if cause := strings.TrimSpace(b.stderr.String()); cause != "" {
		return fmt.Errorf("git %s: %s: %w", b.args[0], Redact(cause), err)
	}
	return err
}

func (b *batch) start(ctx context.Context, r *Repo) error {
	ctx, b.cancel = context.WithCancel(ctx)
	cmd := r.detached(ctx, Call{Args: b.args})
	b.stderr.Reset()
	cmd.Stderr = &b.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	b.cmd, b.stdin, b.stdout = cmd, stdin, bufio.NewReaderSize(stdout, 64<<10)
	return nil
}

func (b *batch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cmd != nil {
		b.stop()
	}
}

// stop ends the process. It changes nothing, so how it ends is of no interest.
func (b *batch) stop() {
	_ = b.stdin.Close()
	b.cancel()
	_ = b.cmd.Wait()
	b.cmd = nil
}
