package tofu

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The commands that take -var-file. Those beyond the first group need it for
// what is evaluated early: encryption, and variables in backends and module sources.
var (
	evaluatingCommands = []string{"init", "plan", "apply", "destroy", "refresh", "import", "console", "query"}
	loadingCommands    = []string{
		"get", "show", "graph", "validate", "taint", "modules", "providers", "providers lock", "providers mirror", "providers schema",
		"state pull", "state push", "state mv", "state rm", "state replace-provider",
	}
	openTofuCommands = []string{
		"output", "untaint", "force-unlock", "state list", "state show",
		"workspace list", "workspace show", "workspace select", "workspace new", "workspace delete",
	}
)

func (r release) commandsWithVariables() []string {
	commands := slices.Clone(evaluatingCommands)
	if r.from(minor{1, 6}) {
		commands = append(commands, "test")
	}
	if r.evaluatesEarly() {
		commands = append(commands, loadingCommands...)
	}
	if r.evaluatesEarly() && r.isOpenTofu() {
		commands = append(commands, openTofuCommands...)
	}
	return commands
}

func varFileFlags(files []string) []string {
	flags := make([]string, len(files))
	for i, file := range files {
		flags[i] = "-var-file=" + file
	}
	return flags
}

// linkVarFiles supplies the variables to a command that needs them and refuses
// -var-file. The tools load *.auto.tfvars files in the order of their names, so
// these outrank the module's own files, as the flags do. They are links so that
// no secret is written into the checkout. Call unlink even after an error.
func linkVarFiles(moduleDir string, varFiles []string) (unlink func(), err error) {
	var links []string
	unlink = func() {
		for _, link := range links {
			_ = os.Remove(link) // one that stays goes with the checkout
		}
	}
	for i, file := range varFiles {
		link := filepath.Join(moduleDir, fmt.Sprintf("~nyl-%04d.auto.tfvars", i))
		if strings.HasSuffix(file, ".json") {
			link += ".json"
		}
		if err := os.Symlink(file, link); err != nil {
			return unlink, err
		}
		links = append(links, link)
	}
	return unlink, nil
}
