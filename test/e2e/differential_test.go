package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// One copy of a module goes through nyl and one through plain apply. After each
// edit they must have the same state, and have deleted in the same order.
func TestSameResultAsTheBareTool(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for seed := range testenv.ByEffort[uint64](2, 4) {
		tool := harness.Tools[seed%2]
		t.Run(fmt.Sprintf("seed-%d-%s", seed, tool.Program), func(t *testing.T) {
			t.Parallel()
			module := newGeneratedModule(seed)
			copies := newModuleCopies(t, tool, module)
			copies.apply("the first apply")
			for _, edit := range editsOfSeed(seed) {
				module.edit(edit)
				copies.apply(edit.name)
			}
			module.resources = nil
			copies.apply("remove everything")
		})
	}
}

// editsOfSeed returns every edit in a seeded order. A quick run takes only
// the first whose plan holds changes, and the first whose plan is empty.
func editsOfSeed(seed uint64) []moduleEdit {
	edits := slices.Clone(moduleEdits)
	rand.New(rand.NewPCG(seed, 4)).Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
	first := func(plansNothing bool) moduleEdit {
		return edits[slices.IndexFunc(edits, func(e moduleEdit) bool { return e.plansNothing == plansNothing })]
	}
	return testenv.ByEffort([]moduleEdit{first(false), first(true)}, edits)
}

// moduleCopies is one module in two projects, each with a home folder of its own. nyl never runs in bare.
type moduleCopies struct {
	t         *testing.T
	tool      harness.Tool
	module    *generatedModule
	nyl, bare *harness.Project

	applied string      // the module's text at the last step
	state   nativeState // the bare tool's, after the last step
}

func newModuleCopies(t *testing.T, tool harness.Tool, module *generatedModule) *moduleCopies {
	t.Helper()
	c := &moduleCopies{t: t, tool: tool, module: module, nyl: harness.NewProject(t), bare: harness.NewProject(t)}
	c.bare.WriteModule("m", module.String())
	c.runBare("init")
	c.nyl.WriteModule("m", module.String())
	c.nyl.Write("m/.terraform.lock.hcl", c.bare.Read("m/.terraform.lock.hcl"))
	c.nyl.Write("m.yaml", tool.Unit("m", "parallelism: 1"))
	return c
}

func (c *moduleCopies) runBare(args ...string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), testenv.Tool(c.t, c.tool.Program), append(args, "-no-color", "-input=false")...)
	cmd.Dir, cmd.Env = filepath.Join(c.bare.Dir, "m"), c.bare.Environ()
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s\n%s", cmd, err, output, c.module)
	}
	return string(output)
}

// apply brings both copies to the module as it now is, and compares them.
func (c *moduleCopies) apply(step string) {
	c.t.Helper()
	text, reconcile := c.module.String(), []string{"reconcile"}
	if text == c.applied {
		reconcile = append(reconcile, "--refresh") // drift alone makes no unit due
	}
	c.t.Logf("%s, losing the files %v:\n%s", step, c.module.lostFiles, diff.Diff("before", []byte(c.applied), "after", []byte(text)))
	for _, p := range []*harness.Project{c.nyl, c.bare} {
		p.Write("m/main.tf", text)
		for _, file := range c.module.lostFiles {
			if err := os.RemoveAll(filepath.Join(p.Getenv("HOME"), file)); err != nil {
				c.t.Fatal(err)
			}
		}
	}
	c.applied, c.module.lostFiles = text, nil
	c.nyl.Commit(step)

	wantDeletes := c.state.orderOfDeletes(c.runBare("apply", "-auto-approve", "-parallelism=1"))
	c.t.Logf("the bare tool deleted: %q", wantDeletes)
	run := c.nyl.JSON(0, reconcile...).WantStates("m=current").Result
	if got := c.state.orderOfDeletes(run.Stderr); !slices.Equal(got, wantDeletes) {
		c.t.Fatalf("after %q, nyl's deletes were %q, and the bare tool's %q: %s", step, got, wantDeletes, run)
	}

	want := c.comparableState(c.bare, filepath.Join(c.bare.Dir, "m", "terraform.tfstate"))
	got := c.comparableState(c.nyl, filepath.Join(c.nyl.Getenv("NYL_STATE_DIR"), "default-m.tfstate"))
	if difference := diff.Diff("bare", want, "nyl", got); difference != nil {
		c.t.Fatalf("after %q, the states differ:\n%s", step, difference)
	}
	c.state = nativeState{}
	if err := json.Unmarshal(want, &c.state); err != nil {
		c.t.Fatal(err)
	}
}

var valueOfOneCopy = regexp.MustCompile(`"(id|lineage)": "[^"]*"|"(serial)": \d+`)

// comparableState returns a state file less its ids, serial and lineage, and the path of the copy's home folder.
func (c *moduleCopies) comparableState(p *harness.Project, file string) []byte {
	c.t.Helper()
	state, err := json.MarshalIndent(json.RawMessage(strings.ReplaceAll(readTestFile(c.t, file), p.Getenv("HOME"), "~")), "", "  ")
	if err != nil {
		c.t.Fatal(err)
	}
	return valueOfOneCopy.ReplaceAll(append(state, '\n'), []byte(`"$1$2": null`))
}

// nativeState is the part of a state file that orders deletes.
type nativeState struct {
	Resources []struct {
		Type, Name string
		Instances  []struct{ Dependencies []string }
	}
}

var deleteBegins = regexp.MustCompile(`(\w+\.\w+)(?: \(deposed object \w+\))?: Destroying\.\.\.`)

// orderOfDeletes lists what an apply from this state deleted, and which went first of
// each two that a dependency joins. The tools take any other two in a random order.
func (s nativeState) orderOfDeletes(transcript string) []string {
	var deleted []string
	for _, match := range deleteBegins.FindAllStringSubmatch(transcript, -1) {
		deleted = append(deleted, match[1])
	}
	order := slices.Clone(deleted)
	for _, resource := range s.Resources {
		for _, instance := range resource.Instances {
			for _, dependency := range instance.Dependencies {
				i, j := slices.Index(deleted, resource.Type+"."+resource.Name), slices.Index(deleted, dependency)
				if i >= 0 && j >= 0 {
					order = append(order, deleted[min(i, j)]+" before "+deleted[max(i, j)])
				}
			}
		}
	}
	slices.Sort(order)
	return order
}
