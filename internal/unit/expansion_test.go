package unit

import (
	"fmt"
	"strings"
	"testing"
)

// numbered joins count copies of a text, with each one's number in place of #.
func numbered(text string, count int) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

func TestWhateverMultipliesCountsTowardsTheLimits(t *testing.T) {
	// Five levels of ten aliases are over 100,000 values.
	levels := []string{"v0: &v0 x"}
	for i := range 5 {
		levels = append(levels, fmt.Sprintf("v%d: &v%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*v%d, ", i), 10)))
	}
	bulk := "{" + strings.Join(levels, ", ") + "}"
	variants := "variants: [" + numbered("v#, ", 200) + "]"
	for name, project := range map[string]tree{
		"variants":     {"a.yaml": unitDoc("a", "variables: "+bulk+", "+variants)},
		"environments": {"a.yaml": unitDoc("a", "variables: "+bulk) + numbered(envDoc("e#", ""), 200)},
		"defaults": {
			ConfigFile: "units.Module.variables.v = [" + strings.Repeat("true,", 10_000) + "]",
			"a.yaml":   numbered(unitDoc("u#", ""), 600),
		},
		"placeholders":     {"a.yaml": unitDoc("a", "variables: {v: '{{ values.v5 }}'}, "+variants) + envDoc("e", "values: "+bulk)},
		"provider configs": {"a.yaml": unitDoc("a", "context: {providers: [p]}, "+variants) + doc(kindProviderConfig, "p", "provider: {configuration: "+bulk+"}")},
		"variants by value": {
			"a.yaml": unitDoc("a", "variables: "+bulk+", variants: '{{ values.all }}'") + envDoc("e", "values: {all: ["+numbered("v#, ", 200)+"]}"),
		},
		"unselected":    {"a.yaml": unitDoc("a", "variables: "+bulk+", "+variants) + envDoc("e", "unitSelector: {matchLabels: {tier: none}}")},
		"empty units":   {"a.yaml": unitDoc("a", "variants: ["+numbered("v#, ", 5000)+"]") + numbered(envDoc("e#", ""), 200)},
		"another fault": {"a.yaml": unitDoc("a", "variables: "+bulk+", "+variants), "b.yaml": unitDoc("a", "")},
	} {
		if _, faults := project.load(); !strings.Contains(faults.Error(), "defaults and aliases, expand beyond the limit") {
			t.Errorf("%s: got %.300v", name, faults)
		}
	}
}
