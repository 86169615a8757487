package config

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/secret"
)

// userInfo captures a URL's scheme, and what stands before its host.
var userInfo = lazy.Regexp(`^([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)@`)

// azure is the backend, and stands for the providers, whose client_certificate is a bundle with the private key.
const azure = "azurerm"

var (
	// plainSettings sound like credentials and are not.
	plainSettings = []string{
		"kms_encryption_key", "key_file", "shared_credentials_profile", "token_bucket_rate_limiter_capacity",
		"config_context_auth_info", "require_auth", "auth_database", "auth_mechanism", "auth_scheme",
	}
	// authMethods are the values of auth that name a way to log in, as Oracle's do. Grafana's others are a token or a password.
	authMethods = []string{
		"anonymous", "apikey", "securitytoken", "instanceprincipal", "instanceprincipalwithcerts", "resourceprincipal", "okeworkloadidentity",
	}
)

// IsCredential reports whether a setting of a backend, or of a provider if backendType is empty,
// is a credential or holds one at any depth: by its name, as a private key, or as a password
// inside a URL, a connection string, a JSON document or a command's arguments.
func IsCredential(backendType, setting string, value digest.Value) bool {
	switch value.Type() {
	case digest.TypeNull, digest.TypeBool:
		return false
	case digest.TypeArray:
		return argumentsHoldCredential(setting, value.Items()) ||
			slices.ContainsFunc(value.Items(), func(v digest.Value) bool { return IsCredential(backendType, setting, v) })
	case digest.TypeObject:
		return objectHoldsCredential(backendType, setting, value)
	default:
		return holdsPrivateKey(value.Text()) || textIsCredential(backendType, setting, value.Text())
	}
}

func objectHoldsCredential(backendType, setting string, object digest.Value) bool {
	// Labels and tags are the user's own words, and are published with what they mark.
	if strings.HasSuffix(setting, "labels") || strings.HasSuffix(setting, "tags") {
		return holdsPrivateKey(object.String())
	}
	// Headers and variables may be blocks with a name and a value.
	if name := object.Field("name"); name.Type() == digest.TypeString && IsCredential(backendType, name.Text(), object.Field("value")) {
		return true
	}
	return slices.ContainsFunc(object.Names(), func(name string) bool { return IsCredential(backendType, name, object.Field(name)) })
}

func textIsCredential(backendType, setting, value string) bool {
	switch {
	case value == "" || value == "true" || value == "false":
		return false
	case setting == "credentials" && (backendType == "gcs" || backendType == ""):
		// It is either a key, in JSON, or the path of one.
		return strings.HasPrefix(strings.TrimSpace(value), "{")
	case setting == "client_certificate" && backendType == azure, setting == "secret_id":
		return true
	case namesCredential(setting, value):
		return true
	}
	if document, err := digest.Parse([]byte(value)); err == nil && document.Type() == digest.TypeObject && !strings.HasSuffix(setting, "policy") {
		return IsCredential(backendType, setting, document)
	}
	return urlHoldsSecret(value) || secret.HasPasswordSetting(value)
}

func namesCredential(setting, value string) bool {
	if setting == "auth" {
		return !slices.Contains(authMethods, strings.ToLower(value)) && !strings.Contains(value, "://")
	}
	return !slices.Contains(plainSettings, setting) && secret.IsCredentialName(setting)
}

// holdsPrivateKey knows PEM text, also in base64, and a PKCS #12 bundle in base64.
func holdsPrivateKey(text string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(text) // what comes before a fault is enough
	// A bundle starts with a sequence, whose length takes two bytes, and with its version, 3.
	isBundle := len(decoded) > 8 && bytes.HasPrefix(decoded, []byte{0x30, 0x82}) && bytes.HasPrefix(decoded[4:], []byte{2, 1, 3, 0x30})
	return isBundle || pemPrivateKey().MatchString(text) || pemPrivateKey().Match(decoded)
}

// fileHoldsPrivateKey also finds a key in base64 among other text.
func fileHoldsPrivateKey(content string) bool {
	return holdsPrivateKey(content) || slices.ContainsFunc(base64Run().FindAllString(content, -1), holdsPrivateKey)
}

var base64Run = lazy.Regexp(`[A-Za-z0-9+/]{40,}`)

var pemPrivateKey = lazy.Regexp(`PRIVATE KEY(?: BLOCK)?-----`)

// argumentsHoldCredential looks for --client-secret VALUE, --token=VALUE or NAME=VALUE, in a shell's script too.
// It lets a file's path and a reference to a variable pass.
func argumentsHoldCredential(setting string, arguments []digest.Value) bool {
	if !slices.Contains([]string{"args", "arguments", "command"}, setting) {
		return false
	}
	var words []string
	for _, argument := range arguments {
		words = append(words, strings.Fields(argument.Text())...)
	}
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		if !joined && strings.HasPrefix(word, "-") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
			value = words[i+1]
		}
		if value = strings.Trim(value, `"'`); value != "" && !fileOrVariable().MatchString(value) && optionTakesCredential(name, value) {
			return true
		}
	}
	return false
}

var fileOrVariable = lazy.Regexp(`^(?:\$[A-Z_{(]|(?:~|\.\.?)/|/[\w.-]+/|true$|false$)`)

// optionTakesCredential goes by an option's last word, since --token-cache-storage is only about a token.
func optionTakesCredential(option, value string) bool {
	name := strings.ReplaceAll(strings.TrimLeft(option, "-"), "-", "_")
	last := strings.ToLower(name[strings.LastIndex(name, "_")+1:])
	return namesCredential(name, value) && (last == "key" || secret.IsCredentialName(last))
}

func urlHoldsSecret(address string) bool {
	if parts := userInfo().FindStringSubmatch(address); parts != nil && strings.Contains(parts[2], ":") {
		return true
	}
	_, query, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(query) // the well-formed parameters are enough
	for name := range parameters {
		if strings.Contains(address, "://") && (namesCredential(name, parameters.Get(name)) || name == "sig") {
			return true
		}
	}
	return false
}

// repositoryHoldsCredential lets a user's name pass for SSH alone: over HTTP, hosts take a token in its place.
func repositoryHoldsCredential(address string) bool {
	parts := userInfo().FindStringSubmatch(address)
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
			if IsCredential(familyOf(provider), name, value) {
				faults = append(faults, providerCredential(provider, name).InField(string(item("/context/providers", i))))
			}
		}
	}
	return faults
}

// familyOf returns the backend type by whose rules a provider's settings are judged.
func familyOf(provider driver.ProviderConfig) string {
	if strings.HasPrefix(path.Base(cmp.Or(provider.Source, provider.Type)), "az") {
		return azure
	}
	return ""
}

func providerCredential(provider driver.ProviderConfig, setting string) finding.Finding {
	return finding.Errorf(CodeCredential, "setting %q of ProviderConfig %q holds a credential", setting, provider.Name).
		WithHint("remove it, and pass the provider's environment variable through the ProviderConfig's env")
}

func credentialSetting(name string) finding.Finding {
	return finding.Errorf(CodeCredential, "backend setting %q holds a credential", name).
		WithHint("remove it, and pass the backend's environment variable through env.secrets or env.passthrough")
}
