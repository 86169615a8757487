package finding

import (
	"strings"
	"testing"
)

func TestACautiousSuggestionIsOnlyForASlip(t *testing.T) {
	known := []string{"ci", "pr-12", "prod", "production", "staging"}
	for typed, want := range map[string]string{
		"prd": "prod", "prdo": "prod", "Prod": "prod", "prodution": "production", "stagign": "staging", "pr12": "pr-12",
		"pr-7": "", "pr-21": "", "prod2": "", "prev": "", "qa": "",
	} {
		got := SuggestCautiously(typed, known)
		if want == "" && !strings.HasPrefix(got, "use one of") || want != "" && got != `did you mean "`+want+`"?` {
			t.Errorf("%s: got %s, want %q", typed, got, want)
		}
	}
}
