package terragrunt

import (
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/terragrunt/evaluate"
)

// unitReader reads the settings of one Terragrunt unit, and keeps the findings about it.
type unitReader struct {
	tree *evaluate.Tree
	dir  string
	// evaluated is nil, and config is empty, until the unit's file has been evaluated.
	evaluated *evaluate.Unit
	config    *evaluate.Block
	findings  finding.List
}

func (u *unitReader) terraform() *evaluate.Block { return u.config.First("terraform") }

// check keeps a fault, and reports whether there was none.
func (u *unitReader) check(fault *finding.Finding) bool {
	if fault != nil {
		u.report(*fault)
	}
	return fault == nil
}

func (u *unitReader) report(f finding.Finding) {
	if !slices.Contains(u.findings, f) {
		u.findings = append(u.findings, f)
	}
}

// text, texts and flag return a setting that must be known now. One that isn't disables the unit.
func (u *unitReader) text(s evaluate.Setting) string {
	text, fault := u.evaluated.Text(s)
	u.check(fault)
	return text
}

func (u *unitReader) texts(s evaluate.Setting) []string {
	texts, fault := u.evaluated.Texts(s)
	u.check(fault)
	return texts
}

func (u *unitReader) flag(s evaluate.Setting, fallback bool) bool {
	flag, fault := u.evaluated.Flag(s, fallback)
	u.check(fault)
	return flag
}

// noteMachinePath warns of a text that has this clone's path in it.
func (u *unitReader) noteMachinePath(what, text string, at finding.Position) {
	if strings.Contains(text, u.tree.Root) {
		u.report(differs(at, "%s holds an absolute path into this clone, which other machines may lack", what).
			WithHint("to share the project, use a path that all of them have"))
	}
}

// differs makes the warning of something that the unit does otherwise than Terragrunt.
func differs(at finding.Position, format string, args ...any) finding.Finding {
	return finding.Warnf(evaluate.CodeDiffers, format, args...).At(at)
}
