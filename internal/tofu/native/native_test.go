package native

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/secret"
)

var tools = []string{"terraform", "tofu"}

func recorded(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func summarise(t testing.TB, text string) (*Plan, driver.Plan, *secret.Masker) {
	t.Helper()
	plan, err := ParsePlan([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	masker := secret.NewMasker()
	masker.AddValue(digest.Array(plan.Secrets().Sensitive...))
	summary, err := plan.Summary(masker)
	if err != nil {
		t.Fatal(err)
	}
	return plan, summary, masker
}

func TestEveryKindOfChange(t *testing.T) {
	want := []string{
		"delete deleted", "forget forgotten", "import imported", "move new terraform_data.old", "update new", "replace replaced", "update rotated",
	}
	for _, tool := range tools {
		plan, summary, masker := summarise(t, "Warning: before\n"+recorded(t, tool+".plan")+"Warning: after\n")
		var got []string
		for _, c := range summary.Changes {
			got = append(got, strings.TrimSpace(fmt.Sprint(c.Action, " ", strings.TrimPrefix(c.Address, "terraform_data."), " ", c.From)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q", tool, got)
		}
		if changes := summary.OutputChanges; len(changes) != 2 || changes["lifted"] == "" || changes["partly"] == "" {
			t.Errorf("%s: output changes: %v", tool, changes)
		}
		if partly, _ := plan.Output("partly"); partly.Complete {
			t.Errorf("%s: an output with an unknown part is complete", tool)
		}
		if shown := masker.Mask("old-secret new-secret 12345678901234567890123 plain was-sensitive"); shown != "*** *** *** plain was-sensitive" {
			t.Errorf("%s: masked as %q", tool, shown)
		}
	}
}

func TestADigestTellsThatASecretChangesButNotToWhat(t *testing.T) {
	for _, tool := range tools {
		text := recorded(t, tool+".plan")
		_, original, _ := summarise(t, text)
		if _, other, _ := summarise(t, strings.NewReplacer("new-secret", "another-one", "old-secret", "yet-another").Replace(text)); !reflect.DeepEqual(original, other) {
			t.Errorf("%s: the digests depend on the secrets", tool)
		}
		if _, kept, _ := summarise(t, strings.ReplaceAll(text, "new-secret", "old-secret")); reflect.DeepEqual(original, kept) {
			t.Errorf("%s: the digests don't show the rotation", tool)
		}
	}
}

func TestWhatCannotBeReviewedIsRefused(t *testing.T) {
	text := recorded(t, "tofu.plan")
	resource := func(mode, actions string) string {
		return fmt.Sprintf(`"resource_changes": [{"address": "a.b", "mode": %q, "change": {"actions": [%s]}}]`, mode, actions)
	}
	// Each part has the words that its refusal must hold, or none if it is harmless.
	for part, want := range map[string]string{
		resource("managed", `"vanish"`):                     `"vanish" for a.b`,
		resource("managed", ``):                             `"" for a.b`,
		resource("managed", `"no-op", "delete"`):            `"no-op delete"`,
		resource("data", `"create"`):                        `"create"`,
		resource("list", `"no-op"`):                         `mode "list"`,
		resource("ephemeral", `"open"`):                     "",
		resource("managed", `"forget", "create"`):           "",
		`"deferred_changes": [{"reason": "absent_prereq"}]`: "deferred_changes",
		`"deferred_action_invocations": [{}]`:               "deferred_action_invocations",
		`"migrations": {"a": 1}`:                            "migrations",
		`"action_invocations": [{"address": "action.a.b"}]`: "trigger",
		`"complete": false`:                                 "complete",
		`"errored": true`:                                   "errored",
		`"deferred_changes": [ ], "note": "x", "n": null`:   "",
	} {
		plan, err := ParsePlan([]byte(`{"format_version": "1.2", ` + part + `}`))
		if err != nil {
			t.Fatal(err)
		}
		if err = plan.CheckUnderstood(); err == nil {
			_, err = plan.Summary(secret.NewMasker())
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", part, err)
		}
	}
	for _, broken := range []string{"", "a warning", text[:len(text)/2], `{"format_version": "2.0"}`} {
		if _, err := ParsePlan([]byte(broken)); err == nil {
			t.Errorf("%.30q passed for a plan", broken)
		}
	}
}

func TestAnInvokesDigestSeesAllButItsSecrets(t *testing.T) {
	const text = `{"format_version": "1.2", "action_invocations": [{"address": "action.a.b",
		"config_values": {"arguments": ["plain", "old-secret", null], "stdin": null},
		"config_sensitive": {"arguments": [false, true, false]}, "config_unknown": {"arguments": [false, false, true]},
		"lifecycle_action_trigger": {"triggering_resource_address": "x.y", "action_trigger_event": "AfterCreate", "actions_list_index": 0}}]}`
	_, original, _ := summarise(t, text)
	invoke := original.Changes[0]
	if got := invoke.Trigger + " " + invoke.Config.String(); got != `after_create of x.y {"arguments":["plain","(sensitive value)",{"(unknown)":true}]}` {
		t.Errorf("got %s", got)
	}
	for _, edit := range [][2]string{{"plain", "other"}, {"x.y", "x.z"}, {"AfterCreate", "BeforeCreate"}, {`index": 0`, `index": 1`}, {"old-secret", "new-secret"}} {
		_, other, _ := summarise(t, strings.Replace(text, edit[0], edit[1], 1))
		sameDigest, sameDetail := other.Changes[0].Values == invoke.Values, reflect.DeepEqual(other.Changes[0].Detail, invoke.Detail)
		if want := edit[0] == "old-secret"; sameDigest != want || sameDetail != want {
			t.Errorf("%s: the same digest: %v; the same detail: %v", edit, sameDigest, sameDetail)
		}
	}
}

func TestStateContents(t *testing.T) {
	const text = `{"version": 4, "lineage": "l", "serial": 1, "outputs": {"o": {"value": 1}}, "resources": [
		{"mode": "managed", "name": "a", "provider": "p", "instances": [{"schema_version": 0, "attributes": {"n": 0}, "dependencies": ["x", "y"]}]}]}`
	contents := func(text string) Contents {
		state, err := ParseState([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		found, err := state.Contents()
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	for _, c := range []struct {
		old, replacement string
		same             bool
	}{
		{`"serial": 1`, `"serial": 2`, true},
		{`"x", "y"`, `"y", "x"`, true},
		{`"schema_version": 0`, `"sensitive_attributes": []`, true},
		{`"resources": [`, `"resources": [{"mode": "managed", "name": "husk", "instances": []},`, true},
		{`"resources": [`, `"resources": [{"mode": "data", "name": "d", "instances": [{}]},`, false},
		{`"schema_version": 0`, `"skip_destroy": true`, false},
		{`"schema_version": 0`, `"a_later_field": "x"`, false},
		{`"schema_version": 0`, `"sensitive_attributes": [[{"value": "n"}]]`, false},
		{`"n": 0`, `"n": null`, false},
		{`"value": 1`, `"value": 1, "sensitive": true`, false},
	} {
		if contents(strings.Replace(text, c.old, c.replacement, 1)).Equal(contents(text)) != c.same {
			t.Errorf("%s in place of %s: want the same to be %v", c.replacement, c.old, c.same)
		}
	}
}

func TestStates(t *testing.T) {
	for _, tool := range tools {
		state, err := ParseState([]byte(recorded(t, tool+".state") + "Warning: after\n"))
		if err != nil {
			t.Fatal(err)
		}
		if facts := state.Facts(); !facts.Exists() || facts.Resources != 6 || facts.Outputs != 3 {
			t.Errorf("%s: got %+v", tool, facts)
		}
		masker := secret.NewMasker()
		masker.AddValue(digest.Array(state.Secrets()...))
		if shown := masker.Mask("old-secret 12345678901234567890123 was-sensitive plain string"); shown != "*** *** *** plain string" {
			t.Errorf("%s: masked as %q", tool, shown)
		}
	}
	for _, absent := range []string{"", "\n", `{"version":4,"serial":0,"lineage":"","outputs":{},"resources":[]}`} {
		if state, err := ParseState([]byte(absent)); err != nil || state.Facts() != (driver.NativeState{}) {
			t.Errorf("%q: got %+v, %v", absent, state, err)
		}
	}
	for _, unreadable := range []string{"a warning", `{}`, `{"version":4,"resources":[{}]}`, `{"serial":1,"lineage":"a","encryption_version":"v0"}`} {
		if _, err := ParseState([]byte(unreadable)); err == nil {
			t.Errorf("%q passed for a state", unreadable)
		}
	}
}

// randomValue returns a value, and pointers to its leaves.
func randomValue(random *rand.Rand, at digest.Pointer, depth int) (value digest.Value, leaves []digest.Pointer) {
	if depth == 0 {
		return []digest.Value{{}, digest.Bool(true), digest.Int(random.IntN(9)), digest.String("1")}[random.IntN(4)], []digest.Pointer{at}
	}
	fields, items := map[string]digest.Value{}, []digest.Value{}
	for i := range 1 + random.IntN(3) {
		child, below := randomValue(random, at.Child(fmt.Sprint(i)), random.IntN(depth))
		fields[fmt.Sprint(i)], items, leaves = child, append(items, child), append(leaves, below...)
	}
	return []digest.Value{digest.Object(fields), digest.Array(items...)}[random.IntN(2)], leaves
}

func updateOf(index int, before, after digest.Value) string {
	return fmt.Sprintf(`{"address": "a.b[%d]", "mode": "managed", "change": {"actions": ["update"], "before": {"open": %s, "key": "old-key-%[1]d"},
		"after": {"key": "new-key-%[1]d", "open": %[3]s}, "before_sensitive": {"key": true}, "after_sensitive": {"key": true}}}`, index, before, after)
}

func planOf(changes []string) string {
	return `{"format_version": "1.2", "resource_changes": [` + strings.Join(changes, ",") + `]}`
}

func TestDigestsIgnoreOrderAndSeeEveryUnmaskedChange(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, beforeLeaves := randomValue(random, "", 3)
		after, afterLeaves := randomValue(random, "", 3)
		changes := []string{updateOf(0, before, after), updateOf(1, after, before), updateOf(2, after, after)}
		_, original, _ := summarise(t, planOf(changes))

		shuffled := slices.Clone(changes)
		random.Shuffle(len(shuffled), reflect.Swapper(shuffled))
		if _, reordered, _ := summarise(t, planOf(shuffled)); !reflect.DeepEqual(original, reordered) {
			t.Fatalf("seed %d: the order matters", seed)
		}
		alter := func(value digest.Value, leaves []digest.Pointer) digest.Value {
			return value.Replace(leaves[random.IntN(len(leaves))], digest.String("altered"))
		}
		for _, altered := range []string{updateOf(0, alter(before, beforeLeaves), after), updateOf(0, before, alter(after, afterLeaves))} {
			if _, other, _ := summarise(t, planOf([]string{altered})); other.Changes[0].Values == original.Changes[0].Values {
				t.Fatalf("seed %d: %s\nhas the digest of\n%s", seed, altered, changes[0])
			}
		}
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, resources := range []int{1000, 10000} {
		random := rand.New(rand.NewPCG(1, 0))
		changes := make([]string, resources)
		for i := range changes {
			before, _ := randomValue(random, "", 4)
			after, _ := randomValue(random, "", 4)
			changes[i] = updateOf(i, before, after)
		}
		text := planOf(changes)
		b.Run(fmt.Sprint(resources), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				summarise(b, text)
			}
		})
	}
}
