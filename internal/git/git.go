// Package git drives the git executable's plumbing, in batches, so that the
// user's credentials and configuration work. It never touches their index, HEAD or files.
package git

// CommitID names a commit.
type CommitID string

// TreeID names a tree.
type TreeID string

// BlobID names a file's content.
type BlobID string
