package providercache

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Provider is one entry of a dependency lock file.
type Provider struct {
	// Source is host/namespace/type.
	Source  string   `hcl:"source,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

// folder is where the tools look for the provider's platforms, from a cache's root.
func (p Provider) folder() string { return path.Join(p.Source, p.Version) }

// ParseLockFile returns the providers that a .terraform.lock.hcl selects.
func ParseLockFile(name string, content []byte) ([]Provider, error) {
	file, diagnostics := hclsyntax.ParseConfig(content, name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	var locks struct {
		Providers []Provider `hcl:"provider,block"`
		Rest      hcl.Body   `hcl:",remain"`
	}
	if diagnostics := gohcl.DecodeBody(file.Body, nil, &locks); diagnostics.HasErrors() {
		return nil, diagnostics
	}
	for _, p := range locks.Providers {
		if folder := p.Source + "/" + p.Version; !fs.ValidPath(folder) || strings.Count(folder, "/") != 3 {
			return nil, fmt.Errorf("%s: %q at %q is not a provider's address and version", name, p.Source, p.Version)
		}
	}
	return locks.Providers, nil
}
