package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nyl/internal/lazy"
)

// Identity is the author or committer of a commit, as "Name <email>".
type Identity string

// nylIdentity makes commits that need no Git configuration.
const nylIdentity Identity = "nyl <nyl@localhost>"

var identitySyntax = lazy.Regexp(`^([^<>\s\pC](?:[^<>\pC]*[^<>\s\pC])?) <([^<>\s\pC]+)>$`)

// Valid reports whether the identity has a name and an address.
func (i Identity) Valid() bool { return identitySyntax().MatchString(string(i)) }

// variables gives the identity to git, in the role AUTHOR or COMMITTER. An empty
// one leaves that role to the user's configuration.
func (i Identity) variables(role string) []string {
	parts := identitySyntax().FindStringSubmatch(string(i))
	if parts == nil {
		return nil
	}
	return []string{"GIT_" + role + "_NAME=" + parts[1], "GIT_" + role + "_EMAIL=" + parts[2]}
}

// Committer says how a batch's commits are made. The zero Committer is nyl, and signs nothing.
type Committer struct {
	// Identity, if empty, is nyl's own, or the user's for signed commits: hosts
	// check a signature against the committer.
	Identity Identity
	// Sign signs each commit as `git commit -S` would.
	Sign bool
}

// Commit is what a new commit holds.
type Commit struct {
	Tree TreeID
	// Parent is empty for a first commit.
	Parent  CommitID
	Message string
	// Author is empty for the committer, and At zero for now.
	Author Identity
	At     time.Time
}

// SignError says that git could not sign a commit.
type SignError struct{ Cause error }

func (e *SignError) Error() string { return e.Cause.Error() }

// Commit adds a commit. To sign it, it stores all that the batch holds so far.
func (b *Batch) Commit(ctx context.Context, c Commit) (CommitID, error) {
	date := fmt.Sprintf("%d +0000", cmp.Or(c.At, time.Now()).Unix())
	if b.committer.Sign {
		return b.signedCommit(ctx, c, date)
	}
	content := fmt.Appendf(nil, "tree %s\n", c.Tree)
	if c.Parent != "" {
		content = fmt.Appendf(content, "parent %s\n", c.Parent)
	}
	committer := cmp.Or(b.committer.Identity, nylIdentity)
	content = fmt.Appendf(content, "author %s %s\ncommitter %s %s\n\n%s", cmp.Or(c.Author, committer), date, committer, date, c.Message)
	return CommitID(b.add(kindCommit, content)), nil
}

// signedCommit leaves the work to git, which knows the user's key and signing program.
func (b *Batch) signedCommit(ctx context.Context, c Commit, date string) (CommitID, error) {
	if err := b.Store(ctx); err != nil {
		return "", err
	}
	args := slices.Concat(durably, []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--gpg-sign", string(c.Tree)})
	if c.Parent != "" {
		args = append(args, "-p", string(c.Parent))
	}
	out, err := b.repo.Run(ctx, Call{Args: args, Stdin: []byte(c.Message), Env: slices.Concat(
		cmp.Or(c.Author, b.committer.Identity).variables("AUTHOR"), b.committer.Identity.variables("COMMITTER"),
		[]string{"GIT_AUTHOR_DATE=@" + date, "GIT_COMMITTER_DATE=@" + date},
	)})
	if err != nil && ctx.Err() == nil {
		return "", &SignError{err}
	}
	return CommitID(strings.TrimSpace(string(out))), err
}
