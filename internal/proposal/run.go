package proposal

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/project"
	"nyl/internal/report"
	"nyl/internal/source"
	"nyl/internal/tofu/config"
	"nyl/internal/unit"
)

// Run starts a project with what find proposes, or adds to one what it lacks.
// command is the command's words, such as "import terragrunt".
func Run(ctx context.Context, e *engine.Engine, command string, o Options, find Finder) *report.Report {
	result := report.New(command)
	repo, err := git.Open(ctx, cmp.Or(o.Dir, "."))
	if err != nil {
		return result.Fail(err)
	}
	defer func() { _ = repo.Close() }() // it only ends a reader
	tree, err := source.Working(ctx, repo)
	if err != nil {
		return result.Fail(err)
	}
	r := Repository{
		Files: driver.Files{FS: tree, Project: repo.Start}, Ignored: tree.Ignored,
		Disk: os.DirFS(repo.Root), Root: repo.Root, Drivers: e.Drivers, Kind: o.Kind,
	}
	if found, folder, err := source.FindProject(ctx, cmp.Or(o.Dir, ".")); err == nil {
		_ = found.Close()
		r.Files.Project = folder
		result = e.InProject(ctx, command, engine.Options{Dir: o.Dir, Offline: true}, func(c *engine.Command) (err error) {
			r.Defaults = map[driver.Kind]digest.Value{}
			for _, info := range e.Drivers.Infos() {
				r.Defaults[info.Kind] = c.Project.Config.Defaults(info.Kind)
			}
			r.Existing, r.Owners, err = existing(ctx, c.Project)
			return err
		})
		if result.ExitCode != report.ExitDone {
			return result
		}
	}
	r.Paths = projectPaths(r.Files.Project, tree.Paths())
	if o.Revises {
		r.withdraw()
	}
	if err := r.checkKind(command); err != nil {
		return result.Fail(err)
	}
	proposed, err := find(ctx, r)
	if err != nil {
		return result.Fail(err)
	}
	if proposed.Instead != "" {
		result.Warn(proposed.Findings...)
		result.Sayf("wrote nothing")
		result.Next = commandLine(o.Dir, proposed.Instead)
		return result
	}
	d := newDraft(r, proposed)
	if err := (checker{d, e, repo, tree}).check(ctx); err != nil {
		return result.Fail(err)
	}
	files := d.files()
	if err := d.checkVisible(files); err != nil {
		return result.Fail(err)
	}
	if !o.DryRun {
		if err := write(repo.Root, r.revisions, files); err != nil {
			return result.Fail(err)
		}
	}
	d.describe(result, files, o)
	return result
}

// Kinds lists those that a unit can be proposed with.
func Kinds() []driver.Kind { return []driver.Kind{config.Terraform.Kind, config.OpenTofu.Kind} }

func (r Repository) checkKind(command string) error {
	kinds := Kinds()
	if r.Kind == "" || slices.Contains(kinds, r.Kind) {
		return nil
	}
	return finding.Errorf(CodeKind, "nyl %s can't discover units of kind %q", command, r.Kind).WithHint("%s", finding.Suggest(r.Kind, kinds))
}

// existing lists a project's documents, with a unit once for each folder that it runs.
func existing(ctx context.Context, p *project.Project) (all []Existing, owners []Owner, err error) {
	dirs, selectedBy := map[string][]string{}, map[string][]string{}
	for _, name := range p.Manifests.EnvironmentNames() {
		env, _, err := p.Environment(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		owners = append(owners, ownersIn(ctx, env)...)
		for _, declared := range p.Manifests.UnitNames() {
			if u := env.Manifest(declared); u != nil {
				description, _ := p.Driver(u).Describe(u.Spec.Fields, p.Files) // its faults are for validate to report
				dirs[string(declared)] = append(dirs[string(declared)], description.Origin)
				selectedBy[string(declared)] = append(selectedBy[string(declared)], string(name))
			}
		}
	}
	for _, d := range p.Manifests.Documents() {
		origins, environments := []string{""}, []string(nil)
		if isUnit(d.Kind) && dirs[d.Name] != nil {
			origins, environments = slices.Compact(slices.Sorted(slices.Values(dirs[d.Name]))), selectedBy[d.Name]
		}
		for _, dir := range origins {
			all = append(all, Existing{Kind: d.Kind, Name: d.Name, From: d.Annotations[fromAnnotation], Dir: dir, Selector: d.Selector, environments: environments})
		}
	}
	return all, owners, nil
}

// ownersIn passes over remote code, which it would have to fetch.
func ownersIn(ctx context.Context, env *project.Environment) (owners []Owner) {
	for _, name := range env.Units.Order {
		if hasRemoteSource(env.Enabled(name)) {
			continue
		}
		if scope, _ := env.Unit(ctx, name).Inspect(); !scope.IsZero() { // its faults are for validate to report
			owners = append(owners, Owner{unit.ID{Environment: env.Name, Unit: name}, scope})
		}
	}
	return owners
}

// projectPaths keeps the project's own files: those below its folder, less nested projects.
func projectPaths(folder string, paths []string) []string {
	inside := func(dir, name string) bool { return dir == "." || strings.HasPrefix(name, dir+"/") }
	var nested []string
	for _, name := range paths {
		if dir := path.Dir(name); path.Base(name) == unit.ConfigFile && dir != folder && inside(folder, name) {
			nested = append(nested, dir)
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool {
		return !inside(folder, name) || slices.ContainsFunc(nested, func(dir string) bool { return inside(dir, name) })
	})
}

func (r Repository) folderName() string { return filepath.Base(filepath.Join(r.Root, r.Files.Project)) }
