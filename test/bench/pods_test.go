//go:build kubernetes

package bench

import (
	"fmt"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/cluster"
	"nyl/test/harness"
)

// BenchmarkRealPods applies small OpenTofu units all at once, in pods and on this machine. Run it with make bench-kubernetes.
func BenchmarkRealPods(b *testing.B) {
	for _, units := range []int{1, 20} {
		b.Run(fmt.Sprint(units, " units"), func(b *testing.B) {
			ns := cluster.NewNamespace(b)
			on := func(runner string) func() cost {
				return func() cost {
					g, backend := &graph{Project: ns.NewProject(), b: b}, testenv.StartStateServer(b)
					g.Write("runner.yaml", ns.Runner("cluster", ns.Worker(g.Project)))
					for i := range units {
						g.WriteModule(g.dir(i), module(0))
						g.Write(g.dir(i)+"/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
						g.Write(g.name(i)+".yaml", harness.Manifest("OpenTofu", g.name(i), "source: {path: "+g.dir(i)+"}", "backend: "+backend.Backend(g.name(i))))
					}
					g.Commit("Add the units")
					defer harness.WaitFor(b, "the pods to go", func() bool { return len(ns.Names("pods")) == 0 })
					return g.timed(harness.Binary(b), "reconcile", "--runner="+runner, fmt.Sprint("--concurrency=", units))
				}
			}
			m, n := medians(slowRounds, on("cluster"), on("local")), float64(units)
			figures(b, map[string]float64{
				"pods-s": m[0].seconds, "local-s": m[1].seconds, "overhead-s/unit": (m[0].seconds - m[1].seconds) / n,
				"nyl-cpu-ms/unit": 1000 * m[0].cpuSeconds / n, "nyl-MB": m[0].megabytes,
			})
		})
	}
}
