package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/secret"
	"nyl/internal/tofu/native"
)

// planWriter writes a random plan as the tools do. Writers with one seed write
// the same plan, but for its order, its secrets and the one value that they alter.
type planWriter struct {
	shape, order *rand.Rand
	password     string
	// written counts the unmasked values; altered is the number of one, from 1.
	written, altered int
}

// either returns one text, or the other if this value is the one to alter.
func (w *planWriter) either(usual, other string) string {
	if w.written++; w.written == w.altered {
		return other
	}
	return usual
}

func (w *planWriter) shuffled(members ...string) string {
	w.order.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return strings.Join(members, ",")
}

func (w *planWriter) object(fields ...string) string { return "{" + w.shuffled(fields...) + "}" }

func (w *planWriter) value(depth int) string {
	switch kind := w.shape.IntN(3); {
	case depth > 0 && kind == 0:
		return w.object(`"a":`+w.value(depth-1), `"b":`+w.value(depth-1))
	case depth > 0 && kind == 1:
		return "[" + w.value(depth-1) + "," + w.value(depth-1) + "]"
	}
	// The two of a pair are easily taken for each other.
	pairs := [][2]string{{"null", `""`}, {"1", `"1"`}, {"true", "false"}, {"9007199254740993", "9007199254740992"}, {"[]", "{}"}, {"[1,2]", "[2,1]"}}
	pair := pairs[w.shape.IntN(len(pairs))]
	return w.either(pair[0], pair[1])
}

func (w *planWriter) resource(index int) string {
	actions := [][2]string{{`"create"`, `"update"`}, {`"delete"`, `"forget"`}, {`"delete","create"`, `"create","delete"`}, {`"update"`, `"no-op"`}}[w.shape.IntN(4)]
	side := func(age string) string {
		return w.object(`"open":`+w.value(2), `"password":"`+age+w.password+`"`, `"url":"db://`+age+w.password+`@host"`)
	}
	return w.object(
		fmt.Sprintf(`"mode":"managed","address":"a.%s[%d]"`, w.either("b", "c"), index),
		w.either(`"type":"a"`, `"previous_address":"a.old"`), w.either(`"name":"b"`, `"deposed":"00000001"`),
		`"change":`+w.object(
			`"actions":[`+w.either(actions[0], actions[1])+`]`, `"before":`+side("old-"), `"after":`+side("new-"),
			`"before_sensitive":{"password":true}`, `"after_sensitive":{"password":true}`,
			`"after_unknown":{"id":`+w.either("true", "false")+`}`,
			`"importing":`+w.either([]string{"null", `{"id":"one"}`}[w.shape.IntN(2)], `{"id":"other"}`),
		),
	)
}

func (w *planWriter) plan() string {
	resources := make([]string, 1+w.shape.IntN(3))
	for i := range resources {
		resources[i] = w.resource(i)
	}
	return w.object(
		`"format_version":"1.2"`, fmt.Sprintf(`"timestamp":"%d"`, w.order.Int()), `"resource_changes":[`+w.shuffled(resources...)+`]`,
		`"output_changes":{"`+w.either("out", "renamed")+`":`+w.object(`"actions":["update"]`, `"before":`+w.value(2), `"after":`+w.value(2))+`}`,
		`"variables":`+w.object(`"open":{"value":`+w.value(2)+`}`, `"password":{"value":"`+w.password+`"}`),
		`"configuration":{"root_module":{"variables":{"open":{},"password":{"sensitive":true}}}}`,
	)
}

// digestOfNativePlan takes a tool's JSON all the way to the digest that a user approves.
func digestOfNativePlan(t *testing.T, text string) digest.Digest {
	t.Helper()
	saved, err := native.ParsePlan([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	masker := secret.NewMasker()
	masker.AddValue(digest.Array(saved.Secrets().Sensitive...))
	plan, err := saved.Summary(masker)
	if err != nil {
		t.Fatal(err)
	}
	return approval.Digest(approval.Target{}, plan)
}

func TestDigestSeesEveryUnmaskedValueOfANativePlanAndNothingElse(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		order := rand.New(rand.NewPCG(seed, 1))
		write := func(password string, altered int) (text string, values int) {
			w := planWriter{shape: rand.New(rand.NewPCG(seed, 0)), order: order, password: password, altered: altered}
			text = w.plan()
			return text, w.written
		}
		original, values := write("first-secret", 0)
		want := digestOfNativePlan(t, original)
		if same, _ := write("another-password", 0); digestOfNativePlan(t, same) != want {
			t.Fatalf("seed %d: order, time or a secret sets these apart:\n%s\n%s", seed, original, same)
		}
		for altered := 1; altered <= values; altered++ {
			if other, _ := write("first-secret", altered); digestOfNativePlan(t, other) == want {
				t.Fatalf("seed %d: these have one digest:\n%s\n%s", seed, original, other)
			}
		}
	}
}
