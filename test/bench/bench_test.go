// Package bench times nyl beside Terragrunt and the bare commands, on generated
// graphs. Run it with make bench; docs/performance.md explains the figures.
package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"nyl/test/harness"
)

// A slow measurement is taken three times, and a quick one more often.
const slowRounds, quickRounds = 3, 9

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == meterArgument {
		os.Exit(meter(os.Args[2], os.Args[3:]))
	}
	harness.Main(m)
}

func BenchmarkFirstApply(b *testing.B) {
	nyl := func(prepare func(*graph)) func() cost {
		return func() cost {
			g := newGraph(b, 50, forNyl)
			prepare(g)
			return g.reconcile()
		}
	}
	m := medians(slowRounds,
		nyl(func(*graph) {}), nyl((*graph).share), nyl(func(g *graph) { g.addUnrelatedFiles(20_000) }),
		func() cost { return newGraph(b, 50, forBareCommands).bareCommands() },
		func() cost { return newGraph(b, 50, forTerragrunt).terragrunt() },
	)
	local, shared, crowded, bare, terragrunt := m[0].seconds, m[1].seconds, m[2].seconds, m[3].seconds, m[4].seconds
	figures(b, map[string]float64{
		"nyl-s": local, "bare-s": bare, "terragrunt-s": terragrunt, "shared-s": shared, "20000-files-s": crowded,
		"nyl/bare": local / bare, "shared/local": shared / local, "20000-files/none": crowded / local,
	})
}

func BenchmarkSmallGraph(b *testing.B) {
	nyl, terragrunt := newGraph(b, 50, forNyl), newGraph(b, 50, forTerragrunt)
	nyl.reconcile()
	terragrunt.terragrunt()
	b.Run("nothing changed", func(b *testing.B) {
		m := medians(quickRounds, nyl.reconcile, func() cost { return terragrunt.terragrunt() })
		ours, theirs := m[0].seconds, m[1].seconds
		figures(b, map[string]float64{"nyl-s": ours, "terragrunt-s": theirs, "terragrunt/nyl": theirs / ours})
	})
	b.Run("one leaf changed", func(b *testing.B) {
		m := medians(quickRounds,
			func() cost { nyl.editLeaf(); return nyl.reconcile() },
			func() cost { terragrunt.editLeaf(); return terragrunt.terragruntChanged() })
		figures(b, map[string]float64{"nyl-s": m[0].seconds, "terragrunt-s": m[1].seconds, "terragrunt/nyl": m[1].seconds / m[0].seconds})
	})
}

func BenchmarkLargeGraph(b *testing.B) {
	thousand := seeded(b, 1000)
	b.Run("1000 units", func(b *testing.B) {
		terragrunt := newGraph(b, 1000, forTerragrunt)
		terragrunt.editReadme()
		m := medians(quickRounds, thousand.reconcile, terragrunt.terragruntChanged)
		figures(b, map[string]float64{
			"nyl-s": m[0].seconds, "nyl-MB": m[0].megabytes, "git-processes": thousand.gitProcesses(),
			"terragrunt-s": m[1].seconds, "terragrunt/nyl": m[1].seconds / m[0].seconds,
		})
	})
	b.Run("10000 units", func(b *testing.B) {
		large := seeded(b, 10_000)
		m := medians(quickRounds, large.reconcile, thousand.reconcile)
		figures(b, map[string]float64{
			"nyl-s": m[0].seconds, "nyl-MB": m[0].megabytes, "git-processes": large.gitProcesses(), "10000/1000": m[0].seconds / m[1].seconds,
		})
	})
	b.Run("10000 state commits", func(b *testing.B) {
		old := seeded(b, 1000)
		old.lengthenHistory(10_000)
		m := medians(quickRounds, old.reconcile, thousand.reconcile)
		figures(b, map[string]float64{"nyl-s": m[0].seconds, "long/short": m[0].seconds / m[1].seconds})
	})
}

// BenchmarkLargePlan shows how a plan's cost grows, and how much of it is the tool's own.
func BenchmarkLargePlan(b *testing.B) {
	for _, resources := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(resources, " resources"), func(b *testing.B) {
			g := &graph{Project: harness.NewProject(b), b: b}
			var module strings.Builder
			for i := range resources {
				fmt.Fprintf(&module, "resource \"terraform_data\" \"r%d\" {\n  input = \"value-%[1]d\"\n}\n", i)
			}
			g.WriteModule("large", module.String())
			g.Write("unit.yaml", harness.OpenTofu.Unit("large"))
			g.Commit("Add a large unit")
			nyl := g.timed(harness.Binary(b), "plan")
			tool := g.timed("sh", "-c", "cd large && tofu init && tofu plan -out=plan && tofu show -json plan")
			figures(b, map[string]float64{"nyl-s": nyl.seconds, "bare-s": tool.seconds, "nyl/bare": nyl.seconds / tool.seconds, "nyl-MB": nyl.megabytes, "bare-MB": tool.megabytes})
		})
	}
}

// BenchmarkLargeOutput passes a unit's output through the masker to the transcript.
func BenchmarkLargeOutput(b *testing.B) {
	for _, megabytes := range []int{20, 200} {
		b.Run(fmt.Sprint(megabytes, " MB"), func(b *testing.B) {
			g := &graph{Project: harness.NewProject(b), b: b}
			for i := range 100 {
				g.Setenv(fmt.Sprintf("SERVICE_%d_TOKEN=token-number-%[1]d-of-a-hundred", i))
			}
			command := fmt.Sprintf("command: [sh, -c, 'yes a line of output, about as long as one that a provider would print | head -c %d000000']", megabytes)
			g.Write("unit.yaml", harness.Manifest("Command", "noisy", command, "env: {passthrough: ['SERVICE_*']}"))
			g.Commit("Add a noisy unit")
			spent := g.reconcile()
			figures(b, map[string]float64{"nyl-s": spent.seconds, "nyl-MB": spent.megabytes})
		})
	}
}
