package lifecycle

import (
	"path"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

func TestRenames(t *testing.T) {
	// Each file is NAME=CONTENT.
	code := func(kind driver.Kind, folder string, files ...string) Code {
		parts := map[string]string{}
		for _, file := range files {
			name, content, _ := strings.Cut(file, "=")
			parts[partFile+path.Join(folder, name)] = content
		}
		return CodeOf(kind, folder, parts)
	}
	old := code("OpenTofu", "db", ".terraform.lock.hcl=l", "backend.tf=b", "versions.tf=v", "main.tf=m", "vars.tf=x", "out.tf=o")
	boilerplate := []Code{code("OpenTofu", "net", "backend.tf=b", "versions.tf=v", "main.tf=n")}
	for name, test := range map[string]struct {
		arriving Code
		staying  []Code
		renamed  bool
	}{
		"the same folder":            {code("OpenTofu", "db", "main.tf=other"), nil, true},
		"another kind":               {code("Terraform", "db", "main.tf=m"), nil, false},
		"a moved folder":             {code("OpenTofu", "database", "backend.tf=b", "versions.tf=v", "main.tf=m", "vars.tf=x", "out.tf=o"), boilerplate, true},
		"moved, and one file edited": {code("OpenTofu", "database", "backend.tf=b", "versions.tf=v", "main.tf=edited", "vars.tf=x", "out.tf=o"), boilerplate, true},
		"moved, beside a twin":       {code("OpenTofu", "database", "backend.tf=b", "versions.tf=v", "main.tf=m", "vars.tf=x", "out.tf=o"), []Code{old}, true},
		"only boilerplate in common": {code("OpenTofu", "web", ".terraform.lock.hcl=l", "backend.tf=b", "versions.tf=v", "main.tf=w"), boilerplate, false},
		"a kind that owns no state":  {code("OpenTofu", "", "main.tf=m", "vars.tf=x", "out.tf=o"), boilerplate, false},
	} {
		from, to := unit.ID{Environment: "prod", Unit: "db"}, unit.ID{Environment: "prod", Unit: "new"}
		got := Renames(map[unit.ID]Code{to: test.arriving}, map[unit.ID]Code{from: old}, test.staying)
		if paired := got[from] == to && got[to] == from; paired != test.renamed || !paired && len(got) > 0 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
