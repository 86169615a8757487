package reconcile

import (
	"os"
	"path/filepath"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

// privateFolder is the mode of every folder that nyl makes: they hold plans and states.
const privateFolder = 0o700

// durable returns a folder of the project's under the Git common directory,
// which all worktrees of a clone share.
func (p *project) durable(purpose string) string {
	return filepath.Join(p.repo.CommonDir, "nyl", purpose, string(p.config.Name))
}

// stateDir returns the folder that {{ project.stateDir }} stands for.
func (p *project) stateDir() (string, error) {
	if dir := p.getenv("NYL_STATE_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	if p.inCI() {
		return "", finding.Errorf(CodeFolder, "a unit keeps its state in {{ project.stateDir }}, which in CI would go with the checkout").
			WithHint("use a remote backend, or set NYL_STATE_DIR to a durable folder")
	}
	return p.durable("state"), nil
}

// inStateDir fills the state folder into a text of nyl's own.
func (p *project) inStateDir(text string) string {
	if dir, err := p.stateDir(); err == nil {
		return strings.ReplaceAll(text, driver.StateDirPlaceholder, dir)
	}
	return text
}

// realScope returns a scope as it is on this machine.
func (p *project) realScope(scope driver.Scope) driver.Scope {
	return driver.Scope{Type: scope.Type, Address: p.inStateDir(scope.Address)}
}

// cacheFolder returns the folder that a variable names, or one in the user's cache.
func (p *project) cacheFolder(variable, name string) (string, error) {
	if dir := p.getenv(variable); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", finding.Errorf(CodeFolder, "there is no cache folder: %v", err).WithHint("set HOME, or NYL_RUN_DIR and NYL_CACHE_DIR")
	}
	return filepath.Join(cache, "nyl", name), nil
}
