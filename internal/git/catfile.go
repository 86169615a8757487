package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// ErrMissing says that the repository has no such object.
var ErrMissing = errors.New("no such object")

// ReadObject returns the content of an object, named by its id or as in <commit>:<path>.
func (r *Repo) ReadObject(ctx context.Context, name string) ([]byte, error) {
	contents, err := r.ReadBlobs(ctx, []BlobID{BlobID(name)})
	if err != nil {
		return nil, err
	}
	return contents[0], nil
}

// ReadBlobs returns the raw contents of the blobs, in order.
func (r *Repo) ReadBlobs(ctx context.Context, ids []BlobID) ([][]byte, error) {
	contents := make([][]byte, len(ids))
	err := r.StreamBlobs(ctx, ids, func(i int, size int64, content io.Reader) error {
		contents[i] = make([]byte, size)
		_, err := io.ReadFull(content, contents[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return contents, nil
}

// StreamBlobs hands each blob to visit, in order, without holding any in
// memory. visit must not read from the repository.
func (r *Repo) StreamBlobs(ctx context.Context, ids []BlobID, visit func(i int, size int64, content io.Reader) error) error {
	if err := ctx.Err(); err != nil || len(ids) == 0 {
		return err
	}
	var request bytes.Buffer
	for _, id := range ids {
		if strings.ContainsAny(string(id), "\r\n\x00") {
			return fmt.Errorf("%q: %w", id, ErrMissing)
		}
		request.WriteString(string(id) + "\n")
	}
	c := &r.objects
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cmd == nil {
		if err := c.start(context.WithoutCancel(ctx), r); err != nil {
			return err
		}
	}
	return c.exchange(ctx, request.Bytes(), ids, visit)
}

// catFile is a `git cat-file --batch` that lives as long as its Repo.
type catFile struct {
	mu     sync.Mutex
	cmd    *exec.Cmd
	cancel context.CancelFunc
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func (c *catFile) start(ctx context.Context, r *Repo) error {
	ctx, c.cancel = context.WithCancel(ctx)
	cmd := r.detached(ctx, Call{Args: []string{"cat-file", "--batch"}})
	c.stderr.Reset()
	cmd.Stderr = &c.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("can't start git: %w", err)
	}
	c.cmd, c.stdin, c.stdout = cmd, stdin, bufio.NewReaderSize(stdout, 64<<10)
	return nil
}

// stop ends the process. It only reads, so how it ends is of no interest.
func (c *catFile) stop() {
	if c.cmd == nil {
		return
	}
	_ = c.stdin.Close()
	c.cancel()
	_ = c.cmd.Wait()
	c.cmd = nil
}

// exchange sends all requests while it reads the answers. After a fault the
// two may be out of step, so the process is ended.
func (c *catFile) exchange(ctx context.Context, request []byte, ids []BlobID, visit func(int, int64, io.Reader) error) error {
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { _, _ = c.stdin.Write(request) }) // a failed write shows as a short answer
	keep := context.AfterFunc(ctx, c.cancel)

	var missing, fault error
	for i := 0; i < len(ids) && fault == nil; i++ {
		found, err := c.answer(func(size int64, content io.Reader) error { return visit(i, size, content) })
		if fault = err; !found && missing == nil {
			missing = fmt.Errorf("%s: %w", ids[i], ErrMissing)
		}
	}
	if keep() && fault == nil {
		return missing
	}
	c.stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if cause := strings.TrimSpace(c.stderr.String()); cause != "" {
		return fmt.Errorf("git cat-file: %s: %w", Redact(cause), fault)
	}
	return fault
}

func (c *catFile) answer(visit func(size int64, content io.Reader) error) (found bool, err error) {
	header, err := c.stdout.ReadString('\n')
	if err != nil {
		return false, fmt.Errorf("git cat-file ended early: %w", err)
	}
	last := header[strings.LastIndexByte(header, ' ')+1 : len(header)-1]
	size, err := strconv.ParseInt(last, 10, 64)
	if err != nil {
		return false, nil //nolint:nilerr // a word in place of the size: "missing" or "ambiguous"
	}
	content := &io.LimitedReader{R: c.stdout, N: size}
	if err := visit(size, content); err != nil {
		return true, err
	}
	_, err = c.stdout.Discard(int(content.N) + len("\n"))
	return true, err
}
