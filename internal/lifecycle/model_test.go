package lifecycle

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/testenv"
	"nyl/internal/unit"
)

// TestModel plays random sequences of events on a producer and its consumer,
// beside a model of the cloud and the native states, and checks that only what
// was reviewed is applied, that exactly the changed units run, and that nothing
// is created twice or destroyed unasked. The two units are also a staging
// environment, of which only what has really stood there may be proven.
//
// All sequences advance together, and after each step their records go through
// a real store and are read back by another, so a step acts only on what was stored.
func TestModel(t *testing.T) {
	const steps = 14
	sequences := testenv.ByEffort(400, 2000)
	testenv.Use(t)
	dir := testenv.NewRepo(t)
	dir.Write("nyl.toml", "")
	dir.Commit("Start")
	repo, err := git.Open(t.Context(), dir.Dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = repo.Close() })
	tree := git.TreeID(strings.TrimSpace(dir.Git("rev-parse", "HEAD^{tree}")))

	seen := map[string]int{}
	worlds := make([]*world, sequences)
	for seed := range worlds {
		worlds[seed] = newWorld(t, seed, tree, seen)
	}
	for range steps {
		store, err := receipt.Open(t.Context(), receipt.Location{Repo: repo, Project: "model", Folder: "."})
		if err != nil {
			t.Fatal(err)
		}
		writer, err := store.Lock(t.Context(), "default", receipt.LockOptions{Who: "model"})
		if err != nil {
			t.Fatal(err)
		}
		stored := writer.State().Records
		records := map[unit.Name]*receipt.Record{}
		maps.Copy(records, stored)
		for _, w := range worlds {
			w.records, w.staging.last = records, [2]*receipt.Record{records[w.sites[0].name], records[w.sites[1].name]}
			w.check()
			w.step()
			w.checkPromotion()
		}
		if err := writer.Commit(t.Context(), changeBetween(stored, records)); err != nil {
			t.Fatal(err)
		}
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
	}
	for _, event := range []string{
		"applied", "destroyed", "stale digest", "guarded", "review demanded", "created again by consent", "retained", "recovered",
		"proven", "soaking", "troubled", "replaced", "proven after staging moved on",
	} {
		if seen[event] == 0 {
			t.Errorf("no sequence reached %q", event)
		}
	}
}

func changeBetween(before, after map[unit.Name]*receipt.Record) receipt.Change {
	change := receipt.Change{Subject: "step"}
	for name, r := range after {
		if r == nil && before[name] != nil {
			change.Delete = append(change.Delete, name)
		} else if r != before[name] {
			change.Put = append(change.Put, r)
		}
	}
	return change
}

// site is the truth about one unit, which nyl sees only through plans.
type site struct {
	name, producer           unit.Name
	version                  int
	declared, manual, retain bool
	held                     bool
	// copies counts its one resource in the cloud; inState says that the native state knows one.
	copies  int
	inState bool
	native  driver.NativeState
	// built is the inputs that the resource has; settled is those of the last run, if it succeeded.
	built, settled string
	// reviewed is the plan that a person last read, and its digest.
	reviewed string
	digest   digest.Digest
	// accepted says that a person accepted the loss of its state.
	accepted bool
	health   health
}

type world struct {
	*rand.Rand
	t       *testing.T
	seed    int
	tree    git.TreeID
	sites   [2]*site
	records map[unit.Name]*receipt.Record
	log     []string
	seen    map[string]int
	now     time.Time
	staging staging
}

func newWorld(t *testing.T, seed int, tree git.TreeID, seen map[string]int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), t: t, seed: seed, tree: tree, seen: seen, now: noon}
	producer := unit.Name(fmt.Sprint("producer-", seed))
	w.sites[0] = &site{name: producer, declared: true}
	w.sites[1] = &site{name: unit.Name(fmt.Sprint("consumer-", seed)), producer: producer, declared: true, manual: seed%2 == 0}
	return w
}

func (w *world) require(holds bool, s *site, promise string) {
	if !holds {
		w.t.Fatalf("seed %d, %s: %s\n%s", w.seed, s.name, promise, strings.Join(w.log, "\n"))
	}
}

func (s *site) desired() *Desired {
	return desired(func(d *Desired) {
		d.Unit.Name, d.Matched[0].Content = s.name, fmt.Sprint(s.version)
		d.Unit.Governing = unit.Governing{Retain: s.retain, Approval: unit.Approval{Manual: s.manual, BindPlan: s.manual}}
		if s.producer != "" {
			readsNetwork(d)
			d.Unit.Spec.References[0].Unit = s.producer
		}
		d.Unit.Spec.Fields = d.KeyFields
	})
}

func (w *world) decide(s *site, refresh bool) (Decision, Upstream) {
	situation := Situation{Record: w.records[s.name], Retain: s.retain, Refresh: refresh}
	if s.declared {
		situation.Desired = s.desired()
		situation.Upstream = Resolve(situation.Desired.Unit, func(unit.EnvironmentName, unit.Name) Offer {
			d, _ := w.decide(w.sites[0], false)
			return OfferOf(d, w.records[s.producer])
		})
	}
	return Decide(situation), situation.Upstream
}

// inputs is the model's own account of what a unit declares. The producer's output is half its version.
func (w *world) inputs(s *site) string {
	if s.producer == "" {
		return fmt.Sprint(s.version)
	}
	return fmt.Sprint(s.version, " with ", outputOf(w.sites[0].settled))
}

func outputOf(inputs string) digest.Value { return digest.Bool(inputs == "2") }

func (w *world) check() {
	for _, s := range w.sites {
		d, _ := w.decide(s, false)
		if d.State.Settled() {
			w.require(s.settled == w.inputs(s), s, "a unit whose inputs changed is skipped")
		}
		if d.State == StateDue {
			w.require(s.settled != w.inputs(s), s, "a unit whose inputs did not change is due")
		}
		w.require(s.held == (d.State == StateHeld), s, "a hold is not as it was left")
		if d.State == StateRetained {
			w.seen["retained"]++
		}
	}
}

func (w *world) step() {
	// Each step is a change in the world and then a run, so that short sequences go deep.
	s, event := w.sites[w.IntN(2)], w.IntN(14)
	w.now = w.now.Add(time.Hour)
	w.log = append(w.log, fmt.Sprintf("event %d on %s", event, s.name))
	switch r := w.records[s.name]; {
	case event < 3:
		s.version = w.IntN(3)
	case event == 3:
		s.declared = !s.declared
	case event == 4:
		s.retain = w.IntN(3) == 0
	case event == 5 && r != nil:
		if s.held = !s.held && w.IntN(2) == 0; s.held {
			w.records[s.name] = Hold(r, note)
		} else {
			w.records[s.name] = Resume(r)
		}
	case event == 6 && w.IntN(2) == 0 && r != nil && r.Native != nil:
		s.native, s.inState = driver.NativeState{}, false
	case event >= 7 && event <= 8 && Recoverable(r):
		w.seen["recovered"]++
		if r.Failure != nil && approval.GuardCode(r.Failure.Findings) != "" {
			s.accepted, s.settled = true, ""
		}
		w.records[s.name] = Recover(r, note)
	case event == 9 && Unverifiable(Decision{}, r) == "":
		w.records[s.name] = Verified(r, receipt.Verification{At: w.now, Drift: &receipt.Drift{}})
		s.health.become("", w.now)
	}
	w.observe()
	allowTeardown, refresh := w.IntN(2) == 0, w.IntN(5) == 0
	for _, s := range w.sites {
		switch d, up := w.decide(s, refresh); {
		case d.Action == ActionApply, d.Action == ActionRefresh:
			w.run(s, driver.OperationApply, d, up)
		case d.Action == ActionTeardown && allowTeardown:
			w.require(!s.declared && !s.retain, s, "a unit that stays is torn down")
			w.run(s, driver.OperationDestroy, d, up)
		case d.Action == ActionDrop:
			w.require(!s.inState, s, "a record that owns a resource is dropped")
			w.records[s.name] = nil
		}
		w.observe()
	}
}

func (w *world) plan(s *site, operation driver.Operation) driver.Plan {
	native := s.native
	change := func(action driver.Action, values string) driver.Plan {
		return driver.Plan{State: &native, Changes: []driver.Change{{Address: "a.b", Action: action, Values: digest.OfBytes([]byte(values))}}}
	}
	switch {
	case operation == driver.OperationDestroy && s.inState:
		return change(driver.ActionDelete, s.built)
	case operation == driver.OperationApply && !s.inState:
		return change(driver.ActionCreate, w.inputs(s))
	case operation == driver.OperationApply && s.built != w.inputs(s):
		return change(driver.ActionUpdate, s.built+" to "+w.inputs(s))
	default:
		return driver.Plan{State: &native}
	}
}

// run takes one unit through the gate, and through its tool with a fault at a random point.
func (w *world) run(s *site, operation driver.Operation, d Decision, up Upstream) {
	w.require(!s.held, s, "a held unit runs")
	u, r := s.desired().Unit, w.records[s.name]
	if r == nil {
		r = Fresh(u, receipt.UID(fmt.Sprint("uid-", len(w.log))))
	}
	plan := w.plan(s, operation)
	shown := fmt.Sprint(operation, d.Key, plan.Changes)
	var grant approval.Grant
	if s.digest != "" && w.IntN(4) > 0 {
		grant = approval.Grant{Given: true, Digest: s.digest}
	}
	verdict := approval.Judge(approval.Case{
		Target: approval.Target{Unit: s.name, Operation: operation, Key: d.Key},
		Plan:   plan, Record: r, Scope: scope, Rule: u.Governing.Approval, Grant: grant,
	})
	w.log = append(w.log, fmt.Sprintf("  %s: %s, ruling %d %s", s.name, shown, verdict.Ruling, verdict.Reason))
	switch verdict.Ruling {
	case approval.Fail:
		w.seen["guarded"]++
		w.records[s.name] = Fail(r, Failed(operation, d.Key, scope, &driver.Failure{Findings: verdict.Findings}, w.now))
		return
	case approval.Wait, approval.Deny:
		if grant.Given {
			w.seen["stale digest"]++
		} else if !s.manual {
			w.seen["review demanded"]++
		}
		s.reviewed, s.digest = shown, verdict.Digest
		return
	case approval.Proceed:
	}
	reviewed := grant.Given && s.reviewed == shown
	w.require(reviewed || !grant.Given && (!s.manual || plan.Empty()), s, "what is applied is not what was reviewed")
	s.digest = ""

	attempt := receipt.Attempt{
		ID: "attempt", Operation: operation, By: "model", Started: w.now, Inputs: receipt.Inputs{Key: d.Key, Parts: s.desired().Parts(up.Bound)},
	}
	sent := receipt.Sent{Spec: u.Spec, Bound: up.Bound, Scope: scope, Source: receipt.Source{Tree: w.tree, Folder: "."}, Traits: receipt.Traits{Repeatable: true, Verifies: true}}
	w.records[s.name], s.settled = Begin(Govern(r, u), attempt, sent, plan), ""
	if w.observe(); operation != driver.OperationApply || s.health.inputs != w.inputs(s) {
		s.health.become("", w.now)
	}
	w.runTool(s, operation, reviewed || s.accepted)
}

func (w *world) runTool(s *site, operation driver.Operation, consent bool) {
	const crashBefore, crashUnsaved, crashAfter, fail = 0, 1, 2, 3
	fault := w.IntN(12)
	w.log = append(w.log, fmt.Sprint("  fault ", fault))
	if fault == crashBefore {
		return
	}
	applying := operation == driver.OperationApply
	switch {
	case applying && !s.inState:
		w.require(s.copies == 0 || consent, s, "a resource is created twice")
		if s.copies > 0 {
			w.seen["created again by consent"]++
		}
		s.copies = 1 // whoever consented has dealt with the other
	case !applying && !s.inState:
		w.require(s.copies == 0 || consent, s, "a destroy of nothing passes for a teardown")
		s.copies = 0
	case !applying:
		s.copies = 0
	}
	if fault == crashUnsaved {
		return
	}
	s.inState, s.built, s.accepted = applying, w.inputs(s), false
	if s.native.Resources = 0; applying {
		s.native.Resources = 1
	}
	if s.native.Serial++; !s.native.Exists() {
		s.native.Lineage = fmt.Sprint("lineage-", len(w.log))
	}
	if fault == crashAfter {
		return
	}
	native := s.native
	end := End{At: w.now, Outcome: driver.Outcome{State: &native}}
	switch {
	case fault == fail:
		end.Failure = &driver.Failure{NonRetryable: w.IntN(3) == 0}
		s.health.become("", w.now)
	case applying:
		s.health.become(w.inputs(s), w.now)
		w.seen["applied"]++
		s.settled, end.Outcome.Outputs = w.inputs(s), map[string]digest.Value{"id": outputOf(w.inputs(s))}
	default:
		w.seen["destroyed"]++
	}
	w.records[s.name] = Finish(w.records[s.name], end)
}
