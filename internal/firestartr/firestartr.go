// Package firestartr proposes a unit for each of Firestartr's TFWorkspaceClaims,
// on the state that the claim has now. It runs nothing and copies no secret. A
// claim whose state it can't locate for certain gets no unit at all.
package firestartr

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/words"
)

// defaultKind is the tool that Firestartr runs.
const defaultKind driver.Kind = "OpenTofu"

const secretsFile = "secrets.enc.yaml"

// Options is what the importer takes beside proposal.Options.
type Options struct {
	// Rendered is files and folders of this machine with Firestartr's Kubernetes resources.
	Rendered []string
}

// Find is a proposal.Finder.
func (o Options) Find(_ context.Context, r proposal.Repository) (proposal.Proposal, error) {
	found, err := readDocuments(r, o.Rendered)
	if err != nil {
		return proposal.Proposal{}, err
	}
	all := found.workspaces()
	if len(all) == 0 {
		return proposal.Proposal{}, append(found.faults, finding.Errorf(CodeInput, "no YAML file of the project holds a %s", kindClaim).
			WithHint("run `nyl import firestartr` in the repository of your claims"))
	}
	nameUnits(r, all)
	configs := newProviderConfigs(r, found.providerConfigs)
	for _, w := range all {
		w.locate(found.rendered)
		w.findConfigs(configs)
	}
	refuseDuplicates(all)
	for _, w := range all {
		w.readModule(r, all)
		w.translateValues(all)
	}
	refuseReaders(all)

	findings := slices.Concat(found.faults, refusals(all))
	if !slices.ContainsFunc(all, (*workspace).hasUnit) {
		return proposal.Proposal{}, findings
	}
	for i, f := range findings {
		findings[i] = f.AsWarning()
	}
	added := slices.DeleteFunc(slices.Clone(all), func(w *workspace) bool { return w.imported || !w.hasUnit() })
	p := proposal.Proposal{Findings: findings, Documents: configs.documents(added)}
	p.Documents = append(p.Documents, unitDocuments(r, added)...)
	askForSecrets(&p, added)
	return p, nil
}

// refusals has a finding for each claim that is left out.
func refusals(all []*workspace) (findings finding.List) {
	for _, w := range all {
		if !w.hasUnit() {
			f := *w.refused
			f.Code, f.Message = CodeRefused, "claim "+w.name+" is left out: "+f.Message
			findings = append(findings, f.WithHint("%s; then run `nyl import firestartr` again", cmp.Or(f.Hint, "correct that")))
		}
	}
	return findings
}

// askForSecrets gives the project a secrets provider, and lists the keys that it must have.
func askForSecrets(p *proposal.Proposal, added []*workspace) {
	var keys []string
	for _, w := range added {
		keys = slices.AppendSeq(keys, maps.Values(w.secrets))
		for _, c := range append(slices.Clone(w.providers), w.backend) {
			keys = slices.AppendSeq(keys, maps.Values(c.secrets))
		}
	}
	if keys = slices.Compact(slices.Sorted(slices.Values(keys))); keys == nil {
		return
	}
	p.Secrets = []proposal.Field{
		{Name: "provider", Value: digest.String("sops")},
		{Name: "path", Value: digest.String(secretsFile), Comment: "It must hold each key that an env.secrets names."},
	}
	p.Findings = append(p.Findings, remark(finding.Position{}, "the new units need %s: %s", words.Count(len(keys), "secret"), strings.Join(keys, ", ")).
		WithHint("before nyl adopt, put each into %s with sops, or into the secrets provider that nyl.toml names", secretsFile))
}
