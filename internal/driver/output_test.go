package driver

import (
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

func TestAcceptOutputs(t *testing.T) {
	masker := secret.NewMasker()
	masker.Add("canary")
	half, _ := digest.Number("0.5")
	for name, c := range map[string]struct {
		declared Output
		value    digest.Value
		recorded bool
		code     finding.Code
	}{
		"integer":   {Output{Type: OutputInteger}, digest.Int(1), true, ""},
		"fraction":  {Output{Type: OutputInteger}, half, false, CodeOutputType},
		"number":    {Output{Type: OutputNumber}, half, true, ""},
		"digits":    {Output{Type: OutputNumber}, digest.String("1"), false, CodeOutputType},
		"null":      {Output{Type: OutputString}, digest.Value{}, false, CodeOutputType},
		"nullable":  {Output{Type: OutputString, Nullable: true}, digest.Value{}, true, ""},
		"sensitive": {Output{Type: OutputString, Sensitive: true}, digest.String("canary"), false, ""},
		"leak":      {Output{Type: OutputArray}, digest.Array(digest.String("a canary")), false, CodeOutputSensitive},
		"large":     {Output{Type: OutputString}, digest.String(strings.Repeat("x", MaxOutputBytes)), false, CodeOutputSize},
	} {
		declared := Outputs{"out": c.declared, "unknown": {Type: OutputString}}
		accepted, faults := declared.Accept(map[string]digest.Value{"out": c.value, "undeclared": digest.Int(1)}, masker)
		if value, ok := accepted["out"]; ok != c.recorded || ok && !value.Equal(c.value) || len(accepted) > 1 {
			t.Errorf("%s: accepted %v", name, accepted)
		}
		if (faults != nil || c.code != "") && !faults.Has(c.code) || strings.Contains(faults.Error(), "canary") {
			t.Errorf("%s: %v", name, faults)
		}
	}
}
