package tofu

import (
	"cmp"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/lazy"
	"nyl/internal/secret"
	"nyl/internal/tofu/native"
)

var (
	// excerpt captures the heading of the source that a diagnostic quotes, and its file.
	excerpt    = lazy.Regexp(`(?m)^( +on (.+?) line \d+.*):\n(?: *\d+:.*\n)+`)
	moduleFile = lazy.Regexp(`\.(?:tf|tofu)(?:\.json)?$`)
	// blockHeader captures the type, which a module has not, and the name.
	blockHeader = lazy.Regexp(`(?m)^(?:(?:resource|data) +"([^"]+)"|module) +"([^"]+)"`)
)

// masks learns an execution's secrets, and knows where each may not show.
type masks struct {
	// all is the host's masker. What it knows is hidden everywhere.
	all *secret.Masker
	// environment knows the secrets that came through env. No output may hold one, whatever its declaration.
	environment *secret.Masker
	// textOnly knows the values that are kept out of the tool's text, though an output may hold them.
	textOnly *secret.Masker
	// secretParts knows the parts of JSON secrets that are not harmless. An output may hold one only where it is released.
	secretParts *secret.Masker

	outputs driver.Outputs
	// variables is those that get a secret, whether or not they are declared sensitive.
	variables []string
	// pending is the sensitive attributes whose values the apply will make.
	pending []native.MarkedAttribute
	// parts wait to be judged until text is shown or an output is checked, since the plan has a say in that.
	parts []part
	plain plainParts
}

// masksFor takes the host's masker while that knows only the secrets of env.
func masksFor(host *secret.Masker, outputs driver.Outputs) masks {
	m := masks{all: host, environment: secret.NewMasker(), textOnly: secret.NewMasker(), secretParts: secret.NewMasker(), outputs: outputs}
	addWithCredentials(m.environment, digest.Strings(host.Values()))
	return m
}

// present makes the tool's text fit to be shown.
func (m *masks) present(text string) string {
	m.judgeParts()
	return m.textOnly.Mask(m.all.Mask(dropExcerpts(text)))
}

// holdsSecret reports whether a value holds a sensitive value, or a secret part of one.
func (m *masks) holdsSecret(value digest.Value) bool {
	m.judgeParts()
	return m.all.Holds(value) || m.secretParts.Holds(value)
}

func (m *masks) judgeParts() {
	texts := m.plain.secretAmong(m.parts)
	m.textOnly.Add(texts...)
	m.secretParts.Add(texts...)
	m.parts = nil
}

// dropExcerpts leaves only the module's own lines quoted. One from a var file,
// whatever its name, may show a value too short to be masked, or another unit's.
func dropExcerpts(text string) string {
	return excerpt().ReplaceAllStringFunc(text, func(quoted string) string {
		if parts := excerpt().FindStringSubmatch(quoted); !moduleFile().MatchString(parts[2]) {
			return parts[1] + "\n"
		}
		return quoted
	})
}

// learn makes values secret.
func (m *masks) learn(values ...digest.Value) {
	for _, document := range addWithCredentials(m.all, digest.Array(values...)) {
		m.parts = append(m.parts, partsOf("", document)...)
	}
}

// learnFromEnvironment makes values secret beyond the reach of public and nonsensitive().
func (m *masks) learnFromEnvironment(values ...digest.Value) {
	m.learn(values...)
	addWithCredentials(m.environment, digest.Array(values...))
}

// learnSource takes in text that anyone who reads the repository knows. The
// names of its blocks are needed before there is a plan, for the lines of progress.
func (m *masks) learnSource(text string) {
	m.plain.source = text
	for _, header := range blockHeader().FindAllStringSubmatch(text, -1) {
		m.spare(cmp.Or(header[1], "module") + "." + header[2])
	}
}

// spare keeps the names in addresses readable, both as they are and as a diff's headings quote them.
func (m *masks) spare(names ...string) {
	for _, name := range names {
		name = strings.TrimPrefix(name, "data.")
		heading := `"` + strings.Replace(name, ".", `" "`, 1) + `"`
		m.all.Spare(name, heading)
		m.textOnly.Spare(name, heading)
	}
}

// learnPlan takes in a saved plan's secrets.
func (m *masks) learnPlan(saved *native.Plan) {
	for name, declared := range m.outputs {
		if declared.Sensitive {
			saved.MarkOutput(name)
		}
	}
	for _, name := range m.variables {
		saved.MarkVariable(name)
		m.learnFromEnvironment(saved.Variables[name].Value)
	}
	m.learnPlanned(saved.Secrets())
	m.learnPlanned(saved.Rotated(m.all))
	m.spare(saved.Names()...)
	m.plain.updates, m.pending = saved.PlainUpdates(), saved.PendingAttributes()
}

func (m *masks) learnPlanned(secrets native.Secrets) {
	m.learn(secrets.Sensitive...)
	m.textOnly.AddValue(digest.Array(secrets.Released...))
}

// learnState takes in what the state marks sensitive, and the outputs that the unit does.
func (m *masks) learnState(state *native.State) {
	m.learn(state.Secrets()...)
	if len(m.pending) > 0 {
		for _, attribute := range state.MarkedAttributes(m.pending) {
			m.learn(attribute.Value)
		}
	}
	for name, declared := range m.outputs {
		if declared.Sensitive {
			m.learn(state.Outputs[name].Value)
		}
	}
}
