package config

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

var (
	toolFolder    = regexp.MustCompile(`(^|/)\.(terraform|terragrunt-cache)/`)
	libraryFolder = regexp.MustCompile(`(^|/)(_?modules|examples|fixtures|testdata)(/|$)`)
)

// locatingSettings are those without which a backend block is plainly partial.
var locatingSettings = map[string][]string{
	"s3":         {"bucket", "key"},
	"gcs":        {"bucket"},
	"azurerm":    {"storage_account_name", "container_name", "key"},
	"pg":         {"conn_str"},
	"kubernetes": {"secret_suffix"},
	"http":       {"address"},
	"consul":     {"path"},
	"cos":        {"bucket"},
	"oss":        {"bucket"},
	"oci":        {"bucket", "namespace"},
}

// proposeBackend points the unit at the state that the module has now.
func (d *draft) proposeBackend() {
	backendType, settings := "local", map[string]digest.Value{}
	if fault := unusableBackend(d.module.Backend); fault != nil {
		d.note(*fault)
		if d.module.Backend != nil {
			return
		}
	} else {
		backendType = d.module.Backend.Type
		settings = d.backendSettings()
	}
	workspace := d.workspace()
	comment := "Every setting of the backend, those in the module too."
	if backendType == "local" {
		d.anchor(settings, workspace)
		comment = "The state's place on this machine: a run's checkout is thrown away, so the path is absolute."
	}
	effective := digest.Object(settings)
	d.Scope = scopeOf(backendType, effective, workspace, "")
	d.note(place{effective, workspace}.checkSafe(backendType)...)
	d.propose("backend", effective, comment)
	if workspace != DefaultWorkspace {
		d.propose("workspace", digest.String(workspace), "The workspace that is selected in the module's folder.")
	}
	if use := d.module.WorkspaceUse; use != nil || workspace != DefaultWorkspace || d.onDisk("terraform.tfstate.d") {
		d.note(finding.Warnf(CodeUndecided, "the module uses workspaces, and the unit runs only %q", workspace).
			WithHint("set workspace, with a unit, a variant or an Environment for each one").At(*cmp.Or(use, &finding.Position{})))
	}
}

// backendSettings completes the module's block with what the folder's last init was given.
func (d *draft) backendSettings() map[string]digest.Value {
	backend := d.module.Backend
	settings := map[string]digest.Value{}
	for name, setting := range backend.Settings {
		settings[name] = setting.Value
	}
	record, _ := digest.Parse(d.readDisk(".terraform/terraform.tfstate"))
	if initialised := record.Field("backend"); text(initialised.Field("type")) == backend.Type {
		for name, value := range initialised.Field("config").Fields() {
			if !IsEmpty(value) && !value.Equal(settings[name]) {
				if _, own := settings[name]; !own && !IsCredential(backend.Type, name, value) {
					d.note(finding.Warnf(CodeUndecided, "the backend block is partial, so %q was taken from the folder's last init", name).
						WithHint("check that it names the state that this unit is to own").At(backend.Position))
				}
				settings[name] = value
			}
		}
	}
	missing := slices.DeleteFunc(slices.Clone(locatingSettings[backend.Type]), func(name string) bool {
		_, own := backend.Settings[name]
		return own || !IsEmpty(settings[name])
	})
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch own := backend.Settings[name]; {
		case IsCredential(backend.Type, name, settings[name]):
			d.note(credentialSetting(name).At(cmp.Or(own.Position, backend.Position)))
			delete(settings, name)
		case settings[name].IsZero():
			if !own.Known {
				missing = append(missing, name)
			}
			delete(settings, name)
		}
	}
	if len(missing) > 0 {
		d.note(finding.Warnf(CodeUndecided, "the backend block is partial: it gives no value for %s", strings.Join(missing, ", ")).
			WithHint("add under backend what you pass to init with -backend-config").At(backend.Position))
	}
	return settings
}

// anchor makes a local backend's relative path absolute, where the tool has it now.
func (d *draft) anchor(settings map[string]digest.Value, workspace string) {
	setting, fallback := "path", "terraform.tfstate"
	if workspace != DefaultWorkspace {
		setting, fallback = "workspace_dir", "terraform.tfstate.d"
	}
	if given := cmp.Or(text(settings[setting]), fallback); !path.IsAbs(given) {
		settings[setting] = digest.String(d.absolute(given))
		d.note(finding.Warnf(CodeUndecided, "the local state is relative to the module, so backend.%s is %s, which holds on this machine only", setting, d.absolute(given)).
			WithHint("to share the project, move the state to a remote backend; if there is no state yet, use '%s'", newStateFile))
	}
}

func (d *draft) absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return filepath.Join(d.survey.Root, d.Dir, name)
}

// proposeOutputs takes a type that the module's text doesn't give from a local state, if there is one.
func (d *draft) proposeOutputs() {
	var applied digest.Value
	if d.Scope.Type == "local" {
		if content, err := d.readState(); err == nil {
			applied, _ = digest.Parse(content) // one that can't be read tells no types
		}
	}
	d.Outputs = driver.Outputs{}
	for name, output := range d.module.Outputs {
		declared := driver.Output{Type: output.Type, Description: output.Description, Sensitive: output.Sensitive, Nullable: output.Nullable}
		if value := applied.Field("outputs").Field(name).Field("value"); !value.IsZero() {
			declared.Type, declared.Nullable = driver.OutputType(value.Type().String()), false
		}
		d.Outputs[name] = declared
	}
}

func (d *draft) readState() ([]byte, error) {
	if inside, err := filepath.Rel(d.survey.Root, d.Scope.Address); err == nil && filepath.IsLocal(inside) {
		return fs.ReadFile(d.survey.Disk, inside)
	}
	return os.ReadFile(d.Scope.Address)
}

func (d *draft) noteReads() {
	for _, state := range d.module.RemoteStates {
		read := driver.StateRead{Position: state.Position}
		if state.Backend != "" {
			read.Scope = d.scopeRead(state)
		}
		d.Reads = append(d.Reads, read)
	}
}

func (d *draft) scopeRead(state module.RemoteState) driver.Scope {
	scope := scopeOf(state.Backend, state.Config, cmp.Or(state.Workspace, DefaultWorkspace), "")
	if scope.Type == "local" && !path.IsAbs(scope.Address) {
		scope.Address = d.absolute(scope.Address)
		d.note(finding.Warnf(CodeUndecided, "terraform_remote_state %q reads a local state by a relative path, which a run's checkout does not have", state.Name).
			WithHint("give it the path %s, or pass the values with fromUnit", scope.Address).At(state.Position))
	}
	return scope
}
