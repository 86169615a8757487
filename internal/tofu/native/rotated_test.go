package native

import (
	"fmt"
	"testing"

	"nyl/internal/secret"
)

func TestWhatASecretReplacesIsSecret(t *testing.T) {
	known := secret.NewMasker()
	known.Add("new-secret")
	for _, c := range []struct{ before, after, output, want string }{
		{`{"a":"old","b":"x"}`, `{"a":"new-secret","b":"y"}`, `null`, `{["old"] []}`},
		{`"u:old@host"`, `"u:new-secret@host"`, `null`, `{["u:old@host"] []}`},
		{`["kept","old"]`, `["new-secret","kept"]`, `null`, `{["old"] []}`},
		{`[{"k":"a","v":"x"},{"k":"b","v":"old"}]`, `[{"k":"b","v":"new-secret"},{"k":"a","v":"x"}]`, `null`, `{["old"] []}`},
		{`{"a":"old"}`, `"new-secret"`, `null`, `{[{"a":"old"}] []}`},
		{`["new-secret","x"]`, `["new-secret","y"]`, `null`, `{[] []}`},
		{`null`, `"new-secret"`, `null`, `{[] []}`},
		{`"innocent"`, `"new-secret"`, `"an innocent name"`, `{[] ["innocent"]}`},
	} {
		plan, _, _ := summarise(t, fmt.Sprintf(`{"format_version":"1.2","resource_changes":[{"change":{"before":%s,"after":%s}}],"output_changes":{"o":{"after":%s}}}`,
			c.before, c.after, c.output))
		if got := fmt.Sprint(plan.Rotated(known)); got != c.want {
			t.Errorf("%s to %s: got %s, want %s", c.before, c.after, got, c.want)
		}
	}
}
