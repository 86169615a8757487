package providercache

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"nyl/internal/tofu/module"
)

// Each hash in a lock file starts with its scheme.
const (
	// FilesScheme is for the hash of a package's unpacked files.
	FilesScheme = "h1:"
	// ArchiveScheme is for the SHA-256 of a package's zip archive.
	ArchiveScheme = "zh:"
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

// HashesOf returns the entry's hashes of one scheme.
func (p Provider) HashesOf(scheme string) []string {
	return slices.DeleteFunc(slices.Clone(p.Hashes), func(hash string) bool { return !strings.HasPrefix(hash, scheme) })
}

// With returns the entry with more hashes, in the tools' order.
func (p Provider) With(hashes ...string) Provider {
	p.Hashes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Hashes, hashes))))
	return p
}

// SetHashes gives a lock file's entries the hashes of these, where source and version are the same.
func SetHashes(name string, content []byte, entries ...Provider) ([]byte, error) {
	locked, err := ParseLockFile(name, content)
	if err != nil {
		return nil, err
	}
	return edit(name, content, func(body *hclwrite.Body) {
		for _, p := range entries {
			if slices.ContainsFunc(locked, func(old Provider) bool { return old.folder() == p.folder() }) {
				setHashes(body.FirstMatchingBlock("provider", []string{p.Source}).Body(), p.Hashes)
			}
		}
	})
}

// setHashes writes one hash to a line, as the tools do.
func setHashes(entry *hclwrite.Body, hashes []string) {
	if len(hashes) == 0 {
		entry.RemoveAttribute("hashes")
		return
	}
	newline := &hclwrite.Token{Type: hclsyntax.TokenNewline, Bytes: []byte("\n")}
	list := hclwrite.Tokens{{Type: hclsyntax.TokenOBrack, Bytes: []byte("[")}, newline}
	for _, hash := range hashes {
		list = append(list, hclwrite.TokensForValue(cty.StringVal(hash))...)
		list = append(list, &hclwrite.Token{Type: hclsyntax.TokenComma, Bytes: []byte(",")}, newline)
	}
	entry.SetAttributeRaw("hashes", append(list, &hclwrite.Token{Type: hclsyntax.TokenCBrack, Bytes: []byte("]")}))
}

// RemoveEntry takes a provider out of a lock file.
func RemoveEntry(name string, content []byte, source string) ([]byte, error) {
	return edit(name, content, func(body *hclwrite.Body) { body.RemoveBlock(body.FirstMatchingBlock("provider", []string{source})) })
}

func edit(name string, content []byte, change func(*hclwrite.Body)) ([]byte, error) {
	file, diagnostics := hclwrite.ParseConfig(content, name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	change(file.Body())
	return file.Bytes(), nil
}

// ParseLockFile returns the providers that a .terraform.lock.hcl selects.
func ParseLockFile(name string, content []byte) ([]Provider, error) {
	file, diagnostics := module.Parse(name, content)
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
