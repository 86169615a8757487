package view

import (
	"io"
	"strings"
	"testing"
	"time"

	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

func TestMetricsLeaveOutWhatIsNotKnown(t *testing.T) {
	r := reportOf(map[unit.Name]*report.Unit{
		"db": {
			Kind: "OpenTofu", State: lifecycle.StateDrifted, Drift: &receipt.Drift{}, LastSuccess: time.Unix(100, 0), LastVerified: time.Unix(200, 0),
			NativeState: &driver.NativeState{Bytes: 512, Resources: 3},
		},
		"new": {Kind: "Command", State: lifecycle.StateDue},
	})
	var got strings.Builder
	for line := range strings.Lines(written(t, func(w io.Writer) error { return Prometheus(w, r) }).String()) {
		if otherState := strings.HasPrefix(line, "nyl_unit_state{") && strings.HasSuffix(line, " 0\n"); !otherState && !strings.HasPrefix(line, "# HELP") {
			got.WriteString(strings.Replace(line, `project="shop",environment="production",`, "…", 1))
		}
	}
	wantText(t, &got, `# TYPE nyl_unit_state gauge
nyl_unit_state{…unit="db",kind="OpenTofu",state="drifted"} 1
nyl_unit_state{…unit="new",kind="Command",state="due"} 1
# TYPE nyl_unit_drifted gauge
nyl_unit_drifted{…unit="db",kind="OpenTofu"} 1
nyl_unit_drifted{…unit="new",kind="Command"} 0
# TYPE nyl_unit_last_success_timestamp_seconds gauge
nyl_unit_last_success_timestamp_seconds{…unit="db",kind="OpenTofu"} 100
# TYPE nyl_unit_last_verified_timestamp_seconds gauge
nyl_unit_last_verified_timestamp_seconds{…unit="db",kind="OpenTofu"} 200
# TYPE nyl_unit_state_size_bytes gauge
nyl_unit_state_size_bytes{…unit="db",kind="OpenTofu"} 512
# TYPE nyl_unit_state_size_limit_bytes gauge
# TYPE nyl_unit_secret_pending gauge
# TYPE nyl_unit_resources gauge
nyl_unit_resources{…unit="db",kind="OpenTofu"} 3
`)
}
