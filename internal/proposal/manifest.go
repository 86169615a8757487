package proposal

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

const (
	// fromAnnotation holds a document's From, by which a later run knows it again.
	fromAnnotation = "gitops.nyl/from"
	// mostInOneFile is how many units a project may have before each of its parts gets a file.
	mostInOneFile = 20
	// mostRemarks keeps the comments above a document shorter than the document.
	mostRemarks = 6
)

// manifest returns the document's text, less the fields that defaults supply.
func (d *Document) manifest(defaults []Field) string {
	var y yamlText
	d.remarks(&y)
	if isUnit(d.Kind) {
		y.line(0, "apiVersion: units.gitops.nyl/v1")
	} else {
		y.line(0, "apiVersion: gitops.nyl/v1")
	}
	y.line(0, "kind: "+string(d.Kind))
	y.line(0, "metadata:")
	y.field(1, "name", digest.String(d.Name))
	if d.Description != "" {
		y.field(1, "description", digest.String(d.Description))
	}
	if len(d.Labels) > 0 {
		y.value(1, "labels:", texts(d.Labels), true)
	}
	annotations := texts(d.Annotations)
	if d.From != "" {
		annotations = annotations.With(fromAnnotation, digest.String(d.From))
	}
	if annotations.Len() > 0 {
		y.value(1, "annotations:", annotations, true)
	}
	y.line(0, "spec:")
	if d.disabled() {
		y.comment(1, "Remove this line when the faults above are fixed.")
		y.line(1, "enabled: false")
	}
	for _, field := range d.Spec {
		if !field.Value.IsZero() && !field.isAmong(defaults) && (field.Name != "enabled" || !d.disabled()) {
			y.comment(1, field.Comment)
			y.field(1, field.Name, field.Value)
		}
	}
	if d.Provisional {
		return sealed(y.String())
	}
	return y.String()
}

func (d *Document) remarks(y *yamlText) {
	open := slices.DeleteFunc(slices.Clone(d.Findings), awaitsUpdate)
	slices.SortStableFunc(open, func(a, b finding.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	for i, f := range open {
		lead := "Check: "
		if f.Severity == finding.SeverityError {
			lead = "Disabled: "
		} else if i >= mostRemarks {
			y.comment(0, "There were more warnings than these.")
			return
		}
		if f.File != "" {
			lead += f.Position.String() + ": "
		}
		y.comment(0, lead+f.Message+".")
		if f.Hint != "" {
			y.comment(0, "  Fix: "+f.Hint+".")
		}
	}
}

func texts(byName map[string]string) digest.Value {
	fields := map[string]digest.Value{}
	for name, text := range byName {
		fields[name] = digest.String(text)
	}
	return digest.Object(fields)
}

// layout is new manifests, and where each document stands in them.
type layout struct {
	files []File
	// starts has the documents of each file, as findings spell it, in order.
	starts map[string][]start
}

type start struct {
	line     int
	document *Document
	text     string
}

// documentAt returns the document that a position lies in, or nil.
func (l layout) documentAt(at finding.Position) (found *Document) {
	for _, s := range l.starts[at.File] {
		if s.line <= at.Line {
			found = s.document
		}
	}
	return found
}

var specField = lazy.Regexp(`^  (\w+):`)

// fieldAt returns the field of a spec that a position lies in, or "".
func (l layout) fieldAt(at finding.Position) (name string) {
	for _, s := range l.starts[at.File] {
		if s.line > at.Line {
			break
		}
		lines := strings.Split(s.text, "\n")
		name = ""
		for i := slices.Index(lines, "spec:") + 1; i < len(lines) && s.line+i <= at.Line; i++ {
			if match := specField().FindStringSubmatch(lines[i]); match != nil {
				name = match[1]
			}
		}
	}
	return name
}

// layOut gives the documents files that the repository does not have yet.
func (r Repository) layOut(documents []*Document, defaults defaults) layout {
	byStem := map[string][]*Document{}
	var units []*Document
	for _, d := range documents {
		switch d.Kind {
		case KindEnvironment:
			byStem["environments"] = append(byStem["environments"], d)
		case KindProviderConfig:
			byStem["providers"] = append(byStem["providers"], d)
		default:
			units = append(units, d)
		}
	}
	if len(units) > mostInOneFile && !r.hasFile("units") {
		for part, members := range parts(units, 0) {
			byStem["units/"+part] = members
		}
	} else if units != nil {
		byStem["units"] = units
	}
	l, taken := layout{starts: map[string][]start{}}, map[string]bool{}
	for _, stem := range slices.Sorted(maps.Keys(byStem)) {
		ending := ".yaml"
		if r.Ignored(path.Join(r.Files.Project, stem+ending)) {
			ending = ".yml" // a repository may ignore *.yaml for its secrets
		}
		name := path.Join(r.Files.Project, stem+ending)
		for n := 2; taken[name] || r.isTaken(name); n++ {
			name = path.Join(r.Files.Project, stem+"-"+strconv.Itoa(n)+ending)
		}
		taken[name] = true
		var written []string
		line := 1
		for _, d := range byStem[stem] {
			text := d.manifest(defaults[d.Kind])
			l.starts[r.Files.Display(name)] = append(l.starts[r.Files.Display(name)], start{line, d, text})
			written, line = append(written, text), line+strings.Count(text, "\n")+1
		}
		l.files = append(l.files, File{name, []byte(strings.Join(written, "---\n"))})
	}
	return l
}

func (r Repository) hasFile(name string) bool {
	return slices.Contains(r.Paths, path.Join(r.Files.Project, name))
}

// parts groups units by the folders that they come from, going deeper where a folder has too many.
func parts(units []*Document, depth int) map[string][]*Document {
	const rest = "main"
	byFolder := map[string][]*Document{}
	for _, d := range units {
		folder := rest
		if folders := strings.Split(d.origin(), "/"); depth < len(folders)-1 {
			folder = Name(folders[depth])
		}
		byFolder[folder] = append(byFolder[folder], d)
	}
	grouped := map[string][]*Document{}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		members := byFolder[folder]
		if folder == rest && len(members) > mostInOneFile {
			for part, inner := range partsByName(members, rest) {
				grouped[part] = append(grouped[part], inner...)
			}
			continue
		}
		if len(members) <= mostInOneFile {
			grouped[folder] = append(grouped[folder], members...)
			continue
		}
		for part, inner := range parts(members, depth+1) {
			if part == rest {
				part = folder
			} else if len(byFolder) > 1 {
				part = folder + "-" + part
			}
			grouped[part] = append(grouped[part], inner...)
		}
	}
	return grouped
}

// partsByName groups the units of one folder by the first words of their names. Those that share none go to rest.
func partsByName(units []*Document, rest string) map[string][]*Document {
	firstWord := func(d *Document) string { return strings.Split(d.Name, "-")[0] }
	count := map[string]int{}
	for _, d := range units {
		count[firstWord(d)]++
	}
	grouped := map[string][]*Document{}
	for _, d := range units {
		part := firstWord(d)
		if count[part] == 1 || count[part] == len(units) {
			part = rest
		}
		grouped[part] = append(grouped[part], d)
	}
	return grouped
}
