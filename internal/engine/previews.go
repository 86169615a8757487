package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/ledger"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Previews finds a project's previews, and opens the ones that a command names.
// No other is an environment to the command, so nothing can read it by accident.
type Previews struct {
	command *Command
	stores  parallel.Memo[string, *receipt.Store]

	mu     sync.Mutex
	opened map[unit.EnvironmentName]*Preview
}

// Preview is one preview, and where its state is or would be.
type Preview struct {
	unit.Preview
	Store *receipt.Store
	// Up says that it had a state when it was opened.
	Up bool
	// Managed says that the command starts or ends it. No other may write one that is not up.
	Managed bool
}

// Places holds the store of each preview that has a state.
type Places map[unit.EnvironmentName]*receipt.Store

// Names returns the previews in order.
func (p Places) Names() []unit.EnvironmentName { return slices.Sorted(maps.Keys(p)) }

func (ps *Previews) store(ctx context.Context, repository string) (*receipt.Store, error) {
	return ps.stores.Get(repository, func() (*receipt.Store, error) {
		p := ps.command.Project
		return receipt.Open(ctx, receipt.Location{
			Repo: p.Repo, Project: p.Config.Name, Folder: p.Files.Project, Repository: repository, Previews: true, Committer: p.Config.StateCommitter,
		})
	})
}

// Find looks afresh for previews: in the repositories of some templates, and then where they were kept before
// a template named one. It returns those that it has found even if a repository can't be read.
func (ps *Previews) Find(ctx context.Context, templates ...unit.EnvironmentName) (Places, error) {
	p := ps.command.Project
	var repositories []string
	var faults finding.List
	for _, name := range templates {
		if p.Manifests.IsTemplate(name) {
			template, findings := p.Manifests.Template(name)
			repositories, faults = append(repositories, cmp.Or(template.Repository, p.Config.StateRepository)), append(faults, findings...)
		}
	}
	repositories = append(repositories, p.Config.StateRepository, "")
	places := Places{}
	for i, repository := range repositories {
		if slices.Contains(repositories[:i], repository) {
			continue
		}
		store, err := ps.store(ctx, repository)
		var names []unit.EnvironmentName
		if err == nil {
			names, err = store.Previews(ctx)
		}
		if ctx.Err() != nil {
			return places, ctx.Err()
		}
		faults = append(faults, finding.From(err, finding.Internal)...)
		for _, name := range names {
			places[name] = cmp.Or(places[name], store)
		}
	}
	return places, faults.Err()
}

// Found is a preview's state, or why it can't be read.
type Found struct {
	Name  unit.EnvironmentName
	State *receipt.State
	Err   error
}

// Read returns the previews' states, in order. Each is as trustworthy as the branch that wrote it.
func (p Places) Read(ctx context.Context) []Found {
	fetched := map[*receipt.Store]bool{}
	found := make([]Found, len(p))
	for i, name := range p.Names() {
		store := p[name]
		if !fetched[store] {
			fetched[store] = true
			store.FetchPreviews(ctx)
		}
		found[i].Name = name
		found[i].State, found[i].Err = store.Read(ctx, name)
	}
	return found
}

// Identify says which preview a state is of: by the manifests, else by what is recorded, else by its name alone.
func (ps *Previews) Identify(name unit.EnvironmentName, recorded *receipt.Tenure) unit.Preview {
	if preview, ok := ps.command.Project.Manifests.PreviewNamed(name); ok {
		return preview
	}
	if recorded != nil && recorded.Name() == name {
		return recorded.Preview
	}
	at := strings.LastIndex(string(name), "-")
	return unit.Preview{Template: name[:max(at, 0)], ID: unit.PreviewID(name[at+1:])}
}

// Open makes a preview an environment of the command. Its template need not be declared any more.
func (ps *Previews) Open(ctx context.Context, which unit.Preview) (*Preview, error) {
	if err := which.Check(); err != nil {
		return nil, err
	}
	places, err := ps.Find(ctx, which.Template)
	if err != nil {
		return nil, err
	}
	preview := &Preview{Preview: which, Store: places[which.Name()]}
	if preview.Up = preview.Store != nil; !preview.Up {
		if preview.Store, err = ps.home(ctx, which.Template); err != nil {
			return nil, err
		}
	}
	if err := ps.refuseImpostor(ctx, preview); err != nil {
		return nil, err
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.opened[which.Name()] = preview
	return preview, nil
}

// home returns the store in which a template's new previews start.
func (ps *Previews) home(ctx context.Context, name unit.EnvironmentName) (*receipt.Store, error) {
	p := ps.command.Project
	var template unit.Template
	if p.Manifests.IsTemplate(name) {
		template, _ = p.Manifests.Template(name) // Find has reported its faults
	}
	return ps.store(ctx, cmp.Or(template.Repository, p.Config.StateRepository))
}

// refuseImpostor refuses a preview that goes by the name of another environment, or has one for its
// template: it would be given that one's placeholders, credentials or secrets.
func (ps *Previews) refuseImpostor(ctx context.Context, preview *Preview) error {
	c, name := ps.command, preview.Name()
	known, err := c.AllEnvironments(ctx)
	if err != nil {
		return err
	}
	var fault finding.Finding
	switch {
	case slices.Contains(known, name):
		fault = finding.Errorf(CodePreviewName, "%s is the name of an environment that is no preview", name)
	case c.Project.Declares(preview.Template):
		fault = finding.Errorf(CodePreviewName, "%s would be a preview of %s, which is no template", name, preview.Template)
	default:
		return nil
	}
	if !preview.Up {
		return fault.WithHint("choose another ID or template")
	}
	removal, err := preview.Store.RemovalByHand(ctx, name)
	return cmp.Or(err, error(fault.WithHint("nyl runs nothing from that preview's records; to delete them, and leave any resources, run: %s", removal)))
}

// get returns a preview that was opened, or nil.
func (ps *Previews) get(name unit.EnvironmentName) *Preview {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.opened[name]
}

// choose opens the preview that -e names, where that is none of the known environments.
func (ps *Previews) choose(ctx context.Context, asked unit.EnvironmentName, known []unit.EnvironmentName) error {
	c := ps.command
	if c.Project.Manifests.IsTemplate(asked) {
		return finding.Usagef("%s is a template of previews, and is never run itself", asked).
			WithHint("give -e a preview's full name, such as %s; to see them, run: %s", unit.Samples(asked)[0].Name(), c.Commands().Start("preview", "list"))
	}
	which, found, err := ps.Named(ctx, asked)
	if err != nil || !found {
		return cmp.Or(err, ps.unknown(asked, known))
	}
	preview, err := ps.Open(ctx, which)
	if err == nil && !preview.Up {
		c.Report.Warn(ps.notUp(preview).AsWarning())
	}
	return err
}

// unknown takes a name that ends in a number for a preview's, so that its hint leads to no declared environment.
func (ps *Previews) unknown(asked unit.EnvironmentName, known []unit.EnvironmentName) error {
	c := ps.command
	templates, id := c.Project.Manifests.TemplateNames(), ps.Identify(asked, nil).ID
	if _, err := strconv.Atoi(string(id)); err != nil || len(templates) == 0 {
		return UnknownEnvironment(asked, known)
	}
	return finding.Usagef("there is no environment %q", asked).
		WithHint("a preview is named after its template, such as %s; to see them, run: %s", unit.Preview{Template: templates[0], ID: id}.Name(), c.Commands().Start("preview", "list"))
}

// Named returns the preview that has a full name: one of a declared template, or one that has outlived its own.
func (ps *Previews) Named(ctx context.Context, name unit.EnvironmentName) (which unit.Preview, found bool, err error) {
	manifests := ps.command.Project.Manifests
	if which, found = manifests.PreviewNamed(name); found || !strings.Contains(string(name), "-") {
		return which, found, nil
	}
	places, _ := ps.Find(ctx) // a mistyped name is not the fault of a repository of previews
	if places[name] == nil {
		return which, false, ctx.Err()
	}
	state, err := places[name].Read(ctx, name)
	if err != nil {
		return which, false, err
	}
	return ps.Identify(name, state.Header.Preview), true, nil
}

func (ps *Previews) notUp(preview *Preview) finding.Finding {
	return finding.Errorf(CodePreviewDown, "preview %s is not up", preview.Name()).WithHint("to bring it up, run: %s", ps.Line("up", preview.Preview))
}

// Line starts a command of nyl preview for one preview.
func (ps *Previews) Line(verb string, which unit.Preview) report.Command {
	c := ps.command
	line := report.Commands{Dir: c.Options.Dir}.Start("preview", verb, string(which.ID))
	if slices.Equal(c.Project.Manifests.TemplateNames(), []unit.EnvironmentName{which.Template}) {
		return line
	}
	return line.With("-e", string(which.Template))
}

// ways returns what stands for nyl reconcile in the previews that it could not start, or is not meant to.
func (ps *Previews) ways() map[unit.EnvironmentName]report.Command {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var ways map[unit.EnvironmentName]report.Command
	for name, preview := range ps.opened {
		if preview.Managed || !preview.Up {
			if ways == nil {
				ways = map[unit.EnvironmentName]report.Command{}
			}
			ways[name] = ps.Line("up", preview.Preview)
		}
	}
	return ways
}

// Sample returns a preview as the manifests would have it, to stand for its template in a check.
func (ps *Previews) Sample(ctx context.Context, which unit.Preview) (*Environment, error) {
	declared, _, err := ps.command.Project.Preview(ctx, which)
	if err != nil {
		return nil, err
	}
	e := ps.command.join(declared, &ledger.Ledger{})
	e.become(&Preview{Preview: which})
	return e, nil
}

// Samples returns the first count samples of each template. It returns those that are sound even if others are not.
func (ps *Previews) Samples(ctx context.Context, count int) (samples []*Environment, err error) {
	for _, template := range ps.command.Project.Manifests.TemplateNames() {
		all := unit.Samples(template)
		for _, which := range all[:count] {
			if sample, fault := ps.Sample(ctx, which); fault != nil {
				err = cmp.Or(err, fault)
			} else {
				samples = append(samples, sample)
			}
		}
	}
	return samples, err
}

// onlyTemplates is the error of a command that needs an environment, in a project that declares none but templates.
func (ps *Previews) onlyTemplates() error {
	c := ps.command
	return finding.Usagef("the project declares only templates of previews: %s", words.Join(c.Project.Manifests.TemplateNames())).
		WithHint("give -e a preview's full name; to see them, run: %s", c.Commands().Start("preview", "list"))
}
