package promotion

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

var start = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

func hour(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }

// history is a state's past, as a test tells it.
type history struct {
	timeline []receipt.Moment
	headers  []receipt.HeaderVersion
	records  map[unit.Name]*receipt.Record
	pass     *receipt.Pass
}

// play reads events with commas between them. Each is "HOUR VERB UNIT KEY", or "HOUR pass COMMIT".
// A key may have an image after a slash, which its receipt publishes.
func play(t *testing.T, events string) *history {
	t.Helper()
	h := &history{records: map[unit.Name]*receipt.Record{}}
	for event := range strings.SplitSeq(events, ",") {
		var at int
		var verb, name, key string
		if n, _ := fmt.Sscan(event, &at, &verb, &name, &key); n < 3 {
			t.Fatalf("can't read %q", event)
		}
		moment := receipt.Moment{Commit: git.CommitID(fmt.Sprint("state-", len(h.timeline))), At: hour(at)}
		if verb != "pass" {
			h.records[unit.Name(name)] = after(t, h.records[unit.Name(name)], verb, key, hour(at))
			moment.Records = map[unit.Name]*receipt.Record{unit.Name(name): h.records[unit.Name(name)]}
		} else if next := NextPass(h.pass, git.CommitID(name), h.records, hour(at)); next != nil {
			h.pass = next
		}
		h.timeline = append(h.timeline, moment)
		h.headers = append([]receipt.HeaderVersion{{Header: receipt.Header{Pass: h.pass}, Commit: moment.Commit, Tree: git.TreeID(event)}}, h.headers...)
	}
	return h
}

func after(t *testing.T, before *receipt.Record, verb, keyAndImage string, at time.Time) *receipt.Record {
	t.Helper()
	key, image, _ := strings.Cut(keyAndImage, "/")
	r, inputs := receipt.Record{Sent: &receipt.Sent{}}, receipt.Inputs{Key: digest.Key(key)}
	if before != nil && verb != "apply" {
		r = *before
	}
	switch verb {
	case "apply":
		r.Receipt = &receipt.Receipt{Inputs: inputs, Finished: at, Published: driver.Published{Artifacts: map[string]digest.Value{"image": digest.String(image)}}}
	case "begin":
		r.Attempt, r.Failure, r.Superseded = &receipt.Attempt{Operation: driver.OperationApply, Inputs: inputs, Started: at}, nil, true
	case "fail":
		r.Attempt, r.Failure = nil, &receipt.Failure{Operation: driver.OperationApply, Key: inputs.Key, At: at}
	case "drift":
		r.Verification = &receipt.Verification{At: at, Drift: &receipt.Drift{}}
	case "verify":
		r.Verification = &receipt.Verification{At: at, Failed: key == "fails"}
	case "exec":
		r.Repair, r.Superseded = &receipt.Repair{}, true
	case "hold":
		r.Hold = &receipt.Note{}
	case "retain":
		r.Retained = true
	case "remove":
		return nil
	default:
		t.Fatalf("unknown verb %q", verb)
	}
	return &r
}

func (h *history) prove(t *testing.T, commit git.CommitID, soak, now int) Proof {
	t.Helper()
	rule := unit.Promotion{From: "staging", Soak: unit.Duration(time.Duration(soak) * time.Hour)}
	proof, err := PassesIn(h.headers).Prove(rule, commit, func(git.CommitID, time.Time) ([]receipt.Moment, error) { return h.timeline, nil }, hour(now))
	if err != nil {
		t.Fatal(err)
	}
	return proof
}

func TestProve(t *testing.T) {
	t.Parallel()
	const first = "0 apply app a1, 0 apply smoke s, 0 pass one"
	for name, c := range map[string]struct {
		events    string
		commit    git.CommitID
		soak, now int
		want      Progress
		says      string
	}{
		"never reconciled":       {first, "two", 0, 1, NotPassed, "no reconcile of commit two has left every unit of staging current"},
		"no soak":                {first, "one", 0, 0, Proven, "commit one passed staging at 2026-01-02 00:00:00 UTC"},
		"a clock that is slow":   {first, "one", 0, -1, Proven, ""},
		"an hour early":          {first, "one", 24, 23, Soaking, "soaks until 2026-01-03 00:00:00 UTC, when app will have stood for 24h"},
		"on the hour":            {first, "one", 24, 24, Proven, "each unit stood for 24h with no failure or drift"},
		"the youngest key rules": {first + ", 5 apply smoke s2, 5 pass two", "two", 24, 24, Soaking, "2026-01-03 05:00:00 UTC, when smoke"},

		"an unrelated commit is proven with the first": {first + ", 23 pass two", "two", 24, 24, Proven, ""},
		"and does not restart it":                      {first + ", 23 pass two", "one", 24, 24, Proven, ""},
		"replaced too soon": {first + ", 23 begin app a2, 25 apply app a2, 25 pass two", "one", 24, 99, Replaced,
			"its app was changed there before it had stood for 24h"},
		"replaced in time":                    {first + ", 24 begin app a2, 25 apply app a2", "one", 24, 99, Proven, ""},
		"a key soaks on beside later commits": {first + ", 30 apply db d1, 30 pass two, 31 apply app a2, 31 pass three", "two", 24, 54, Proven, ""},
		"removed too soon":                    {first + ", 1 remove app", "one", 24, 99, Replaced, ""},
		"a key that comes back starts anew":   {first + ", 20 apply app a2, 21 apply app a1", "one", 24, 44, Soaking, "2026-01-03 21:00"},
		"a retained unit does not count":      {"0 apply old o, 0 drift old, 0 retain old, " + first, "one", 24, 24, Proven, ""},

		"a later commit fails the smoke test": {first + ", 1 apply app a2, 1 begin smoke s, 1 fail smoke s", "one", 0, 2, Proven, ""},
		"a new unit fails it":                 {first + ", 1 apply db d1, 1 begin smoke s, 1 fail smoke s", "one", 0, 2, Proven, ""},
		"the commit itself fails it later":    {first + ", 30 begin smoke s, 30 fail smoke s", "one", 24, 99, Troubled, "but smoke failed there"},
		"and moving on does not mend that": {first + ", 1 begin smoke s, 1 fail smoke s, 2 apply app a2, 3 apply smoke s2", "one", 0, 99, Replaced,
			"smoke failed there, and staging has changed since"},
		"nor does its success with a later commit": {first + ", 1 begin smoke s, 1 fail smoke s, 2 apply app a2, 3 begin smoke s, 3 apply smoke s", "one", 0, 99, Replaced, "smoke failed"},
		"a success restarts the soak":              {first + ", 9 begin smoke s, 9 fail smoke s, 10 begin smoke s, 10 apply smoke s", "one", 24, 30, Soaking, "2026-01-03 10:00"},
		"a rerun that succeeds does not":           {first + ", 9 begin smoke s, 10 apply smoke s", "one", 24, 24, Proven, ""},
		"a rerun that never ends":                  {first + ", 9 begin smoke s", "one", 24, 99, Troubled, "has a run that has not ended"},
		"a later commit fails before any change":   {first + ", 1 fail app a2", "one", 24, 24, Proven, ""},
		"a later commit fails half-way":            {first + ", 1 begin app a2, 1 fail app a2", "one", 24, 24, Replaced, ""},

		"drift":                      {first + ", 9 drift app", "one", 24, 99, Troubled, "but app drifted there"},
		"drift after the soak":       {first + ", 30 drift app", "one", 24, 99, Troubled, ""},
		"drift under a later commit": {first + ", 30 apply db d1, 31 drift app", "one", 24, 99, Proven, ""},
		"drift that is repaired":     {first + ", 9 drift app, 10 begin app a1, 11 apply app a1", "one", 24, 34, Soaking, "2026-01-03 11:00"},
		"drift before the pass":      {"0 apply app a1, 20 drift app, 21 verify app, 30 pass one", "one", 24, 30, Soaking, "2026-01-03 21:00"},
		"a check that finds nothing": {first + ", 9 verify app", "one", 24, 24, Proven, ""},
		"a check that fails":         {first + ", 9 verify app fails", "one", 24, 24, Troubled, "could not be verified"},
		"the tool is run by hand":    {first + ", 9 exec app", "one", 24, 24, Replaced, ""},
		"a hold":                     {first + ", 9 hold app", "one", 24, 24, Proven, ""},

		"a rebuilt image soaks anew": {first + ", 30 apply app a1/rebuilt, 31 pass two", "two", 24, 31, Soaking, "2026-01-04 06:00"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if proof := play(t, c.events).prove(t, c.commit, c.soak, c.now); proof.Progress != c.want || !strings.Contains(proof.String(), c.says) {
				t.Errorf("got %d (%s), want %d (%s)", proof.Progress, proof, c.want, c.says)
			}
		})
	}
}

func TestTheFirstProofOfACommitCounts(t *testing.T) {
	t.Parallel()
	h := play(t, "0 apply image k/tested,1 pass one,5 pass one,10 begin image k,10 apply image k/rebuilt,11 pass one")
	if got := len(PassesIn(h.headers)); got != 2 {
		t.Errorf("there are %d passes, want one for each image", got)
	}
	for soak, want := range map[int]git.TreeID{0: "1 pass one", 10: "1 pass one", 11: "11 pass one"} {
		if got := (Proofs{h.prove(t, "one", soak, 99)}).Pins()["staging"]; got != want {
			t.Errorf("with a soak of %d hours, the receipts are those of %q, want %q", soak, got, want)
		}
	}
}

func TestAnEnvironmentWithoutUnitsProvesNothing(t *testing.T) {
	t.Parallel()
	if proof := play(t, "0 pass one").prove(t, "one", 0, 1); proof.Progress != NotPassed {
		t.Error(proof)
	}
}

func TestAhead(t *testing.T) {
	t.Parallel()
	passes := PassesIn(play(t, "0 apply app a1, 1 pass one, 2 pass two, 3 pass three, 4 apply app a1/rebuilt, 4 pass three").headers)
	for _, c := range []struct {
		commit git.CommitID
		taken  time.Time
		want   string
	}{{"three", hour(9), "[]"}, {"one", hour(9), "[three two]"}, {"hotfix", hour(3), "[three]"}, {"", time.Time{}, "[three two one]"}} {
		if got := fmt.Sprint(passes.Ahead(c.commit, c.taken).Commits()); got != c.want {
			t.Errorf("ahead of %q are %s, want %s", c.commit, got, c.want)
		}
	}
}
