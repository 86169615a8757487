package unit

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

// maxUnits bounds the units of an environment, variants included.
const maxUnits = 100_000

const defaultEnvironment = "default"

// Project is a project's manifests. It is safe for concurrent use.
type Project struct {
	Config Config
	// Manifests is the files that hold documents for nyl, from the worktree root.
	Manifests []string

	files           driver.Files
	kinds           map[string]*kind
	units           map[string]*document
	providerConfigs map[string]*document
	runners         map[string]*document
	environments    map[EnvironmentName]*lazyEnvironment
	templates       map[EnvironmentName]*lazyTemplate
	// incomplete says that a document was unreadable, so that a name which is
	// not found may be declared after all.
	incomplete bool
}

type kind struct {
	driver.Info
	schema func() (*shape.Schema, error)
}

// Load reads the manifests among the candidates. If any is broken, it returns no
// project, and with that fault all the others that it can find.
func Load(files driver.Files, config Config, candidates []string, kinds []driver.Info) (*Project, finding.List) {
	p := &Project{Config: config, files: files, kinds: map[string]*kind{}}
	for _, info := range kinds {
		p.kinds[string(info.Kind)] = &kind{Info: info, schema: sync.OnceValues(func() (*shape.Schema, error) {
			source, err := specSchema(info)
			if err != nil {
				return nil, err
			}
			return shape.Compile(source, CodeInvalid)
		})}
	}
	var r report
	var documents []*document
	for _, m := range readManifests(files, candidates, kindNames(kinds)) {
		r.add(m.faults...)
		if documents = append(documents, m.documents...); m.documents != nil {
			p.Manifests = append(p.Manifests, m.path)
		}
	}
	p.incomplete = r.faults.HasErrors()
	p.index(&r, documents)
	if tooLarge := p.checkSize(documents); tooLarge != nil {
		return nil, consolidate(append(r.faults, tooLarge...))
	}
	p.checkDefaults(&r)
	if r.faults.HasErrors() {
		return nil, consolidate(append(r.faults, p.Validate()...))
	}
	return p, consolidate(r.faults)
}

type manifest struct {
	path      string
	documents []*document
	faults    finding.List
}

func readManifests(files driver.Files, candidates, kinds []string) []manifest {
	return parallel.Map(candidates, func(path string) manifest {
		m, shown := manifest{path: path}, files.Display(path)
		content, err := readUnfiltered(files.FS, path)
		if err == nil {
			m.documents, m.faults = recognise(shown, exact.Decode(content), kinds)
			return m
		}
		if info, statErr := fs.Stat(files.FS, path); statErr == nil && info.IsDir() {
			return m // a link to a folder, whatever its name
		}
		m.faults = finding.List{
			finding.Errorf(CodeUnreadable, "can't tell whether the file declares units: %s", finding.From(err, CodeUnreadable)[0].Message).
				WithHint("commit it, or its target, with no Git filter; %s", hintExclude).At(finding.Position{File: shown}),
		}
		return m
	})
}

// readUnfiltered knows the common filters' output by its first bytes, since a
// blob stays as it was stored when the filter's attribute is taken away.
func readUnfiltered(files fs.FS, path string) ([]byte, error) {
	content, err := fs.ReadFile(files, path)
	switch {
	case bytes.HasPrefix(content, []byte("\x00GITCRYPT")):
		return nil, errors.New("it is encrypted with git-crypt")
	case bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/")):
		return nil, errors.New("it is a Git LFS pointer")
	default:
		return content, err
	}
}

// document checks all of a document but its spec. It returns nil if the document
// has no usable kind or name.
func (r *report) document(root exact.Node, kinds []string) *document {
	spec := root.Field("spec")
	r.add(documentSchema().Check(shape.Document{Root: root.With("spec", exact.Node{Type: spec.Type, Text: spec.Text, Position: spec.Position})})...)
	apiVersion, kind, name := root.Field("apiVersion"), root.Field("kind"), root.Field("metadata", "name")
	if !slices.Contains(kinds, kind.Text) {
		if kind.Exists() {
			r.check(kind, unknownKind(kind.Text, kinds))
		}
		return nil
	}
	if want := apiVersionOf(kind.Text); apiVersion.Exists() && apiVersion.Text != want {
		r.check(apiVersion, finding.Errorf(CodeKind, "unknown apiVersion %q for kind %s", apiVersion.Text, kind.Text).
			WithHint("write apiVersion: %s; %s", want, hintExclude))
	}
	if !name.IsScalar() || !r.check(name, CheckName(kind.Text, name.Text)) {
		return nil
	}
	return &document{
		kind: kind.Text, name: name.Text, labels: textsByName(root.Field("metadata", "labels")),
		about:    About{Description: root.Field("metadata", "description").Text, Annotations: textsByName(root.Field("metadata", "annotations"))},
		position: root.Position, written: spec,
	}
}

// spec returns the document's spec: an empty map if it has none.
func (d *document) spec() exact.Node {
	if d.written.IsMap() {
		return d.written.WithoutNulls()
	}
	return exact.Node{Type: digest.TypeObject, Position: d.position}
}

func textsByName(n exact.Node) map[string]string {
	if len(n.Fields()) == 0 {
		return nil
	}
	texts := make(map[string]string, len(n.Children))
	for _, field := range n.Children {
		texts[field.Name] = field.Text
	}
	return texts
}

func (p *Project) index(r *report, documents []*document) {
	p.units, p.providerConfigs, p.runners = map[string]*document{}, map[string]*document{}, map[string]*document{}
	environments := map[string]*document{}
	for _, d := range documents {
		what, known := "unit", p.units
		switch d.kind {
		case kindEnvironment:
			what, known = "environment", environments
		case kindProviderConfig:
			what, known = kindProviderConfig, p.providerConfigs
		case kindRunner:
			what, known = kindRunner, p.runners
		}
		if first, taken := known[d.name]; taken {
			r.add(duplicate(what, d.name, first.position, d.position))
			continue
		}
		known[d.name] = d
	}
	if len(environments) == 0 && !p.incomplete {
		environments[defaultEnvironment] = &document{kind: kindEnvironment, name: defaultEnvironment}
	}
	p.environments, p.templates = map[EnvironmentName]*lazyEnvironment{}, map[EnvironmentName]*lazyTemplate{}
	for name, d := range environments {
		if d.isTemplate() {
			p.templates[EnvironmentName(name)] = p.newTemplate(d)
		} else {
			p.environments[EnvironmentName(name)] = p.newEnvironment(d)
		}
	}
}

func duplicate(what, name string, first, again finding.Position) finding.Finding {
	return finding.Errorf(CodeDuplicate, "duplicate %s %q: it is already declared at %s", what, name, first).
		WithHint("rename or remove one of the two").At(again)
}

// checkDefaults checks the tables of nyl.toml that no unit will bring to light.
func (p *Project) checkDefaults(r *report) {
	used := map[string]bool{}
	for _, d := range p.units {
		used[d.kind] = true
	}
	for _, defaults := range p.Config.defaults.Fields() {
		if k, known := p.kinds[defaults.Name]; !known {
			r.check(defaults, finding.Errorf(CodeConfig, "unknown kind %q in [units]", defaults.Name).
				WithHint("%s", finding.Suggest(defaults.Name, slices.Sorted(maps.Keys(p.kinds)))))
		} else if !used[defaults.Name] {
			filled := new(filler).fill(defaults)
			r.unfilled(filled, true)
			r.checkShape(k, shape.Document{Root: filled, Name: "units." + defaults.Name, Partial: true})
		}
	}
}

// EnvironmentNames returns the environments in order, less the templates; with none declared, "default".
func (p *Project) EnvironmentNames() []EnvironmentName {
	return slices.Sorted(maps.Keys(p.environments))
}

// UnitNames returns the declared units and their plainly written variants, in
// order. It resolves no environment, so it is cheap enough for shell completion.
func (p *Project) UnitNames() []Name {
	var names []Name
	for name, d := range p.units {
		names = append(names, Name(name))
		for _, variant := range d.spec().Field("variants").Items() {
			if suffix := nameIn(variant, "name").Text; nameSyntax().MatchString(suffix) {
				names = append(names, Name(name+"-"+suffix))
			}
		}
	}
	return sortedSet(names)
}

// nameIn returns the name of an entry that is either bare or a map with that field.
func nameIn(entry exact.Node, field string) exact.Node {
	if entry.IsMap() {
		return entry.Field(field)
	}
	return entry
}
