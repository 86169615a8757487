package publish

import (
	"testing"

	"nyl/internal/kube"
	"nyl/internal/unit"
)

func TestWhoOwnsASecret(t *testing.T) {
	db, other := unit.ID{Environment: "prod", Unit: "db"}, unit.ID{Environment: "pr-7", Unit: "db"}
	written := Secret{owner: Owner{Project: "shop", Unit: db, UID: "one"}}.holding(kube.Secret{}, nil)
	for name, c := range map[string]struct {
		owner Owner
		owns  bool
	}{
		"forgotten and made again": {Owner{Project: "shop", Unit: db, UID: "two"}, true},
		"moved":                    {Owner{Project: "shop", Unit: other, UID: "one"}, true},
		"another environment":      {Owner{Project: "shop", Unit: other, UID: "two"}, false},
		"another project":          {Owner{Project: "bank", Unit: db, UID: "two"}, false},
		"a preview with its UID":   {Owner{Project: "shop", Unit: other, UID: "one", ByNameOnly: true}, false},
	} {
		if c.owner.owns(written) != c.owns {
			t.Errorf("%s: want %t", name, c.owns)
		}
	}
	clear(written.Labels)
	if (Owner{Project: "shop", Unit: db, UID: "one"}).owns(written) {
		t.Error("a Secret without nyl's label is taken for its own")
	}
}
