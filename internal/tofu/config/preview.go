package config

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// Assemble reads the module that a unit with a source in the project or the manifest
// would run, its extra files included. The module is nil if it can't be read.
func (t Tool) Assemble(spec Spec, project driver.Files) (*module.Module, finding.List) {
	a := t.assemble(spec, project, project.FS, func(string) bool { return true })
	return a.module, a.faults
}

// MissingSettings returns the settings that a backend lacks for naming a state.
func MissingSettings(backendType string, settings digest.Value) []string {
	return slices.DeleteFunc(slices.Clone(locatingSettings[backendType]), func(name string) bool { return !IsEmpty(settings.Field(name)) })
}
