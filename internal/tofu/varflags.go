package tofu

import (
	"slices"

	"github.com/hashicorp/go-version"
)

// The commands that take -var-file. Those beyond the first group need it for
// what is evaluated early: encryption, and variables in backends and module sources.
var (
	evaluatingCommands = []string{"init", "plan", "apply", "destroy", "refresh", "import", "console"}
	loadingCommands    = []string{
		"get", "show", "graph", "validate", "taint", "providers", "providers lock", "providers schema",
		"state pull", "state push", "state mv", "state rm", "state replace-provider",
	}
	openTofuCommands = []string{
		"output", "untaint", "force-unlock", "state list", "state show",
		"workspace list", "workspace select", "workspace new", "workspace delete",
	}

	earlyOpenTofu  = version.Must(version.NewVersion("1.8.0"))
	earlyTerraform = version.Must(version.NewVersion("1.15.0"))
)

func (e *execution) commandsWithVariables() []string {
	switch installed := e.version.Core(); {
	case e.isOpenTofu() && !installed.LessThan(earlyOpenTofu):
		return slices.Concat(evaluatingCommands, loadingCommands, openTofuCommands)
	case !e.isOpenTofu() && !installed.LessThan(earlyTerraform):
		return slices.Concat(evaluatingCommands, loadingCommands)
	}
	return evaluatingCommands
}

// varFlags returns the flags that supply the variables, if the command takes them.
func (e *execution) varFlags(command string) []string {
	if !slices.Contains(e.commandsWithVariables(), command) {
		return nil
	}
	return varFileFlags(e.varFiles)
}

func varFileFlags(files []string) []string {
	flags := make([]string, len(files))
	for i, file := range files {
		flags[i] = "-var-file=" + file
	}
	return flags
}

func (e *execution) hasEphemeralVariables() bool {
	for _, variable := range e.root.Module.Variables {
		if variable.Ephemeral {
			return true
		}
	}
	return false
}
