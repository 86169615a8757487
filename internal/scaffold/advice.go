package scaffold

import (
	"cmp"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
)

// lacksLocks tells a finding that one command fixes, and that a manifest need not remember.
func lacksLocks(f finding.Finding) bool { return f.Code == config.CodeLockFile }

// cannotRun reports whether the unit has to wait for a migration of its state.
// Enabled, it would stop every command that selects it.
func (f *found) cannotRun() bool { return f.Findings.Has(config.CodeBackendUnsupported) }

// disabled says in the findings that their unit is, and drops what does not matter until then.
func disabled(findings finding.List, name string) finding.List {
	findings = slices.DeleteFunc(findings, lacksLocks)
	for i, f := range findings {
		if f.Code == config.CodeBackendUnsupported {
			findings[i] = f.WithHint("%s; then remove enabled: false from unit %s", f.Hint, name)
		}
	}
	return findings
}

// byRemedy puts findings with one fix together: fifty modules tend to have the same three.
func byRemedy(findings finding.List) finding.List {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Hint, b.Hint))
	})
}

// nextCommand returns the next step towards a first plan, ready to paste where init was typed.
func nextCommand(dir string, findings finding.List) string {
	program := "nyl"
	if dir != "" {
		program += " -C " + secret.ShellWords(dir)
	}
	if slices.ContainsFunc(findings, lacksLocks) {
		return program + " update provider-locks"
	}
	return program + " plan"
}
