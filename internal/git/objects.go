package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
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
	var missing error
	err := r.objects.exchange(ctx, r, request.Bytes(), func(answers *bufio.Reader) error {
		for i, id := range ids {
			found, err := readAnswer(answers, func(size int64, content io.Reader) error { return visit(i, size, content) })
			if err != nil {
				return err
			}
			if !found && missing == nil {
				missing = fmt.Errorf("%s: %w", id, ErrMissing)
			}
		}
		return nil
	})
	return cmp.Or(err, missing)
}

func readAnswer(answers *bufio.Reader, visit func(size int64, content io.Reader) error) (found bool, err error) {
	header, err := answers.ReadString('\n')
	if err != nil {
		return false, fmt.Errorf("git cat-file ended early: %w", err)
	}
	last := header[strings.LastIndexByte(header, ' ')+1 : len(header)-1]
	size, err := strconv.ParseInt(last, 10, 64)
	if err != nil {
		return false, nil // a word in place of the size: "missing" or "ambiguous"
	}
	content := &io.LimitedReader{R: answers, N: size}
	if err := visit(size, content); err != nil {
		return true, err
	}
	_, err = answers.Discard(int(content.N) + len("\n"))
	return true, err
}

var pathQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// HashFile returns the id that `git add` would give an untracked file, named
// from the worktree's root. It stores nothing.
func (r *Repo) HashFile(ctx context.Context, path string) (BlobID, error) {
	var line string
	err := r.hasher.exchange(ctx, r, []byte(`"`+pathQuoter.Replace(path)+"\"\n"), func(answers *bufio.Reader) (err error) {
		line, err = answers.ReadString('\n')
		return err
	})
	return BlobID(strings.TrimSpace(line)), err
}
