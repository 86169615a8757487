package config

import (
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
