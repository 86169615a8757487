package proposal

import (
	"context"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/ownership"
	"nyl/internal/project"
	"nyl/internal/source"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/unit"
)

// checker validates a draft as if it were written, and disables what is at fault.
type checker struct {
	*draft
	engine *engine.Engine
	repo   *git.Repo
	tree   *source.Tree
}

// check reaches no network. It fails only for a fault that lies outside the draft.
func (c checker) check(ctx context.Context) error {
	p, err := c.settleManifests(ctx)
	if err != nil {
		return err
	}
	if err := c.checkUnits(ctx, p); err != nil {
		return err
	}
	_, err = c.settleManifests(ctx) // for the units that need one which is now disabled
	return err
}

// settleManifests mends the draft until its manifests load. Each round disables or removes something, so it ends.
func (c checker) settleManifests(ctx context.Context) (*project.Project, error) {
	for {
		c.dropEdgesToDisabled()
		p, faults := c.load(ctx)
		if !faults.HasErrors() {
			return p, nil
		}
		if !c.mend(faults) {
			return nil, faults
		}
	}
}

func (c checker) load(ctx context.Context) (*project.Project, finding.List) {
	added := map[string][]byte{}
	var revised []string
	for _, v := range c.repository.revisions {
		if revised = append(revised, v.path); v.after != "" {
			added[v.path] = []byte(v.after)
		}
	}
	for _, file := range c.files() {
		added[file.Path] = file.Content
	}
	at := project.Location{Repo: c.repo, Folder: c.repository.Files.Project, Tree: c.tree.With(added, revised)}
	p, _, err := project.Open(ctx, at, c.engine.Drivers, c.engine.Environ)
	if err == nil {
		_, err = p.LoadManifests(ctx)
	}
	if err != nil {
		return nil, finding.From(err, finding.Internal)
	}
	return p, p.Manifests.Validate()
}

func (c checker) checkUnits(ctx context.Context, p *project.Project) error {
	command := c.engine.NewCommand("", engine.Options{})
	command.Project = p
	written := c.layout()
	selected := map[*Document]bool{}
	var environments []*engine.Environment
	for _, name := range p.Manifests.EnvironmentNames() {
		env, err := command.WithoutRecords(ctx, name)
		if err != nil {
			return err
		}
		environments = append(environments, env)
		for _, u := range env.Declared.Units.Disabled {
			if d := written.documentAt(u.Position); d != nil {
				_, faults := p.Driver(u).Describe(withoutSource(u.Spec.Fields), p.Files)
				c.note(d, written, slices.DeleteFunc(faults, func(f finding.Finding) bool { return f.Code != config.CodeCredential }))
			}
		}
		remote := map[unit.Name]bool{}
		for name, u := range env.Declared.Units.Units {
			var faults finding.List
			if remote[name], faults = standInForRemote(p, u); remote[name] {
				c.note(written.documentAt(u.Position), written, faults)
			}
		}
		proposed := slices.DeleteFunc(slices.Clone(env.Declared.Units.Order), func(name unit.Name) bool {
			return written.documentAt(env.Declared.Enabled(name).Position) == nil
		})
		for i, faults := range env.Declared.Check(ctx, proposed) {
			if remote[proposed[i]] {
				faults = append(slices.DeleteFunc(faults, concernsModule), lockRemote)
			}
			d := written.documentAt(env.Declared.Enabled(proposed[i]).Position)
			selected[d] = true
			c.note(d, written, faults)
		}
	}
	c.separateStates(ctx, environments, written)
	for _, d := range c.Documents {
		if isUnit(d.Kind) && !selected[d] && !d.disabled() && d.field("enabled").IsZero() {
			d.Findings = append(d.Findings, finding.Errorf(CodeUndecided, "no environment selects the unit").
				WithHint("give it the labels of an environment's unitSelector"))
		}
	}
	return ctx.Err()
}

// separateStates disables each new unit whose native state another has too: either could be the wrong one.
func (c checker) separateStates(ctx context.Context, environments []*engine.Environment, written layout) {
	for _, conflict := range ownership.SharedStates(ctx, environments) {
		fault := finding.Errorf(ownership.CodeScopeConflict, "%s and %s have one native state: %s", conflict.First.Owner, conflict.Second.Owner, conflict.First.Scope).
			WithHint("complete their backend or workspace, or keep only one")
		for _, owner := range []unit.ID{conflict.First.Owner, conflict.Second.Owner} {
			env := environments[slices.IndexFunc(environments, func(e *engine.Environment) bool { return e.Name == owner.Environment })]
			c.note(written.documentAt(env.Declared.Enabled(owner.Unit).Position), written, finding.List{fault})
		}
	}
}

// standInForRemote gives a unit whose code would have to be fetched an empty module in its place,
// so that the rest of it can be checked. It returns the faults of the source itself.
func standInForRemote(p *project.Project, u *unit.Unit) (isRemote bool, faults finding.List) {
	if !hasRemoteSource(u) {
		return false, nil
	}
	_, faults = p.Driver(u).Describe(u.Spec.Fields, p.Files)
	u.Spec.Fields = withoutSource(u.Spec.Fields)
	if spec, err := config.Parse(u.Spec.Fields); err == nil && spec.Context.Backend == nil && len(spec.ExtraFiles) == 0 && spec.Backend.Len() > 0 {
		// The backend's type is in the module, so only equal settings show a shared state.
		u.Spec.Fields = u.Spec.Fields.With("source", inline("terraform {\n  backend \"unfetched\" {}\n}\n"))
	}
	return true, faults
}

func hasRemoteSource(u *unit.Unit) bool {
	from := u.Spec.Fields.Field("source")
	return !from.Field("module").IsZero() || !from.Field("repository").IsZero()
}

func withoutSource(fields digest.Value) digest.Value {
	return fields.Without("files").With("source", inline("terraform {}\n"))
}

func inline(text string) digest.Value { return digest.Object(nil).With("inline", digest.String(text)) }

// concernsModule tells a finding that the real module might not have caused.
func concernsModule(f finding.Finding) bool {
	return !slices.Contains([]finding.Code{
		config.CodeSpec, config.CodeCredential, config.CodeClash, config.CodeEncryption, config.CodeBackendUnsafe, config.CodeBackendUndeclared,
		module.CodeSyntax, project.CodeExternalFile, project.CodeInputMissing, project.CodeInputIgnored,
	}, f.Code)
}

var lockRemote = finding.Warnf(config.CodeLockFile, "a module that is yet to be fetched may lack a lock file").
	WithHint("run `nyl update provider-locks --track`")

// awaitsPin tells a finding that `nyl update source-locks` fixes.
func awaitsPin(f finding.Finding) bool {
	return strings.HasPrefix(f.Field, "/source") && strings.Contains(f.Hint, "nyl update source-locks")
}

// awaitsUpdate tells a finding that `nyl update` fixes, and that a manifest need not remember.
func awaitsUpdate(f finding.Finding) bool { return f.Code == config.CodeLockFile || awaitsPin(f) }
