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

// backends prepares the backends that a unit uses, and checks the one that init set up.
type backends struct{ unit *unitRun }

// declared returns the backend that the unit names.
func (s backends) declared() backend {
	return backend{s.unit.backendType(), s.unit.spec.Backend, s.unit.spec.Workspace}
}

// initFlags makes a backend ready, and returns the flags that give init its settings.
func (s backends) initFlags(b backend, file string) ([]string, error) {
	switch b.kind {
	case "":
		// The tools only warn, and would leave the state in the checkout.
		return nil, finding.Errorf(config.CodeBackendMissing, "the root module declares no backend").
			WithHint(`add terraform { backend "TYPE" {} } to it`)
	case localBackend:
		if err := s.prepareLocal(b); err != nil {
			return nil, err
		}
	}
	if b.settings.Len() == 0 {
		return nil, nil
	}
	if err := os.WriteFile(s.unit.private(file), onePerLine(s.unit.kind.BackendFile(b.settings)), 0o600); err != nil {
		return nil, err
	}
	if strings.Contains(s.unit.private(file), "=") {
		return nil, fmt.Errorf("the tools would take the path %s for a setting, as it has a =; set TMPDIR to a folder without one", s.unit.private(file))
	}
	return []string{"-backend-config=" + s.unit.private(file)}, nil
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
func (s backends) prepareLocal(b backend) error {
	file, setting := b.localFile()
	folders := s.unit.request.Folders
	disposable := func(folder string) bool { return within(realPath(folder), realPath(file)) }
	if !filepath.IsAbs(file) || slices.ContainsFunc([]string{folders.Worktree, folders.Source}, disposable) {
		return finding.Errorf(config.CodeBackendUnsafe, "backend.%s must be an absolute path outside the unit's checkout, or the state would be lost with it", setting).
			WithHint("start it with {{ project.stateDir }}").InField("/backend/" + setting)
	}
	if s.unit.readOnly() {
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

// effective returns the backend as init has recorded it, or null.
func (s backends) effective() digest.Value {
	content, _ := os.ReadFile(filepath.Join(s.unit.dataDir(), "terraform.tfstate"))
	record, _ := digest.Parse(content)
	return record.Field("backend")
}

// check holds the backend that init arrived at against the unit's. The
// scope comes from the unit's settings, so any other would move the state unseen.
func (s backends) check() error {
	effective := s.effective()
	if effective.Field("type").Text() != s.unit.backendType() {
		return finding.Errorf(config.CodeBackendMissing, "init did not set up the %s backend that the module declares", s.unit.backendType()).
			WithHint("keep one backend block in the root module")
	}
	var faults finding.List
	for name, value := range effective.Field("config").Fields() {
		if _, declared := s.unit.spec.Backend.Lookup(name); declared || config.IsEmpty(value) {
			continue
		}
		fault := finding.Errorf(config.CodeBackendUndeclared, "the module sets the backend setting %q, which the unit doesn't declare", name).
			WithHint("add backend.%s to the unit", name).InField("/backend")
		if config.IsCredential(s.unit.backendType(), name, value) {
			fault = fault.WithHint("it is a credential: take it out of the module, and give the backend its environment variable through env.secrets")
		}
		faults = append(faults, fault)
	}
	return faults.Err()
}

// override switches the module to a backend of another type, with no
// settings of its own, until the returned function is called.
func (s backends) override(kind string) (undo func() error, err error) {
	file := filepath.Join(s.unit.root.Dir, overrideFile)
	block := fmt.Sprintf("terraform {\n  backend %q {}\n}\n", kind)
	return func() error { return os.Remove(file) }, os.WriteFile(file, []byte(block), 0o600)
}
