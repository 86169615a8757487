package preview

import (
	"fmt"
	"testing"
	"time"

	"nyl/internal/receipt"
	"nyl/internal/unit"
)

var (
	noon  = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	seven = unit.Preview{Template: "pr", ID: "7"}
	live  = Records{"app": {Sent: &receipt.Sent{}}}
)

func TestRivals(t *testing.T) {
	t.Parallel()
	type names = []unit.EnvironmentName
	for name, c := range map[string]struct {
		max     int
		records Records
		up      names
		want    string
	}{
		"no limit":                      {0, nil, names{"pr-1", "pr-2"}, "[]"},
		"one place left":                {2, nil, names{"pr-1"}, "[]"},
		"full":                          {2, nil, names{"pr-1", "pr-2"}, "[pr-1 pr-2]"},
		"it does not count itself":      {2, nil, names{"pr-1", "pr-7"}, "[]"},
		"it has raced for the place":    {2, nil, names{"pr-1", "pr-7", "pr-8"}, "[pr-1 pr-8]"},
		"max was lowered under it":      {1, live, names{"pr-1", "pr-2", "pr-7"}, "[]"},
		"other templates' do not count": {1, nil, names{"prx-1", "demo-1"}, "[]"},
	} {
		var rivals names
		if template := (unit.Template{Name: "pr", Max: c.max}); NeedsRoom(template, c.records) {
			rivals = Rivals(template, "pr-7", c.up)
		}
		if got := fmt.Sprint(rivals); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestRenew(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	earlier := &receipt.Tenure{Preview: seven, PullRequest: 7, Created: noon.Add(-day), Expires: noon.Add(9 * day)}
	for name, c := range map[string]struct {
		earlier     *receipt.Tenure
		ttl         time.Duration
		pullRequest int
		want        receipt.Tenure
	}{
		"new":                      {nil, day, 7, receipt.Tenure{Preview: seven, PullRequest: 7, Created: noon, Expires: noon.Add(day)}},
		"new, by hand, for ever":   {nil, 0, 0, receipt.Tenure{Preview: seven, Created: noon}},
		"by hand, with a new span": {earlier, day, 0, receipt.Tenure{Preview: seven, PullRequest: 7, Created: earlier.Created, Expires: noon.Add(day)}},
		"the ttl is gone":          {earlier, 0, 7, receipt.Tenure{Preview: seven, PullRequest: 7, Created: earlier.Created}},
	} {
		if got := Renew(c.earlier, seven, unit.Duration(c.ttl), c.pullRequest, noon); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestJudge(t *testing.T) {
	t.Parallel()
	until := func(expires time.Time) *receipt.Tenure { return &receipt.Tenure{Preview: seven, Expires: expires} }
	for name, c := range map[string]struct {
		tenure  *receipt.Tenure
		records Records
		want    Reason
	}{
		"time is left":             {until(noon.Add(time.Millisecond)), live, Stays},
		"time is up":               {until(noon), live, Expired},
		"long expired, and empty":  {until(noon.Add(-time.Hour)), nil, Expired},
		"it never expires":         {until(time.Time{}), live, Stays},
		"waiting for an approval":  {until(noon.Add(time.Hour)), nil, Stays},
		"up was killed at once":    {nil, nil, NeverUp},
		"units, and nothing known": {nil, live, Stays},
	} {
		if got := Judge(Facts{Tenure: c.tenure, Records: c.records, Now: noon}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRemaining(t *testing.T) {
	t.Parallel()
	got := Remaining(Records{
		"applied": {Sent: &receipt.Sent{}}, "rescued": {Rescue: &receipt.Rescue{}},
		"failed-early": {Failure: &receipt.Failure{}}, "held-down": {Hold: &receipt.Note{}},
	})
	if fmt.Sprint(got) != "[applied rescued]" {
		t.Errorf("got %v", got)
	}
}

func TestObstacle(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		governing unit.Governing
		rules     unit.Rules
	}{
		"":                       {governing: unit.Governing{Approval: unit.Approval{Manual: true}}},
		"deletionPolicy: Retain": {governing: unit.Governing{Retain: true}},
		"policy: observe":        {unit.Governing{Policy: unit.PolicyObserve}, unit.Rules{Policy: unit.PolicyApply}},
		"policy: apply":          {rules: unit.Rules{Policy: unit.PolicyApply}},
	} {
		if got := Obstacle(c.governing, c.rules); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
