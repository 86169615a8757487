package terragrunt

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
)

// translation is a Terragrunt unit on its way to a manifest. It holds what the steps of translate have
// found. Its texts are plain: only document spells them so that none is taken for a placeholder.
type translation struct {
	unit       *unitReader
	tool       config.Tool
	module     *rootModule
	files      *moduleFiles
	arguments  arguments
	state      state
	variables  map[string]digest.Value
	env        *environment
	references *references
	// excluded says that Terragrunt does not run the unit.
	excluded bool
	rest     fields
}

func newTranslation(im *importer, dir string) *translation {
	u := &unitReader{tree: im.tree, dir: dir, config: &evaluate.Block{}, findings: slices.Clone(im.places[dir].findings)}
	return &translation{
		unit:       u,
		module:     &rootModule{},
		files:      &moduleFiles{tree: im.tree, tracked: im.repository.Files},
		variables:  map[string]digest.Value{},
		env:        &environment{unit: u, lookupEnv: im.host.LookupEnv, values: map[string]string{}, secrets: map[string]secretSource{}},
		references: &references{unit: u, producers: im},
	}
}

// translate takes the steps in order, and gives each the parts that it reads or adds to.
func (t *translation) translate(im *importer) {
	u, lookupEnv := t.unit, im.host.LookupEnv
	t.tool = chooseTool(u, im.repository.Kind, im.usualTool, lookupEnv)
	if u.findings.HasErrors() {
		return
	}
	u.evaluated = evaluate.Evaluate(im.tree, im.host, u.dir, im.places[u.dir].file)
	if !u.check(u.evaluated.Fault) {
		return
	}
	u.config = u.evaluated.Config
	t.tool = chooseTool(u, im.repository.Kind, t.tool, lookupEnv)
	checkKnownParts(u)
	t.excluded = checkExcluded(u)

	source := locateSource(u, im.repository.Files.FS)
	t.module.origin, t.files.origin = source, source
	copier{unit: u, files: t.files, places: im.places, tool: t.tool}.copyFiles()
	generated := generator{unit: u, files: t.files, env: t.env, references: t.references, variables: t.variables}
	generated.generateFiles()
	overruled := generated.generateBackend()

	reader := argumentReader{unit: u, files: t.files, env: t.env, rest: &t.rest, tool: t.tool, lookupEnv: lookupEnv}
	t.arguments = reader.read()
	t.rest.set(hookTranslator{unit: u, files: t.files}.translate())

	t.loadModule()
	inputs := inputTranslator{
		unit: u, module: t.module, files: t.files, arguments: t.arguments, lookupEnv: lookupEnv,
		env: t.env, references: t.references, variables: t.variables,
	}
	inputs.translate()
	if t.module.loaded != nil {
		t.loadModule() // with the values, which may name files and backend settings
	}

	locator := stateLocator{unit: u, module: t.module, files: t.files, env: t.env, arguments: t.arguments, overruled: overruled}
	t.state = locator.locate()
	translateRetry(u, &t.rest)
	translateRole(u, im.host, t.env)
	translateSafeguards(u, source, &t.rest)
	u.findings = append(u.findings, u.evaluated.Notes...)
}

func (t *translation) loadModule() {
	for _, fault := range t.module.load(t.tool, t.files, t.arguments.varFiles, t.variables) {
		t.unit.report(fault)
	}
}

func hasAny(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return slices.Contains(wanted, item) })
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
