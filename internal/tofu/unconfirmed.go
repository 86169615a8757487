package tofu

import (
	"fmt"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/secret"
	"nyl/internal/tofu/native"
)

var (
	diagnosticStart = lazy.Regexp(`(?m)^(?:Error|Warning): `)
	// diagnosticSubject captures the address that a diagnostic is about, and takes in the source that it quotes.
	diagnosticSubject = lazy.Regexp(`(?m)^  with (.+),\n(?: +\S.*\n?)*`)
	// lostAnswer is an error that leaves open whether the request was carried out.
	lostAnswer = lazy.Regexp(`(?i)cancell?ed|interrupt|deadline|time[d -]*out|\bEOF\b|broken pipe|` +
		`connection (?:was )?(?:reset|refused|closed|aborted|lost)|closed (?:network |idle )?connection|bad connection|` +
		`forcibly closed|unreachable|no route to host|request send failed|stream error|GOAWAY|transport|` +
		`plugin|rpc error|panic|waiting for|polling|inconsistent result|invalid result|deserializ|unmarshal|` +
		`internal ?(?:server ?)?(?:error|failure)|bad gateway|(?:code|status|error|HTTP)\W{0,3}50[024]\b`)
)

// createProgress follows the creates in the output of an apply.
type createProgress struct {
	// completed has every address whose create began.
	completed map[string]bool
	// interrupted says that the tool got a signal, from nyl or from elsewhere.
	interrupted bool
}

func (p *createProgress) note(line string) {
	if p.completed == nil {
		p.completed = map[string]bool{}
	}
	if address, began := strings.CutSuffix(line, ": Creating..."); began {
		p.completed[address] = false
	} else if address, _, done := strings.Cut(line, ": Creation complete after "); done {
		p.completed[address] = true
	}
	p.interrupted = p.interrupted || strings.HasPrefix(line, "Interrupt received")
}

// failedApply is all that tells how far the creates of a failed apply came.
type failedApply struct {
	createProgress
	stderr string
	// state is what the backend holds now. It is nil if that is not known.
	state *native.State
	// stateLost says that what the tool did is in no state, saved or rescued.
	stateLost bool
}

// unconfirmed returns the creates that may have made an object of which no state knows.
func (a failedApply) unconfirmed(creates []native.Create) []native.Create {
	if a.state != nil {
		creates = a.state.Lacks(creates, !a.stateLost)
	}
	refused := refusals(a.stderr)
	return slices.DeleteFunc(slices.Clone(creates), func(c native.Create) bool {
		completed, began := a.completed[c.Address]
		if a.stateLost {
			return !began
		}
		return !began || completed || refused[c.Address] && !a.interrupted
	})
}

// refusals says, of each address that has errors, whether all of them are definite answers.
func refusals(stderr string) map[string]bool {
	definite := map[string]bool{}
	headings := diagnosticStart().FindAllString(stderr, -1)
	for i, diagnostic := range diagnosticStart().Split("\n"+stderr, -1)[1:] {
		subject := diagnosticSubject().FindStringSubmatch(diagnostic)
		if subject == nil || headings[i] != "Error: " {
			continue
		}
		message := strings.Join(strings.Fields(strings.Replace(diagnostic, subject[0], "", 1)), " ")
		soFar, seen := definite[subject[1]]
		definite[subject[1]] = (soFar || !seen) && !lostAnswer().MatchString(message)
	}
	return definite
}

func unconfirmedFinding(creates []native.Create, masker *secret.Masker, selection string) finding.Finding {
	const mostNamed = 50
	var addresses []string
	for _, create := range creates[:min(len(creates), mostNamed)] {
		addresses = append(addresses, create.MaskedAddress(masker))
	}
	if more := len(creates) - mostNamed; more > 0 {
		addresses = append(addresses, fmt.Sprintf("and %d more", more))
	}
	return finding.Errorf(driver.CodeCreateUnconfirmed, "a create began and was not confirmed, so the object may exist although no state knows it: %s",
		strings.Join(addresses, ", ")).
		WithHint("look for each object; delete it, or take it in with an import block. Then review `nyl plan %s`", selection)
}
