package tofu

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/providercache"
)

// methodKind is the type of a block in a CLI configuration's provider_installation.
type methodKind string

const (
	originRegistry   methodKind = "direct"
	filesystemMirror methodKind = "filesystem_mirror"
	networkMirror    methodKind = "network_mirror"
	ociMirror        methodKind = "oci_mirror"

	installationBlock = "provider_installation"
	overridesBlock    = "dev_overrides"
)

// installationMethod is one place where init looks for providers.
type installationMethod struct {
	kind       methodKind
	Path       string         `hcl:"path,optional"`
	URL        string         `hcl:"url,optional"`
	Repository hcl.Expression `hcl:"repository_template,optional"`
	Include    []string       `hcl:"include,optional"`
	Exclude    []string       `hcl:"exclude,optional"`
	Rest       hcl.Body       `hcl:",remain"`
}

// mayHave reports whether the method serves a provider. Of a folder it can also tell whether the package is there.
func (m installationMethod) mayHave(p providercache.Provider, platform string) bool {
	matches := func(pattern string) bool {
		// Init has refused any pattern that is malformed.
		matched, _ := path.Match(strings.Repeat("*/", max(0, 2-strings.Count(pattern, "/")))+strings.ToLower(pattern), p.Source)
		return matched
	}
	if len(m.Include) > 0 && !slices.ContainsFunc(m.Include, matches) || slices.ContainsFunc(m.Exclude, matches) {
		return false
	}
	archive := "terraform-provider-" + path.Base(p.Source) + "_" + p.Version + "_" + platform + ".zip"
	return m.kind != filesystemMirror || exists(filepath.Join(m.Path, p.Source, p.Version, platform)) || exists(filepath.Join(m.Path, p.Source, archive))
}

// flags points `providers lock`, which ignores the CLI configuration, at the method.
func (m installationMethod) flags() []string {
	return map[methodKind][]string{filesystemMirror: {"-fs-mirror=" + m.Path}, networkMirror: {"-net-mirror=" + m.URL}}[m.kind]
}

// cliSettings finds the CLI configuration as a tool does that runs in dir, with env laid over this process's.
type cliSettings struct {
	env      []string
	openTofu bool
	dir      string
}

func (s cliSettings) getenv(name string) string {
	for _, pair := range slices.Backward(s.env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// installationMethods returns the methods in the order in which init tries them.
func (s cliSettings) installationMethods() ([]installationMethod, error) {
	blocks, err := s.installationBlocks()
	return slices.DeleteFunc(blocks, installationMethod.isOverride), err
}

// hasOverrides reports whether the configuration has a dev_overrides block.
func (s cliSettings) hasOverrides() (bool, error) {
	blocks, err := s.installationBlocks()
	return slices.ContainsFunc(blocks, installationMethod.isOverride), err
}

func (m installationMethod) isOverride() bool { return m.kind == overridesBlock }

func (s cliSettings) installationBlocks() ([]installationMethod, error) {
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		methods, found, err := readMethods(file)
		if err != nil {
			return nil, finding.Errorf(config.CodeLockFile, "nyl can't tell which mirrors the CLI configuration names: %v", err).
				WithHint("in %s, put each block and each argument on a line of its own", file)
		}
		for i := range methods {
			methods[i].Path = absolute(s.dir, methods[i].Path)
		}
		if found {
			return methods, nil
		}
	}
	var methods []installationMethod
	for _, folder := range s.impliedMirrors() {
		methods = append(methods, installationMethod{kind: filesystemMirror, Path: filepath.Join(folder, "plugins")})
	}
	return append(methods, installationMethod{kind: originRegistry}), nil
}

// files returns the configuration's files, of which some may not exist.
func (s cliSettings) files() ([]string, error) {
	if named := cmp.Or(s.getenv("TF_CLI_CONFIG_FILE"), s.getenv("TERRAFORM_CONFIG")); named != "" {
		return []string{absolute(s.dir, named)}, nil
	}
	home := s.getenv("HOME")
	mains, folders := []string{filepath.Join(home, ".terraformrc")}, []string{filepath.Join(home, ".terraform.d")}
	if s.openTofu {
		mains = slices.Insert(mains, 0, filepath.Join(home, ".tofurc"))
		if xdg := s.getenv("XDG_CONFIG_HOME"); xdg != "" {
			mains, folders = append(mains, filepath.Join(xdg, "opentofu", "tofurc")), append(folders, filepath.Join(xdg, "opentofu"))
		}
	}
	firstPresent := func(paths []string) string { return paths[max(0, slices.IndexFunc(paths, exists))] }
	files, folder := []string{firstPresent(mains)}, firstPresent(folders)
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if path.Ext(strings.TrimSuffix(entry.Name(), ".json")) == ".tfrc" {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files, nil
}

// impliedMirrors returns the folders whose plugins folder is a mirror when no method is configured.
func (s cliSettings) impliedMirrors() []string {
	home, data := s.getenv("HOME"), s.getenv("XDG_DATA_HOME")
	folders := []string{filepath.Join(s.dir, "terraform.d"), filepath.Join(home, ".terraform.d")}
	if s.openTofu && data != "" {
		folders = append(folders, filepath.Join(data, "opentofu"))
	}
	if runtime.GOOS == "darwin" {
		const support = "/Library/Application Support/io.terraform"
		return append(folders, filepath.Join(home, support), support)
	}
	folders = append(folders, filepath.Join(cmp.Or(data, filepath.Join(home, ".local", "share")), "terraform"))
	for _, shared := range filepath.SplitList(cmp.Or(s.getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share")) {
		folders = append(folders, filepath.Join(shared, "terraform"))
	}
	return folders
}

// readMethods reads a file's provider_installation block, if it has one.
func readMethods(file string) (methods []installationMethod, found bool, err error) {
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	if !bytes.Contains(content, []byte(installationBlock)) {
		return nil, false, nil
	}
	body, diagnostics := parseSettings(file, content)
	if diagnostics.HasErrors() {
		return nil, false, diagnostics
	}
	outer, _, diagnostics := body.PartialContent(blockSchema(installationBlock))
	for _, installation := range outer.Blocks {
		inner, more := installation.Body.Content(blockSchema(originRegistry, filesystemMirror, networkMirror, ociMirror, overridesBlock))
		diagnostics = append(diagnostics, more...)
		for _, block := range inner.Blocks {
			method := installationMethod{kind: methodKind(block.Type)}
			if !method.isOverride() {
				diagnostics = append(diagnostics, gohcl.DecodeBody(block.Body, nil, &method)...)
			}
			methods = append(methods, method)
		}
	}
	if diagnostics.HasErrors() {
		return nil, false, diagnostics
	}
	return methods, len(outer.Blocks) > 0, nil
}

// parseSettings tells JSON by its first character, as the tools do.
func parseSettings(file string, content []byte) (hcl.Body, hcl.Diagnostics) {
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		parsed, diagnostics := module.Parse(strings.TrimSuffix(file, ".json")+".json", content)
		return parsed.Body, diagnostics
	}
	// The tools read an older HCL, in which a name may be quoted, as in dev_overrides.
	// No method has such an argument, so those are left out.
	parsed, diagnostics := module.Parse(strings.TrimSuffix(file, ".json"), providerArgument().ReplaceAll(content, nil))
	return parsed.Body, diagnostics
}

// providerArgument is an argument whose name is a quoted address, and whose value is a string.
var providerArgument = lazy.Regexp(`"[^"\n]*[/.][^"\n]*"[ \t]*=[ \t]*"[^"\n]*",?`)

func blockSchema(types ...methodKind) *hcl.BodySchema {
	schema := &hcl.BodySchema{}
	for _, each := range types {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: string(each)})
	}
	return schema
}
