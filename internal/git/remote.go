package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Remote is another repository. Talking to it leaves no trace among the clone's
// refs: no remote-tracking ref, no tag, no FETCH_HEAD. So any number of
// processes may fetch at once.
type Remote struct {
	repo *Repo
	// name is empty for a repository that is not a configured remote.
	name string
	// settings are those of a configured remote that say how to reach it.
	settings   []string
	unattended bool
	// tracksAll says that `git fetch` brings all its branches.
	tracksAll bool
}

// alias stands in for a remote's own name, under which git would apply its refspecs.
const alias = "nyl-transient"

var reachSettings = []string{"url", "pushurl", "proxy", "proxyauthmethod", "uploadpack", "receivepack", "vcs"}

// RemoteAt returns the repository at a URL or a path that has passed CheckURL.
func (r *Repo) RemoteAt(url string) *Remote {
	return &Remote{repo: r, settings: []string{"-c", "remote." + alias + ".url=" + url}}
}

// Remotes returns the clone's configured remotes, by name. Of several URLs only
// the first is used: a compare-and-swap must happen on a single server.
func (r *Repo) Remotes(ctx context.Context) (map[string]*Remote, error) {
	out, err := r.Run(ctx, Call{Args: []string{"config", "-z", "--get-regexp", `^remote\..+\.`}})
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	values, tracksAll := map[string]string{}, map[string]bool{}
	for _, record := range slices.Backward(Records(out)) {
		key, value, _ := strings.Cut(record, "\n")
		key = strings.TrimPrefix(key, "remote.")
		values[key] = value
		if name, ok := strings.CutSuffix(key, ".fetch"); ok && strings.TrimPrefix(value, "+") == "refs/heads/*:refs/remotes/"+name+"/*" {
			tracksAll[name] = true
		}
	}
	remotes := map[string]*Remote{}
	for key := range values {
		name, ok := strings.CutSuffix(key, ".url")
		if !ok {
			continue
		}
		remote := &Remote{repo: r, name: name, tracksAll: tracksAll[name]}
		for _, setting := range reachSettings {
			if value, ok := values[name+"."+setting]; ok {
				remote.settings = append(remote.settings, "-c", "remote."+alias+"."+setting+"="+value)
			}
		}
		remotes[name] = remote
	}
	return remotes, nil
}

// PartlyFetchedRemotes returns the remotes that may have branches of which the clone
// knows nothing: it is shallow, or fetches only some of them.
func (r *Repo) PartlyFetchedRemotes(ctx context.Context) (map[string]*Remote, error) {
	remotes, err := r.Remotes(ctx)
	if len(remotes) == 0 {
		return nil, err
	}
	shallow, err := r.History().Shallow(ctx)
	maps.DeleteFunc(remotes, func(_ string, remote *Remote) bool { return remote.tracksAll && !shallow })
	return remotes, err
}

// Unattended returns the same remote for a read that is not worth asking the user for a credential.
func (m *Remote) Unattended() *Remote {
	quiet := *m
	quiet.unattended = true
	return &quiet
}

// URL returns the remote's address, without credentials.
func (m *Remote) URL() string {
	_, url, _ := strings.Cut(m.settings[1], "=")
	return Redact(url)
}

// stallTimeoutSettings ends a transfer over HTTP that has stalled for a minute.
var stallTimeoutSettings = []string{"-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"}

func (m *Remote) run(ctx context.Context, call Call) ([]byte, error) {
	call.Args = slices.Concat(m.settings, stallTimeoutSettings, durably, call.Args)
	call.Unattended = m.unattended
	return m.repo.Run(ctx, call)
}

// Branches returns the remote's branches whose full names begin with prefix.
func (m *Remote) Branches(ctx context.Context, prefix string) (Refs, error) {
	out, err := m.run(ctx, Call{Args: []string{"ls-remote", "--heads", alias, prefix + "*"}})
	// The pattern also matches the tail of a longer name.
	return parseRefs(string(out)).Below(prefix), err
}

// usualDefaults stand in for a default branch that nothing names.
var usualDefaults = []string{"main", "master"}

// DefaultTips returns the commit of the remote's default branch. If its HEAD
// names no branch, it returns those of main and master, as far as they exist.
func (m *Remote) DefaultTips(ctx context.Context) ([]CommitID, error) {
	out, err := m.run(ctx, Call{Args: slices.Concat([]string{"ls-remote", alias, "HEAD"}, usualDefaults)})
	refs := parseRefs(string(out))
	if head := refs["HEAD"]; head != "" {
		return []CommitID{head}, err
	}
	return refs.tipsOf(usualDefaults, "refs/heads/"), err
}

// Depth says how far a fetch moves the boundary of a shallow clone.
type Depth string

// The depths. All but KeepDepth are for shallow clones only.
const (
	KeepDepth     Depth = ""
	RecentHistory Depth = "--deepen=64"
	WholeHistory  Depth = "--unshallow"
	// OwnHistory completes the fetched commits' history, and leaves all other cut off.
	OwnHistory Depth = "--depth=1000000000"
)

var fetchQuietly = []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"}

// Fetch brings commits, and all that they need, into the object store.
func (m *Remote) Fetch(ctx context.Context, depth Depth, commits ...CommitID) error {
	args := slices.Clone(fetchQuietly)
	if depth != KeepDepth {
		args = append(args, string(depth))
	}
	args = append(args, "--", alias)
	for _, commit := range commits {
		if !m.repo.Format.IsID(string(commit)) {
			return fmt.Errorf("commit %q: %w", commit, ErrMissing)
		}
		args = append(args, string(commit))
	}
	_, err := m.run(ctx, Call{Args: args})
	return err
}

// FetchBranch brings the commits of a branch, as it is now, into the object store.
func (m *Remote) FetchBranch(ctx context.Context, branch RefName) error {
	_, err := m.run(ctx, Call{Args: slices.Concat(fetchQuietly, []string{"--", alias, string(branch)})})
	return err
}

// FetchFiles brings in one go the files of a commit that a partial clone has left
// out. Git would fetch them one at a time, as they are read.
func (m *Remote) FetchFiles(ctx context.Context, commit CommitID) error {
	if !m.repo.isPartial() {
		return nil
	}
	missing, err := m.repo.History().Missing(ctx, string(commit))
	if err != nil || len(missing) == 0 {
		return err
	}
	return m.fetchObjects(ctx, missing)
}

// FetchBlobs is FetchFiles for files that are named by their ids.
func (m *Remote) FetchBlobs(ctx context.Context, ids []BlobID) error {
	if len(ids) == 0 || !m.repo.isPartial() {
		return nil
	}
	wanted := make([]string, len(ids))
	for i, id := range ids {
		wanted[i] = string(id)
	}
	return m.fetchObjects(ctx, wanted)
}

func (r *Repo) isPartial() bool {
	promised, _ := fs.Glob(os.DirFS(r.CommonDir), "objects/pack/*.promisor") // the pattern is valid
	return len(promised) > 0
}

func (m *Remote) fetchObjects(ctx context.Context, missing []string) error {
	// If the server were told that the clone has the commit, it would not send its files.
	_, err := m.run(ctx, Call{
		Args:  slices.Concat([]string{"-c", "fetch.negotiationAlgorithm=noop"}, fetchQuietly, []string{"--stdin", "--", alias}),
		Stdin: []byte(strings.Join(missing, "\n") + "\n"),
	})
	return err
}

// Push makes all the updates, or none. A server that can't promise that gets
// them one by one, in order, until one fails. After an error, any of them may
// have been made: the answer can be lost.
func (m *Remote) Push(ctx context.Context, updates ...RefUpdate) error {
	err := m.push(ctx, "--atomic", updates...)
	if failed, ok := errors.AsType[*Error](err); !ok || !strings.Contains(failed.Stderr, "does not support --atomic") {
		return err
	}
	for _, u := range updates {
		if err := m.push(ctx, "--no-atomic", u); err != nil {
			return err
		}
	}
	return nil
}

func (m *Remote) push(ctx context.Context, atomicity string, updates ...RefUpdate) error {
	args := []string{
		"-c", "push.negotiate=false", "-c", "advice.pushUpdateRejected=false",
		"push", "--quiet", atomicity, "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", "--no-force-if-includes",
	}
	refspecs := []string{"--", alias}
	for _, u := range updates {
		args = append(args, fmt.Sprintf("--force-with-lease=%s:%s", u.Name, u.Old))
		refspecs = append(refspecs, fmt.Sprintf("%s:%s", u.New, u.Name))
	}
	_, err := m.run(ctx, Call{Args: append(args, refspecs...)})
	return err
}

// Deepen fetches commits, one process at a time: git fails if the shallow
// boundary moves under it. A clone that is not shallow has nothing to deepen.
func (m *Remote) Deepen(ctx context.Context, depth Depth, commits ...CommitID) error {
	lock := flock.New(filepath.Join(m.repo.CommonDir, "nyl-deepen.lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if depth != KeepDepth {
		if shallow, err := m.repo.History().Shallow(ctx); !shallow {
			return err
		}
	}
	return m.Fetch(ctx, depth, commits...)
}
