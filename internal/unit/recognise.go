package unit

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/unit/exact"
)

const (
	projectGroup = "gitops.nyl"
	unitsGroup   = "units." + projectGroup

	kindEnvironment    = "Environment"
	kindProviderConfig = "ProviderConfig"
	kindRunner         = "Runner"
)

func apiVersionOf(kind string) string {
	if kind == kindEnvironment || kind == kindProviderConfig || kind == kindRunner {
		return projectGroup + "/v1"
	}
	return unitsGroup + "/v1"
}

func kindNames(kinds []driver.Info) []string {
	names := []string{kindEnvironment, kindProviderConfig, kindRunner}
	for _, info := range kinds {
		names = append(names, string(info.Kind))
	}
	return sortedSet(names)
}

func unknownKind(kind string, known []string) finding.Finding {
	return finding.Errorf(CodeKind, "unknown kind %q", kind).WithHint("%s", finding.Suggest(kind, known))
}

// heading is the top-level fields that say whose a document is.
type heading struct {
	apiVersion, kind string
	hasBody          bool
}

func (h *heading) note(key, value string) {
	switch key = strings.ToLower(key); {
	case key == "kind":
		h.kind = value
	case key == "metadata" || key == "spec":
		h.hasBody = true
	case key == "apiversion", h.apiVersion == "" && near(key, "apiversion", 2):
		h.apiVersion = value
	}
}

func headingOf(root exact.Node) heading {
	var h heading
	for _, field := range root.Fields() {
		if field.IsMap() {
			field.Text = "{}" // a template's {{ … }} reads as a map
		}
		h.note(field.Name, field.Text)
	}
	return h
}

func near(a, b string, distance int) bool {
	return len(a) <= len(b)+distance && levenshtein.Distance(a, b, nil) <= distance
}

var noGroup = lazy.Regexp(`^(?:(?:units|gitops|(?:units\.)?gitops)/)?(?:v?[0-9]*)$`)

// isOurs reports whether a document is plainly meant for nyl. Other tools have
// kinds of the same names, so a kind never outweighs another tool's API group.
func (h heading) isOurs(kinds []string) bool {
	apiVersion := strings.ToLower(strings.TrimSpace(h.apiVersion))
	group := apiVersion
	if last := strings.LastIndexByte(apiVersion, '/'); last >= 0 {
		group = apiVersion[:last]
	}
	switch {
	case strings.Contains(apiVersion, projectGroup), strings.HasSuffix("."+group, ".nyl"):
		return true
	case strings.Contains(group, "nyl."), near(group, projectGroup, 2), near(group, unitsGroup, 4):
		return finding.Nearest(h.kind, kinds) != ""
	default:
		// Runner is too common a word to claim a document by itself.
		return h.hasBody && !strings.EqualFold(h.kind, kindRunner) && noGroup().MatchString(apiVersion) &&
			slices.ContainsFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, h.kind) })
	}
}

var (
	blockField = lazy.Regexp(`^["']?(\w+)["']?\s*[:=]\s*["']?([^\s"',#]*)`)
	// mangledHeading is nyl's apiVersion with a slip at the colon.
	mangledHeading = lazy.Regexp(`^api\S*\s+\S*\.nyl/`)
	flowField      = lazy.Regexp(`["']?(\w+)["']?\s*:\s*["']?([^\s"',}]*)`)
)

// looksOurs says, without parsing, whether a text has a document for nyl. It reads
// only the outermost lines of each document, so neither a comment nor a manifest
// that is quoted inside another tool's file counts.
func looksOurs(text string, kinds []string) bool {
	var h heading
	outermost := -1
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimPrefix(line, "\uFEFF")
		if strings.HasPrefix(line, "---") {
			if h.isOurs(kinds) {
				return true
			}
			h, outermost = heading{}, -1
		}
		content := strings.TrimLeft(line, " \t\u00A0-[{")
		indent := len(line) - len(content)
		if content == "" || content[0] == '#' || outermost >= 0 && indent > outermost {
			continue
		}
		if mangledHeading().MatchString(content) {
			return true
		}
		fields := blockField().FindAllStringSubmatch(content, 1)
		if outermost < 0 && fields != nil {
			if outermost = indent; strings.Contains(line[:indent], "{") {
				fields = flowField().FindAllStringSubmatch(content, 3)
			}
		}
		for _, field := range fields {
			// A second apiVersion may be that of a document that lacks its ---.
			if field[1] == "apiVersion" && h.apiVersion != "" && h.isOurs(kinds) {
				return true
			}
			h.note(field[1], field[2])
		}
	}
	return h.isOurs(kinds)
}

// IsManifest reports whether a file holds, or is plainly meant to hold, a
// document for nyl. Without kinds, a unit is known by its apiVersion alone.
func IsManifest(content []byte, kinds ...driver.Info) bool {
	documents, faults := recognise("", exact.Decode(content), kindNames(kinds))
	return len(documents)+len(faults) > 0
}

// document is one well-formed document for nyl.
type document struct {
	kind, name string
	labels     map[string]string
	about      About
	position   finding.Position
	written    exact.Node
}

const hintExclude = "if the file is not meant for nyl, list it in project.exclude"

// recognise returns a file's documents for nyl. A file that has none and is not
// meant to have any gives no fault, whatever it holds.
func recognise(file, text string, kinds []string) ([]*document, finding.List) {
	if !strings.Contains(text, projectGroup) && !looksOurs(text, kinds) {
		return nil, nil
	}
	parsed, broken := exact.ParseYAML(file, text)
	ours := func(n exact.Node) bool { return headingOf(n).isOurs(kinds) }
	isManifest := slices.ContainsFunc(parsed, func(d exact.Document) bool { return ours(d.Root) })
	r := report{faults: broken}
	var documents []*document
	for _, d := range parsed {
		switch {
		case ours(d.Root) && d.Faults != nil:
			r.add(d.Faults...)
		case ours(d.Root):
			if read := r.document(d.Root, kinds); read != nil {
				documents = append(documents, read)
			}
		case slices.ContainsFunc(d.Root.Items(), ours), slices.ContainsFunc(d.Root.Field("items").Items(), ours):
			isManifest = true
			r.add(finding.Errorf(CodeKind, "documents for nyl stand in a list").
				WithHint("write each as a document of its own, with --- between them").At(d.Root.Position))
		case isManifest && d.Root.Exists() && headingOf(d.Root).apiVersion == "":
			r.add(finding.Errorf(CodeKind, "this document has no apiVersion").
				WithHint("add one, or remove the --- that cuts it off from the document before").At(d.Root.Position))
		}
	}
	switch {
	case isManifest:
		return documents, r.faults
	case !looksOurs(text, kinds):
		return nil, nil
	case broken != nil:
		return nil, broken
	}
	return nil, finding.List{finding.Errorf(CodeKind, "the file looks like a manifest, but holds no document with an apiVersion and a kind").
		WithHint("write each field as `name: value`, with the space; %s", hintExclude).At(finding.Position{File: file, Line: 1})}
}
