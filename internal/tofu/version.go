package tofu

import (
	"github.com/hashicorp/go-version"

	"nyl/internal/finding"
)

// release is a tool in one version. It says what that version can do.
type release struct {
	kind
	version *version.Version
}

// minor is a major and a minor version.
type minor struct{ major, minor int }

// from reports whether the tool is at least that minor version. A prerelease counts as its release.
func (r release) from(m minor) bool {
	parts := r.version.Segments()
	return parts[0] > m.major || parts[0] == m.major && parts[1] >= m.minor
}

func (r release) openTofuFrom(m minor) bool  { return r.isOpenTofu() && r.from(m) }
func (r release) terraformFrom(m minor) bool { return !r.isOpenTofu() && r.from(m) }

// supported returns the oldest version that nyl runs, and the newest that it was tested with.
func (r release) supported() (oldest, newest minor) {
	if r.isOpenTofu() {
		return minor{1, 6}, minor{1, 11}
	}
	return minor{1, 3}, minor{1, 15}
}

// checkSupport refuses a version that is too old, and warns of one that is newer than any tested.
func (r release) checkSupport() finding.List {
	oldest, newest := r.supported()
	switch {
	case !r.from(oldest):
		return finding.List{finding.Errorf(CodeVersionUnsupported, "%s is version %s, and nyl needs %d.%d or later", r.Executable, r.version, oldest.major, oldest.minor).
			WithHint("put a version from %d.%d to %d.%d first on PATH", oldest.major, oldest.minor, newest.major, newest.minor)}
	case r.from(minor{newest.major, newest.minor + 1}):
		return finding.List{finding.Warnf(CodeVersionUnsupported, "%s is version %s, and nyl was tested only up to %d.%d", r.Executable, r.version, newest.major, newest.minor).
			WithHint("look for a newer nyl; this one refuses a plan that it can't read")}
	}
	return nil
}

// takesVariablesWithPlan reports whether apply accepts -var-file beside a saved plan.
func (r release) takesVariablesWithPlan() bool {
	return r.openTofuFrom(minor{1, 11}) || r.terraformFrom(minor{1, 10})
}

// evaluatesEarly reports whether variables may stand in module sources, and for OpenTofu in backends and encryption.
func (r release) evaluatesEarly() bool {
	return r.openTofuFrom(minor{1, 8}) || r.terraformFrom(minor{1, 15})
}

// splitsState reports whether the kubernetes backend spreads a large state over several
// Secrets. It also serves failures that come before the version is known.
func (r release) splitsState() bool {
	return !r.isOpenTofu() && (r.version == nil || r.from(minor{1, 6}))
}

// teardownFlags returns the flags for applying a teardown. Without its flag,
// OpenTofu fails one that forgets objects, although the reviewed plan said so.
func (r release) teardownFlags() []string {
	if r.openTofuFrom(minor{1, 12}) {
		return []string{"-suppress-forget-errors"}
	}
	return nil
}
