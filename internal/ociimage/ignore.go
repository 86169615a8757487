package ociimage

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

const ignoreName = ".dockerignore"

// ignoreFile returns the ignore file that counts, and its content. As in
// BuildKit, one beside the Dockerfile and named after it replaces the context's.
// With neither, the name is empty.
func ignoreFile(s spec, tree fs.FS) (name string, content []byte, err error) {
	for _, name := range []string{s.dockerfile + ignoreName, path.Join(s.context, ignoreName)} {
		// A path through a file is as good as absent; Inspect says what is wrong with it.
		if folder, err := fs.Stat(tree, path.Dir(name)); err != nil || !folder.IsDir() {
			continue
		}
		if content, err := fs.ReadFile(tree, name); !errors.Is(err, fs.ErrNotExist) {
			return name, content, err
		}
	}
	return "", nil, nil
}

// readIgnore returns the test for files that no engine is given, or nil if there are none.
func readIgnore(s spec, project driver.Files) (func(string) bool, error) {
	name, content, err := ignoreFile(s, project.FS)
	if name == "" || err != nil {
		return nil, err
	}
	matcher, err := parseIgnore(content)
	if err != nil {
		return nil, finding.Errorf(CodeSpec, "the ignore file can't be used: %v", err).
			WithHint(`correct the pattern; a literal [ is written \[`).At(finding.Position{File: project.Display(name)})
	}
	return func(file string) bool {
		if s.context != "." {
			var inside bool
			// Outside is the target of a link, and perhaps the context itself is one.
			if file, inside = strings.CutPrefix(file, s.context+"/"); !inside {
				return false
			}
		}
		ignored, err := matcher.MatchesOrParentMatches(file)
		return ignored && err == nil
	}, nil
}

func parseIgnore(content []byte) (*patternmatcher.PatternMatcher, error) {
	patterns, err := ignorefile.ReadAll(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return patternmatcher.New(patterns)
}
