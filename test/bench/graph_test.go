package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const layers = 5

// graph is a repository of small root modules in five layers. Each unit reads an
// output of the one in its place in the layer before.
type graph struct {
	*harness.Project
	b     *testing.B
	units int
	edits int
	// writeModule writes a unit's root module, in some revision.
	writeModule     func(i, revision int)
	terragruntFlags []string
}

func (g *graph) name(i int) string { return fmt.Sprintf("u%05d", i) }
func (g *graph) dir(i int) string  { return "live/" + g.name(i) }
func (g *graph) layer(i int) int   { return i / (g.units / layers) }

// producer returns the unit that unit i reads, if it has one.
func (g *graph) producer(i int) (int, bool) { return i - g.units/layers, g.layer(i) > 0 }

func module(revision int) string {
	return fmt.Sprintf(`variable "upstream" {
  type    = string
  default = "none"
}

resource "terraform_data" "this" {
  input = "${var.upstream}-%d"
}

output "id" {
  value = terraform_data.this.id
}`, revision)
}

// newGraph writes the modules, and whatever describe adds to each.
func newGraph(b *testing.B, units int, describe func(g *graph, i int)) *graph {
	b.Helper()
	g := &graph{Project: harness.NewProject(b), b: b, units: units}
	g.writeModule = func(i, revision int) { g.WriteModule(g.dir(i), module(revision)) }
	g.commitUnits(describe)
	return g
}

func (g *graph) commitUnits(describe func(g *graph, i int)) {
	g.Write(".gitignore", ".terragrunt-cache/\n.terraform/\n")
	for i := range g.units {
		g.writeModule(i, 0)
		describe(g, i)
	}
	g.Commit("Add the units")
	g.Git("repack", "-adq") // as in a clone
}

func (g *graph) editLeaf() {
	g.edits++
	g.writeModule(g.units-1, g.edits)
	g.Commit("Edit a leaf")
}

func (g *graph) editReadme() {
	g.edits++
	g.Write("README.md", fmt.Sprint(g.edits))
	g.Commit("Edit no unit")
}

func (g *graph) addUnrelatedFiles(count int) {
	for i := range count {
		g.Write(fmt.Sprintf("app/package%03d/file%05d.txt", i/100, i), fmt.Sprintln("file", i))
	}
	g.Commit("Add unrelated files")
	g.Git("repack", "-adq")
}

func forNyl(g *graph, i int) {
	g.writeManifest(i, "backend: {path: '{{ project.stateDir }}/{{ unit.name }}.tfstate'}")
}

func (g *graph) writeManifest(i int, fields ...string) {
	fields = append(fields, "source: {path: "+g.dir(i)+"}", "outputs: {id: {type: string}}")
	if producer, ok := g.producer(i); ok {
		fields = append(fields, "variables: {upstream: {fromUnit: {unit: "+g.name(producer)+", output: id}}}")
	}
	g.Write(g.dir(i)+"/unit.yaml", harness.Manifest(harness.OpenTofu.Kind, g.name(i), fields...))
}

func forTerragrunt(g *graph, i int) {
	g.writeTerragrunt(i, "local", fmt.Sprintf("{ path = %q }", g.stateFile(i)))
}

func (g *graph) writeTerragrunt(i int, backend, settings string) {
	config := fmt.Sprintf("remote_state {\n  backend = %q\n  config  = %s\n}\n", backend, settings)
	if producer, ok := g.producer(i); ok {
		config += fmt.Sprintf("dependency \"up\" {\n  config_path = \"../%s\"\n}\ninputs = { upstream = dependency.up.outputs.id }\n", g.name(producer))
	}
	g.Write(g.dir(i)+"/terragrunt.hcl", config)
}

func forBareCommands(*graph, int) {}

func (g *graph) stateFile(i int) string {
	return filepath.Join(g.Getenv("NYL_STATE_DIR"), g.name(i)+".tfstate")
}

// share moves the project's state to a Git server on loopback.
func (g *graph) share() {
	server := testenv.StartGitServer(g.b)
	server.Authorize(g.Repo, testenv.GitWriter)
	g.Write("nyl.toml", "[state]\nrepository = \"origin\"\n")
	g.Commit("Share the state")
	g.Git("remote", "add", "origin", server.URL)
	g.Git("push", "--quiet", "origin", "main")
	g.Run("state", "init").Want(0)
}
