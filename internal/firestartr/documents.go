package firestartr

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/unit/exact"
)

const (
	kindClaim          = "TFWorkspaceClaim"
	kindProviderConfig = "FirestartrProviderConfig"
	kindRendered       = "FirestartrTerraformWorkspace"
	defaultsFile       = "claims_defaults.yaml"
)

// document is one of Firestartr's YAML documents.
type document struct {
	exact.Node
	// path starts at the worktree root. It is empty for a file of --rendered.
	path string
}

// documents is all of Firestartr's that was found.
type documents struct {
	claims, defaults, providerConfigs, rendered []document
	// faults names the files and documents that were passed over.
	faults finding.List
}

func readDocuments(r proposal.Repository, rendered []string) (*documents, error) {
	found := &documents{}
	for _, name := range r.Paths {
		if !isYAML(name) {
			continue
		}
		// nyl's own loading reports a YAML file that can't be read.
		if content, err := fs.ReadFile(r.Files.FS, name); err == nil {
			found.read(name, r.Files.Display(name), content)
		}
	}
	for _, root := range rendered {
		if err := found.readRendered(root); err != nil {
			return nil, finding.Errorf(CodeInput, "can't read --rendered: %v", err).WithHint("name a YAML file, or a folder that has some")
		}
	}
	return found, nil
}

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

func (d *documents) readRendered(root string) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	readFile := func(name string) error {
		content, err := os.ReadFile(name)
		d.read("", name, content)
		return err
	}
	if !info.IsDir() {
		return readFile(root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || !isYAML(name):
			return nil
		}
		return readFile(filepath.Join(root, name))
	})
}

// read passes over a file that names none of Firestartr's kinds, even if it does not parse.
func (d *documents) read(name, shown string, content []byte) {
	text := exact.Decode(content)
	if !slices.ContainsFunc([]string{kindClaim, kindProviderConfig, kindRendered}, func(kind string) bool { return strings.Contains(text, kind) }) {
		return
	}
	parsed, faults := exact.ParseYAML(shown, text)
	for _, one := range parsed {
		if faults = append(faults, one.Faults...); !one.Faults.HasErrors() {
			d.add(document{one.Root, name})
		}
	}
	for _, f := range faults {
		d.faults = append(d.faults, f.AsWarning().WithHint("correct the file, and run `nyl import firestartr` again"))
	}
}

func (d *documents) add(one document) {
	switch kind := one.Field("kind").Text; {
	case kind == kindProviderConfig:
		d.providerConfigs = append(d.providerConfigs, one)
	case kind == kindRendered:
		d.rendered = append(d.rendered, one)
	case strings.HasSuffix(kind, "List"): // as kubectl prints several resources
		for _, item := range one.Field("items").Items() {
			d.add(document{item, one.path})
		}
	case one.path == "":
	case kind == kindClaim:
		d.claims = append(d.claims, one)
	case path.Base(one.path) == defaultsFile:
		d.defaults = append(d.defaults, document{one.Field(kindClaim), one.path})
	}
}

// defaultsFor returns the defaults that are nearest to a claim.
func (d *documents) defaultsFor(claim document) (nearest exact.Node) {
	longest := -1
	for _, candidate := range d.defaults {
		if shared := sharedFolders(claim.path, candidate.path); shared > longest {
			nearest, longest = candidate.Node, shared
		}
	}
	return nearest
}

func sharedFolders(a, b string) (count int) {
	first, second := strings.Split(a, "/"), strings.Split(b, "/")
	for count < min(len(first), len(second)) && first[count] == second[count] {
		count++
	}
	return count
}
