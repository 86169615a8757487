package secret

import (
	"strings"
	"testing"
)

func TestMaskArguments(t *testing.T) {
	m := knowing("known-canary")
	for line, want := range map[string]string{
		"plan|-var|size=3|-var=name=x":         "plan|-var|size=***|-var=name=***",
		"init|-backend-config=access_key=abc":  "init|-backend-config=access_key=***",
		"import|a.b|known-canary":              "import|a.b|***",
		"import|a.b|db://ada:unknown@host":     "import|a.b|db://ada:***@host",
		"import|a.b|db://ada:1known-canary2@h": "import|a.b|db://ada:***@h",
		"a.b|user=known-canary password=''":    "a.b|user=*** password=''",
		"a.b|db://u:y@host/known-canary":       "a.b|db://u:***@host/***",
	} {
		if got := strings.Join(m.MaskArguments(strings.Split(line, "|")), "|"); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
