package secret

import (
	"maps"
	"slices"
	"strings"

	"nyl/internal/finding"
)

// alwaysAdmitted is what a tool needs to run and to reach its registry, and
// AWS_EC2_METADATA_DISABLED, which only forbids.
var alwaysAdmitted = []string{
	"PATH", "NYL_TOOL_PATH", "HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
	"TF_CLI_CONFIG_FILE", "TF_PLUGIN_CACHE_DIR", "AWS_EC2_METADATA_DISABLED",
}

// versionManagers is the settings by which a version manager's shim on PATH picks the tool.
var versionManagers = []string{"TFENV_*", "TOFUENV_*", "TENV_*", "MISE_*", "ASDF_*"}

// Admission is the environment that a unit asks for.
type Admission struct {
	// Passthrough is names and globs.
	Passthrough []string
	// Values and Secrets give values by name. They win over Passthrough.
	Values, Secrets map[string]string
}

// Admitted is the whole environment of a unit's processes, but for TMPDIR.
type Admitted struct {
	// Variables is NAME=value, in the order of the names.
	Variables []string
	// Sensitive is the values to mask.
	Sensitive []string
}

// Admit picks a unit's environment out of environ and adds its own values.
func Admit(a Admission, environ []string) (Admitted, error) {
	if err := a.check().Err(); err != nil {
		return Admitted{}, err
	}
	variables := map[string]string{}
	for _, variable := range environ {
		if name, value, ok := strings.Cut(variable, "="); ok && a.passes(name) {
			variables[name] = value
		}
	}
	variables["CHECKPOINT_DISABLE"] = "1"
	maps.Copy(variables, a.Values)
	maps.Copy(variables, a.Secrets)

	var admitted Admitted
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		admitted.Variables = append(admitted.Variables, name+"="+value)
		_, isSecret := a.Secrets[name]
		_, isDeclared := a.Values[name]
		if isSecret || !isDeclared && IsCredentialName(name) {
			admitted.Sensitive = append(admitted.Sensitive, value)
			admitted.Sensitive = append(admitted.Sensitive, assignedValues(value, isKeyOrCredential)...)
		} else if name == "TF_ENCRYPTION" {
			admitted.Sensitive = append(admitted.Sensitive, assignedValues(value, isKeyOrCredential)...)
		}
		admitted.Sensitive = append(admitted.Sensitive, connectionPasswords(value)...)
		admitted.Sensitive = append(admitted.Sensitive, shortPasswordSettings(value)...)
	}
	return admitted, nil
}

func (a Admission) passes(name string) bool {
	if _, isReserved := reservation(name); isReserved {
		return false
	}
	covers := func(pattern string) bool { return matches(pattern, name) }
	return slices.Contains(alwaysAdmitted, name) || slices.ContainsFunc(a.Passthrough, covers) ||
		slices.ContainsFunc(versionManagers, covers) && !IsCredentialName(name)
}

func (a Admission) check() finding.List {
	var faults finding.List
	for _, pattern := range a.Passthrough {
		faults = append(faults, finding.From(CheckPassthrough(pattern), CodeVariable)...)
	}
	for _, given := range []map[string]string{a.Values, a.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(given)) {
			faults = append(faults, finding.From(CheckVariable(name), CodeVariable)...)
			if strings.ContainsRune(given[name], 0) {
				faults = append(faults, finding.Errorf(CodeVariable, "the value of %s holds a NUL byte, which no environment can carry", name).
					WithHint("encode it, in base64 for example"))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Secrets)) {
		if _, twice := a.Values[name]; twice {
			faults = append(faults, finding.Errorf(CodeVariable, "%s is in both env.values and env.secrets", name).
				WithHint("remove one of them"))
		}
	}
	return faults
}

// isKeyOrCredential judges the names inside a secret that is HCL or JSON, as
// TF_ENCRYPTION is: a tool may quote one of its values alone.
func isKeyOrCredential(name string) bool { return name == "key" || IsCredentialName(name) }
