package tofu

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
)

const (
	backendFile = "backend.json"
	// overrideFile sorts after any of the user's, and the last override wins.
	overrideFile = "~nyl_backend_override.tf"
	localBackend = "local"
)

// backend is a place for a state.
type backend struct {
	kind      string
	settings  digest.Value
	workspace string
}

func (e *execution) backend() backend {
	return backend{e.backendType(), e.spec.Backend, e.spec.Workspace}
}

func (e *execution) backendType() string {
	if e.root.Module.Backend == nil {
		return ""
	}
	return e.root.Module.Backend.Type
}

// backendFlags makes a backend ready, and returns the flags that give init its settings.
func (e *execution) backendFlags(b backend, file string) ([]string, error) {
	switch b.kind {
	case "":
		// The tools only warn, and would leave the state in the checkout.
		return nil, finding.Errorf(config.CodeBackendMissing, "the root module declares no backend").
			WithHint(`add terraform { backend "TYPE" {} } to it`)
	case localBackend:
		if err := e.prepareLocal(b); err != nil {
			return nil, err
		}
	}
	if b.settings.Len() == 0 {
		return nil, nil
	}
	settings := b.settings
	if e.isOpenTofu() {
		// It evaluates the strings of a backend file. Terraform takes them as they are.
		settings = config.EscapeTemplates(settings)
	}
	if err := os.WriteFile(e.private(file), onePerLine(settings), 0o600); err != nil {
		return nil, err
	}
	if strings.Contains(e.private(file), "=") {
		return nil, fmt.Errorf("the tools would take the path %s for a setting, as it has a =; set TMPDIR to a folder without one", e.private(file))
	}
	return []string{"-backend-config=" + e.private(file)}, nil
}

// localFile returns a local backend's state file, and the setting that places it.
func (b backend) localFile() (file, setting string) {
	if isNamed(b.workspace) {
		return filepath.Join(b.settings.Field("workspace_dir").Text(), b.workspace, "terraform.tfstate"), "workspace_dir"
	}
	return b.settings.Field("path").Text(), "path"
}

// prepareLocal makes sure that a local state outlives the checkout. The tools
// write it for all to read, so its folder is made private.
func (e *execution) prepareLocal(b backend) error {
	file, setting := b.localFile()
	folders := e.request.Folders
	disposable := func(folder string) bool { return within(realPath(folder), realPath(file)) }
	if !filepath.IsAbs(file) || slices.ContainsFunc([]string{folders.Worktree, folders.Source}, disposable) {
		return finding.Errorf(config.CodeBackendUnsafe, "backend.%s must be an absolute path outside the unit's checkout, or the state would be lost with it", setting).
			WithHint("start it with {{ project.stateDir }}").InField("/backend/" + setting)
	}
	if e.readOnly() {
		return nil
	}
	if isNamed(b.workspace) {
		return os.MkdirAll(b.settings.Field(setting).Text(), 0o700) // the workspace's own folder would be the workspace
	}
	return os.MkdirAll(filepath.Dir(file), 0o700)
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// effectiveBackend returns the backend as init has recorded it, or null.
func (e *execution) effectiveBackend() digest.Value {
	content, _ := os.ReadFile(filepath.Join(e.dataDir(), "terraform.tfstate"))
	record, _ := digest.Parse(content)
	return record.Field("backend")
}

// checkBackend holds the backend that init arrived at against the unit's. The
// scope comes from the unit's settings, so any other would move the state unseen.
func (e *execution) checkBackend() error {
	effective := e.effectiveBackend()
	if effective.Field("type").Text() != e.backendType() {
		return finding.Errorf(config.CodeBackendMissing, "init did not set up the %s backend that the module declares", e.backendType()).
			WithHint("keep one backend block in the root module")
	}
	var faults finding.List
	for name, value := range effective.Field("config").Fields() {
		if _, declared := e.spec.Backend.Lookup(name); declared || config.IsEmpty(value) {
			continue
		}
		fault := finding.Errorf(config.CodeBackendUndeclared, "the module sets the backend setting %q, which the unit doesn't declare", name).
			WithHint("add backend.%s to the unit", name).InField("/backend")
		if config.IsCredential(e.backendType(), name, value) {
			fault = fault.WithHint("it is a credential: take it out of the module, and give the backend its environment variable through env.secrets")
		}
		faults = append(faults, fault)
	}
	return faults.Err()
}

// overrideBackend switches the module to a backend of another type, with no
// settings of its own, until the returned function is called.
func (e *execution) overrideBackend(kind string) (undo func() error, err error) {
	file := filepath.Join(e.root.Dir, overrideFile)
	block := fmt.Sprintf("terraform {\n  backend %q {}\n}\n", kind)
	return func() error { return os.Remove(file) }, os.WriteFile(file, []byte(block), 0o600)
}
