package driver

import (
	"context"
	"strings"

	"nyl/internal/digest"
)

// Package is code that a unit's own tool fetches, such as a registry's module.
type Package struct {
	// Address holds no credential. Version is empty if the address says it all.
	Address, Version string
	// Digest pins the package's files. It is empty until they have been pinned.
	Digest digest.Digest
}

// IsZero reports whether there is no package.
func (p Package) IsZero() bool { return p == Package{} }

func (p Package) String() string { return strings.TrimSpace(p.Address + " " + p.Version) }

// Fetcher is a Driver whose units may have a Package as their source. Its methods
// read only the fields "source" and "version", so the others need not be valid.
type Fetcher interface {
	// PackageOf returns the package that the fields name, pinned or not.
	PackageOf(fields digest.Value) (Package, error)
	// Fetch downloads that package into the empty folder scratch, and returns the
	// folder there that is its root. It runs outside any worker, and is safe for concurrent use.
	Fetch(ctx context.Context, fields digest.Value, scratch string) (root string, err error)
}
