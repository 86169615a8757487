package scaffold

import (
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// root is a root module, and what the repository says about how it is run.
type root struct {
	repository proposal.Repository
	// dir starts at the worktree root, as all paths here do.
	dir    string
	tool   config.Tool
	loader *module.Loader
	// module is nil if it could not be read. It has seen no var file.
	module   *module.Module
	findings finding.List
	projects []*atlantisProject
	mentions mentions
	files    settingsFiles
}

// diskLoader reads what the user's own tool reads, ignored files included.
func diskLoader(r proposal.Repository, tool config.Tool) *module.Loader {
	return module.NewLoader(driver.Files{FS: r.Disk, Project: r.Files.Project}, tool == config.OpenTofu)
}

func findRoots(r proposal.Repository, projects []*atlantisProject) []*root {
	// OpenTofu reads all that Terraform does.
	loader := diskLoader(r, config.OpenTofu)
	var all []*root
	lent := map[string]bool{}
	for _, dir := range moduleDirs(r.Paths) {
		m, _ := loader.Load(dir, module.Inputs{}) // each instance reports the faults
		candidate := &root{repository: r, dir: dir, tool: config.OpenTofu, loader: loader, module: m}
		candidate.projects = slices.DeleteFunc(slices.Clone(projects), func(p *atlantisProject) bool { return p.dir != dir })
		all = append(all, candidate)
		for _, lender := range candidate.lenders() {
			lent[lender] = true
		}
	}
	return slices.DeleteFunc(all, func(candidate *root) bool { return !candidate.isRoot(lent[candidate.dir]) })
}

func moduleDirs(paths []string) (dirs []string) {
	for _, name := range paths {
		if module.IsConfigFile(path.Base(name), true) && !hasFolder(name, ".terraform", ".terragrunt-cache", ".terragrunt-stack", "node_modules") {
			dirs = append(dirs, path.Dir(name))
		}
	}
	return sortedSet(dirs)
}

func hasFolder(name string, folders ...string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(name), "/"), func(part string) bool {
		return slices.Contains(folders, part) || slices.Contains(folders, strings.TrimLeft(part, "_"))
	})
}

func isSample(name string) bool {
	return hasFolder(name, "example", "examples", "sample", "samples", "template", "templates", "fixtures", "testdata")
}

func isLibrary(name string) bool { return hasFolder(name, "module", "modules") }

// lenders returns the other folders whose modules this one calls, or whose files it links to.
func (r *root) lenders() (dirs []string) {
	if r.module == nil {
		return nil
	}
	for _, call := range r.module.Calls {
		dirs = append(dirs, call.Dir)
	}
	for _, name := range r.module.Files {
		if target, _, err := module.RealPath(r.repository.Disk, name); err == nil && path.Dir(target) != r.dir {
			dirs = append(dirs, path.Dir(target))
		}
	}
	return dirs
}

// isRoot takes a state or an Atlantis project as proof. Without either, a folder
// that serves other modules needs a whole backend and resources of its own.
func (r *root) isRoot(lends bool) bool {
	serves := lends || isLibrary(r.shown(r.dir)) || isSample(r.shown(r.dir))
	switch {
	case r.isProven():
		return true
	case r.module == nil:
		return !serves
	case r.module.Backend == nil:
		return !serves && r.module.HasResources
	case !serves:
		return true
	default:
		return r.module.HasResources && (!r.isPartial() || len(r.ownSettingsFiles().backends) > 0)
	}
}

func (r *root) isProven() bool {
	return len(r.projects) > 0 || len(r.localWorkspaces(digest.Value{})) > 0
}

// isPartial reports whether the module's own backend block leaves open where the state is.
func (r *root) isPartial() bool {
	if r.module == nil || r.module.Backend == nil {
		return false
	}
	own, _ := ownSettings(r.module.Backend)
	return len(config.MissingSettings(r.backendType(), own)) > 0
}

// backendType is local for a module that declares none, as in the tools.
func (r *root) backendType() string {
	if r.module == nil || r.module.Backend == nil {
		return localBackend
	}
	return r.module.Backend.Type
}

func (r *root) shown(name string) string { return r.repository.Files.Display(name) }

// leaveTerragrunt sends a Terragrunt repository to its importer. In one that has
// been imported, or that is mostly plain, it keeps the roots that stand alone.
func leaveTerragrunt(r proposal.Repository, roots []*root) (plain []*root, instead string, warnings finding.List) {
	var units []string
	for _, name := range r.Paths {
		isConfig := slices.Contains([]string{"terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl"}, path.Base(name))
		if isConfig && !isSample(r.Files.Display(name)) && !hasFolder(name, ".terragrunt-cache") {
			units = append(units, name)
		}
	}
	if len(units) == 0 {
		return roots, "", nil
	}
	plain = slices.DeleteFunc(roots, func(candidate *root) bool {
		return candidate.module == nil || candidate.module.Backend == nil || candidate.isPartial() || isLibrary(candidate.shown(candidate.dir)) ||
			slices.ContainsFunc(units, func(name string) bool { return path.Dir(name) == candidate.dir })
	})
	warning := finding.Warnf(proposal.CodeUndecided, "Terragrunt runs modules here, and only its files say where their states are").
		WithHint("run `nyl import terragrunt` for those").At(finding.Position{File: r.Files.Display(units[0])})
	if len(r.Existing) == 0 && len(plain) > 0 && len(plain) <= len(units) {
		warning = warning.WithHint("%s, and then `nyl init` again for the modules that stand alone", warning.Hint)
	}
	if len(r.Existing) == 0 && len(plain) <= len(units) {
		instead = "import terragrunt"
	}
	return plain, instead, finding.List{warning}
}
