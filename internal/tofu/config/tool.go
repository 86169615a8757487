// Package config is the half of the Terraform and OpenTofu driver that runs no
// tool: the spec and its schema, a unit's inputs and scope, the checks of its
// module, and the files that nyl generates in a checkout.
//
// Inspect and Materialize assemble a module by the same code, so the module
// that was checked is the one that runs.
package config

import (
	_ "embed"

	"nyl/internal/driver"
	"nyl/internal/tofu/module"
)

// Tool is one of the two kinds.
type Tool struct {
	Kind       driver.Kind
	Executable string
	// registry is the host of the providers whose source names none.
	registry string
}

// The tools.
var (
	Terraform = Tool{Kind: "Terraform", Executable: "terraform", registry: "registry.terraform.io"}
	OpenTofu  = Tool{Kind: "OpenTofu", Executable: "tofu", registry: "registry.opentofu.org"}
)

//go:embed schema.json
var schema []byte

// Info implements driver.Driver.
func (t Tool) Info() driver.Info {
	return driver.Info{
		Kind: t.Kind, Schema: schema, Behaviour: 1, ReferenceField: "variables",
		Plans: true, StoresOutputs: true, TakesSecrets: true, TakesContext: true,
	}
}

func (t Tool) isOpenTofu() bool { return t.Kind == OpenTofu.Kind }

func (t Tool) other() Tool {
	if t.isOpenTofu() {
		return Terraform
	}
	return OpenTofu
}

func (t Tool) loader(files driver.Files) *module.Loader {
	return module.NewLoader(files, t.isOpenTofu())
}
