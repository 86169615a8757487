package tofu

import (
	"os"
	"path/filepath"

	"nyl/internal/tofu/module"
	"nyl/internal/tofu/providercache"
)

// lockFile is the path of a dependency lock file in a disposable copy of a module.
type lockFile string

func lockFileIn(dir string) lockFile { return lockFile(filepath.Join(dir, module.LockFile)) }

func (f lockFile) providers() ([]providercache.Provider, error) {
	content, err := os.ReadFile(string(f))
	if err != nil {
		return nil, err
	}
	return providercache.ParseLockFile(module.LockFile, content)
}

func (f lockFile) setHashes(entries ...providercache.Provider) error {
	if len(entries) == 0 {
		return nil
	}
	return f.edit(func(content []byte) ([]byte, error) {
		return providercache.SetHashes(module.LockFile, content, entries...)
	})
}

func (f lockFile) remove(source string) error {
	return f.edit(func(content []byte) ([]byte, error) {
		return providercache.RemoveEntry(module.LockFile, content, source)
	})
}

func (f lockFile) edit(change func([]byte) ([]byte, error)) error {
	content, err := os.ReadFile(string(f))
	if err != nil {
		return err
	}
	if content, err = change(content); err != nil {
		return err
	}
	return f.write(content)
}

// write replaces a link in the file's place, and never writes through it.
func (f lockFile) write(content []byte) error {
	if err := os.RemoveAll(string(f)); err != nil {
		return err
	}
	return os.WriteFile(string(f), content, 0o644)
}
