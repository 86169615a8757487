package scaffold

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/words"
)

// setup is one way in which a root is run: what the command line adds to its code.
type setup struct {
	// name tells it from the root's other setups. The only one may have none.
	name string
	// filesName is the name of the files that give its backend, if they have one.
	filesName string
	// workspace is "" until something has said which.
	workspace string
	// backend is what init gets through -backend-config.
	backend     map[string]digest.Value
	varFiles    []settingsFile
	variables   map[string]digest.Value
	envValues   map[string]digest.Value
	passthrough []string
	version     string
	project     *atlantisProject
	// needsList says that only the backend can tell the workspaces.
	needsList bool
	findings  finding.List
}

func (s *setup) note(findings ...finding.Finding) { s.findings = slices.Concat(s.findings, findings) }

// configure lays settings over those that the setup has. A copy of the setup keeps its own.
func (s *setup) configure(settings map[string]digest.Value) {
	all := map[string]digest.Value{}
	maps.Copy(all, s.backend)
	maps.Copy(all, settings)
	s.backend = all
}

func (r *root) setups(ctx context.Context, o Options) []setup {
	if r.module == nil || r.module.Backend != nil && config.UnusableBackend(r.module.Backend) != nil {
		return []setup{{}}
	}
	projects := r.atlantisSetups()
	// A server's own workflow may pass the backend files that lie here.
	leavesBackendOpen := r.isPartial() && len(r.files.backends) > 0 && !slices.ContainsFunc(projects, func(s setup) bool { return len(s.backend) > 0 })
	if len(projects) > 0 && !leavesBackendOpen {
		return projects
	}
	var all []setup
	backends := r.backendSetups()
	for _, s := range backends {
		if s.takeProject(projects, len(backends) == 1); s.workspace != "" {
			all = append(all, s)
		} else {
			all = append(all, r.workspaceSetups(ctx, s, o)...)
		}
	}
	for i := range all {
		r.chooseVarFiles(&all[i], len(all) == 1)
	}
	return all
}

// backendSetups returns a setup for each place in which the root keeps states.
func (r *root) backendSetups() (all []setup) {
	for _, name := range namesOf(r.files.backends) {
		all = append(all, r.setupOfBackendFiles(name))
	}
	if all != nil {
		return append(all, r.setupsOfBlock(all)...)
	}
	if len(r.files.backends) > 0 {
		s := r.setupOfBackendFiles("")
		if at := r.mentions.relocation; at != nil && len(config.MissingSettings(r.backendType(), r.settingsOf(s))) == 0 {
			s.note(undecided("a script gives init other settings for the backend than its file has").WithHint("write them under backend").At(*at))
		}
		return []setup{s}
	}
	// In OpenTofu a backend block may use variables.
	if r.module.Backend != nil && r.tool == config.OpenTofu {
		var located []digest.Value
		for _, name := range r.files.alternatives() {
			s := setup{name: name, filesName: name, varFiles: filesFor(r.files.variables, name)}
			if settings := r.settingsOf(s); !slices.ContainsFunc(located, settings.Equal) {
				all, located = append(all, s), append(located, settings)
			}
		}
		if len(all) > 1 {
			return all
		}
	}
	return []setup{r.setupOfLastInit()}
}

// setupsOfBlock returns the setup of the state that the block names without any named file, unless one of those names it too.
func (r *root) setupsOfBlock(named []setup) []setup {
	s := r.setupOfBackendFiles("")
	scopeOf := func(s setup) driver.Scope {
		return config.ScopeOf(r.backendType(), r.settingsOf(s), config.DefaultWorkspace, "")
	}
	settings := r.settingsOf(s)
	isHeld := len(r.localWorkspaces(settings)) > 0
	isWhole := len(config.MissingSettings(r.backendType(), settings)) == 0 && !config.IsEmpty(settings.Field(keySetting(r.backendType())))
	if !isWhole && !isHeld || slices.ContainsFunc(named, func(other setup) bool { return scopeOf(other) == scopeOf(s) }) {
		return nil
	}
	s.name = config.DefaultWorkspace
	if spare := r.files.spareAlternatives(); len(spare) == 1 && len(r.files.alternatives()) == len(named)+1 {
		s.name, s.filesName = spare[0], spare[0]
	}
	switch {
	case s.filesName != "" && slices.Contains(wordsOf(scopeOf(s).Address), s.name):
	case slices.Contains(namesOf(r.files.backends), s.name):
		return nil // that file says what the default is
	case !isHeld && r.isPartial() && s.filesName == "":
		return nil // the shared files only hold defaults
	case !isHeld:
		s.note(undecided("the backend block names a state of its own beside those of the backend files, and nothing says whether it is in use").
			WithHint("delete this unit if the block's values are only placeholders; or check that the state exists").At(r.module.Backend.Position))
	}
	return []setup{s}
}

func (r *root) setupOfBackendFiles(name string) setup {
	s := setup{name: name, filesName: name}
	for _, file := range filesFor(r.files.backends, name) {
		if file.name != "" && file.name != name {
			continue // another setup's, in this one's folder
		}
		for setting, value := range file.values {
			if earlier, has := s.backend[setting]; has && !earlier.Equal(value) && name == "" && isLocating(r.backendType(), setting) {
				s.note(undecided("two backend files give different values for %s", setting).
					WithHint("set it under backend").At(finding.Position{File: r.shown(file.path)}))
			}
		}
		s.configure(file.values)
		s.note(file.faults...)
	}
	return s
}

// setupOfLastInit completes the module's block with what the tool has recorded in the folder.
func (r *root) setupOfLastInit() (s setup) {
	backend := r.module.Backend
	if backend == nil {
		return s
	}
	record, _ := digest.Parse(readOptional(r.repository.Disk, r.dir, ".terraform/terraform.tfstate"))
	if record = record.Field("backend"); record.Field("type").Text() != backend.Type {
		if at := cmp.Or(r.mentions.relocation, r.mentions.backendFile); at != nil && !r.isPartial() {
			s.note(undecided("a script gives init other settings for the backend than the module has").
				WithHint("write them under backend").At(*at))
		}
		return s
	}
	for name, value := range record.Field("config").Fields() {
		if config.IsEmpty(value) || value.Equal(backend.Settings[name].Value) || config.IsCredential(backend.Type, name, value) {
			continue
		}
		s.configure(map[string]digest.Value{name: value})
		s.note(doubt("the backend setting %q was taken from the folder's last init", name).
			WithHint("check that it names the state that this unit is to own").At(backend.Position))
	}
	return s
}

// chooseVarFiles gives a setup the files of its name. Of the others it takes those that the root needs, or that a script names.
func (r *root) chooseVarFiles(s *setup, isOnly bool) {
	alternatives := r.files.alternatives()
	name := cmp.Or(s.filesName, s.name)
	if !slices.Contains(namesOf(r.files.variables), name) && slices.Contains(alternatives, s.workspace) {
		name = s.workspace
	}
	s.varFiles = filesFor(r.files.variables, name)
	isOpen := isOnly && !slices.Contains(alternatives, name)
	if isOpen && len(alternatives) > 1 && !s.needsList {
		s.note(undecided("the module has one state, and var files for %s", words.Join(alternatives)).WithHint("name the right one under varFiles"))
	}
	if spare := r.files.spareAlternatives(); !isOnly && len(spare) > 0 && slices.Contains(namesOf(r.files.backends), name) && len(namesOf(s.varFiles)) == 0 {
		s.note(undecided("no var file is named like the backend file, and those for %s have no backend file", words.Join(spare)).
			WithHint("name the right one under varFiles"))
	}
	for _, file := range r.files.variables {
		isAlternative := slices.Contains(alternatives, file.name) || slices.Contains(alternatives, file.folder)
		switch {
		case slices.ContainsFunc(s.varFiles, func(chosen settingsFile) bool { return chosen.path == file.path }):
		case isAlternative && (!isOpen || len(alternatives) > 1) || slices.Contains(namesOf(r.files.backends), file.name):
		case r.needs(file, *s):
			s.varFiles = append(slices.Clip(s.varFiles), file)
		default:
			s.note(doubt("nothing says whether this var file is in use, so the unit goes without it").
				WithHint("if you pass it with -var-file, add it to varFiles").At(finding.Position{File: r.shown(file.path)}))
		}
	}
}
