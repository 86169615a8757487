package proposal

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// draft is the part of a proposal that the repository lacks.
type draft struct {
	Proposal
	repository Repository
	newProject bool
	// exclude is the project.exclude of a new project.
	exclude []string
	// noDefaults says that a new nyl.toml is to give the units nothing.
	noDefaults bool
	// validated is the warnings of validation. Since nyl validate repeats them, no manifest does.
	validated map[*Document]finding.List
}

func newDraft(r Repository, p Proposal) *draft {
	d := &draft{Proposal: p, repository: r, newProject: !exists(r.Disk, r.configPath()), validated: map[*Document]finding.List{}}
	d.Documents = slices.DeleteFunc(slices.Clone(p.Documents), r.declares)
	d.Files = slices.DeleteFunc(slices.Clone(p.Files), func(file File) bool {
		content, err := fs.ReadFile(r.Disk, file.Path)
		return err == nil && bytes.Equal(content, file.Content)
	})
	d.keepDefaultEnvironment()
	for _, document := range d.Documents {
		document.checkInherited(r.Defaults[document.Kind])
	}
	if len(p.Secrets) > 0 && !d.newProject && len(d.Documents) > 0 {
		var settings []string
		for _, field := range p.Secrets {
			settings = append(settings, field.setting())
		}
		d.Findings = append(d.Findings, finding.Warnf(CodeUndecided, "the new units need secrets, and nyl.toml is left as it is").
			WithHint("check that its [secrets] table has %s", strings.Join(settings, " and ")).At(finding.Position{File: unit.ConfigFile}))
	}
	return d
}

// declares reports whether the project has the document already.
func (r Repository) declares(d *Document) bool {
	return slices.ContainsFunc(r.Existing, func(e Existing) bool {
		if isUnit(d.Kind) {
			return e.MadeFrom(d.From)
		}
		return e.Kind == d.Kind && e.Name == d.Name
	})
}

// keepDefaultEnvironment declares the implied environment beside the first new
// one. Otherwise it would vanish, and its units would count as removed.
func (d *draft) keepDefaultEnvironment() {
	if !d.repository.UsesImpliedEnvironment() || !slices.ContainsFunc(d.Documents, func(d *Document) bool { return d.Kind == KindEnvironment }) {
		return
	}
	d.Documents = slices.DeleteFunc(d.Documents, func(d *Document) bool { return d.Kind == KindEnvironment && d.Name == DefaultEnvironment })
	d.Documents = append(d.Documents, &Document{Kind: KindEnvironment, Name: DefaultEnvironment})
}

func (r Repository) configPath() string { return path.Join(r.Files.Project, unit.ConfigFile) }

func (d *draft) defaults() defaults {
	if d.newProject && !d.noDefaults {
		return sharedBy(d.Documents)
	}
	given := defaults{}
	for kind, fields := range d.repository.Defaults {
		for name, value := range fields.Fields() {
			given[kind] = append(given[kind], Field{Name: name, Value: value})
		}
	}
	return given
}

// checkInherited disables a unit that the defaults of nyl.toml could lead to another state.
func (d *Document) checkInherited(defaults digest.Value) {
	var inherited []string
	for _, name := range defaults.Field("backend").Names() {
		if _, own := d.field("backend").Lookup(name); !own {
			inherited = append(inherited, "backend."+name)
		}
	}
	if !defaults.Field("workspace").IsZero() && d.field("workspace").IsZero() {
		inherited = append(inherited, "workspace")
	}
	if inherited != nil {
		d.addFinding(finding.Errorf(CodeUndecided, "the defaults in nyl.toml add %s to the unit, which may then name another state", strings.Join(inherited, ", ")).
			WithHint("check that they suit this unit, or give it values of its own"))
	}
}

// checkVisible refuses a file that nyl would never read.
func (d *draft) checkVisible(files []File) error {
	for _, file := range files {
		if d.repository.Ignored(file.Path) {
			return finding.Errorf(CodeWrite, "Git would ignore %s, so nyl would not read it", d.repository.Files.Display(file.Path)).
				WithHint("add an exception for it to .gitignore, and run the command again")
		}
	}
	return nil
}

func (d *draft) layout() layout { return d.repository.layOut(d.Documents, d.defaults()) }

// files returns all that is to be written.
func (d *draft) files() []File {
	var config []File
	if d.newProject {
		config = []File{{d.repository.configPath(), configText(d.defaults(), d.Secrets, d.exclude)}}
	}
	return slices.Concat(config, d.layout().files, d.Files)
}
