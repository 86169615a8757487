package ociimage

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// The patterns are compiled on first use, since most commands build no image.
var (
	tagSyntax      = lazy.Regexp(`^\w[\w.-]*$`)
	platformSyntax = lazy.Regexp(`^[a-z0-9]+/[a-z0-9_]+(/[a-z0-9.]+)?$`)
	argumentSyntax = lazy.Regexp(`^[A-Za-z_]\w*$`)
	pathSyntax     = lazy.Regexp(`^[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*$`)
)

const longestTag = 128

func invalid(field digest.Pointer, format string, args ...any) finding.Finding {
	return finding.Errorf(CodeSpec, format, args...).InField(string(field))
}

// check finds what a registry or an engine would refuse only after the build.
func (s spec) check() finding.List {
	var faults finding.List
	if repository, err := name.NewRepository(s.Repository); err != nil || !pathSyntax().MatchString(repository.RepositoryStr()) {
		faults = append(faults, invalid("/repository", "the repository is not a valid name").
			WithHint("write HOST/PATH in lower case, with no scheme, tag, digest or password; tags go in tags"))
	}
	for i, tag := range s.Tags {
		if len(tag) > longestTag || !tagSyntax().MatchString(tag) {
			faults = append(faults, invalid(digest.Pointer("/tags").Child(strconv.Itoa(i)), "%q is not a valid tag", tag).
				WithHint("use up to %d letters, digits, _, . and -, and start with neither . nor -", longestTag))
		}
	}
	for i, platform := range s.Platforms {
		if !platformSyntax().MatchString(platform) {
			faults = append(faults, invalid(digest.Pointer("/platforms").Child(strconv.Itoa(i)), "%q is not a platform", platform).
				WithHint("write one OS/ARCH[/VARIANT] for each item, such as linux/arm64"))
		}
	}
	if s.Builder != "" && s.Engine != docker {
		faults = append(faults, invalid("/builder", "builder names a buildx builder, but the engine is %s", s.Engine).
			WithHint("remove builder, or set engine: docker"))
	}
	return slices.Concat(faults, s.checkBuildArgs(), s.checkRegistryAuth())
}

func (s spec) checkBuildArgs() finding.List {
	// The schema saw only the reference, where that is all of buildArgs.
	if !s.BuildArgs.IsZero() && s.BuildArgs.Type() != digest.TypeObject {
		return finding.List{invalid("/buildArgs", "buildArgs has type %s, but must be an object", s.BuildArgs.Type()).
			WithHint("put the reference under a name, as in buildArgs: {NAME: {fromUnit: …}}")}
	}
	var faults finding.List
	for _, argument := range s.BuildArgs.Names() {
		if !argumentSyntax().MatchString(argument) {
			faults = append(faults, invalid(digest.Pointer("/buildArgs").Child(argument), "%q is not a build argument's name", argument).
				WithHint("use letters, digits and _, and start with no digit"))
		}
	}
	return faults
}

func (s spec) checkRegistryAuth() finding.List {
	var faults finding.List
	seen := map[string]bool{}
	for _, host := range slices.Sorted(maps.Keys(s.RegistryAuth)) {
		field := digest.Pointer("/registryAuth").Child(host)
		if _, err := name.NewRegistry(host, name.StrictValidation); err != nil || strings.Contains(host, "@") {
			faults = append(faults, invalid(field, "a key of registryAuth is not a registry's host").
				WithHint("write HOST or HOST:PORT, with no scheme or path, such as ghcr.io"))
		} else if seen[hostOf(host)] {
			faults = append(faults, invalid(field, "registryAuth names the registry %s twice", host).WithHint("remove one of its names"))
		}
		seen[hostOf(host)] = true
	}
	return faults
}
