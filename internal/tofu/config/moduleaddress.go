package config

import (
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

var (
	// gitAddress captures the URL, the path and the ref.
	gitAddress = lazy.Regexp(`^git::((?:[A-Za-z][A-Za-z0-9+.-]*://)?[^?]+?)(?://([^?]*))?\?ref=([^&]*)$`)
	// forcedGetter is a prefix such as git:: or s3::, which names the way to fetch a URL.
	forcedGetter = lazy.Regexp(`^[A-Za-z0-9]+::`)
	// hostedRepository looks like a registry's address, but is short for a Git repository.
	hostedRepository = lazy.Regexp(`^(github\.com|bitbucket\.org)/`)
)

// ParsePackage returns the package that a unit's fields name, pinned or not, and the
// root module's folder in it. The package is zero if the address names a commit.
func ParsePackage(fields digest.Value) (named driver.Package, subfolder string, err error) {
	source, faults := parseModuleSource(fields.Field("source"))
	if faults != nil {
		return driver.Package{}, "", faults
	}
	return source.Remote.Package, source.Path, nil
}

// parseModuleSource reads the module: form. Its findings don't quote the address, which may hold a credential anywhere.
func parseModuleSource(v digest.Value) (Source, finding.List) {
	named := driver.Package{Address: text(v.Field("module")), Version: text(v.Field("version")), Digest: digest.Digest(text(v.Field("digest")))}
	refuse := func(code finding.Code, field, message, hint string) (Source, finding.List) {
		return Source{}, finding.List{finding.Errorf(code, "%s", message).WithHint("%s", hint).InField("/source/" + field)}
	}
	if addressHoldsCredential(named.Address) {
		return refuse(CodeCredential, "module", "the module's address holds a credential",
			"remove it, and give it to the tool or to Git through their own settings, such as a credential helper")
	}
	if parts := gitAddress().FindStringSubmatch(named.Address); parts != nil && commitID().MatchString(strings.ToLower(parts[3])) {
		if named.Version != "" || named.Digest != "" {
			return refuse(CodeSpec, "module", "source.module names a commit, so it takes no version or digest", "remove them")
		}
		return Source{Path: parts[2], Remote: &driver.Remote{Repository: parts[1], Commit: strings.ToLower(parts[3])}}, nil
	}
	address, subfolder := splitModuleAddress(named.Address)
	inRegistry := registrySource().MatchString(address) && !hostedRepository().MatchString(address)
	switch {
	case address == "" || strings.ContainsAny(address[:1], `./\`):
		return refuse(CodeSpec, "module", "source.module is a local path", "write source: {path: <the folder>}")
	case !fs.ValidPath(subfolder):
		return refuse(CodeSpec, "module", "the folder after // in source.module leaves the package", "start it at the package's root")
	case inRegistry && !exactVersion().MatchString(strings.TrimPrefix(named.Version, "v")):
		return refuse(CodeSpec, "version", "a registry's module needs an exact source.version",
			"write one such as 5.1.0; with a range, each clone could fetch another release")
	case !inRegistry && named.Version != "":
		return refuse(CodeSpec, "version", "only a registry's module takes source.version", "remove it, and name the version in the address")
	}
	return Source{Path: subfolder, Remote: &driver.Remote{Package: named}}, nil
}

// splitModuleAddress takes the folder after // out of an address. A folder with a
// wildcard stays in it: the tool finds that one, which then is the package's root.
func splitModuleAddress(address string) (pkg, subfolder string) {
	location, query, hasQuery := strings.Cut(address, "?")
	start := 0
	if scheme := strings.Index(location, "://"); scheme >= 0 {
		start = scheme + len("://")
	}
	before, subfolder, _ := strings.Cut(location[start:], "//")
	if strings.ContainsAny(subfolder, "*[") {
		return address, "."
	}
	if pkg = location[:start] + before; hasQuery {
		pkg += "?" + query
	}
	return pkg, path.Clean(subfolder)
}

func addressHoldsCredential(address string) bool {
	address = forcedGetter().ReplaceAllString(address, "")
	_, query, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(query) // the well-formed parameters are enough
	for name := range parameters {
		if slices.Contains([]string{"sshkey", "signature", "x-amz-signature", "x-goog-signature"}, strings.ToLower(name)) || namesCredential(name, parameters.Get(name)) {
			return true
		}
	}
	return repositoryHoldsCredential(address)
}

func checkPin(named driver.Package) finding.List {
	if _, err := digest.ParseDigest(string(named.Digest)); err == nil {
		return nil
	}
	return finding.List{finding.Errorf(CodeSpec, "source.module is not pinned: it needs source.digest, the digest of its content").
		WithHint("run `nyl update source-locks`").InField("/source/digest")}
}
