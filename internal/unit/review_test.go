package unit

import "testing"

func TestReview(t *testing.T) {
	t.Parallel()
	project, faults := tree{"e.yaml": envDoc("a", "review: {}") + envDoc("b", "review: {approvals: 2, from: [ada, 'team:acme/sre'], autoApprove: create-update-only}")}.load()
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	a, _ := project.Environment("a")
	b, _ := project.Environment("b")
	same(t, []Review{*a.Rules.Review, *b.Rules.Review}, "[{1 [] observe} {2 [ada team:acme/sre] apply}]")
}

func TestReviewFaults(t *testing.T) {
	t.Parallel()
	for want, spec := range map[string]string{
		`"@ada" in review.from|without @`: "review: {from: ['@ada']}",
		`"team:" in review.from`:          "review: {from: ['team:']}",
		"needs 2 approvals|only 1":        "review: {approvals: 2, from: [ada]}",
		"approvals":                       "review: {approvals: 0}",
		"from":                            "review: {from: []}",
		"autoApprove":                     "review: {autoApprove: everything}",
		"review":                          "review: true",
		"template can't have review":      "review: {}, preview: {}",
	} {
		tree{"e.yaml": envDoc("dev", "") + envDoc("a", spec)}.wantFault(t, want)
	}
}

func TestOneReviewDemandsAllThatAnotherDoes(t *testing.T) {
	t.Parallel()
	rule := Review{Approvals: 2, From: []Reviewer{"ada", "bob"}, AutoApprove: PolicyCreateOnly}
	for name, c := range map[string]struct {
		change func(*Review)
		want   bool
	}{
		"the same":        {func(*Review) {}, true},
		"more approvals":  {func(r *Review) { r.Approvals = 3 }, true},
		"fewer approvals": {func(r *Review) { r.Approvals = 1 }, false},
		"fewer people":    {func(r *Review) { r.From = r.From[:1] }, true},
		"another person":  {func(r *Review) { r.From = []Reviewer{"ada", "eve"} }, false},
		"anyone":          {func(r *Review) { r.From = nil }, false},
		"nothing passes":  {func(r *Review) { r.AutoApprove = PolicyObserve }, true},
		"updates pass":    {func(r *Review) { r.AutoApprove = PolicyApply }, false},
	} {
		changed := rule
		if c.change(&changed); changed.Demands(rule) != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}
