package driver

import (
	"testing"

	"nyl/internal/finding"
)

func TestPaths(t *testing.T) {
	files := Files{Project: "ops/[eu]"}
	for _, c := range []struct{ written, resolved, shown string }{
		{"./infra//a/", "ops/[eu]/infra/a", "infra/a"},
		{".", "ops/[eu]", "."},
		{"../[eu]2", "ops/[eu]2", "/ops/[eu]2"},
		{"/modules", "modules", "/modules"},
		{"/", ".", "/"},
		{"/..data", "..data", "/..data"},
	} {
		if got, err := files.Resolve(c.written); err != nil || got != c.resolved || files.Display(got) != c.shown {
			t.Errorf("%q gives %q, shown as %q: %v", c.written, got, files.Display(got), err)
		}
	}
	for _, written := range []string{"../../..", "/../etc", "a/../../../../b"} {
		if _, err := files.Resolve(written); !finding.From(err, finding.Internal).Has(CodePathOutside) {
			t.Errorf("%q: %v", written, err)
		}
	}
	if got, _ := files.ResolveGlob("[ab]/**"); got != `ops/\[eu\]/[ab]/**` {
		t.Errorf("the glob is %q", got)
	}
}
