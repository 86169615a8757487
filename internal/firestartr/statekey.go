package firestartr

import (
	"cmp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/lazy"
	"nyl/internal/unit/exact"
)

const hintRendered = "add --rendered with the folder or file that has Firestartr's resources"

var (
	keyInName         = lazy.Regexp(`-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12,})$`)
	notInResourceName = lazy.Regexp(`[^a-z0-9-]`)
)

// locate finds the state's key. Firestartr keeps the key of a rendered resource
// whatever the claim says later, so the two must agree where both are at hand.
func (w *workspace) locate(resources []document) {
	written := w.settings.Field("tfStateKey")
	w.stateKey = written.Text
	keyAt := written.Position
	for _, resource := range resources {
		key := renderedKey(resource.Node)
		if key == "" || !w.isRenderedAs(resource.Node, key) {
			continue
		}
		at := resource.Field("metadata", "name").Position
		if w.stateKey != "" && w.stateKey != key {
			w.refuse(refusal(keyAt, "its tfStateKey is %s here, but %s in %s", w.stateKey, key, at).
				WithHint("find out which is in use, and correct or remove the other"))
		}
		w.stateKey, keyAt = key, at
		w.takeContext(resource.Field("spec", "context"))
	}
	if strings.TrimSpace(w.stateKey) == "" {
		w.refuse(refusal(w.position(), "it has no tfStateKey of its own, and no rendered %s was found for it", kindRendered).
			WithHint("%s, or copy that resource's tfStateKey into the claim", hintRendered))
	}
}

func renderedKey(resource exact.Node) string {
	named := ""
	if match := keyInName().FindStringSubmatch(resource.Field("metadata", "name").Text); match != nil {
		named = match[1]
	}
	return cmp.Or(resource.Field("spec", "firestartr", "tfStateKey").Text, named)
}

// isRenderedAs goes by the annotation that names the claim. A claim's variants
// have the same one, so they differ by their names, as do resources that lack it.
func (w *workspace) isRenderedAs(resource exact.Node, key string) bool {
	annotation := func(name string) string {
		return resource.Field("metadata", "annotations", "firestartr.dev/"+name).Text
	}
	normalised := strings.Trim(notInResourceName().ReplaceAllString(strings.ToLower(w.workspaceName()), "-"), "-")
	named := resource.Field("metadata", "name").Text == normalised+"-"+key
	switch claim, isVariant := annotation("claim-ref"), annotation("variant-of") != ""; {
	case claim == "":
		return named
	case isVariant != (w.parent != nil):
		return false
	case claim == kindClaim+"/"+w.name && !isVariant:
		return true
	default:
		isOwn := claim == kindClaim+"/"+w.name || claim == kindClaim+"/"+w.claim.Field("name").Text
		return isOwn && (named || annotation("external-name") == w.name)
	}
}

// takeContext serves a claim that leaves its context to the platform that it is rendered for.
func (w *workspace) takeContext(rendered exact.Node) {
	backend, own := rendered.Field("backend", "ref"), w.settings.Field("context")
	switch written := own.Field("backend", "name"); {
	case !backend.Exists():
		return
	case !written.Exists():
		own = own.With("backend", backend)
	case written.Text != backend.Field("name").Text:
		w.refuse(refusal(written.Position, "its backend is %q here, but %q in %s", written.Text, backend.Field("name").Text, backend.Position).
			WithHint("find out which is in use, and correct the other"))
	}
	if !own.Field("providers").Exists() {
		providers := exact.Node{Type: digest.TypeArray}
		for _, provider := range rendered.Field("providers").Items() {
			providers.Children = append(providers.Children, provider.Field("ref"))
		}
		own = own.With("providers", providers)
	}
	w.settings = w.settings.With("context", own)
}

// refuseDuplicates refuses both of two workspaces with one name or one key, since either could be the copy.
func refuseDuplicates(all []*workspace) {
	for _, w := range all {
		if i := slices.IndexFunc(all, func(other *workspace) bool { return other != w && other.name == w.name }); i >= 0 {
			w.refuse(refusal(w.position(), "the claim or variant at %s has the same name", all[i].position()).WithHint("remove or rename one of them"))
		}
		if i := slices.IndexFunc(all, func(other *workspace) bool { return other != w && other.stateKey == w.stateKey }); i >= 0 {
			w.refuse(refusal(w.position(), "claim %s at %s has the same tfStateKey", all[i].name, all[i].position()).WithHint("give each the key of its own state"))
		}
	}
}
