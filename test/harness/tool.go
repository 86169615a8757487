package harness

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/testenv"
)

// Tool is a native tool, with the kind of unit that runs it.
type Tool struct {
	Kind    string
	Program string
}

// The native tools.
var (
	OpenTofu  = Tool{Kind: "OpenTofu", Program: "tofu"}
	Terraform = Tool{Kind: "Terraform", Program: "terraform"}
)

// Tools is both of them.
var Tools = []Tool{OpenTofu, Terraform}

// ForEachTool runs a parallel subtest for each tool. In a quick run the tools take turns.
func ForEachTool(t *testing.T, test func(t *testing.T, tool Tool)) {
	t.Helper()
	for _, tool := range testenv.OneOrAll(t, Tools) {
		t.Run(tool.Program, func(t *testing.T) {
			t.Parallel()
			test(t, tool)
		})
	}
}

// Unit returns the manifest of a unit whose module is the folder of the same
// name, on a local backend. Each field is one more line of its spec, such as
// "approval: manual". Manifests may be concatenated.
func (tool Tool) Unit(name string, fields ...string) string {
	return Manifest(tool.Kind, name, append([]string{
		fmt.Sprintf("source: {path: %q}", name),
		fmt.Sprintf("backend: {path: '{{ project.stateDir }}/{{ environment.name }}-%s.tfstate'}", name),
	}, fields...)...)
}

// Manifest returns the manifest of a unit of any kind, with just these lines in its spec.
func Manifest(kind, name string, fields ...string) string {
	return fmt.Sprintf("---\napiVersion: units.gitops.nyl/v1\nkind: %s\nmetadata: {name: %q}\nspec:\n  %s\n",
		kind, name, strings.Join(fields, "\n  "))
}
