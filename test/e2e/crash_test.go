package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// crashModule counts each resource that comes into being by its id. Like a real
// one, it exists for a while before the tool knows.
const crashModule = `
variable "seed" { type = number }
resource "terraform_data" "a" {
  input = var.seed
  provisioner "local-exec" { command = "cue count id:${self.id} && sleep 0.1" }
}
resource "terraform_data" "b" {
  depends_on = [terraform_data.a]
  provisioner "local-exec" { command = "cue count id:${self.id} && sleep 0.1" }
}
output "id" { value = terraform_data.b.id }`

// TestCrash kills nyl at a random moment of a first run, and then sees the
// graph converge. A round's number is its seed; NYL_CRASH_ROUNDS says how many there are.
func TestCrash(t *testing.T) {
	t.Parallel()
	rounds, err := strconv.ParseUint(cmp.Or(os.Getenv("NYL_CRASH_ROUNDS"), testenv.ByEffort("4", "20")), 10, 32)
	if err != nil {
		t.Fatalf("NYL_CRASH_ROUNDS: %v", err)
	}
	stages := make([]crashStage, rounds)
	t.Cleanup(func() { wantEveryStage(t, stages) })
	for seed := range rounds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := newCrashRound(t, seed)
			stages[seed] = c.crash()
			c.converge()
			c.wantRecordsWhole()
		})
	}
}

// crashStage is how far the tool's apply had come when nyl was killed.
type crashStage string

const (
	beforeApply crashStage = "before the apply"
	duringApply crashStage = "during the apply"
	afterApply  crashStage = "after the apply"
)

// stageOf asks the journal too, because a kill loses the lines that nyl had yet to flush.
func (c *crashRound) stageOf(killed harness.Result) crashStage {
	made := slices.ContainsFunc(c.Journal(), func(entry string) bool { return strings.HasPrefix(entry, "id:") })
	switch {
	case c.Runs("migrate") > 0 || strings.Contains(killed.Stderr, "db] applied"):
		return afterApply
	case made || strings.Contains(killed.Stderr, "a: Creating"):
		return duringApply
	default:
		return beforeApply
	}
}

// wantEveryStage checks that the crashes were spread, unless too few rounds were asked for.
func wantEveryStage(t *testing.T, stages []crashStage) {
	if len(stages) < 4 || slices.Contains(stages, "") {
		return
	}
	for _, stage := range []crashStage{beforeApply, duringApply, afterApply} {
		if !slices.Contains(stages, stage) {
			t.Errorf("no round killed nyl %s: %q", stage, stages)
		}
	}
}

// crashRound is the graph seed → db → migrate, and warm beside it.
type crashRound struct {
	*harness.Project
	t       *testing.T
	seed    uint64
	way     crashWay
	backend *watchedBackend
	// total says that the workers are killed too, so that a tool may lose what it made.
	total   bool
	workers []int
	// retries counts the operator's permissions to run a command again.
	retries map[string]int
}

func newCrashRound(t *testing.T, seed uint64) *crashRound {
	t.Helper()
	c := &crashRound{Project: harness.NewProject(t), t: t, seed: seed, retries: map[string]int{}, backend: startWatchedBackend(t)}
	tool, shared := []harness.Tool{harness.OpenTofu, harness.Terraform}[seed%2], seed%3 == 0
	c.total = seed%5 >= 3
	ways := crashWays()
	c.way = ways[seed%uint64(len(ways))]
	c.backend.declare(c.Project, tool, crashModule, append(c.way.fields, "outputs: {id: {type: string}}")...)
	c.Write("commands.yaml", shellUnit("seed", `cue count seed outputs '{"number": 7}' && sleep 0.05`, "outputs: {number: {type: integer}}")+
		shellUnit("warm", "cue count warm", "idempotent: true")+
		shellUnit("migrate", "cue count migrate forward && sleep 0.05", "values: {id: {fromUnit: {unit: db, output: id}}}", "outputs: {id: {type: string}}"))
	if c.way.environments != "" {
		c.declareEnvironments()
	}
	if shared {
		remote := testenv.TempDir(t)
		c.Git("init", "--bare", remote)
		c.Write("nyl.toml", fmt.Sprintf("[state]\nrepository = %q\n", remote))
	}
	c.Commit("Add the units")
	if shared {
		c.JSON(0, "state", "init")
	}
	return c
}

func (c *crashRound) declareEnvironments() {
	c.Write("environments.yaml", c.way.environments)
	c.Write("commands.yaml", labelled(c.Read("commands.yaml"), "graph"))
	// Each preview needs an address of its own. The server takes no notice of the query.
	c.Write("db.yaml", strings.Replace(labelled(c.Read("db.yaml"), "graph"), `/db"`, `/db?in={{ environment.name }}"`, 1))
	c.Setenv("NYL_ENVIRONMENT=" + c.way.environment)
}

// landmarks are signs of a run's progress, in order. A moment is one of them and
// a random delay, so a loaded machine spreads the moments as well as an idle one.
func (c *crashRound) landmarks(run *harness.Process) []func() bool {
	says := func(text string) func() bool { return func() bool { return strings.Contains(run.Stderr(), text) } }
	counted := func(entries int) func() bool { return func() bool { return len(c.Journal()) >= entries } }
	hasAttempt := func() bool {
		_, err := os.Stat(filepath.Join(c.Dir, ".git", "nyl", "attempts"))
		return err == nil
	}
	return []func() bool{
		counted(0), hasAttempt, counted(1), says("seed] applied"),
		says("db] Initializing"), says("db] Plan:"), says("a: Creating"), counted(3), counted(4),
		func() bool { return len(c.backend.states()) > 0 },
		says("db] applied"), counted(5), says("migrate] applied"),
	}
}

func (c *crashRound) crash() crashStage {
	if c.way.beforeKilled != nil {
		c.JSON(0, c.way.beforeKilled...)
	}
	run := c.Start(c.way.killed...)
	landmarks := c.landmarks(run)
	// These strides reach all 13 landmarks in 13 rounds. The first four fall in the apply,
	// in the command before it, in the one after it, and in the apply with the workers killed too.
	n := (6 + 9*c.seed) % uint64(len(landmarks))
	delay := time.Duration(rand.New(rand.NewPCG(c.seed, 1)).ExpFloat64() * float64(30*time.Millisecond))
	run.WaitFor(fmt.Sprint("landmark ", n), landmarks[n])
	time.Sleep(delay)
	if c.total {
		c.workers = killWithWorkers(c.t, run)
	} else {
		run.Signal(syscall.SIGKILL)
	}
	killed := run.Wait()
	c.t.Logf("%s: killed %s after landmark %d (workers too: %t): %s", c.way.name, delay, n, c.total, killed)
	return c.stageOf(killed)
}

// converge runs nyl unattended, and then does what an operator would. Until a
// plan is approved in spite of its warning, nothing may be made twice.
func (c *crashRound) converge() {
	c.JSON(0, c.way.afterKilled...)
	var approvals []string
	for approved, tries := false, 0; tries < 5; tries++ {
		report := c.reconcile(approvals...)
		approved, approvals = approved || approvals != nil, nil
		c.wantNoCommandRepeated()
		if !approved {
			c.wantNoResourceMadeTwice()
		}
		if report.ExitCode == 0 {
			return
		}
		for name, u := range report.Units {
			approvals = append(approvals, c.attend(name, u)...)
		}
	}
	c.t.Fatal("the graph does not converge")
}

func (c *crashRound) reconcile(flags ...string) harness.Report {
	result := c.Run(slices.Concat(c.way.again, []string{"-o", "json"}, flags)...)
	c.t.Log(result)
	if result.Status == 1 || len(result.Report().Findings) > 0 {
		c.t.Fatal("the crash left nyl's own state in disorder")
	}
	return result.Report()
}

// attend gives a unit the help that a crash may make it need, and returns the flags that approve it.
func (c *crashRound) attend(name string, u harness.Unit) []string {
	has := func(code string) bool {
		return slices.ContainsFunc(u.Findings, func(f harness.Finding) bool { return f.Code == code })
	}
	switch unsafeToRepeat := name == "seed" || name == "migrate"; {
	case u.State == "current" || u.State == "blocked":
	case unsafeToRepeat && (has("NYL-INTERRUPTED") || c.total && u.State == "uncertain"):
		c.JSON(0, "recover", "--retry", "-u", name, "--reason", "checked by hand")
		c.retries[name]++
	case c.total && has("NYL-TOFU-STATE-LOCKED"):
		c.backend.Unlock(name)
		c.JSON(0, "recover", "--retry", "-u", name, "--reason", "unlocked")
	case c.total && u.State == "awaiting-approval":
		return []string{"--approve", name + "=" + u.ChangeDigest}
	default:
		c.t.Fatalf("%s is %s, which this crash does not explain", name, u.State)
	}
	return nil
}

// wantNoResourceMadeTwice allows one kind of second creation: the tool replaces a
// resource that its state knows, and marks as tainted by an interrupted provisioner.
func (c *crashRound) wantNoResourceMadeTwice() {
	c.t.Helper()
	tainted, made := c.taintedIDs(), 0
	for _, entry := range c.Journal() {
		if id, ok := strings.CutPrefix(entry, "id:"); ok && !tainted[id] {
			made++
		}
	}
	if made > 2 {
		c.t.Fatalf("a resource was made twice: %v, of which %v were tainted", c.Journal(), tainted)
	}
}

func (c *crashRound) wantNoCommandRepeated() {
	c.t.Helper()
	for _, name := range []string{"seed", "migrate"} {
		if c.Runs(name) > 1+c.retries[name] {
			c.t.Fatalf("%s was repeated unasked: %v", name, c.Journal())
		}
	}
}

func (c *crashRound) taintedIDs() map[string]bool {
	tainted := map[string]bool{}
	for _, sent := range c.backend.states() {
		var state struct {
			Resources []struct {
				Instances []struct {
					Status     string
					Attributes struct{ ID string }
				}
			}
		}
		if err := json.Unmarshal(sent, &state); err != nil {
			c.t.Fatal(err)
		}
		for _, resource := range state.Resources {
			for _, instance := range resource.Instances {
				if instance.Status == "tainted" {
					tainted[instance.Attributes.ID] = true
				}
			}
		}
	}
	return tainted
}

func (c *crashRound) wantRecordsWhole() {
	c.JSON(0, "status", "--detailed-exitcode").WantStates("seed=current", "warm=current", "db=current", "migrate=current")
	id := strings.TrimSpace(c.Run("get", "output", "migrate/id").Want(0).Stdout)
	if c.Runs("id:"+id) != 1 || !bytes.Contains(c.backend.State("db"), []byte(id)) || c.backend.Locked("db") {
		c.t.Errorf("the graph ended on %q, with the native state %s (locked: %t)", id, c.backend.State("db"), c.backend.Locked("db"))
	}
	c.Git("fsck", "--strict", "--no-dangling")
	wantNothingLeft(c.t, c.Project, c.workers...)
}
