package scaffold

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

const localBackend = "local"

// ownSettings returns the settings of a backend block, and names those whose values are not known.
func ownSettings(backend *module.Backend) (settings digest.Value, unknown []string) {
	known := map[string]digest.Value{}
	for _, name := range slices.Sorted(maps.Keys(backend.Settings)) {
		if setting := backend.Settings[name]; !setting.Known {
			unknown = append(unknown, name)
		} else if !setting.Value.IsZero() {
			known[name] = setting.Value
		}
	}
	return digest.Object(known), unknown
}

// settingsOf returns all that init would know of the backend.
func (r *root) settingsOf(s setup) digest.Value {
	m := r.module
	if r.tool == config.OpenTofu && m.Backend != nil && len(m.Variables) > 0 {
		m, _ = r.loader.Load(r.dir, r.inputs(s))
	}
	settings, _ := s.over(m.Backend)
	return settings
}

// over lays the setup's settings over a block's, which may be nil.
func (s setup) over(backend *module.Backend) (settings digest.Value, unknown []string) {
	if backend == nil {
		return digest.Object(nil), nil // init passes over -backend-config then
	}
	settings, unknown = ownSettings(backend)
	for name, value := range s.backend {
		if settings = settings.With(name, value); value.IsZero() {
			settings = settings.Without(name)
		}
	}
	return settings, slices.DeleteFunc(unknown, func(name string) bool { _, given := s.backend[name]; return given })
}

// anchored makes the path or the workspace_dir of a local backend absolute, where the tool has it now.
func (r *root) anchored(settings digest.Value, setting string) digest.Value {
	given := map[string]string{"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"}[setting]
	if !config.IsEmpty(settings.Field(setting)) {
		given = settings.Field(setting).Text()
	}
	return digest.Object(settings.Map()).With(setting, digest.String(r.absolute(given)))
}

func (r *root) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return filepath.Join(r.repository.Root, r.dir, name)
}

// locate points the instance at the state that it has now, or says why it can't.
func (i *instance) locate() {
	backend, backendType := i.module.Backend, i.root.backendType()
	fault := config.UnusableBackend(backend)
	if backend != nil && fault != nil {
		i.note(*fault)
		return
	}
	settings, unknown := i.over(backend)
	i.workspace = cmp.Or(i.workspace, config.DefaultWorkspace)
	if backend == nil && !slices.Contains(i.root.localWorkspaces(settings), i.workspace) {
		fault.Message = "the module declares no backend, and has no local state here"
		i.note(fault.InField(""))
	}
	for name, value := range settings.Fields() {
		if config.IsCredential(backendType, name, value) {
			settings = settings.Without(name)
			i.noteCredential(name)
		}
	}
	if backendType == localBackend {
		settings = i.anchor(settings)
	}
	i.settings = settings
	if missing := sortedSet(slices.Concat(config.MissingSettings(backendType, settings), unknown)); len(missing) > 0 {
		i.note(asError(config.PartialBackend(backend, missing)))
		return
	}
	if backend != nil {
		if file, _ := i.root.repository.Files.Resolve(backend.Position.File); i.root.repository.Ignored(file) {
			i.note(undecided("Git ignores the file with the backend block").WithHint("commit the block").At(backend.Position))
		}
	}
	i.scope = config.ScopeOf(backendType, settings, i.workspace, "")
}

// noteCredential disables the unit if the module itself has the credential, since nyl would refuse to run it.
func (i *instance) noteCredential(name string) {
	backend := i.module.Backend
	note := finding.Warnf(config.CodeCredential, "backend setting %q holds a credential, so the unit lacks it", name).
		WithHint("pass the backend's environment variable through env.secrets or env.passthrough").At(backend.Position)
	if own := backend.Settings[name]; config.IsCredential(backend.Type, name, own.Value) {
		note = asError(note).WithHint("remove it from the module, and %s", note.Hint).At(own.Position)
	}
	i.note(note)
}

func (i *instance) anchor(settings digest.Value) digest.Value {
	setting := "path"
	if i.workspace != config.DefaultWorkspace {
		setting = "workspace_dir"
	}
	anchored := i.root.anchored(settings, setting)
	if !anchored.Equal(settings) && !i.findings.HasErrors() {
		i.note(doubt("the local state is relative to the module, so backend.%s is an absolute path, which holds on this machine only", setting).
			WithHint("to share the project, move the state to a remote backend"))
	}
	return anchored
}
