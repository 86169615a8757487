package firestartr

import (
	"testing"

	"nyl/internal/digest"
	"nyl/internal/expression"
	"nyl/internal/finding"
)

func TestTextAroundAReferenceStaysText(t *testing.T) {
	all := []*workspace{{name: "db", unit: "db"}}
	for _, text := range []string{`$`, `$$`, `%`, `${x}`, `$${x}`, `$$${x}`, `%{ if }`, `%%{`, `"\n`, "a\n\tb\r", `\`, `{`, `}`, `é`, `${{ other }}`} {
		translated := new(workspace).translateText(text+"${{ tfworkspace:db:outputs.x }}"+text, finding.Position{}, all)
		e, err := expression.Parse(translated.Field("fromExpression").Text())
		if err != nil {
			t.Errorf("%q became %s: %v", text, translated, err)
			continue
		}
		got, err := e.Evaluate(map[expression.Output]digest.Value{{Unit: "db", Name: "x"}: digest.String("X")}, digest.Object(nil))
		if err != nil || got.Text() != text+"X"+text {
			t.Errorf("%q became %s, which gives %s, %v", text, translated, got, err)
		}
	}
}

func TestASecretInADocumentIsNotCopied(t *testing.T) {
	importCase{
		claims: claim("app", `values: {chart: "admin:\n  password: `+hidden+`\n", headers: {Authorization: Bearer `+hidden+`}}`),
		want:   files{"app/env/secrets": "{TF_VAR_chart: app/chart, TF_VAR_headers: app/headers}"},
	}.run(t)
	importCase{
		claims: claim("app", `module: "locals {\n a = <<T\nhost: ${path.module}\npassword: `+hidden+`\nT\n}"`),
		says:   []string{`spells out a credential in "a"`},
	}.run(t)
}
