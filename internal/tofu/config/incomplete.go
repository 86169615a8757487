package config

import (
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// LocatingSettings returns the settings without which a backend is plainly partial.
func LocatingSettings(backendType string) []string {
	switch backendType {
	case "s3":
		return []string{"bucket", "key"}
	case "gcs", "cos", "oss":
		return []string{"bucket"}
	case "azurerm":
		return []string{"storage_account_name", "container_name", "key"}
	case "pg":
		return []string{"conn_str"}
	case "kubernetes":
		return []string{"secret_suffix"}
	case "http":
		return []string{"address"}
	case "consul":
		return []string{"path"}
	case "oci":
		return []string{"bucket", "namespace"}
	}
	return nil
}

// MissingSettings returns the LocatingSettings that have no value.
func MissingSettings(backendType string, settings digest.Value) []string {
	return slices.DeleteFunc(LocatingSettings(backendType), func(name string) bool { return !IsEmpty(settings.Field(name)) })
}

// PartialBackend is the warning for a backend that lacks settings.
func PartialBackend(backend *module.Backend, missing []string) finding.Finding {
	return finding.Warnf(CodeUndecided, "the backend block is partial: it gives no value for %s", strings.Join(missing, ", ")).
		WithHint("add under backend what you pass to init with -backend-config").At(backend.Position)
}

// UnsetVariables returns a warning for each required variable that gets no value.
func UnsetVariables(m *module.Module, given module.Inputs) (warnings finding.List) {
	for _, name := range slices.Sorted(maps.Keys(m.Variables)) {
		variable := m.Variables[name]
		if _, has := given.Values[name]; has || !variable.Required || given.Unknown(name) {
			continue
		}
		hint := "give it under variables, or name a file under varFiles"
		if variable.Sensitive || variable.Ephemeral {
			hint = "give it as TF_VAR_" + name + " under env.secrets or env.passthrough"
		}
		warnings = append(warnings, finding.Warnf(CodeUndecided, "variable %q has no value", name).WithHint("%s", hint).At(variable.Position))
	}
	return warnings
}

// checkLocated passes over the two backends that a variable of the unit may locate.
func (i inspection) checkLocated(backend *module.Backend, settings digest.Value) {
	prefix := map[string]string{"pg": "PG", "http": "TF_HTTP_ADDRESS"}[backend.Type]
	byVariable := prefix != "" && (i.request.HasCredentials || admits(i.request.Environment, prefix) ||
		slices.ContainsFunc(i.request.Environment, func(name string) bool { return strings.HasPrefix(name, prefix) }))
	if missing := MissingSettings(backend.Type, settings); len(missing) > 0 && !byVariable {
		i.noteGaps(PartialBackend(backend, missing))
	}
}

// checkRequiredVariables says nothing where a command or a file that nyl can't see may give the values.
func (i inspection) checkRequiredVariables() {
	if !i.request.HasCredentials && !i.request.Builds && len(i.unread) == 0 {
		i.noteGaps(UnsetVariables(i.module, i.given)...)
	}
}

func (i inspection) noteGaps(gaps ...finding.Finding) {
	if i.request.NoteGap != nil {
		i.request.NoteGap(i.locate(gaps)...)
	}
}
