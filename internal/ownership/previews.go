package ownership

import (
	"context"
	"maps"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// CodePreviewReader: a preview reads a unit that is being torn down. Take the preview down, or bring it up again.
const CodePreviewReader finding.Code = "NYL-PREVIEW-READER"

// aroundPreview is Load for a preview. Neither its manifests nor its records are reviewed, so every
// environment that is no preview counts in full. Samples stand for the other previews, which are not read.
func aroundPreview(ctx context.Context, own *engine.Environment, applies, recorded []unit.Name) (n Neighbours, err error) {
	c := own.Command
	n.own, n.Renames = own, Renames(ctx, own, nil)
	names, err := c.AllEnvironments(ctx)
	if err != nil {
		return n, err
	}
	for _, name := range names {
		other, err := load(ctx, c, name, everything)
		if err != nil {
			return n, err
		}
		n.others = append(n.others, other)
	}
	if len(applies) > 0 {
		samples, _ := c.Previews.Samples(ctx, 2) // another template's fault is no reason to stop this one
		n.others = append(n.others, slices.DeleteFunc(samples, func(e *engine.Environment) bool { return e.Name == own.Name })...)
	}
	if c.Options.Source == "" && !c.Options.Worktree { // else the recorded source is not the one that runs, and may be lost
		n.derived, err = derivedClaims(ctx, own, recorded)
	}
	return n, err
}

// derivedClaims returns the scopes that units would really run on, since a preview's record may state any.
func derivedClaims(ctx context.Context, e *engine.Environment, names []unit.Name) (claims []lifecycle.Claim, err error) {
	for _, name := range names {
		r := e.Ledger.Get(name)
		d, known := e.Command.Engine.Drivers.For(r.Kind)
		if !known || !d.Info().StoresOutputs { // it has no native state
			continue
		}
		if err := e.Store.FetchSource(ctx, e.Name, r.Sent.Source); err != nil {
			return nil, err
		}
		scope, err := e.Command.Project.ScopeOf(ctx, d, r.Sent)
		if err != nil {
			return nil, err
		}
		if scope.IsZero() {
			return nil, finding.Errorf(CodeScopeConflict, "the record of %s does not show which native state it has, so it may be another unit's", e.ID(name)).
				WithHint("to leave its resources, run: %s", e.Line("state", "forget").Unit(name))
		}
		located, written := locate(e, r.Kind, scope, r.Sent.Spec), e.Command.Project.Folders.RealScope(scope)
		claims = append(claims, lifecycle.Claim{Owner: e.ID(name), Scope: located}, lifecycle.Claim{Owner: e.ID(name), Scope: written, Incomplete: located != written})
	}
	return claims, nil
}

// previewRemedy returns the hint for a conflict in which a preview has a part, or nothing.
func previewRemedy(c lifecycle.Conflict, environments []*engine.Environment) string {
	for _, claim := range []lifecycle.Claim{c.First, c.Second} {
		e := environments[slices.IndexFunc(environments, func(e *engine.Environment) bool { return e.Name == claim.Owner.Environment })]
		switch {
		case e.Preview == nil:
		case claim.Declared:
			return "each preview needs a native state of its own: put {{ environment.name }} into the backend's key or the workspace"
		default:
			return "to drop the preview's record, and leave that state alone, run: " + e.Line("state", "forget").Unit(claim.Owner.Unit).String()
		}
	}
	return ""
}

// Trespass returns a fault if a preview's tool has met the native state of an environment that is no preview.
// It goes by what the tool saw, so no address, variable or record can disguise that state, and no approval lifts it.
func (n Neighbours) Trespass(name unit.Name, seen *driver.NativeState) finding.List {
	if n.own == nil || n.own.Preview == nil || seen == nil || !seen.Exists() {
		return nil
	}
	for _, other := range n.others {
		records := other.Ledger.All()
		for _, owner := range slices.Sorted(maps.Keys(records)) {
			if native := records[owner].Native; native != nil && native.Lineage == seen.Lineage {
				return finding.List{finding.Errorf(CodeScopeConflict, "%s has met the native state of %s, so nothing was changed", n.own.ID(name), other.ID(owner)).
					WithHint("give the preview a backend key or workspace of its own; to drop its record, and leave that state alone, run: %s",
						n.own.Line("state", "forget").Unit(name))}
			}
		}
	}
	return nil
}

// WarnOfPreviews names the previews that read units which are about to be torn down. They stop no
// teardown, and neither does a failure to read them. Only an environment that a template reads looks.
func WarnOfPreviews(ctx context.Context, env *engine.Environment, leaving []unit.Name) {
	c := env.Command
	templates := templatesReading(ctx, env)
	if len(templates) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, git.OptionalReadTimeout)
	defer cancel()
	places, err := c.Previews.Find(ctx, templates...)
	readers := map[unit.Name][]unit.EnvironmentName{}
	for _, found := range places.Read(ctx) {
		if found.Err != nil {
			err = found.Err
			continue
		}
		for _, r := range found.State.Records {
			for i := 0; r.Sent != nil && i < len(r.Sent.Spec.References); i++ {
				if reference := r.Sent.Spec.References[i]; reference.Environment == env.Name {
					readers[reference.Unit] = append(readers[reference.Unit], found.Name)
				}
			}
		}
	}
	list := c.Commands().Start("preview", "list")
	for _, name := range leaving {
		if previews := slices.Compact(readers[name]); len(previews) > 0 {
			c.Report.Warn(finding.Warnf(CodePreviewReader, "%s is read by the previews %s, which don't keep it from being torn down", env.ID(name), words.Join(previews)).
				WithHint("take them down first, since their own teardown may need it; see: %s", list))
		}
	}
	if err != nil {
		c.Report.Warn(finding.Warnf(CodePreviewReader, "previews may read what is torn down in %s, and not all of them can be read", env.Name).
			WithHint("to see why, run: %s", list))
	}
}

func templatesReading(ctx context.Context, env *engine.Environment) []unit.EnvironmentName {
	c := env.Command
	if env.Preview != nil {
		return nil
	}
	return slices.DeleteFunc(c.Project.Manifests.TemplateNames(), func(name unit.EnvironmentName) bool {
		if template, _ := c.Project.Manifests.Template(name); template.Base == env.Name {
			return false
		}
		sample, err := c.Previews.Sample(ctx, unit.Samples(name)[0])
		return err != nil || len(readers(env, []*engine.Environment{sample})) == 0
	})
}
