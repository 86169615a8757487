package tofu

import (
	"regexp"

	"nyl/internal/secret"
	"nyl/internal/tofu/native"
)

var (
	// excerpt captures the heading of the source that a diagnostic quotes, and its file.
	excerpt    = regexp.MustCompile(`(?m)^( +on (.+?) line \d+.*):\n(?: *\d+:.*\n)+`)
	moduleFile = regexp.MustCompile(`\.(?:tf|tofu)(?:\.json)?$`)
)

// masks is what an execution knows of its secrets, beside the host's masker.
type masks struct {
	// variables is those that get a secret, whether or not they are declared sensitive.
	variables []string
	// textOnly knows the values that are kept out of the tool's text, though an output may hold them.
	textOnly *secret.Masker
}

func newMasks() masks { return masks{textOnly: secret.NewMasker()} }

// present makes the tool's text fit to be shown.
func (e *execution) present(text string) string {
	return e.masks.textOnly.Mask(e.host.Masker.Mask(dropExcerpts(text)))
}

// dropExcerpts leaves only the module's own lines quoted. One from a var file,
// whatever its name, may show a value too short to be masked, or another unit's.
func dropExcerpts(text string) string {
	return excerpt.ReplaceAllStringFunc(text, func(quoted string) string {
		if parts := excerpt.FindStringSubmatch(quoted); !moduleFile.MatchString(parts[2]) {
			return parts[1] + "\n"
		}
		return quoted
	})
}

// learnPlan tells the maskers of a saved plan's secrets.
func (e *execution) learnPlan(saved *native.Plan) {
	for name, declared := range e.request.Outputs {
		if declared.Sensitive {
			saved.MarkOutput(name)
		}
	}
	for _, name := range e.masks.variables {
		saved.MarkVariable(name)
	}
	e.learnPlanned(saved.Secrets())
	e.learnPlanned(saved.Rotated(e.host.Masker))
}

func (e *execution) learnPlanned(secrets native.Secrets) {
	e.learn(secrets.Sensitive...)
	for _, value := range secrets.Released {
		e.masks.textOnly.AddValue(value)
	}
}

// learnState masks what the state marks sensitive, and the outputs that the unit does.
func (e *execution) learnState(state *native.State) {
	e.learn(state.Secrets()...)
	for name, declared := range e.request.Outputs {
		if declared.Sensitive {
			e.learn(state.Outputs[name].Value)
		}
	}
}
