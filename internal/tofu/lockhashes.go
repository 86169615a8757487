package tofu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/providercache"
)

// The first two capture the provider whose lock entry init has refused.
var (
	unmatchedPackage = lazy.Regexp(`package for (\S+) \S+ doesn't match any of the checksums`)
	outdatedVersion  = lazy.Regexp(`locked provider (\S+) \S+ does not match configured version constraint`)
	packageAbsent    = lazy.Regexp(`is not available for|was not found in any of the search locations|` +
		`no available releases match|is no longer available`)
)

// oneLine undoes the tool's wrapping of an error.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// install runs init. An entry that init refuses is what the user has come to
// mend, so it is set aside, and init runs again without it.
func (l *locking) install(ctx context.Context, before []providercache.Provider, varFiles []string) error {
	args := append([]string{"init", "-backend=false", "-input=false", "-no-color"}, varFileFlags(varFiles)...)
	if l.request.Upgrade {
		args = append(args, "-upgrade")
	}
	lock, untouched := lockFileIn(l.root.Dir), slices.Clone(before)
	var unmatched []providercache.Provider
	for {
		failed := l.run(ctx, l.root.Dir, args...)
		if failed == nil {
			return l.restoreHashes(unmatched)
		}
		outdated, mismatched := takeNamed(&untouched, outdatedVersion(), failed), takeNamed(&untouched, unmatchedPackage(), failed)
		if len(outdated)+len(mismatched) == 0 {
			return failed
		}
		err := os.RemoveAll(filepath.Join(l.dataDir(), "providers"))
		for _, entry := range outdated {
			err = errors.Join(err, lock.remove(entry.Source))
			l.warnings = append(l.warnings, lockWarning(l.shown, "%s %s no longer meets its version constraint, so the newest version that does is locked",
				entry.Source, entry.Version).WithHint("review the change before you commit it"))
		}
		for _, entry := range mismatched {
			err = errors.Join(err, lock.setHashes(providercache.Provider{Source: entry.Source, Version: entry.Version}))
		}
		if err != nil {
			return err
		}
		unmatched = append(unmatched, mismatched...)
	}
}

// takeNamed moves out of entries those that the tool's error names.
func takeNamed(entries *[]providercache.Provider, pattern *regexp.Regexp, failed error) (named []providercache.Provider) {
	for _, match := range pattern.FindAllStringSubmatch(oneLine(failed), -1) {
		if i := slices.IndexFunc(*entries, func(p providercache.Provider) bool { return p.Source == match[1] }); i >= 0 {
			named = append(named, (*entries)[i])
			*entries = slices.Delete(*entries, i, i+1)
		}
	}
	return named
}

// restoreHashes gives back their hashes to the entries that had none for this machine's package.
func (l *locking) restoreHashes(unmatched []providercache.Provider) error {
	lock := lockFileIn(l.root.Dir)
	entries, err := lock.providers()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		old, found := sameRelease(unmatched, entry)
		if !found {
			continue
		}
		platform, err := l.installedPlatform(entry)
		if err != nil {
			return err
		}
		// A registry's list of zh hashes covers every platform, so a package that fails it is suspect.
		if len(old.HashesOf(providercache.ArchiveScheme)) > 1 && !slices.Contains(l.request.Platforms, platform) {
			return finding.Errorf(config.CodeLockFile, "the package of %s %s for %s matches none of the locked hashes: "+
				"it was altered, or comes from an unpacked mirror, which no zh hash can verify", entry.Source, entry.Version, platform).
				At(finding.Position{File: l.shown}).WithHint("if you trust its source, run `nyl update provider-locks --platform %s`", platform)
		}
		if err := lock.setHashes(entry.With(old.Hashes...)); err != nil {
			return err
		}
		l.warnings = append(l.warnings, takenOnTrust(l.shown, entry, platform))
	}
	return nil
}

// installedPlatform returns the platform for which init has just installed a
// provider. It is the tool's, which need not be nyl's.
func (l *locking) installedPlatform(entry providercache.Provider) (string, error) {
	found, err := os.ReadDir(filepath.Join(l.dataDir(), "providers", entry.Source, entry.Version))
	if err != nil {
		return "", err
	}
	for _, each := range found {
		if path.Ext(each.Name()) != ".lock" {
			return each.Name(), nil
		}
	}
	return "", fmt.Errorf("init did not install %s %s", entry.Source, entry.Version)
}

// addPlatforms returns an entry with the hashes of each platform that was asked for.
func (l *locking) addPlatforms(ctx context.Context, entry providercache.Provider, before []providercache.Provider) (providercache.Provider, error) {
	// An error only means that no platform is passed over, as under a development override.
	installed, _ := l.installedPlatform(entry)
	old, _ := sameRelease(before, entry)
	complete := entry
	for _, platform := range slices.Compact(slices.Sorted(slices.Values(l.request.Platforms))) {
		if platform == installed {
			continue
		}
		fetched, err := l.fetchHashes(ctx, entry, platform)
		if err != nil {
			return entry, err
		}
		if len(old.Hashes) > 0 && !vouchesFor(entry, fetched) {
			l.warnings = append(l.warnings, takenOnTrust(l.shown, entry, platform))
		}
		complete = complete.With(fetched.Hashes...)
	}
	return complete, nil
}

// fetchHashes asks each source that init would ask on that platform, until one has the package.
func (l *locking) fetchHashes(ctx context.Context, entry providercache.Provider, platform string) (providercache.Provider, error) {
	methods, err := cliSettings{env: l.request.Env, openTofu: l.isOpenTofu(), dir: l.root.Dir}.installationMethods()
	if err != nil {
		return entry, err
	}
	err = finding.Errorf(config.CodeLockFile, "no mirror of the CLI configuration has %s %s for %s", entry.Source, entry.Version, platform).
		WithHint("add that package to a mirror, or leave out --platform %s", platform)
	for _, method := range methods {
		if !method.mayHave(entry, platform) {
			continue
		}
		var fetched providercache.Provider
		if method.kind == ociMirror {
			fetched, err = ociHashes(ctx, method, entry, platform)
		} else {
			fetched, err = l.lockAlone(ctx, entry, append(method.flags(), "-platform="+platform))
		}
		if err == nil || !packageAbsent().MatchString(oneLine(err)) {
			return fetched, err
		}
	}
	return entry, err
}

// lockAlone runs `providers lock` in a module that needs only this provider. In
// the real one it would want variables, and OpenTofu would overlook the tests.
func (l *locking) lockAlone(ctx context.Context, entry providercache.Provider, flags []string) (providercache.Provider, error) {
	// Below the root module, a version manager picks the same version of the tool.
	dir, err := os.MkdirTemp(l.root.Dir, ".provider-")
	if err != nil {
		return entry, err
	}
	text := fmt.Appendf(nil, `{"terraform": {"required_providers": {"only": {"source": %q, "version": %q}}}}`, entry.Source, entry.Version)
	if err := os.WriteFile(filepath.Join(dir, "main.tf.json"), text, 0o600); err != nil {
		return entry, err
	}
	if err := l.run(ctx, dir, append([]string{"providers", "lock", "-no-color"}, flags...)...); err != nil {
		return entry, err
	}
	locked, err := lockFileIn(dir).providers()
	fetched, _ := sameRelease(locked, entry)
	if err == nil && len(fetched.Hashes) == 0 {
		err = fmt.Errorf("%s providers lock gave no hash for %s %s", l.Executable, entry.Source, entry.Version)
	}
	return fetched, err
}

func sameRelease(entries []providercache.Provider, like providercache.Provider) (providercache.Provider, bool) {
	i := slices.IndexFunc(entries, func(p providercache.Provider) bool { return p.Source == like.Source && p.Version == like.Version })
	if i < 0 {
		return providercache.Provider{}, false
	}
	return entries[i], true
}

// vouchesFor reports whether an entry already accepted the package that fetched describes.
func vouchesFor(entry, fetched providercache.Provider) bool {
	return slices.ContainsFunc([]string{providercache.FilesScheme, providercache.ArchiveScheme}, func(scheme string) bool {
		hashes := fetched.HashesOf(scheme)
		return len(hashes) > 0 && !slices.ContainsFunc(hashes, func(hash string) bool { return !slices.Contains(entry.Hashes, hash) })
	})
}

func takenOnTrust(file string, entry providercache.Provider, platform string) finding.Finding {
	return lockWarning(file, "the package of %s %s for %s was taken on trust from its registry or mirror: no hash that was locked before verified it",
		entry.Source, entry.Version, platform).WithHint("commit the new hashes only if you trust that source")
}

// droppedHashes warns when an entry replaces one from another registry, or one that covered more platforms.
func droppedHashes(file string, before []providercache.Provider, entry providercache.Provider) finding.List {
	name := func(p providercache.Provider) string { return path.Join(strings.Split(p.Source, "/")[1:]...) }
	platforms := func(p providercache.Provider) int {
		return max(len(p.HashesOf(providercache.FilesScheme)), len(p.HashesOf(providercache.ArchiveScheme)))
	}
	i := slices.IndexFunc(before, func(old providercache.Provider) bool { return old.Source == entry.Source })
	if i < 0 {
		i = slices.IndexFunc(before, func(old providercache.Provider) bool { return name(old) == name(entry) })
	}
	if i < 0 || before[i].Source == entry.Source && platforms(entry) >= platforms(before[i]) {
		return nil
	}
	return finding.List{lockWarning(file, "the hashes of %s %s don't carry over to %s %s, whose own come from its registry or mirror and may cover fewer platforms",
		before[i].Source, before[i].Version, entry.Source, entry.Version).WithHint("name each platform that runs the unit with --platform")}
}

func lockWarning(file, format string, args ...any) finding.Finding {
	return finding.Warnf(config.CodeLockFile, format, args...).At(finding.Position{File: file})
}
