package scaffold

import (
	"errors"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// chooseTools goes by --kind, by each root's own files, by those of the other roots, and last by what is installed.
func chooseTools(r proposal.Repository, roots []*root) finding.List {
	versions := versionFiles{repository: r}
	var open []*root
	named := map[config.Tool]int{}
	for _, root := range roots {
		if tool, ok := root.namedTool(&versions); ok {
			root.tool = tool
			named[tool]++
		} else {
			open = append(open, root)
		}
	}
	usual := config.Terraform
	_, absent := exec.LookPath(config.Terraform.Executable)
	_, otherAbsent := exec.LookPath(config.OpenTofu.Executable)
	if lead := named[config.OpenTofu] - named[config.Terraform]; lead > 0 || lead == 0 && absent != nil && otherAbsent == nil {
		usual = config.OpenTofu
	}
	for _, root := range open {
		root.tool = usual
		if named[usual] == 0 || len(named) > 1 {
			root.findings = append(root.findings, finding.Warnf(proposal.CodeUndecided, "no file says which tool runs this module, so its kind is %s", usual.Kind).
				WithHint("correct kind if that is wrong, or give --kind"))
		}
	}
	terraform := diskLoader(r, config.Terraform)
	for _, root := range roots {
		if root.tool == config.Terraform {
			root.loader = terraform
			root.module, _ = terraform.Load(root.dir, module.Inputs{}) // each instance reports the faults
		}
	}
	return versions.warnings
}

// toolNamed knows the names that Atlantis and the version managers use, as in aqua:hashicorp/terraform.
func toolNamed(name string) (config.Tool, bool) {
	switch strings.ToLower(name[strings.LastIndexAny(name, ":/")+1:]) {
	case "terraform":
		return config.Terraform, true
	case "opentofu", "tofu":
		return config.OpenTofu, true
	}
	return config.Tool{}, false
}

func (r *root) namedTool(versions *versionFiles) (config.Tool, bool) {
	if tool, ok := toolNamed(string(r.repository.Kind)); ok {
		return tool, true
	}
	// A unit that is replaced may have had its kind from --kind.
	for _, earlier := range r.repository.Withdrawn {
		if tool, ok := toolNamed(string(earlier.Kind)); ok && earlier.Dir == r.dir {
			return tool, true
		}
	}
	for _, project := range r.projects {
		if tool, ok := toolNamed(project.Distribution); ok {
			return tool, true
		}
	}
	onlyOpenTofuReads := func(name string) bool { return !module.IsConfigFile(path.Base(name), false) }
	if r.module != nil && (r.module.Encrypted || slices.ContainsFunc(r.module.Files, onlyOpenTofuReads)) {
		return config.OpenTofu, true
	}
	if tool, ok := config.WriterOf(readOptional(r.repository.Disk, r.dir, module.LockFile)); ok {
		return tool, true
	}
	for _, dir := range upwards(r.dir) {
		if tools := versions.toolsIn(dir); len(tools) > 0 {
			return tools[0], len(tools) == 1
		}
	}
	// That is the default of an Atlantis server.
	return config.Terraform, slices.ContainsFunc(r.projects, func(p *atlantisProject) bool { return p.Version != "" })
}

// versionFiles reads the files of tfenv, tofuenv, tenv, asdf and mise.
type versionFiles struct {
	repository proposal.Repository
	warnings   finding.List
}

func (v *versionFiles) toolsIn(dir string) (tools []config.Tool) {
	var names []string
	for _, name := range []string{"terraform", "opentofu"} {
		if readOptional(v.repository.Disk, dir, "."+name+"-version") != nil {
			names = append(names, name)
		}
	}
	for line := range strings.Lines(withoutBOM(readOptional(v.repository.Disk, dir, ".tool-versions"))) {
		if words := strings.Fields(line); len(words) > 1 {
			names = append(names, words[0])
		}
	}
	for _, file := range []string{"mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml"} {
		names = append(names, v.miseTools(path.Join(dir, file))...)
	}
	for _, name := range names {
		if tool, ok := toolNamed(name); ok && !slices.Contains(tools, tool) {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (v *versionFiles) miseTools(file string) (names []string) {
	var mise struct{ Tools map[string]toml.Primitive }
	if _, err := toml.Decode(withoutBOM(readOptional(v.repository.Disk, file)), &mise); err != nil {
		fault, _ := errors.AsType[toml.ParseError](err)
		v.warnings = append(v.warnings, finding.Warnf(proposal.CodeUndecided, "the file does not parse, so it gives no kind").
			WithHint("correct the file, or give --kind").At(finding.Position{File: v.repository.Files.Display(file), Line: fault.Position.Line}))
	}
	for name := range mise.Tools {
		names = append(names, name)
	}
	return names
}

func withoutBOM(content []byte) string { return strings.TrimPrefix(string(content), "\ufeff") }
