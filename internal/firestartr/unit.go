package firestartr

import (
	"cmp"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/proposal"
)

// The limits of a manifest's metadata.
const (
	longestDescription = 1000
	longestAnnotation  = 4000
)

// unitDocuments returns a unit for each claim, with as many of its variants as nyl's own can stand for.
func unitDocuments(r proposal.Repository, workspaces []*workspace) (documents []*proposal.Document) {
	kind := cmp.Or(r.Kind, defaultKind)
	byWorkspace := map[*workspace]*proposal.Document{}
	for _, w := range workspaces {
		spec := withoutEmpty([]proposal.Field{
			{Name: "source", Value: proposal.Literal(w.code.source)},
			{Name: "extraFiles", Value: w.code.extraFiles(r.Files)},
			{Name: "context", Value: w.context()},
			{Name: "backend", Value: proposal.Literal(w.backend.stateSettings(w.stateKey)), Comment: "The claim's tfStateKey, which locates the state."},
			{Name: "variables", Value: digest.Object(w.variables)},
			{Name: "outputs", Value: w.outputs(workspaces)},
			{Name: "env", Value: proposal.Literal(env(nil, w.secrets))},
			w.policy(),
			{Name: "sync", Value: syncOver(r.Defaults[kind].Field("sync"), w.sync())},
		})
		if parent := byWorkspace[w.parent]; parent != nil && w.joinAsVariant(parent, spec) {
			continue
		}
		byWorkspace[w] = &proposal.Document{
			Kind: kind, Name: w.unit, From: place(r.Files.Display(w.claim.path), w.name), Spec: spec, Findings: w.findings,
			Description: shorten(w.claim.Field("description").Text, longestDescription), Annotations: w.annotations(),
		}
		documents = append(documents, byWorkspace[w])
	}
	return documents
}

func (w *workspace) context() digest.Value {
	context := object("backend", w.backend.name)
	var providers []string
	for _, c := range w.providers {
		providers = append(providers, c.name)
	}
	if providers == nil {
		return context
	}
	return context.With("providers", digest.Strings(providers))
}

// outputs declares only what another claim reads, since nyl records each declared output in Git.
// A claim and those of its variants that have the same files declare the same ones.
func (w *workspace) outputs(readers []*workspace) digest.Value {
	outputs := map[string]digest.Value{}
	for _, reader := range readers {
		for _, r := range reader.reads {
			if cmp.Or(r.producer.parent, r.producer) != cmp.Or(w.parent, w) || !r.producer.settings.Field("files").Value().Equal(w.settings.Field("files").Value()) {
				continue
			}
			outputs[r.output] = object("type", "any")
			if w.code.module != nil && w.code.module.Outputs[r.output].Sensitive {
				outputs[r.output] = outputs[r.output].With("sensitive", digest.Bool(true))
			}
		}
	}
	return digest.Object(outputs)
}

func (w *workspace) annotations() map[string]string {
	annotations := map[string]string{}
	for _, field := range w.claim.Fields() {
		if field.IsScalar() && slices.Contains([]string{"owner", "system", "lifecycle", "resourceType"}, field.Name) {
			annotations[field.Name] = shorten(field.Text, longestAnnotation)
		}
	}
	for _, field := range w.claim.Field("annotations").Fields() {
		annotations[field.Name] = shorten(field.Text, longestAnnotation)
	}
	return annotations
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
