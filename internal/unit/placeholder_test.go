package unit

import "testing"

func TestAPlaceholderGivesTextWhereAStringIsWanted(t *testing.T) {
	values := envDoc("e", "values: {n: 1.10, flag: true, list: [80, x]}")
	for spec, want := range map[string]string{
		"tags: ['{{ values.n }}', '{{ values.flag }}']":         `{"tags":["1.10","true"]}`,
		"tags: '{{ values.list }}'":                             `{"tags":["80","x"]}`,
		"tags: ['{{ values.n }}'], args: {a: '{{ values.n }}'}": `{"args":{"a":1.1},"tags":["1.10"]}`,
	} {
		same(t, tree{"u.yaml": values + doc("Image", "a", spec)}.environment(t, "e").Units["a"].Spec.Fields, want)
	}
	tree{"u.yaml": values + doc("Image", "a", "tags: ['{{ values.n }}', 3]")}.wantFault(t, "spec.tags[1] must be a string")
}
