package lifecycle

import (
	"reflect"
	"testing"

	"nyl/internal/receipt"
	"nyl/internal/unit"
)

func TestACommitCannotLiftTheReviewThatJudgesIt(t *testing.T) {
	t.Parallel()
	one, two, ada := new(unit.DefaultReview()), new(unit.DefaultReview()), new(unit.DefaultReview())
	two.Approvals, ada.From = 2, []unit.Reviewer{"ada"}
	for name, c := range map[string]struct {
		recorded, declared, next *unit.Review
		inForce                  []unit.Review
	}{
		"none":      {nil, nil, nil, nil},
		"added":     {nil, one, one, []unit.Review{*one}},
		"tightened": {one, two, two, []unit.Review{*two}},
		"loosened":  {two, one, two, []unit.Review{*two}},
		"removed":   {one, nil, one, []unit.Review{*one}},
		"exchanged": {two, ada, two, []unit.Review{*two, *ada}},
	} {
		if got := ReviewsInForce(c.recorded, c.declared); !reflect.DeepEqual(got, c.inForce) {
			t.Errorf("%s: these are in force: %v", name, got)
		}
		if got := NextHeader(receipt.Header{Rules: unit.Rules{Review: c.recorded}}, "commit", unit.Rules{Review: c.declared}, false).Rules.Review; got != c.next {
			t.Errorf("%s: %v is recorded", name, got)
		}
	}
}
