package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
)

// Download puts a package into an empty folder, and returns its root there.
type Download func(ctx context.Context, scratch string) (root string, err error)

// FetchWith returns the download of the package that a unit's fields name.
func FetchWith(fetcher driver.Fetcher, fields digest.Value) Download {
	return func(ctx context.Context, scratch string) (string, error) { return fetcher.Fetch(ctx, fields, scratch) }
}

// Package returns the tree of a pinned package. It downloads the package into
// repo's object store unless it is there already, and refuses any other content.
func Package(ctx context.Context, repo *git.Repo, pinned driver.Package, download Download) (*Tree, error) {
	if t, err := AtRevision(ctx, repo, string(packageRef(pinned))); !errors.Is(err, git.ErrMissing) {
		return t, err
	}
	files, err := fetchPackage(ctx, pinned, download)
	if err != nil {
		return nil, err
	}
	if found := files.digest(); found != pinned.Digest {
		return nil, finding.Errorf(CodeFetch, "the content of %s has the digest %s, but source.digest pins %s", pinned, found, pinned.Digest).
			WithHint("if you changed the address or the version, run `nyl update source-locks`; otherwise find out who changed the module")
	}
	return files.store(ctx, repo, pinned)
}

// ResolvePackage returns the digest of the content that a package has now, and keeps that content for Package.
func ResolvePackage(ctx context.Context, repo *git.Repo, named driver.Package, download Download) (digest.Digest, error) {
	files, err := fetchPackage(ctx, named, download)
	if err != nil {
		return "", err
	}
	named.Digest = files.digest()
	_, err = files.store(ctx, repo, named)
	return named.Digest, err
}

// packageRef depends on the address and the version too. Otherwise a new version
// with the old digest would run the old content in a clone that still has it.
func packageRef(p driver.Package) git.RefName {
	return git.RefName(pinRefs + "package-" + digest.Of(digest.Strings([]string{p.Address, p.Version, string(p.Digest)})).Hex())
}

// packageFiles is a package's files and symlinks, by their paths.
type packageFiles map[string]packageFile

type packageFile struct {
	mode git.Mode
	// content is a symlink's target.
	content []byte
}

func fetchPackage(ctx context.Context, named driver.Package, download Download) (packageFiles, error) {
	scratch, err := os.MkdirTemp("", "nyl-fetch-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	root, err := download(ctx, scratch)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if _, explained := errors.AsType[finding.Finding](err); explained {
		return nil, err
	}
	var files packageFiles
	if err == nil {
		files, err = readPackage(os.DirFS(root))
	}
	if err != nil {
		return nil, finding.Errorf(CodeFetch, "can't fetch %s: %v", named, err).
			WithHint("check the address, the version, and the credentials that the tool has for that host")
	}
	return files, nil
}

// readPackage leaves out Git's own folders, which differ from one download to the next.
func readPackage(root fs.FS) (packageFiles, error) {
	files := packageFiles{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch isGit := strings.EqualFold(path.Base(name), ".git"); {
		case err != nil:
			return err
		case isGit && entry.IsDir():
			return fs.SkipDir
		case isGit || entry.IsDir():
			return nil
		}
		files[name], err = readPackageFile(root, name)
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.New("it holds no file")
	}
	return files, err
}

func readPackageFile(root fs.FS, name string) (packageFile, error) {
	info, err := fs.Lstat(root, name)
	switch {
	case err != nil:
		return packageFile{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(root, name)
		return packageFile{git.ModeSymlink, []byte(target)}, err
	case !info.Mode().IsRegular():
		return packageFile{}, errors.New(name + " is neither a file nor a symlink")
	}
	file := packageFile{mode: git.ModeFile}
	if info.Mode()&0o100 != 0 {
		file.mode = git.ModeExecutable
	}
	file.content, err = fs.ReadFile(root, name)
	return file, err
}

// digest is written in manifests, so what it is made of must never change. Unlike
// a tree's id, it is the same in repositories of either object format.
func (files packageFiles) digest() digest.Digest {
	listing := make(map[string]digest.Value, len(files))
	for name, file := range files {
		listing[name] = digest.String(string(file.mode) + " " + digest.OfBytes(file.content).Hex())
	}
	return digest.Of(digest.Object(listing))
}

// store keeps the files byte for byte: no attribute or filter of the clone applies to them.
func (files packageFiles) store(ctx context.Context, repo *git.Repo, pinned driver.Package) (*Tree, error) {
	batch := repo.NewBatch(git.Committer{})
	entries := make([]git.Entry, 0, len(files))
	for name, file := range files {
		entries = append(entries, git.Entry{Path: name, Mode: file.mode, Blob: batch.Blob(file.content)})
	}
	if err := batch.Store(ctx); err != nil {
		return nil, err
	}
	id, err := repo.Worktree().EditTree(ctx, "", entries)
	if err != nil {
		return nil, err
	}
	t, err := AtTree(ctx, repo, id)
	if err != nil {
		return nil, err
	}
	for name := range files {
		if _, stored := search(t.entries, name); !stored { // git passes over such a path without failing
			return nil, unsafePath(name, "is not one that Git would check out")
		}
	}
	commit, err := batch.Commit(ctx, git.Commit{Tree: id, Message: "Keep " + pinned.String() + "\n"})
	if err == nil {
		err = batch.Store(ctx)
	}
	if err == nil {
		err = repo.UpdateRefs(ctx, git.RefUpdate{Name: packageRef(pinned), New: commit, Unchecked: true})
	}
	return t, err
}
