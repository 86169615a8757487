package module

import (
	"fmt"
	"testing"
	"testing/fstest"

	"nyl/internal/digest"
)

func flowOf(value string) *Flow {
	return NewFlow(fstest.MapFS{
		"main.tf": {Data: []byte(`output "o" { value = ` + value + ` }
locals {
  lifted = nonsensitive(x.y.z)
  id     = x.vpc.id
  loop   = local.loop
}
module "child" { source = "./child" }
module "remote" { source = "acme/child/x" }
resource "x" "parameter" {
  direct  = local.id
  marked  = sensitive(x.vpc.id)
  derived = sha256(x.vpc.id)
  called  = module.child.plain
}`)},
		"child/main.tf.json": {Data: []byte(`{"output": {"lifted": {"value": "${nonsensitive(x.y.z)}"}, "plain": {"value": "${x.vpc.id}"}}}`)},
	}, &Module{
		Dir: ".", Files: []string{"main.tf"}, Variables: map[string]Variable{"plain": {}, "hidden": {Sensitive: true}},
		Calls: []Call{{Name: "child", Dir: "child", Files: []string{"child/main.tf.json"}}, {Name: "remote"}},
	})
}

func TestThePartsThatPassThroughNonsensitive(t *testing.T) {
	value, _ := digest.Parse([]byte(`{"a": ["x", "y"], "b": "z"}`))
	const whole, none = `[""]`, `[]`
	for expression, want := range map[string]string{
		`nonsensitive(x.y.z)`:                         whole,
		`(local.lifted)`:                              whole,
		`local.lifted.field`:                          whole,
		`module.child.lifted`:                         whole,
		`try(nonsensitive(x.y.z), x.y.z)`:             whole,
		`x.y.on ? nonsensitive(x.y.z) : null`:         whole,
		`"${var.plain}/${lower(local.lifted)}"`:       whole,
		`{ for k, v in x.y : k => nonsensitive(v) }`:  whole,
		`{ a = [x.y.z, local.lifted], b = x.y.z }`:    `["/a/1"]`,
		`"${x.y.copy}/${nonsensitive(x.y.z)}"`:        none,
		`nonsensitive(x.y.z != "") ? x.y.copy : null`: none,
		`[for v in x.y : v if nonsensitive(v.on)]`:    none,
		`try(x.y.copy, nonsensitive(x.y.z))`:          none,
		`format("%s%s", var.hidden, local.lifted)`:    none,
		`"a literal"`:                                 none,
		`module.child.plain`:                          none,
		`module.remote.lifted`:                        none,
		`local.loop`:                                  none,
	} {
		if got := fmt.Sprintf("%q", flowOf(expression).Unmarked("o", value)); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

func TestArgumentsThatRepeatAnOutput(t *testing.T) {
	for _, test := range []struct {
		output, argument string
		want             bool
	}{
		{"x.vpc.id", "direct", true},
		{"local.id", "marked", true},
		{"module.child.plain", "called", true},
		{"module.child.plain", "direct", false},
		{"x.vpc.id", "derived", false},
		{"x.vpc.arn", "direct", false},
		{"sha256(x.vpc.arn)", "derived", false},
		{"x.vpc.id", "absent", false},
	} {
		if got := flowOf(test.output).Repeats("o", "x.parameter", test.argument); got != test.want {
			t.Errorf("%s and %s: got %v", test.output, test.argument, got)
		}
	}
}
