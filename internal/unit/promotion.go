package unit

import (
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// Promotion says that an environment takes only the commits that another has proven.
type Promotion struct {
	From EnvironmentName `json:"from"`
	// Soak is how long each key must have stood there.
	Soak Duration `json:"soak,omitempty"`
}

func (r *report) promotion(n exact.Node) *Promotion {
	if !n.IsMap() {
		return nil
	}
	return &Promotion{From: EnvironmentName(n.Field("from").Text), Soak: r.span(n.Field("soak"))}
}

// writtenPromotion returns an environment's promotion with its placeholders filled. It resolves none of its units.
func (p *Project) writtenPromotion(name EnvironmentName) exact.Node {
	environment, ok := p.environments[name]
	if !ok || !environment.document.spec().Field("promotion").Exists() {
		return exact.Node{}
	}
	return new(declaration).readSpec(environment.document.spec(), &filler{environment: environment.document.name}).Field("promotion")
}

// Promotion returns an environment's rule, or nil. It does not check it.
func (p *Project) Promotion(name EnvironmentName) *Promotion {
	return new(report).promotion(p.writtenPromotion(name))
}

// PromotesFrom reports whether any environment takes its commits from this one.
func (p *Project) PromotesFrom(name EnvironmentName) bool {
	for other := range p.environments {
		if rule := p.Promotion(other); rule != nil && rule.From == name {
			return true
		}
	}
	return false
}

// checkPromotion reports a from that names no environment, or that leads back to its own.
func (p *Project) checkPromotion(r *report, name EnvironmentName) {
	from := p.writtenPromotion(name).Field("from")
	if !isKnownText(from) {
		return
	}
	if _, known := p.environments[EnvironmentName(from.Text)]; !known && !p.incomplete {
		r.check(from, p.unknownEnvironment(EnvironmentName(from.Text)))
	}
	chain := []string{string(name)}
	rule := p.Promotion(name)
	for ; rule != nil && !slices.Contains(chain, string(rule.From)); rule = p.Promotion(rule.From) {
		chain = append(chain, string(rule.From))
	}
	if rule == nil || rule.From != name {
		return
	}
	// It is told from its first member by name, so that it reads the same from each.
	first := slices.Index(chain, slices.Min(chain))
	r.add(finding.Errorf(CodeCycle, "environments are promoted from each other in a cycle: %s", strings.Join(slices.Concat(chain[first:], chain[:first+1]), " from ")).
		WithHint("remove promotion from the one that gets a commit first").At(p.writtenPromotion(EnvironmentName(chain[first])).Field("from").Position))
}
