package approval

import (
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/unit"
)

func TestWhichGrantWins(t *testing.T) {
	id := func(name unit.Name) unit.ID { return unit.ID{Environment: "prod", Unit: name} }
	review := &Review{
		By: "reviewer", Rule: DeferredSafe,
		Plans: map[unit.ID]ReviewedPlan{id("planned"): {Digest: "file"}}, Deferred: map[unit.ID]digest.Digest{id("deferred"): "declared"},
	}
	bare, named := Grant{Given: true, By: "operator"}, Grant{Given: true, Digest: "flag", By: "operator"}
	fromFile := Grant{Given: true, Digest: "file", By: "reviewer"}
	for name, test := range map[string]struct {
		review    *Review
		named     Grant
		applicant Applicant
		want      Grant
	}{
		"nothing":                   {nil, Grant{}, Applicant{ID: id("planned")}, Grant{}},
		"a flag alone":              {nil, bare, Applicant{ID: id("planned")}, bare},
		"the file":                  {review, Grant{}, Applicant{ID: id("planned")}, fromFile},
		"a digest over the file":    {review, named, Applicant{ID: id("planned")}, named},
		"the file over a bare flag": {review, bare, Applicant{ID: id("planned")}, fromFile},
		"a bare flag for a unit that the file lacks": {review, bare, Applicant{ID: id("absent")}, bare},
		"a unit that the file lacks":                 {review, Grant{}, Applicant{ID: id("absent")}, Grant{Unreviewed: true}},
		"a namesake in another environment":          {review, Grant{}, Applicant{ID: unit.ID{Environment: "dev", Unit: "planned"}}, Grant{Unreviewed: true}},
		"a digest that a teardown has used":          {review, Grant{}, Applicant{ID: id("planned"), Used: "file"}, Grant{Unreviewed: true}},
		"a deferred unit":                            {review, Grant{}, Applicant{ID: id("deferred"), Operation: driver.OperationApply}, Grant{Deferral: Deferral{Rule: DeferredSafe}}},
		"a deferred unit's teardown":                 {review, Grant{}, Applicant{ID: id("deferred"), Operation: driver.OperationDestroy}, Grant{Unreviewed: true}},
	} {
		test.applicant.Edited = func(reviewed digest.Digest) bool { return reviewed != "declared" }
		got := Grants{Named: map[unit.ID]Grant{test.applicant.ID: test.named}, Review: test.review}.For(test.applicant)
		if hasContent := got.Reviewed != nil; hasContent != (test.want == fromFile) {
			t.Errorf("%s: the reviewed plan is %v", name, got.Reviewed)
		}
		if got.Reviewed = nil; got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
