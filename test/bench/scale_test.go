package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"nyl/internal/receipt"
	"nyl/internal/unit"
	"nyl/test/harness"
)

// commands returns a project of Command units that do nothing. In a chain, each depends on the one before.
func commands(b *testing.B, units int, chain bool) *graph {
	g := &graph{Project: harness.NewProject(b), b: b, units: units}
	var manifests strings.Builder
	for i := range units {
		fields := []string{"command: ['true']"}
		if chain && i > 0 {
			fields = append(fields, "dependsOn: ["+g.name(i-1)+"]")
		}
		manifests.WriteString(harness.Manifest("Command", g.name(i), fields...))
	}
	g.Write("units.yaml", manifests.String())
	g.Commit("Add the units")
	return g
}

func BenchmarkPlanOfCommands(b *testing.B) {
	g := commands(b, 5000, false)
	m := medians(slowRounds, func() cost { return g.nyl("plan") }, func() cost { return g.timed(harness.Binary(b), "status") })
	figures(b, map[string]float64{"plan-s": m[0].seconds, "status-s": m[1].seconds, "plan/status": m[0].seconds / m[1].seconds})
}

func BenchmarkChain(b *testing.B) {
	chain := func(units int) func() cost { return func() cost { return commands(b, units, true).reconcile() } }
	// The short chain varies by a tenth from run to run, so it runs three times in each turn.
	m := medians(slowRounds, chain(200), chain(200), chain(200), chain(2000))
	short, long := (m[0].cpuSeconds+m[1].cpuSeconds+m[2].cpuSeconds)/3, m[3].cpuSeconds
	figures(b, map[string]float64{"200-cpu-s": short, "2000-cpu-s": long, "2000/200": long / short})
}

// BenchmarkManyEnvironments applies one unit in one of many environments, which each have fifty current ones.
func BenchmarkManyEnvironments(b *testing.B) {
	oneUnit := func(environments int) func() cost {
		g := seededEnvironments(b, 50, environments)
		return func() cost {
			g.editLeaf()
			return g.nyl("reconcile", "-e", "e000")
		}
	}
	m := medians(quickRounds, oneUnit(10), oneUnit(100))
	figures(b, map[string]float64{
		"10-cpu-s": m[0].cpuSeconds, "100-cpu-s": m[1].cpuSeconds, "100/10": m[1].cpuSeconds / m[0].cpuSeconds,
		"10-MB": m[0].megabytes, "100-MB": m[1].megabytes,
	})
}

// seededEnvironments really applies the first environment, whose records are the pattern for the others.
func seededEnvironments(b *testing.B, units, environments int) *graph {
	g := newGraph(b, units, func(g *graph, i int) {
		g.writeManifest(i, "backend: {path: '{{ project.stateDir }}/{{ environment.name }}-{{ unit.name }}.tfstate'}")
	})
	for i := range environments {
		g.Write(fmt.Sprintf("environments/e%03d.yaml", i), fmt.Sprintf("apiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: e%03d}\n", i))
	}
	g.Commit("Add the environments")
	g.nyl("reconcile", "-e", "e000")
	var pattern map[unit.Name]*receipt.Record
	g.writeIn("e000", func(writer *receipt.Writer) { pattern = writer.State().Records })
	for i := 1; i < environments; i++ {
		name := fmt.Sprintf("e%03d", i)
		change := receipt.Change{Subject: "seed an environment"}
		for _, record := range pattern {
			text, err := json.Marshal(record)
			g.must(err)
			moved := &receipt.Record{}
			g.must(json.Unmarshal(bytes.ReplaceAll(text, []byte("/e000-"), []byte("/"+name+"-")), moved))
			moved.Native.Lineage += name
			change.Put = append(change.Put, moved)
		}
		g.writeIn(unit.EnvironmentName(name), func(writer *receipt.Writer) { g.commit(writer, change) })
	}
	return g
}
