package module

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Usage is what some modules ask of their providers. It errs towards more: what
// an override file replaces still counts.
type Usage struct {
	// Types is the types of the resources, data sources, ephemeral resources and actions.
	Types []string
	// LocalExec says that there is a local-exec provisioner.
	LocalExec bool
	// constraints has the version constraints by the last part of a provider's address.
	constraints map[string][]string
}

var (
	typed       = []string{"type", "name"}
	usageSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "resource", LabelNames: typed}, {Type: "data", LabelNames: typed},
		{Type: "ephemeral", LabelNames: typed}, {Type: "action", LabelNames: typed},
		{Type: "check", LabelNames: named}, {Type: "removed"}, {Type: "provisioner", LabelNames: named},
		{Type: "terraform"}, {Type: "required_providers"}, {Type: "provider", LabelNames: named},
	}}
	versionSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "version"}}}
)

// InstalledDirs returns the folder of a root module, and that of every module
// which init has found for it, local or remote.
func InstalledDirs(root string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(root, InstalledModules, "modules.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return []string{root}, nil
	}
	var manifest struct{ Modules []struct{ Dir string } }
	if err := cmp.Or(err, json.Unmarshal(content, &manifest)); err != nil {
		return nil, fmt.Errorf("the list of installed modules can't be read: %w", err)
	}
	dirs := []string{root}
	for _, installed := range manifest.Modules {
		if !filepath.IsAbs(installed.Dir) {
			// Join would drop a ".." that follows a symbolic link.
			installed.Dir = root + string(filepath.Separator) + installed.Dir
		}
		dirs = append(dirs, installed.Dir)
	}
	return dirs, nil
}

// ReadUsage reads the modules in some folders. It follows no module block.
func ReadUsage(dirs []string, openTofu bool) (Usage, error) {
	usage := Usage{constraints: map[string][]string{}}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		if err := usage.addModule(os.DirFS(dir), openTofu); err != nil {
			return Usage{}, err
		}
	}
	usage.Types = slices.Compact(slices.Sorted(slices.Values(usage.Types)))
	return usage, nil
}

// Allows reports whether a provider's version meets every constraint on it. The
// constraints on another namespace's provider of the same name count too.
func (u Usage) Allows(source, version string) bool {
	locked, err := versions.ParseVersion(version)
	return err == nil && !slices.ContainsFunc(u.constraints[path.Base(source)], func(constraint string) bool {
		allowed, err := versions.MeetingConstraintsStringRuby(constraint)
		return err != nil || !allowed.Has(locked)
	})
}

// moduleUsage collects one module's constraints under its local names.
type moduleUsage struct {
	usage       *Usage
	sources     map[string][]string
	constraints map[string][]string
}

func (u *Usage) addModule(dir fs.FS, openTofu bool) error {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return err
	}
	m := moduleUsage{u, map[string][]string{}, map[string][]string{}}
	for _, name := range configFiles(entries, openTofu) {
		content, err := fs.ReadFile(dir, name)
		if err != nil {
			return err
		}
		file, fault := parse(name, content)
		if fault != nil {
			return fmt.Errorf("%s can't be parsed at line %d", name, lineOf(fault))
		}
		if err := m.addBlocks(file.Body, "terraform", "provider", "resource", "data", "ephemeral", "action", "check", "removed"); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for name, constraints := range m.constraints {
		sources := m.sources[name]
		if len(sources) == 0 {
			sources = []string{name}
		}
		for _, source := range sources {
			provider := strings.ToLower(path.Base(source))
			u.constraints[provider] = append(u.constraints[provider], constraints...)
		}
	}
	return nil
}

// addBlocks takes in a body's blocks of some types.
func (m moduleUsage) addBlocks(body hcl.Body, types ...string) error {
	wanted := slices.DeleteFunc(slices.Clone(usageSchema.Blocks), func(b hcl.BlockHeaderSchema) bool { return !slices.Contains(types, b.Type) })
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: wanted})
	var err error
	for _, b := range content.Blocks {
		err = cmp.Or(err, m.addBlock(b))
	}
	return err
}

func (m moduleUsage) addBlock(b *hcl.Block) (err error) {
	switch b.Type {
	case "terraform":
		return m.addBlocks(b.Body, "required_providers")
	case "required_providers":
		for name, entry := range arguments(b.Body) {
			err = cmp.Or(err, m.addRequirement(name, entry.Expr))
		}
	case "provider":
		if content, _, _ := b.Body.PartialContent(versionSchema); content.Attributes["version"] != nil {
			return addLiteral(m.constraints, b.Labels[0], content.Attributes["version"].Expr)
		}
	case "check":
		return m.addBlocks(b.Body, "data")
	case "provisioner":
		m.usage.LocalExec = m.usage.LocalExec || b.Labels[0] == "local-exec"
	case "removed":
		return m.addBlocks(b.Body, "provisioner")
	default:
		m.usage.Types = append(m.usage.Types, b.Labels[0])
		return m.addBlocks(b.Body, "provisioner")
	}
	return err
}

func (m moduleUsage) addRequirement(name string, entry hcl.Expression) (err error) {
	pairs, faults := hcl.ExprMap(entry)
	if faults.HasErrors() {
		// In the old form, the entry is the constraint alone.
		m.sources[name] = append(m.sources[name], name)
		return addLiteral(m.constraints, name, entry)
	}
	given := len(m.sources[name])
	for _, pair := range pairs {
		switch key, _ := pair.Key.Value(nil); {
		case key.RawEquals(cty.StringVal("source")):
			err = cmp.Or(err, addLiteral(m.sources, name, pair.Value))
		case key.RawEquals(cty.StringVal("version")):
			err = cmp.Or(err, addLiteral(m.constraints, name, pair.Value))
		}
	}
	if len(m.sources[name]) == given {
		m.sources[name] = append(m.sources[name], name)
	}
	return err
}

func addLiteral(to map[string][]string, provider string, expression hcl.Expression) error {
	value, faults := expression.Value(nil)
	if faults.HasErrors() || value.IsNull() || value.Type() != cty.String {
		return fmt.Errorf("the source or version of the provider %s is not a literal string", provider)
	}
	to[provider] = append(to[provider], value.AsString())
	return nil
}
