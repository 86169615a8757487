package scaffold

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/tofu"
	"nyl/internal/tofu/config"
	"nyl/internal/words"
)

// workspaceSetups returns a copy of a setup for each workspace that it is run in.
func (r *root) workspaceSetups(ctx context.Context, s setup, o Options) []setup {
	settings := r.settingsOf(s)
	if held := r.localWorkspaces(settings); len(held) > 0 {
		return s.inWorkspaces(held)
	}
	if o.ListWorkspaces && r.module.Backend != nil && len(config.MissingSettings(r.backendType(), settings)) == 0 && r.backendType() != "http" {
		return r.listedSetups(ctx, s, settings)
	}
	use := r.workspaceUse(s, settings)
	if use == nil || r.module.Backend == nil {
		return []setup{s}
	}
	names := r.namedWorkspaces(s)
	if len(names) == 0 {
		s.needsList = true
		fault := undecided("the module uses workspaces, and nothing here says which of them have a state").
			WithHint("run `nyl init --list-workspaces`, which writes the units for them; or set workspace")
		if len(config.MissingSettings(r.backendType(), settings)) > 0 { // such a backend can't be asked
			fault = undecided("the module may have several states").WithHint("write a unit for each, with its backend or workspace, and its varFiles")
		}
		s.note(fault.At(*use))
		return []setup{s}
	}
	s.note(doubt("the module uses workspaces, and the repository names %s", words.Join(names)).
		WithHint("`nyl init --list-workspaces` adds any other that the backend has").At(*use))
	return s.inWorkspaces(names)
}

func (r *root) listedSetups(ctx context.Context, s setup, settings digest.Value) []setup {
	if r.backendType() == localBackend {
		settings = r.anchored(r.anchored(settings, "path"), "workspace_dir")
	}
	// Credentials reach the tool only from the user's environment, as they will in a run.
	for name, value := range settings.Fields() {
		if config.IsCredential(r.backendType(), name, value) {
			settings = settings.Without(name)
		}
	}
	held, err := tofu.ListWorkspaces(ctx, r.tool, s.version, r.backendType(), settings)
	if err != nil {
		s.needsList = true
		s.note(undecided("the backend's workspaces can't be listed: %s", words.OneLine(finding.From(err, finding.Internal)[0].Message)).
			WithHint("run `nyl init --list-workspaces` again with the backend's credentials; or set workspace").At(r.module.Backend.Position))
		return []setup{s}
	}
	// Several setups may share a backend, each with the workspace of its name.
	if slices.Contains(held, s.name) {
		held = []string{s.name}
	}
	all := s.inWorkspaces(held)
	// Someone may have edited the disabled unit of an earlier run, which has the plain name.
	if len(all) == 1 && all[0].name == s.name && r.hasOnlyDisabledUnit(s, settings, held[0]) {
		all[0].name = strings.TrimPrefix(s.name+"-"+held[0], "-")
	}
	return all
}

// hasOnlyDisabledUnit reports whether the project has a unit for a setup, but none that owns the state of a workspace.
func (r *root) hasOnlyDisabledUnit(s setup, settings digest.Value, workspace string) bool {
	_, isOwned := ownerOf(r.repository, config.ScopeOf(r.backendType(), settings, workspace, ""))
	return !isOwned && r.wasProposed(s.name)
}

// inWorkspaces names each copy after its workspace, unless the setup's own name says enough.
func (s setup) inWorkspaces(workspaces []string) (all []setup) {
	for _, workspace := range workspaces {
		in := s
		in.workspace = workspace
		switch isNamed := workspace != config.DefaultWorkspace; {
		case s.name == "" && (isNamed || len(workspaces) > 1):
			in.name = workspace
		case isNamed && workspace != s.name && len(workspaces) > 1:
			in.name = s.name + "-" + workspace
		}
		all = append(all, in)
	}
	return all
}

// localWorkspaces returns the workspaces that have a local state inside the worktree.
func (r *root) localWorkspaces(settings digest.Value) (held []string) {
	if r.backendType() != localBackend {
		return nil
	}
	inWorktree := func(setting string) string {
		inside, _ := filepath.Rel(r.repository.Root, r.anchored(settings, setting).Field(setting).Text())
		return inside // one that leads out is no valid path, and so reads as absent
	}
	disk, folder := r.repository.Disk, inWorktree("workspace_dir")
	entries, _ := fs.ReadDir(disk, folder)
	for _, entry := range entries {
		if len(readOptional(disk, folder, entry.Name(), "terraform.tfstate")) > 0 && config.IsWorkspaceName(entry.Name()) {
			held = append(held, entry.Name())
		}
	}
	state := readOptional(disk, inWorktree("path"))
	if parsed, err := digest.Parse(state); len(state) > 0 && (held == nil || err != nil || parsed.Field("resources").Len() > 0 || !parsed.Field("encrypted_data").IsZero()) {
		held = append(held, config.DefaultWorkspace)
	}
	return held
}

// selectedWorkspace is the named one that the user last selected in the folder, or "".
func (r *root) selectedWorkspace() string {
	name := strings.TrimSpace(string(readOptional(r.repository.Disk, r.dir, ".terraform/environment")))
	if name == config.DefaultWorkspace || !config.IsWorkspaceName(name) {
		return ""
	}
	return name
}

// workspaceUse returns a place which shows that the state may be in a named workspace, or nil.
func (r *root) workspaceUse(s setup, settings digest.Value) *finding.Position {
	switch {
	case r.backendType() == "http": // it has none
		return nil
	case r.module.WorkspaceUse != nil || r.mentions.workspaceUse != nil:
		return cmp.Or(r.module.WorkspaceUse, r.mentions.workspaceUse)
	case !settings.Field("workspace_key_prefix").IsZero() || !settings.Field("workspace_dir").IsZero():
		return &r.module.Backend.Position
	case r.selectedWorkspace() != "" || s.name == "" && len(r.files.alternatives()) > 1:
		return &finding.Position{File: r.shown(r.dir)}
	}
	return nil
}

// namedWorkspaces returns those that the repository names for a setup.
func (r *root) namedWorkspaces(s setup) []string {
	names := slices.Concat(r.mentions.workspaces, []string{r.selectedWorkspace()}, r.module.WorkspaceKeys)
	names = slices.DeleteFunc(names, func(name string) bool { return !config.IsWorkspaceName(name) })
	// A key "default" is mostly a fallback.
	names = slices.DeleteFunc(names, func(name string) bool { return name == config.DefaultWorkspace })
	if s.name != "" {
		return slices.DeleteFunc(sortedSet(names), func(name string) bool { return name != s.name })
	}
	// Var files alone don't show that there are workspaces: the backend may be switched in another way.
	if len(names) > 0 || r.module.WorkspaceUse != nil || r.mentions.workspaceUse != nil || !r.settingsOf(s).Field("workspace_key_prefix").IsZero() {
		names = append(names, slices.DeleteFunc(r.files.alternatives(), func(name string) bool { return !config.IsWorkspaceName(name) })...)
	}
	return sortedSet(names)
}
