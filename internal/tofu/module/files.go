package module

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// IsConfigFile reports whether a tool loads a file of that name.
func IsConfigFile(name string, openTofu bool) bool {
	extension := path.Ext(strings.TrimSuffix(name, ".json"))
	return !strings.HasPrefix(name, ".") && (extension == ".tf" || openTofu && extension == ".tofu")
}

// splitName takes main.tf.json apart into main and .json.
func splitName(name string) (stem, syntax string) {
	stem, isJSON := strings.CutSuffix(name, ".json")
	if isJSON {
		syntax = ".json"
	}
	return strings.TrimSuffix(stem, path.Ext(stem)), syntax
}

// IsOverride reports whether a configuration file is merged over the others.
func IsOverride(name string) bool {
	stem, _ := splitName(name)
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// configFiles picks among a folder's sorted entries, in the order of merging: override files come last.
func configFiles(entries []fs.DirEntry, openTofu bool) []string {
	var names, primary, overrides []string
	for _, entry := range entries {
		if !entry.IsDir() && IsConfigFile(entry.Name(), openTofu) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		stem, syntax := splitName(name)
		preferred := stem + ".tofu" + syntax
		switch _, exists := slices.BinarySearch(names, preferred); {
		case exists && name != preferred:
		case IsOverride(name):
			overrides = append(overrides, name)
		default:
			primary = append(primary, name)
		}
	}
	return append(primary, overrides...)
}

func parse(name string, content []byte) (*hcl.File, *hcl.Diagnostic) {
	file, diagnostics := Parse(name, content)
	return file, firstError(diagnostics)
}

// firstError drops the later errors, which mostly follow from the first.
func firstError(diagnostics hcl.Diagnostics) *hcl.Diagnostic {
	for _, d := range diagnostics {
		if d.Severity == hcl.DiagError {
			return d
		}
	}
	return nil
}

func lineOf(d *hcl.Diagnostic) int {
	if d.Subject == nil {
		return 0
	}
	return d.Subject.Start.Line
}

var (
	errOutside = errors.New("it lies outside the worktree")
	errLoop    = errors.New("its symbolic links loop")
)

// RealPath follows the symbolic links in a path, and returns those that it passed.
// The part of the path that does not exist stays as it is.
func RealPath(fsys fs.FS, name string) (resolved string, links []string, err error) {
	const mostLinks = 40
	resolved = "."
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if next == ".." {
			return "", nil, errOutside
		}
		target, err := fs.ReadLink(fsys, next)
		switch {
		case err != nil:
			resolved = next
		case path.IsAbs(target):
			return "", nil, errOutside
		case len(links) == mostLinks:
			return "", nil, errLoop
		default:
			links = append(links, next)
			rest = append(strings.Split(target, "/"), rest...)
		}
	}
	return resolved, links, nil
}
