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
	return stream(ctx, r, ids, func(i int, object header, content io.Reader) error { return visit(i, object.size, content) })
}

// header is what `git cat-file` says of an object before its content.
type header struct {
	id, kind string
	size     int64
}

func stream[Name ~string](ctx context.Context, r *Repo, ids []Name, visit func(i int, object header, content io.Reader) error) error {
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
			found, err := readAnswer(answers, func(object header, content io.Reader) error { return visit(i, object, content) })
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

func readAnswer(answers *bufio.Reader, visit func(object header, content io.Reader) error) (found bool, err error) {
	line, err := answers.ReadString('\n')
	if err != nil {
		return false, fmt.Errorf("git cat-file ended early: %w", err)
	}
	last := strings.LastIndexByte(line, ' ')
	var object header
	if object.size, err = strconv.ParseInt(line[last+1:len(line)-1], 10, 64); err != nil {
		return false, nil // a word in place of the size: "missing" or "ambiguous"
	}
	object.id, object.kind, _ = strings.Cut(line[:max(last, 0)], " ")
	content := &io.LimitedReader{R: answers, N: object.size}
	if err := visit(object, content); err != nil {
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
