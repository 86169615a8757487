package tofu

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// installationMethod is a block of a CLI configuration's provider_installation.
// One with neither Path nor URL asks the provider's own registry.
type installationMethod struct {
	Path    string   `hcl:"path,optional"`
	URL     string   `hcl:"url,optional"`
	Include []string `hcl:"include,optional"`
	Exclude []string `hcl:"exclude,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

// cliConfigFile returns the CLI configuration that the tool will read.
func (l *locking) cliConfigFile() string {
	getenv := func(name string) string {
		for _, pair := range slices.Backward(l.request.Env) {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return os.Getenv(name)
	}
	if named := getenv("TF_CLI_CONFIG_FILE"); named != "" {
		return named
	}
	home := getenv("HOME")
	candidates := []string{filepath.Join(home, ".terraformrc")}
	if l.isOpenTofu() {
		xdg := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
		candidates = []string{filepath.Join(home, ".tofurc"), candidates[0], filepath.Join(xdg, "opentofu", "tofurc")}
	}
	return candidates[max(0, slices.IndexFunc(candidates, exists))]
}

// installationMethods reads as much of a CLI configuration as it can. Init has
// already passed judgement on the file.
func installationMethods(file string) []installationMethod {
	content, _ := os.ReadFile(file)
	parsed, _ := hclsyntax.ParseConfig(content, file, hcl.InitialPos)
	body, ok := parsed.Body.(*hclsyntax.Body)
	if !ok {
		return nil
	}
	var methods []installationMethod
	for _, outer := range body.Blocks {
		for _, block := range outer.Body.Blocks {
			var method installationMethod
			if outer.Type == "provider_installation" && block.Type != "dev_overrides" && !gohcl.DecodeBody(block.Body, nil, &method).HasErrors() {
				methods = append(methods, method)
			}
		}
	}
	return methods
}

// mirrorFlags points `providers lock`, which ignores the CLI configuration, at
// the first method that serves a provider.
func mirrorFlags(methods []installationMethod, source string) []string {
	matches := func(pattern string) bool {
		matched, _ := path.Match(strings.Repeat("*/", max(0, 2-strings.Count(pattern, "/")))+strings.ToLower(pattern), source)
		return matched
	}
	for _, method := range methods {
		switch {
		case len(method.Include) > 0 && !slices.ContainsFunc(method.Include, matches), slices.ContainsFunc(method.Exclude, matches):
		case method.URL != "":
			return []string{"-net-mirror=" + method.URL}
		case method.Path == "":
			return nil
		case exists(filepath.Join(method.Path, source)):
			return []string{"-fs-mirror=" + method.Path}
		}
	}
	return nil
}
