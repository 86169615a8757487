package config

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing/fstest"
)

// overlay is a tree with generated files laid over it.
type overlay struct {
	base  fs.FS
	added fstest.MapFS
}

func (o overlay) Open(name string) (fs.File, error) {
	if o.added[name] != nil {
		return o.added.Open(name)
	}
	file, err := o.base.Open(name)
	if err != nil {
		if folder, missing := o.added.Open(name); missing == nil {
			return folder, nil
		}
	}
	return file, err
}

func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	below, err := fs.ReadDir(o.base, name)
	above, missing := o.added.ReadDir(name)
	if missing != nil {
		return below, err
	}
	entries := map[string]fs.DirEntry{}
	for _, entry := range slices.Concat(below, above) {
		entries[entry.Name()] = entry
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }), nil
}

func (o overlay) ReadLink(name string) (string, error) { return fs.ReadLink(o.layerOf(name), name) }

func (o overlay) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(o.layerOf(name), name) }

func (o overlay) layerOf(name string) fs.FS {
	if o.added[name] != nil {
		return o.added
	}
	return o.base
}
