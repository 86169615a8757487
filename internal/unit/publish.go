package unit

import (
	"slices"

	"nyl/internal/lazy"
	"nyl/internal/unit/exact"
)

// Publish says where a unit's recorded outputs are kept for others to read.
type Publish struct {
	Secret SecretName `json:"secret,omitzero"`
}

// SecretName names a Kubernetes Secret. The zero SecretName names none.
type SecretName struct {
	// Context is empty for the kubeconfig's current one, or the cluster that nyl runs in.
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// IsZero reports whether it names no Secret.
func (s SecretName) IsZero() bool { return s == SecretName{} }

func (s SecretName) String() string { return s.Namespace + "/" + s.Name }

// The names that Kubernetes takes.
var (
	objectName = lazy.Regexp(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	secretKey  = lazy.Regexp(`^\.?[-\w][-.\w]*$`)
)

const longestObjectName = 253

func (r *report) checkNamespace(n exact.Node) {
	if isKnownText(n) && !namespaceSyntax().MatchString(n.Text) {
		r.invalid(n, "use at most 63 lower-case letters, digits and -", "%q can't name a Kubernetes namespace", n.Text)
	}
}

func (r *report) publish(spec exact.Node) Publish {
	secret := spec.Field("publish", "secret")
	if !secret.IsMap() {
		return Publish{}
	}
	namespace, name := secret.Field("namespace"), secret.Field("name")
	r.checkNamespace(namespace)
	if isKnownText(name) && (!objectName().MatchString(name.Text) || len(name.Text) > longestObjectName) {
		r.invalid(name, "use at most 253 lower-case letters, digits, and inner hyphens and dots", "%q can't name a Secret", name.Text)
	}
	outputs := spec.Field("outputs")
	recorded := slices.DeleteFunc(slices.Clone(outputs.Fields()), func(output exact.Node) bool { return output.Field("sensitive").IsTrue() })
	if len(recorded) == 0 && !isUnfilled(outputs) {
		r.invalid(secret, "declare one under outputs; a sensitive output is never recorded, so it is not published either", "publish needs a recorded output")
	}
	for _, output := range recorded {
		if !secretKey().MatchString(output.Name) {
			r.invalid(output, "use ASCII letters, digits, hyphens and underscores", "the output %q can't be a key of a Secret", output.Name)
		}
	}
	return Publish{Secret: SecretName{Context: secret.Field("context").Text, Namespace: namespace.Text, Name: name.Text}}
}
