package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

var (
	// userInfo captures a URL's scheme, and what stands before its host.
	userInfo = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)@`)
	// keywordPassword finds a password in PostgreSQL's "host=db password=x" form.
	keywordPassword = regexp.MustCompile(`(?i)(^|\s)(ssl)?password\s*=`)
)

// IsCredential reports whether a backend setting is a credential or holds one,
// at any depth: by its name, or as a password inside a URL or connection string.
func IsCredential(backendType, setting string, value digest.Value) bool {
	switch value.Type() {
	case digest.TypeNull, digest.TypeBool:
		return false
	case digest.TypeArray:
		return slices.ContainsFunc(value.Items(), func(v digest.Value) bool { return IsCredential(backendType, setting, v) })
	case digest.TypeObject:
		// Labels and tags are the user's own words, and are published with what they mark.
		ownWords := strings.HasSuffix(setting, "labels") || strings.HasSuffix(setting, "tags")
		return !ownWords && slices.ContainsFunc(value.Names(), func(name string) bool {
			return IsCredential(backendType, name, value.Field(name))
		})
	default:
		return textIsCredential(backendType, setting, value.Text())
	}
}

func textIsCredential(backendType, setting, value string) bool {
	switch {
	case value == "":
		return false
	case setting == "credentials" && (backendType == "gcs" || backendType == ""):
		// It is either a key, in JSON, or the path of one.
		return strings.HasPrefix(strings.TrimSpace(value), "{")
	case setting == "client_certificate" && backendType == "azurerm", setting == "secret_id":
		return true
	case setting == "conn_str" && keywordPassword.MatchString(value):
		return true
	case slices.Contains(plainSettings, setting):
		return urlHoldsSecret(value)
	}
	return secret.IsCredentialName(setting) || urlHoldsSecret(value)
}

// plainSettings sound like credentials and are not.
var plainSettings = []string{"auth", "kms_encryption_key", "key_file", "shared_credentials_profile", "token_bucket_rate_limiter_capacity"}

func urlHoldsSecret(address string) bool {
	if parts := userInfo.FindStringSubmatch(address); parts != nil && strings.Contains(parts[2], ":") {
		return true
	}
	_, query, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(query) // the well-formed parameters are enough
	for name := range parameters {
		if strings.Contains(address, "://") && (secret.IsCredentialName(name) || name == "sig") {
			return true
		}
	}
	return false
}

// repositoryHoldsCredential lets a user's name pass for SSH alone: over HTTP, hosts take a token in its place.
func repositoryHoldsCredential(address string) bool {
	parts := userInfo.FindStringSubmatch(address)
	return urlHoldsSecret(address) || parts != nil && !strings.Contains(parts[1], "ssh")
}

// checkCredentials runs before anything is recorded, since a record holds the spec as written.
func (s Spec) checkCredentials(backendType string) finding.List {
	var faults finding.List
	for name, value := range s.Backend.Fields() {
		if IsCredential(backendType, name, value) {
			faults = append(faults, credentialSetting(name).InField(string(digest.Pointer("/backend").Child(name))))
		}
	}
	for i, provider := range s.Context.Providers {
		for name, value := range provider.Config.Fields() {
			if IsCredential("", name, value) {
				faults = append(faults, finding.Errorf(CodeCredential, "setting %q of ProviderConfig %q holds a credential", name, provider.Name).
					WithHint("remove it, and pass the provider's environment variable through the ProviderConfig's env").
					InField(string(item("/context/providers", i))))
			}
		}
	}
	return faults
}

func credentialSetting(name string) finding.Finding {
	return finding.Errorf(CodeCredential, "backend setting %q holds a credential", name).
		WithHint("remove it, and pass the backend's environment variable through env.secrets or env.passthrough")
}
