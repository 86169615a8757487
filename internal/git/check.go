package git

import (
	"strings"
	"unicode"

	"nyl/internal/finding"
	"nyl/internal/lazy"
)

var (
	userInfo     = lazy.Regexp(`([A-Za-z][A-Za-z0-9+.-]*://)([^/\s]*)@`)
	urlQuery     = lazy.Regexp(`(?i)(https?://[^\s?]*)\?[^\s'"]*`)
	remoteHelper = lazy.Regexp(`(?i)^(ext|fd):(:|//)`)
)

// Redact removes whatever may be a credential from the URLs in a text.
func Redact(text string) string {
	return urlQuery().ReplaceAllString(userInfo().ReplaceAllString(text, "$1"), "$1")
}

// CheckURL refuses a repository's address that holds a credential, that git
// could take for an option, or that would run a command. A remote's name and a path pass.
func CheckURL(url string) error {
	switch {
	case holdsCredential(url):
		return finding.Errorf(CodeURL, "the address of repository %q holds a credential", Redact(url)).
			WithHint("remove it, and give it to Git through a credential helper or an SSH key")
	case url == "", url[0] == '-', strings.ContainsFunc(url, unicode.IsControl), remoteHelper().MatchString(url):
		return finding.Errorf(CodeURL, "%q is not a repository's address", Redact(url)).
			WithHint("give an https:// or SSH address, a path, or the name of a remote")
	}
	return nil
}

// holdsCredential lets a user's name pass for SSH alone: over HTTP, hosts take a token in its place.
func holdsCredential(url string) bool {
	if urlQuery().MatchString(url) {
		return true
	}
	parts := userInfo().FindStringSubmatch(url)
	return parts != nil && (!strings.Contains(parts[1], "ssh") || strings.Contains(parts[2], ":"))
}

// CheckRevision refuses a revision that git could take for an option, a range, a refspec or a pattern.
func CheckRevision(revision string) error {
	if revision == "" || strings.ContainsAny(revision[:1], "-+^") || strings.ContainsAny(revision, ` :*?[\`) ||
		strings.Contains(revision, "..") || strings.ContainsFunc(revision, unicode.IsControl) {
		return finding.Errorf(CodeRevision, "%q is not a revision", revision).WithHint("name a branch, a tag or a commit")
	}
	return nil
}
