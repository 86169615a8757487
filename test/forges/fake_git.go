package forges

import (
	"fmt"
	"os/exec"
	"strings"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/internal/testenv"
)

func (f *fake) GitURL() string { return f.git.URL }

func (f *fake) Clone(as forge.Login, options ...string) *testenv.Repo {
	f.t.Helper()
	defer f.lock()()
	clone := f.git.Clone(options...)
	if f.rights[as] != Write {
		f.git.Authorize(clone, testenv.GitReader)
	}
	startOnMain(clone)
	return clone
}

func (f *fake) Push(from *testenv.Repo, branch string) {
	f.t.Helper()
	from.Git("push", "--quiet", "--force", "origin", "HEAD:refs/heads/"+branch)
	defer f.lock()()
	for _, pull := range f.pulls {
		if pull.HeadBranch == branch {
			f.follow(pull)
		}
	}
}

// follow moves an open pull request to the tip of its branch.
func (f *fake) follow(pull *fakePull) {
	f.t.Helper()
	if pull.State != forge.Open {
		return
	}
	if !pull.Fork {
		f.git.Bare.Git("update-ref", string(pull.HeadRef), "refs/heads/"+pull.HeadBranch)
	}
	pull.Head, pull.commits = git.CommitID(f.git.Bare.Git("rev-parse", string(pull.HeadRef))), f.revisions("main.."+string(pull.HeadRef))
}

func (f *fake) revisions(span string) []git.CommitID {
	f.t.Helper()
	var commits []git.CommitID
	for commit := range strings.FieldsSeq(f.git.Bare.Git("rev-list", span)) {
		commits = append(commits, git.CommitID(commit))
	}
	return commits
}

// tryGit is for a command that may fail, or that a request runs.
func (f *fake) tryGit(args ...string) (output string, ok bool) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = f.git.Bare.Dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	text, err := cmd.Output()
	return strings.TrimSpace(string(text)), err == nil
}

func (f *fake) hasCommit(commit git.CommitID) bool {
	_, ok := f.tryGit("cat-file", "-e", "--end-of-options", string(commit)+"^{commit}")
	return ok
}

func (f *fake) newPull(as forge.Login, branch string) *fakePull {
	n := forge.Number(len(f.pulls) + 1)
	page, refs := "pull", "pull"
	if f.kind == forge.GitLab {
		page, refs = "-/merge_requests", "merge-requests"
	}
	pull := &fakePull{PullRequest: forge.PullRequest{
		Number: n, URL: fmt.Sprintf("%s/%s/%s/%d", f.url, fakeRepository, page, n), Author: f.user(as), State: forge.Open,
		HeadRef: git.RefName(fmt.Sprintf("refs/%s/%d/head", refs, n)), HeadBranch: branch, BaseBranch: "main",
	}}
	f.pulls = append(f.pulls, pull)
	return pull
}

func (f *fake) Open(as forge.Login, branch string) forge.Number {
	f.t.Helper()
	defer f.lock()()
	pull := f.newPull(as, branch)
	f.follow(pull)
	return pull.Number
}

func (f *fake) OpenFromFork(as forge.Login, from *testenv.Repo) forge.Number {
	f.t.Helper()
	defer f.lock()()
	pull := f.newPull(as, "forked")
	pull.Fork = true
	f.git.Bare.Git("fetch", "--quiet", from.Dir, "HEAD:"+string(pull.HeadRef))
	f.follow(pull)
	return pull.Number
}

func (f *fake) Merge(n forge.Number, method MergeMethod) git.CommitID {
	f.t.Helper()
	defer f.lock()()
	pull := f.pull(n)
	f.follow(pull)
	work, title := testenv.Clone(f.t, f.git.Bare.Dir, "--shared"), fmt.Sprintf("Merge %s (#%d)", pull.HeadBranch, n)
	base, head := work.Git("rev-parse", "HEAD"), string(pull.Head)
	switch method {
	case MergeCommit:
		work.Git("merge", "--quiet", "--no-ff", "--message", title, head)
	case Squash:
		work.Git("merge", "--quiet", "--squash", head)
		squashed := work.Commit(title)
		// With its default method, GitLab then merges the squashed commit.
		if f.kind == forge.GitLab {
			pull.squashed = git.CommitID(squashed)
			work.Git("reset", "--quiet", "--hard", base)
			work.Git("merge", "--quiet", "--no-ff", "--message", title, squashed)
		}
	case Rebase:
		work.Git("-c", "committer.name=forge", "rebase", "--quiet", "--force-rebase", base, head)
	}
	work.Git("push", "--quiet", "origin", "HEAD:refs/heads/main")
	pull.State, pull.MergedAt, pull.MergeCommit = forge.Merged, f.tick(), git.CommitID(work.Git("rev-parse", "HEAD"))
	pull.commits = f.revisions(base + "..main")
	// GitLab rebases the branch itself, and then fast-forwards.
	if method == Rebase && f.kind == forge.GitLab {
		pull.Head, pull.fastForward = pull.MergeCommit, true
		f.git.Bare.Git("update-ref", string(pull.HeadRef), string(pull.Head))
	}
	return pull.MergeCommit
}

func (f *fake) run(account testenv.GitAccount) run {
	return run{settings: f.Settings(), token: f.Token(Bot), gitURL: f.git.URL, authorize: func(checkout *testenv.Repo) {
		f.git.Authorize(checkout, account)
	}}
}

func (f *fake) PullRequestJob(n forge.Number) Job {
	f.t.Helper()
	defer f.lock()()
	pull, r := f.pull(n), f.run(testenv.GitReader)
	f.follow(pull)
	r.ref, r.branch, r.pull = string(pull.HeadRef), pull.HeadBranch, pull.PullRequest
	if f.kind != forge.GitHub || pull.State != forge.Open {
		return r.job(f.t)
	}
	// With a conflict GitHub starts no job, but one that it started earlier may still be running.
	if tree, clean := f.tryGit("merge-tree", "--write-tree", "main", r.ref); clean {
		merge := f.git.Bare.Git("commit-tree", "-m", "Test merge", "-p", "main", "-p", r.ref, tree)
		r.ref = fmt.Sprintf("refs/pull/%d/merge", n)
		f.git.Bare.Git("update-ref", r.ref, merge)
	}
	return r.job(f.t)
}

func (f *fake) BranchJob(branch string) Job {
	f.t.Helper()
	r := f.run(testenv.GitWriter)
	r.ref, r.branch = "refs/heads/"+branch, branch
	return r.job(f.t)
}
