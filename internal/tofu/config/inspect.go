package config

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/module"
)

// Inspect implements driver.Driver. It returns the scope beside any findings,
// whenever the backend's type is known.
func (t Tool) Inspect(request driver.InspectRequest) (driver.Scope, finding.List) {
	spec, faults := parse(request.Fields)
	if faults != nil {
		return driver.Scope{}, faults
	}
	diskOnly := t.diskOnly(spec, request)
	external := slices.DeleteFunc(slices.Clone(diskOnly), func(name string) bool { return !request.Covered(name) })
	i := inspection{t.assemble(spec, request.Project, t.withExternalModules(spec, request), func(variable string) bool {
		return len(external) > 0 || admits(request.Environment, "TF_VAR_"+variable)
	}), request, t.inputGlobs(request)}
	i.checkEncryption()
	i.checkIgnored(diskOnly)
	if i.module == nil {
		return driver.Scope{}, i.faults
	}
	i.checkIgnored(i.diskOnlyInCalls())
	i.checkLockFile()
	scope := i.checkBackend()
	i.checkCalls()
	i.checkReads()
	i.checkRemoteStates()
	// An external configuration file may declare whatever seems to be missing.
	if !slices.ContainsFunc(slices.Concat(i.unread, external), func(name string) bool { return module.IsConfigFile(path.Base(name), t.isOpenTofu()) }) {
		i.checkOutputs()
		i.checkVariables()
		i.checkRequiredVariables()
	}
	i.checkSecretReferences()
	i.checkExtraContents()
	return scope, i.faults.Distinct()
}

type inspection struct {
	*assembly
	request driver.InspectRequest
	// globs matches the files that are inputs, and those that would be.
	globs []string
}

func (i inspection) checkEncryption() {
	if i.tool.isOpenTofu() {
		return
	}
	const hint = "use kind: OpenTofu, which encrypts; or remove it"
	if admits(i.request.Environment, "TF_ENCRYPTION") {
		i.report(finding.Errorf(CodeEncryption, "the unit admits TF_ENCRYPTION, which Terraform ignores: it would write the state in plain text").
			WithHint(hint + ", and narrow any glob of env.passthrough that matches it").InField("/env"))
	}
	if i.module != nil && i.module.Encrypted {
		i.report(finding.Errorf(CodeEncryption, "the module has an encryption block, which Terraform does not know").WithHint(hint).InField("/source"))
	}
}

func admits(admitted []string, variable string) bool {
	for _, pattern := range admitted {
		if ok, _ := path.Match(pattern, variable); ok {
			return true
		}
	}
	return false
}

func (i inspection) checkBackend() driver.Scope {
	backend := i.module.Backend
	if fault := UnusableBackend(backend); fault != nil {
		i.report(*fault)
		return driver.Scope{}
	}
	effective := i.spec.Backend.Map()
	for _, name := range slices.Sorted(maps.Keys(backend.Settings)) {
		setting := backend.Settings[name]
		if _, declared := effective[name]; declared || IsEmpty(setting.Value) {
			continue
		}
		if IsCredential(backend.Type, name, setting.Value) {
			i.report(credentialSetting(name).At(setting.Position))
			continue
		}
		effective[name] = setting.Value
		i.report(finding.Errorf(CodeBackendUndeclared, "backend setting %q is in the module, but the unit does not declare it", name).
			WithHint("add it under the unit's backend: %s: %s", name, setting.Value).At(setting.Position))
	}
	i.report(i.spec.checkCredentials(backend.Type)...)
	settings := digest.Object(effective)
	i.checkLocated(backend, settings)
	if at := (place{settings, i.spec.Workspace}); !i.tool.isOpenTofu() || !at.isUUIDSecret(backend.Type) {
		i.report(at.checkSafe(backend.Type)...)
	}
	return ScopeOf(backend.Type, settings, i.spec.Workspace, i.spec.BackendID)
}

// UnusableBackend returns the fault of a backend that is missing or that nyl does not support, or nil.
func UnusableBackend(backend *module.Backend) *finding.Finding {
	switch {
	case backend == nil:
		return new(finding.Errorf(CodeBackendMissing, "the root module declares no backend, so its state would be lost with the checkout").
			WithHint(`add a block such as terraform { backend "local" {} } and give its settings under backend, or name one in context.backend`).InField("/source"))
	case backend.Type == module.BackendCloud || backend.Type == "remote":
		what := map[string]string{module.BackendCloud: "a cloud block", "remote": "the remote backend"}[backend.Type]
		return new(finding.Errorf(CodeBackendUnsupported, "%s is not supported: nyl applies plans that it made and saved itself", what).
			WithHint("move the state to another backend, such as s3, gcs, azurerm or pg").At(backend.Position))
	}
	return nil
}

// newStateFile is where a local state that does not exist yet is best kept.
const newStateFile = driver.StateDirPlaceholder + "/{{ environment.name }}/{{ unit.name }}.tfstate"

var chunkSuffix = lazy.Regexp(`-\d+$`)

// isUUIDSecret tells a kubernetes state whose suffix is a UUID. If its last group happens
// to have no letter it is still no chunk, and OpenTofu, which has none, reads it.
func (p place) isUUIDSecret(backendType string) bool {
	return backendType == "kubernetes" && uuid().MatchString(p.get("secret_suffix"))
}

var uuid = lazy.Regexp(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12,}$`)

func (p place) checkSafe(backendType string) finding.List {
	switch backendType {
	case "local":
		// A named workspace ignores path.
		setting, example := "path", newStateFile
		if p.named() {
			setting, example = "workspace_dir", driver.StateDirPlaceholder+"/{{ unit.name }}"
		}
		if !outlivesCheckout(p.get(setting)) {
			return finding.List{finding.Errorf(CodeBackendUnsafe, "the local backend needs an absolute %s, or its state would be lost with the checkout", setting).
				WithHint("set backend.%s to where the state is now, or for a new one to '%s'", setting, example).
				InField("/backend/" + setting)}
		}
	case "kubernetes":
		if suffix := p.get("secret_suffix"); chunkSuffix().MatchString(suffix) {
			return finding.List{finding.Errorf(CodeBackendUnsafe, "secret_suffix %q ends in a dash and digits, which reads as a chunk of another state", suffix).
				WithHint("end it otherwise, as in %q", suffix+"-state").InField("/backend/secret_suffix")}
		}
	}
	return nil
}

// checkRemoteStates refuses to read a state inside the checkout: one that was
// committed would give old values without a word.
func (i inspection) checkRemoteStates() {
	for _, state := range i.module.RemoteStates {
		if state.Backend != "local" {
			continue
		}
		if file := (place{state.Config, cmp.Or(state.Workspace, DefaultWorkspace)}).local(); !outlivesCheckout(file) {
			i.report(finding.Errorf(CodeBackendUnsafe, "terraform_remote_state %q reads a local state by a relative path, which in a checkout is missing or out of date", state.Name).
				WithHint("give it an absolute path, or pass the values with fromUnit").At(state.Position))
		}
	}
}

func outlivesCheckout(file string) bool {
	return path.IsAbs(file) || strings.HasPrefix(file, driver.StateDirPlaceholder)
}

func (i inspection) checkOutputs() {
	for _, name := range i.request.Outputs.Names() {
		field := string(digest.Pointer("/outputs").Child(name))
		switch output, ok := i.module.Outputs[name]; {
		case !ok:
			i.report(finding.Errorf(driver.CodeOutputMissing, "the unit declares output %q, but the root module has none of that name", name).
				WithHint("%s", suggest(name, i.module.Outputs)).InField(field))
		case output.Sensitive && !i.request.Outputs[name].Sensitive:
			i.report(finding.Errorf(driver.CodeOutputSensitive, "output %q is sensitive in the module, but the unit does not declare it so", name).
				WithHint("set outputs.%s.sensitive: true; its value is then never recorded", name).InField(field))
		}
	}
}

func (i inspection) checkVariables() {
	for _, name := range i.spec.Variables.Names() {
		field, value := string(digest.Pointer("/variables").Child(name)), i.spec.Variables.Field(name)
		switch variable, ok := i.module.Variables[name]; {
		case !ok:
			i.report(finding.Warnf(CodeVariableUnknown, "the root module declares no variable %q", name).
				WithHint("%s", suggest(name, i.module.Variables)).InField(field))
		case (variable.Sensitive || variable.Ephemeral) && !IsEmpty(value) && !HoldsReference(value):
			i.report(finding.Warnf(CodeCredential, "the module keeps variable %q secret, but its value is in the manifest, and so in nyl's state too", name).
				WithHint("give it through env.secrets, as TF_VAR_%s", name).InField(field))
		}
	}
}

// checkSecretReferences lets a sensitive output into no variable whose value the tool would print.
// A variable that nyl can't see, as in an external file, counts as such a one.
func (i inspection) checkSecretReferences() {
	for _, place := range i.request.SecretReferences {
		name := ""
		if segments := place.Segments(); len(segments) > 1 && segments[0] == "variables" {
			name = segments[1]
		}
		if variable := i.module.Variables[name]; !variable.Sensitive && !variable.Ephemeral {
			i.report(finding.Errorf(driver.CodeOutputSensitive, "variable %q gets a sensitive output, but the module does not declare it sensitive or ephemeral", name).
				WithHint("set sensitive = true in the module's variable %q", name).InField(string(place)))
		}
	}
}

func suggest[T module.Output | module.Variable](name string, declared map[string]T) string {
	if len(declared) == 0 {
		return "declare it in the module, or remove it from the unit"
	}
	return finding.Suggest(name, slices.Sorted(maps.Keys(declared)))
}
