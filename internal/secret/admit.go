package secret

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/finding"
)

// alwaysAdmitted is what a tool needs to run and to reach its registry, and
// AWS_EC2_METADATA_DISABLED, which only forbids.
var alwaysAdmitted = []string{
	"PATH", "HOME",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
	"TF_CLI_CONFIG_FILE", "TF_PLUGIN_CACHE_DIR", "AWS_EC2_METADATA_DISABLED",
}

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
			admitted.Sensitive = append(admitted.Sensitive, assignedCredentials(value)...)
		} else if name == "TF_ENCRYPTION" {
			admitted.Sensitive = append(admitted.Sensitive, assignedCredentials(value)...)
		}
		admitted.Sensitive = append(admitted.Sensitive, connectionPasswords(value)...)
	}
	return admitted, nil
}

func (a Admission) passes(name string) bool {
	if _, isReserved := reservation(name); isReserved {
		return false
	}
	return slices.Contains(alwaysAdmitted, name) ||
		slices.ContainsFunc(a.Passthrough, func(pattern string) bool { return matches(pattern, name) })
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

var (
	quotedAssignment = regexp.MustCompile(`([\w-]+)"?\s*[=:]\s*("(?:[^"\\]|\\.)*")`)
	urlUserinfo      = regexp.MustCompile(`(?:://|^)[^\s/:@]*:([^\s/]+)@`)
	urlToken         = regexp.MustCompile(`https?://([^\s/:@]{20,})@`)
	passwordSetting  = regexp.MustCompile(`(?i)(?:^|[\s?&;])(?:(?:ssl)?password|pwd|accountkey|sharedaccesskey)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|([^\s&;]+))`)
)

// assignedCredentials returns the credentials inside a secret that is HCL or
// JSON, as TF_ENCRYPTION is: a tool may quote one of them alone.
func assignedCredentials(document string) []string {
	var found []string
	for _, match := range quotedAssignment.FindAllStringSubmatch(document, -1) {
		if name, quoted := match[1], match[2]; name == "key" || IsCredentialName(name) {
			found = append(found, unquoted(quoted))
			if text, err := strconv.Unquote(quoted); err == nil {
				found = append(found, text)
			}
		}
	}
	return found
}

// connectionPasswords returns the passwords in URLs and connection strings,
// both as written and decoded.
func connectionPasswords(value string) []string {
	var found []string
	for _, match := range urlUserinfo.FindAllStringSubmatch(value, -1) {
		// In an image's name:tag@digest, the tag is no password.
		if !strings.Contains(value, match[0]+"sha256:") {
			found = append(found, match[1])
		}
	}
	for _, match := range urlToken.FindAllStringSubmatch(value, -1) {
		found = append(found, match[1])
	}
	for _, match := range passwordSetting.FindAllStringSubmatch(value, -1) {
		found = append(found, match[1]+match[2])
	}
	for _, written := range found {
		if decoded, err := url.PathUnescape(written); err == nil && decoded != written {
			found = append(found, decoded)
		}
	}
	return found
}
