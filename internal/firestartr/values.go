package firestartr

import (
	"regexp"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/proposal"
	"nyl/internal/tofu/config"
	"nyl/internal/unit/exact"
)

var (
	// outputReference captures a claim and one of its outputs.
	outputReference = lazy.Regexp(`(?i)\$\{\{\s*tfworkspace:([\w.-]+):outputs\.([\w.-]+)\s*\}\}`)
	// secretReference captures a SecretsClaim and its key in either spelling, or a bare name.
	secretReference = lazy.Regexp(`(?i)\$\{\{\s*secret:([\w.-]+)\.([\w.-]+)\s*\}\}|^ref:secretsclaim:([\w.-]+):([\w.-]+)$|\$\{\{\s*secrets\.([\w.-]+)\s*\}\}`)
)

// values is what becomes of a workspace's values.
type values struct {
	variables map[string]digest.Value
	// secrets is the unit's env.secrets.
	secrets map[string]string
	reads   []read
}

// read is a use of another workspace's output.
type read struct {
	producer *workspace
	output   string
	at       finding.Position
}

func (w *workspace) translateValues(all []*workspace) {
	w.variables, w.secrets = map[string]digest.Value{}, map[string]string{}
	written := w.settings.Field("values")
	if written.Exists() && !written.IsMap() {
		w.refuse(refusal(written.Position, "its values are not a map"))
	}
	overridden := w.code.setByFiles()
	for _, value := range written.Fields() {
		if slices.Contains(overridden, value.Name) {
			continue
		}
		if key := w.secretKey(value); key != "" {
			w.secrets["TF_VAR_"+value.Name] = key
			continue
		}
		w.checkKeys(value)
		w.variables[value.Name] = mapScalars(value.Value(), func(scalar digest.Value) digest.Value {
			if scalar.Type() != digest.TypeString {
				return scalar
			}
			return proposal.Literal(w.translateText(scalar.Text(), value.Position, all))
		})
	}
}

// checkKeys finds a map of the user's that nyl would take for a reference.
func (w *workspace) checkKeys(value exact.Node) {
	value.Walk(func(_ []string, n exact.Node) bool {
		if n.Name == "fromUnit" || n.Name == "fromExpression" {
			w.note(obstacle(n.Position, "nyl would read the key %s in value %q as a reference", n.Name, value.Name).WithHint("give that value through varFiles"))
		}
		return true
	})
}

// secretKey returns the key in the secrets provider for a value that must stay out of the manifest, or "".
func (w *workspace) secretKey(value exact.Node) string {
	if match := secretReference().FindStringSubmatch(value.Text); match != nil && match[0] == strings.TrimSpace(value.Text) {
		return strings.Join(slices.DeleteFunc(match[1:], func(part string) bool { return part == "" }), "/")
	}
	key := w.unit + "/" + value.Name
	if w.parent != nil && w.parent.settings.Field("values", value.Name).Value().Equal(value.Value()) {
		key = w.parent.unit + "/" + value.Name
	}
	readsOutput := holds(value, outputReference())
	switch isCredential := looksSecret(value.Name, withoutReferences(value.Value())); {
	case holds(value, secretReference()), isCredential && readsOutput:
		w.note(obstacle(value.Position, "a secret is only a part of value %q, and nyl gives a secret only to a whole variable", value.Name).
			WithHint("store the whole value as the secret %s, or give the part a variable of its own", key))
	case isCredential, !readsOutput && w.code.keepsSecret(value.Name) && !config.IsEmpty(value.Value()):
		w.note(remark(value.Position, "value %q seems to be secret, so it is not copied", value.Name).
			WithHint("store it as the secret %s; if it is none, move it from env.secrets to variables", key))
	default:
		return ""
	}
	return key
}

func holds(value exact.Node, pattern *regexp.Regexp) (found bool) {
	value.Walk(func(_ []string, n exact.Node) bool {
		found = found || pattern.MatchString(n.Text)
		return !found
	})
	return found
}

// withoutReferences leaves of a text with references only a piece that is a credential by its form.
func withoutReferences(value digest.Value) digest.Value {
	return mapScalars(value, func(scalar digest.Value) digest.Value {
		pieces := outputReference().Split(scalar.Text(), -1)
		if len(pieces) < 2 {
			return scalar
		}
		for _, piece := range pieces {
			if config.HasSecretForm(piece) {
				return digest.String(piece)
			}
		}
		return digest.Bool(false)
	})
}

// translateText returns a text as it is, as a fromUnit, or as a fromExpression.
func (w *workspace) translateText(text string, at finding.Position, all []*workspace) digest.Value {
	matches := outputReference().FindAllStringSubmatch(text, -1)
	if matches == nil {
		return digest.String(text)
	}
	pieces := outputReference().Split(text, -1)
	if strings.TrimSpace(text) == matches[0][0] {
		pieces[0] = "" // Firestartr drops the space before a lone reference, but not that after it
	}
	var template strings.Builder
	for i, match := range matches {
		index := slices.IndexFunc(all, func(other *workspace) bool { return other.name == match[1] })
		if index < 0 {
			w.refuse(refusal(at, "it reads an output of claim %s, which was not found", match[1]).WithHint("add that claim, or correct the name"))
			return digest.String(text)
		}
		producer, output := all[index], match[2]
		w.reads = append(w.reads, read{producer, output, at})
		if slices.Equal(pieces, []string{"", ""}) {
			return digest.Object(nil).With("fromUnit", object("unit", producer.unit).With("output", digest.String(output)))
		}
		template.WriteString(beforeInterpolation(pieces[i]) + "${unit" + attribute(producer.unit) + attribute(output) + "}")
	}
	return object("fromExpression", `"`+template.String()+escapeLiteral(pieces[len(matches)])+`"`)
}

// refuseReaders leaves out whatever needs a claim that is left out, so that one later run adds them all.
func refuseReaders(all []*workspace) {
	for changed := true; changed; {
		changed = false
		for _, w := range all {
			for _, r := range w.reads {
				if w.refused == nil && !r.producer.hasUnit() {
					w.refuse(refusal(r.at, "it reads an output of claim %s, which is left out", r.producer.name).WithHint("deal with that claim"))
					changed = true
				}
			}
		}
	}
}
