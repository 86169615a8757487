package proposal

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/lazy"
)

// provisionalLead starts the first line of a provisional document.
const provisionalLead = "# nyl replaces this when it finds out more, unless you edit it. Checksum: "

// sealed puts a line before a document's text, by which a later run can tell that nobody has edited it.
func sealed(text string) string {
	const digits = 8
	return provisionalLead + digest.OfBytes([]byte(text)).Hex()[:digits] + "\n" + text
}

// untouched returns the document of a text that is as sealed left it.
func untouched(text string) (Existing, bool) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	var head struct {
		Kind     driver.Kind
		Metadata struct{ Name string }
	}
	if _, rest, _ := strings.Cut(text, "\n"); sealed(rest) != text || yaml.Unmarshal([]byte(rest), &head) != nil {
		return Existing{}, false
	}
	return Existing{Kind: head.Kind, Name: head.Metadata.Name}, true
}

func (e Existing) isAmong(all []Existing) bool {
	return slices.ContainsFunc(all, func(other Existing) bool { return other.Kind == e.Kind && other.Name == e.Name })
}

// revision takes provisional documents out of a file. It removes the file if nothing is left.
type revision struct{ path, before, after string }

var separator = lazy.Regexp(`(?m)^---\r?\n`)

// withdraw makes the repository look as if its untouched provisional documents had never been written.
func (r *Repository) withdraw() {
	texts := r.provisionalFiles()
	var found []Existing
	for _, file := range texts {
		for _, text := range separator().Split(string(file.Content), -1) {
			if document, ok := untouched(text); ok {
				found = append(found, document)
			}
		}
	}
	// Without its environment a unit would count as removed. Without any, the implied one would select them all.
	var staying []Existing
	for _, e := range r.Existing {
		if !e.isAmong(found) {
			staying = append(staying, e)
		}
	}
	hasUnits := slices.ContainsFunc(staying, func(e Existing) bool { return isUnit(e.Kind) })
	hasEnvironment := slices.ContainsFunc(staying, func(e Existing) bool { return e.Kind == KindEnvironment })
	for _, e := range r.Existing {
		isNeeded := e.Kind == KindEnvironment && (hasUnits && !hasEnvironment ||
			slices.ContainsFunc(staying, func(other Existing) bool { return slices.Contains(other.environments, e.Name) }))
		if e.isAmong(found) && !isNeeded {
			r.Withdrawn = append(r.Withdrawn, e)
		}
	}
	r.Existing = slices.DeleteFunc(r.Existing, func(e Existing) bool { return e.isAmong(r.Withdrawn) })
	for _, file := range texts {
		if after := r.lessWithdrawn(string(file.Content)); after != string(file.Content) {
			r.revisions = append(r.revisions, revision{file.Path, string(file.Content), after})
		}
	}
}

func (r Repository) provisionalFiles() (files []File) {
	for _, name := range r.Paths {
		if ending := path.Ext(name); ending != ".yaml" && ending != ".yml" {
			continue
		}
		if info, err := fs.Lstat(r.Disk, name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if content, _ := fs.ReadFile(r.Disk, name); strings.Contains(string(content), provisionalLead) {
			files = append(files, File{name, content})
		}
	}
	return files
}

// lessWithdrawn keeps every byte of the other documents.
func (r Repository) lessWithdrawn(content string) string {
	var kept strings.Builder
	separators, hasKept := separator().FindAllString(content, -1), false
	for i, text := range separator().Split(content, -1) {
		if document, ok := untouched(text); ok && document.isAmong(r.Withdrawn) {
			continue
		}
		if hasKept {
			kept.WriteString(separators[i-1])
		}
		kept.WriteString(text)
		hasKept = true
	}
	return kept.String()
}

// isTaken reports whether a path will hold something after the revisions.
func (r Repository) isTaken(name string) bool {
	return exists(r.Disk, name) && !slices.ContainsFunc(r.revisions, func(v revision) bool { return v.path == name && v.after == "" })
}
