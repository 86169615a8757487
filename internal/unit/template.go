package unit

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

const previewField = "preview"

// Template is an Environment with the field preview. It is never run itself: previews are made from it.
type Template struct {
	Name EnvironmentName
	// Base is the environment that serves the units which the template does not select. It may be empty.
	Base EnvironmentName
	// TTL is zero for previews that never expire, and Max for any number of them.
	TTL Duration
	Max int
	// Repository keeps its previews' state. If it is empty, that is where the project's is.
	Repository string
}

// PreviewID tells a template's previews apart.
type PreviewID string

// Preview names one preview.
type Preview struct {
	Template EnvironmentName `json:"template"`
	ID       PreviewID       `json:"id"`
}

// Name returns the preview's environment.
func (p Preview) Name() EnvironmentName { return p.Template + "-" + EnvironmentName(p.ID) }

// Check returns a finding unless the preview's name is valid.
func (p Preview) Check() error {
	if !nameSyntax().MatchString(string(p.ID)) {
		return finding.Errorf(CodeName, "%.*q is not a valid ID of a preview", maxNameLength, p.ID).
			WithHint("use lower-case letters, digits, - and _, and start with a letter or a digit")
	}
	return CheckName("environment", string(p.Name()))
}

// Samples returns two previews of a template, which stand for all of them in a check.
func Samples(template EnvironmentName) [2]Preview {
	return [2]Preview{{template, "1"}, {template, "2"}}
}

// lazyTemplate is read when a preview needs it, so that its faults stop no declared environment.
type lazyTemplate struct {
	document *document
	read     func() (Template, finding.List)
}

func (p *Project) newTemplate(d *document) *lazyTemplate {
	return &lazyTemplate{document: d, read: sync.OnceValues(func() (Template, finding.List) { return p.readTemplate(d) })}
}

func (d *document) isTemplate() bool { return d.written.Field(previewField).Exists() }

// TemplateNames returns the templates in order. They are not among the EnvironmentNames.
func (p *Project) TemplateNames() []EnvironmentName { return slices.Sorted(maps.Keys(p.templates)) }

// IsTemplate reports whether a manifest declares a template of this name.
func (p *Project) IsTemplate(name EnvironmentName) bool { return p.templates[name] != nil }

// Template returns the settings of one of the TemplateNames, and their faults.
func (p *Project) Template(name EnvironmentName) (Template, finding.List) {
	template, faults := p.templates[name].read()
	return template, slices.Clone(faults)
}

// PreviewNamed returns the preview of a declared template that would have this name.
func (p *Project) PreviewNamed(name EnvironmentName) (Preview, bool) {
	for _, template := range p.TemplateNames() {
		if id, ok := strings.CutPrefix(string(name), string(template)+"-"); ok {
			return Preview{Template: template, ID: PreviewID(id)}, true
		}
	}
	return Preview{}, false
}

// Preview resolves a preview of one of the TemplateNames. With any error it returns none.
func (p *Project) Preview(preview Preview) (*Environment, finding.List) {
	return p.link(p.declarePreview(preview))
}

func (p *Project) declarePreview(preview Preview) *declaration {
	template, faults := p.Template(preview.Template)
	d := *p.templates[preview.Template].document
	d.name, d.written = string(preview.Name()), d.written.Without(previewField, "promotion", "review")
	e := p.declare(&d)
	e.add(faults...)
	if base, ok := p.environments[template.Base]; ok {
		e.leanOn(base.declared())
	}
	return e
}

// leanOn sends the references to units that a preview does not select to its base.
// A dependency on such a unit is dropped, since no run of the preview could order it.
func (e *declaration) leanOn(base *declaration) {
	inBase := func(name Name) bool { return e.find(name) == nil && base.find(name) != nil }
	for _, u := range e.Units {
		for i, reference := range u.Spec.References {
			if reference.Environment == "" && inBase(reference.Unit) {
				u.Spec.References[i].Environment = base.Name
			}
		}
		u.Governing.DependsOn = slices.DeleteFunc(u.Governing.DependsOn, func(d Dependency) bool { return inBase(d.Unit) })
	}
}

func (p *Project) readTemplate(d *document) (Template, finding.List) {
	var r report
	written := d.spec().Field(previewField).WithoutNulls()
	written.Walk(func(_ []string, n exact.Node) bool {
		if strings.Contains(n.Text, "{{") {
			r.check(n, finding.Errorf(CodePlaceholder, "a placeholder can't stand in spec.preview, which holds for all the previews").WithHint("write the value itself"))
		}
		return true
	})
	if r.faults == nil {
		root := exact.Node{Type: digest.TypeObject, Position: d.position}.With(previewField, written)
		r.add(environmentSchema().Check(shape.Document{Root: root, Name: "spec"})...)
	}
	template := Template{Name: EnvironmentName(d.name)}
	if r.faults != nil {
		return template, r.faults
	}
	template.TTL = r.span(written.Field("ttl"))
	template.Max, _ = strconv.Atoi(written.Field("max").Value().Text()) // zero if unset
	if base := written.Field("base"); base.Exists() {
		if template.Base = EnvironmentName(base.Text); p.environments[template.Base] == nil && !p.incomplete {
			r.check(base, p.unknownEnvironment(template.Base))
		}
	}
	if repository := written.Field("repository"); repository.Exists() && r.check(repository, git.CheckURL(repository.Text)) {
		template.Repository = repository.Text
	}
	if promotion := d.spec().Field("promotion"); promotion.Exists() {
		r.invalid(promotion, "remove promotion or preview", "a preview runs the commit of its branch, so its template can't have promotion")
	}
	if review := d.spec().Field("review"); review.Exists() {
		r.invalid(review, "remove review or preview", "a preview runs before the merge, so its template can't have review")
	}
	for _, other := range slices.Concat(p.EnvironmentNames(), p.TemplateNames()) {
		if strings.HasPrefix(string(other), d.name+"-") {
			r.add(finding.Errorf(CodeDuplicate, "environment %q has a name that a preview of %q could get", other, d.name).
				WithHint("rename the template, so that no other environment's name starts with its own and a -").At(d.position))
		}
	}
	return template, r.faults
}

// validateTemplate returns the faults of a template's previews, and the documents that they select.
func (p *Project) validateTemplate(name EnvironmentName) (finding.List, []*document) {
	e := p.declarePreview(Samples(name)[0])
	_, faults := p.link(e)
	return faults, e.selected
}

// unreadablePreview is the fault of a name that is a template's or a preview's, where an environment is to be read.
func (p *Project) unreadablePreview(name EnvironmentName) (fault finding.Finding, found bool) {
	template := name
	if preview, ok := p.PreviewNamed(name); ok && !p.IsTemplate(name) {
		template = preview.Template
	}
	return finding.Errorf(CodeEnvironment, "%q belongs to the previews of %q, and nothing may read a preview", name, template).
		WithHint("name an environment that has no field preview"), p.IsTemplate(template)
}
