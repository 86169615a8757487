package forge

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/secret"
)

// Kind names a forge's API.
type Kind string

// The kinds of forge.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea" // Forgejo too
)

// Settings is the table [forge] of nyl.toml. Detect fills in what it leaves out.
type Settings struct {
	Kind Kind `toml:"kind"`
	// URL is the forge's front page, not its API.
	URL string `toml:"url"`
	// Repository is OWNER/NAME. On GitLab the owner may have several parts.
	Repository string `toml:"repository"`
	// Bot is whose comments count. If it is empty, ask Forge.Self.
	Bot Login `toml:"bot"`
}

// Check refuses a value that is not well-formed. Any may be missing.
func (s Settings) Check() error {
	var faults finding.List
	if kinds := []Kind{GitHub, GitLab, Gitea}; s.Kind != "" && !slices.Contains(kinds, s.Kind) {
		faults = append(faults, finding.Errorf(CodeSettings, "forge.kind %q is not a kind of forge", s.Kind).
			WithHint("use github, gitlab or gitea; Forgejo is gitea"))
	}
	// The address is not quoted, since it may hold a credential.
	if s.URL != "" && !isServerURL(s.URL) {
		faults = append(faults, finding.Errorf(CodeSettings, "forge.url is not the address of a forge").
			WithHint("write it as https://git.example.com, with no user, password or query"))
	}
	if s.Repository != "" && !isRepository(s.Repository, s.Kind) {
		faults = append(faults, finding.Errorf(CodeSettings, "forge.repository is not the path of a repository").
			WithHint("write it as OWNER/NAME, such as acme/infra"))
	}
	return faults.Err()
}

func isServerURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil && !strings.ContainsAny(address, "?#")
}

func isRepository(path string, kind Kind) bool {
	parts := strings.Split(path, "/")
	if len(parts) < 2 || len(parts) > 2 && (kind == GitHub || kind == Gitea) {
		return false
	}
	return !slices.ContainsFunc(parts, func(part string) bool {
		return strings.Trim(part, ".") == "" || strings.ContainsAny(part, " \t\r\n:@?#%\\")
	})
}

// Token is a credential for a forge's API. It prints as a mask.
type Token string

// Format hides the token from every verb of package fmt.
func (Token) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, secret.Hidden) }

// MarshalText hides the token from encoders.
func (Token) MarshalText() ([]byte, error) { return []byte(secret.Hidden), nil }
