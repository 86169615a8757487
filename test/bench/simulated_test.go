package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"nyl/internal/driver"
	"nyl/internal/kube"
	"nyl/internal/lifecycle"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/testenv"
	"nyl/test/harness"
)

// simulatedWorker prints what a small apply does, and runs no tool.
type simulatedWorker struct {
	runner.Session
	execution keeper.Execution
	// applying holds each worker until all are applying, so that the runner's peak is that of all at once.
	applying *sync.WaitGroup
}

func (simulatedWorker) Plan() (driver.Plan, []runner.CheckResult, *driver.Failure) {
	return driver.Plan{Opaque: true}, nil, nil
}
func (simulatedWorker) Intend()                        {}
func (simulatedWorker) Close() (runner.Remains, error) { return runner.Remains{}, nil }

func (w simulatedWorker) Apply() runner.Result {
	for i := range 200 {
		w.execution.Observer.UnitLine(w.execution.Spec.Attempt.Unit, fmt.Sprintf("aws_instance.server[%d]: Creation complete after 12s [id=i-0123456789abcdef0]", i))
	}
	w.applying.Done()
	w.applying.Wait()
	return runner.Result{End: lifecycle.End{At: time.Now()}}
}

// simulate returns a project of Command units, with a source tree of 1 MB, and the cluster that they all run in at once.
func simulate(t testing.TB, workers int, throttle bool) (*harness.Project, *simulatedCluster) {
	p := harness.NewProject(t)
	var manifests strings.Builder
	manifests.WriteString("apiVersion: gitops.nyl/v1\nkind: Runner\nmetadata: {name: cluster}\nspec: {kubernetes: {podTemplate: {spec: {containers: [{name: worker}]}}}}\n")
	for i := range workers {
		manifests.WriteString(harness.Manifest("Command", fmt.Sprint("u", i), "runner: cluster", fmt.Sprintf("command: [deploy, '%d']", i)))
	}
	p.Write("units.yaml", manifests.String())
	p.Write("nyl.toml", fmt.Sprintf("[project]\nconcurrency = %d\n", workers))
	for i := range 200 {
		var text strings.Builder
		for text.Len() < 5000 {
			fmt.Fprintf(&text, "  attribute = %q\n", rand.Text())
		}
		p.Write(fmt.Sprintf("modules/m%d/main.tf", i), text.String())
	}
	p.Commit("Add the units")

	var applying sync.WaitGroup
	applying.Add(workers)
	connect := sync.OnceValues(func() (*kube.Client, error) { return kube.Connect("") })
	c := &simulatedCluster{version: strings.Fields(p.Run("version").Stdout)[1], throttle: throttle, pod: keeper.Pod{
		Spool:   t.TempDir(),
		Connect: func(string) (*kube.Client, error) { return connect() },
		Start: func(_ context.Context, e keeper.Execution) (runner.Session, error) {
			return simulatedWorker{execution: e, applying: &applying}, nil
		},
	}}
	kubeconfig := c.start(t)
	t.Setenv("KUBECONFIG", kubeconfig)
	p.Setenv("KUBECONFIG=" + kubeconfig)
	return p, c
}

// BenchmarkSimulatedWorkers measures nyl's own process and its git. The time includes the simulation's.
func BenchmarkSimulatedWorkers(b *testing.B) {
	for _, workers := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			p, c := simulate(b, workers, false)
			spent, n := (&graph{Project: p, b: b}).timed(harness.Binary(b), "reconcile"), float64(workers)
			c.mu.Lock()
			defer c.mu.Unlock()
			figures(b, map[string]float64{
				"s": spent.seconds, "nyl-cpu-s": spent.cpuSeconds, "nyl-MB": spent.megabytes, "cpu-ms/unit": 1000 * spent.cpuSeconds / n, "MB/unit": spent.megabytes / n,
				"requests/unit": float64(c.requests["any"]) / n, "watches": float64(c.requests["watch"]),
			})
		})
	}
}

func TestARunHasOneWatchAndOutlastsThrottling(t *testing.T) {
	testenv.Slow(t)
	p, c := simulate(t, 20, true)
	report := p.JSON(0, "reconcile")
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(report.Units) != 20 || c.requests["watch"] != 1 || c.requests["list pods"] > 2 || c.requests["throttled"] < 20 || len(c.pods)+len(c.secrets) > 0 {
		t.Errorf("the requests %v left %d Jobs and %d Secrets", c.requests, len(c.pods), len(c.secrets))
	}
}
