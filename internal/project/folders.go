package project

import (
	"os"
	"path/filepath"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// Environ is a process's environment, as NAME=value pairs.
type Environ []string

// Get returns a variable's value, or nothing.
func (e Environ) Get(name string) string {
	for _, variable := range e {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value
		}
	}
	return ""
}

// InCI reports whether this is a CI job, whose checkout won't last.
func (e Environ) InCI() bool {
	value := strings.ToLower(e.Get("CI"))
	return value != "" && value != "false" && value != "0"
}

// Folders says where on this machine nyl keeps a project's files.
type Folders struct {
	environ Environ
	gitDir  string
	project unit.ProjectName
	// runDir is project.runDir.
	runDir string
}

// NewFolders returns the folders of a machine with no clone, on which dir stands in for the Git folder.
func NewFolders(environ Environ, dir string, project unit.ProjectName) Folders {
	return Folders{environ: environ, gitDir: dir, project: project}
}

// PrivateFolder is the mode of every folder that nyl makes: they hold plans and states.
const PrivateFolder = 0o700

// Durable returns a folder of the project's under the Git common directory,
// which all worktrees of a clone share.
func (f Folders) Durable(purpose string) string {
	return filepath.Join(f.gitDir, "nyl", purpose, string(f.project))
}

// StateDir returns the folder that {{ project.stateDir }} stands for.
func (f Folders) StateDir() (string, error) {
	if dir := f.environ.Get("NYL_STATE_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	if f.environ.InCI() {
		return "", finding.Errorf(CodeFolder, "a unit keeps its state in {{ project.stateDir }}, which in CI would go with the checkout").
			WithHint("use a remote backend, or set NYL_STATE_DIR to a durable folder")
	}
	return f.Durable("state"), nil
}

// InStateDir fills the state folder into a text of nyl's own.
func (f Folders) InStateDir(text string) string {
	if dir, err := f.StateDir(); err == nil {
		return strings.ReplaceAll(text, driver.StateDirPlaceholder, dir)
	}
	return text
}

// RealScope returns a scope as it is on this machine.
func (f Folders) RealScope(scope driver.Scope) driver.Scope {
	return driver.Scope{Type: scope.Type, Address: f.InStateDir(scope.Address)}
}

// RunDir returns the folder of the checkouts.
func (f Folders) RunDir() (string, error) {
	if f.runDir != "" && f.environ.Get("NYL_RUN_DIR") == "" {
		return f.runDir, nil
	}
	return f.Cache("NYL_RUN_DIR", "run")
}

// Cache returns the folder that a variable names, or one in the user's cache.
func (f Folders) Cache(variable, name string) (string, error) {
	if dir := f.environ.Get(variable); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", finding.Errorf(CodeFolder, "there is no cache folder: %v", err).WithHint("set HOME, or NYL_RUN_DIR and NYL_CACHE_DIR")
	}
	return filepath.Join(cache, "nyl", name), nil
}

// WithStateDir fills the state folder into a spec that uses it, and makes that folder.
func (f Folders) WithStateDir(spec unit.Spec) (unit.Spec, error) {
	if !spec.UsesStateDir() {
		return spec, nil
	}
	dir, err := f.StateDir()
	if err != nil {
		return spec, err
	}
	if err := os.MkdirAll(dir, PrivateFolder); err != nil {
		return spec, finding.Errorf(CodeFolder, "the state folder can't be made: %v", err).WithHint("set NYL_STATE_DIR to a folder of yours")
	}
	return spec.WithStateDir(dir), nil
}
