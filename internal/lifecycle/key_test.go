package lifecycle

import (
	"slices"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/unit"
)

// An upgrade must make no current unit due, so these bytes may never change.
func TestKeyIsTheDigestOfFixedBytes(t *testing.T) {
	d := desired(readsNetwork, func(d *Desired) {
		d.Listed = []File{{Path: "b.tfvars", Mode: "100644", Content: "cccc"}, {Path: "a.tfvars", Mode: "external", Content: "dddd"}}
		d.Unit.Spec.Outputs = driver.Outputs{"id": {Type: driver.OutputString, Nullable: true}, "key": {Type: driver.OutputObject, Sensitive: true}}
		d.Unit.Spec.EnvValues, d.Unit.Spec.EnvSecrets = map[string]string{"A": "1"}, map[string]string{"B": "b"}
	})
	want := `{"behaviour":1,` +
		`"common":{"env.secrets.B":"b","env.values.A":"1","outputs.id":{"nullable":true,"type":"string"},"outputs.key":{"sensitive":true,"type":"object"}},` +
		`"fields":{"source":{"path":"db"},"variables":{"size":9007199254740993}},"kind":"OpenTofu",` +
		`"listed":[["b.tfvars","100644","cccc"],["a.tfvars","external","dddd"]],"matched":{"db/main.tf":"100644 aaaa"}}`
	if got := d.Key(unit.Bindings{"/variables/size": value("9007199254740993")}); digest.Digest(got) != digest.OfBytes([]byte(want)) {
		t.Errorf("the key %s is not the digest of %s", got, want)
	}
}

func TestEachChangeIsNamed(t *testing.T) {
	two := []File{{Path: "a.tfvars", Content: "1"}, {Path: "b.tfvars", Content: "2"}}
	base := func(d *Desired) { d.Listed = slices.Clone(two) }
	for want, change := range map[string]func(*Desired){
		"db/main.tf changed":          edited,
		"db/main.tf changed its mode": func(d *Desired) { d.Matched[0].Mode = "100755" },
		"db/main.tf was removed":      func(d *Desired) { d.Matched = nil },
		"db/.env was added":           func(d *Desired) { d.Matched = append(d.Matched, File{Path: "db/.env", Content: "e"}) },
		"variables.size changed":      func(d *Desired) { d.KeyFields = d.KeyFields.Replace("/variables/size", digest.Int(2)) },
		"version was added":           func(d *Desired) { d.KeyFields = d.KeyFields.With("version", digest.String("1.11.5")) },
		"env.values.A was added":      func(d *Desired) { d.Unit.Spec.EnvValues = map[string]string{"A": ""} },
		"its inputs changed":          func(d *Desired) { slices.Reverse(d.Listed) },

		"this version of nyl runs the kind OpenTofu differently": func(d *Desired) { d.Info.Behaviour++ },
	} {
		got := Decide(Situation{Desired: desired(base, change), Record: applied(desired(base))})
		if !slices.Equal(got.Reasons, []string{want}) {
			t.Errorf("got %q, want %q", got.Reasons, want)
		}
	}
}

func TestWhatReachesNoToolIsNotInTheKey(t *testing.T) {
	output := func(description string) func(*Desired) {
		return func(d *Desired) {
			d.Unit.Spec.Outputs = driver.Outputs{"id": {Type: driver.OutputString, Description: description}}
		}
	}
	governed := desired(output("the id"), dependsOnNetwork(true), func(d *Desired) {
		d.Unit.Name, d.Unit.Labels = "renamed", map[string]string{"tier": "data"}
		d.Unit.Governing.Approval.Manual, d.Unit.Governing.Passthrough = true, []string{"AWS_*"}
	})
	if governed.Key(nil) != desired(output("")).Key(nil) {
		t.Error("the key changed")
	}
}
