package tofu

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"nyl/internal/driver"
	"nyl/internal/durable"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/providercache"
)

// locking is the making of one lock file. The tool works on a private copy of
// the module, so that nothing but the result reaches the user's worktree.
type locking struct {
	kind
	standalone
	request driver.LockRequest
	spec    config.Spec
	project driver.Files
	root    config.Root
	// shown is the lock file's name in findings.
	shown    string
	warnings finding.List
}

// Lock implements driver.Locker. If the new file trusts what the old one did not
// vouch for, the error holds warnings alone, and comes with the LockFile.
func (k kind) Lock(ctx context.Context, request driver.LockRequest) (driver.LockFile, error) {
	spec, err := config.Parse(request.Fields)
	if err != nil {
		return driver.LockFile{}, err
	}
	l := &locking{kind: k, request: request, spec: spec}
	l.standalone = standalone{env: request.Env, log: request.Log, masker: secret.NewMasker()}
	l.project = driver.Files{FS: os.DirFS(request.Worktree), Project: path.Clean(request.Project)}
	written, isNew := l.place()
	target, err := l.project.Resolve(written)
	if err == nil {
		target, _, err = module.RealPath(l.project.FS, target)
	}
	if err != nil {
		return driver.LockFile{}, err
	}
	if l.private, err = os.MkdirTemp("", "nyl-lock-"); err != nil {
		return driver.LockFile{}, err
	}
	defer os.RemoveAll(l.private)

	l.shown = l.project.Display(target)
	kept, absent := fs.ReadFile(l.project.FS, target)
	if absent != nil && !errors.Is(absent, fs.ErrNotExist) {
		return driver.LockFile{}, absent
	}
	own, hasOwn := l.ownLockFile()
	old := kept
	if absent != nil {
		old = own
	}
	content, err := l.make(ctx, old)
	if err != nil {
		return driver.LockFile{}, err
	}
	result := driver.LockFile{Path: target, Changed: absent != nil || !bytes.Equal(kept, content)}
	if isNew {
		// Adding a file that changes nothing would only make the unit due.
		if hasOwn && bytes.Equal(own, content) {
			return driver.LockFile{}, nil
		}
		if result.Wiring, err = l.spec.LockFileEntry(written); err != nil {
			return driver.LockFile{}, err
		}
	}
	if result.Changed {
		if err := durable.WriteFile(filepath.Join(request.Worktree, target), content, 0o644); err != nil {
			return driver.LockFile{}, err
		}
	}
	if len(l.warnings) > 0 {
		return result, l.warnings
	}
	return result, nil
}

// place returns the project's file for the unit's locks, and whether the unit has yet to be told of it.
func (l *locking) place() (written string, isNew bool) {
	switch extra, ok := l.spec.ExtraLockFile(); {
	case extra.Source != "":
		return extra.Source, false
	case ok || l.spec.Source.Remote != nil || l.spec.Source.Inline != "":
		return l.request.NewFile, true
	}
	return path.Join(l.spec.Source.Path, module.LockFile), false
}

// ownLockFile returns the lock file that the unit has without any file of the project.
func (l *locking) ownLockFile() (content []byte, found bool) {
	if extra, ok := l.spec.ExtraLockFile(); ok && extra.Source == "" {
		return []byte(extra.Content), true
	}
	if l.request.Remote == nil {
		return nil, l.spec.Source.Inline != ""
	}
	content, err := fs.ReadFile(l.request.Remote, path.Join(".", l.spec.Source.Path, module.LockFile))
	return content, err == nil
}

// make returns the new lock file. Init follows the CLI configuration's mirrors
// and drops unused entries, which a read-only init refuses; `providers lock` does neither.
func (l *locking) make(ctx context.Context, old []byte) ([]byte, error) {
	before, err := providercache.ParseLockFile(module.LockFile, old)
	if err != nil {
		return nil, finding.Errorf(config.CodeLockFile, "the lock file can't be read: %v", err).
			WithHint("correct %s, or delete it to lock every provider anew", l.shown)
	}
	varFiles, err := l.copyModule()
	if err != nil {
		return nil, err
	}
	lock := lockFileIn(l.root.Dir)
	if err := lock.write(old); err != nil {
		return nil, err
	}
	if l.spec.Source.Remote == nil {
		if err := linkTheRest(l.request.Worktree, l.tree()); err != nil {
			return nil, err
		}
	}
	if l.program, err = (finder{l.kind, l.request.Env}).find(ctx, l.spec.Version, l.root.Dir); err != nil {
		return nil, err
	}
	if err := l.install(ctx, before, varFiles); err != nil {
		return nil, err
	}
	after, err := lock.providers()
	if err != nil {
		return nil, err
	}
	for _, entry := range after {
		complete, err := l.addPlatforms(ctx, entry, before)
		if err != nil {
			return nil, err
		}
		if err := lock.setHashes(complete); err != nil {
			return nil, err
		}
		l.warnings = append(l.warnings, droppedHashes(l.shown, before, complete)...)
	}
	return os.ReadFile(string(lock))
}

func (l *locking) tree() string { return filepath.Join(l.private, "tree") }
