package e2e

import (
	"strings"
	"testing"

	"nyl/test/harness"
)

func TestEveryErrorIsOneJSONDocument(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("nyl.toml", "[project")
	for line, code := range map[string]string{
		"validate":              "NYL-CONFIG-INVALID",
		"plan":                  "NYL-CONFIG-INVALID",
		"apply":                 "NYL-CONFIG-INVALID",
		"status":                "NYL-CONFIG-INVALID",
		"get output a/b":        "NYL-CONFIG-INVALID",
		"get outputs":           "NYL-CONFIG-INVALID",
		"get unit a":            "NYL-CONFIG-INVALID",
		"":                      "NYL-USAGE",
		"reconcil":              "NYL-USAGE",
		"reconcile db":          "NYL-USAGE",
		"reconcile --no-such":   "NYL-USAGE",
		"plan --concurrency no": "NYL-USAGE",
		"get":                   "NYL-USAGE",
		"get output":            "NYL-USAGE",
		"get outpost a/b":       "NYL-USAGE",
		"version now":           "NYL-USAGE",
	} {
		t.Run(line, func(t *testing.T) {
			result := p.Run(append(strings.Fields(line), "-o", "json")...)
			report, err := harness.ParseReport(result.Stdout)
			if err != nil || result.Status != 1 || report.ExitCode != 1 {
				t.Fatalf("want a report with exit status 1 (%v):\n%s", err, result)
			}
			if found, err := report.Find(code); err != nil || found.Hint == "" {
				t.Errorf("want %s with a hint:\n%s", code, result)
			}
		})
	}
}
