package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const concurrency = 4

// cost is what a command took. megabytes is the peak of its largest process, and
// allMegabytes that of all its processes together.
type cost struct {
	seconds, cpuSeconds, megabytes, allMegabytes float64
}

// timed runs a command that must succeed, with its output thrown away.
func (g *graph) timed(program string, args ...string) cost {
	g.b.Helper()
	errors, err := os.Create(filepath.Join(g.b.TempDir(), "stderr"))
	if err != nil {
		g.b.Fatal(err)
	}
	defer errors.Close()
	self, err := os.Executable()
	if err != nil {
		g.b.Fatal(err)
	}
	cmd := exec.Command(self, append([]string{meterArgument, program}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = g.Dir, g.Environ(), errors
	var spent cost
	reading, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscan(string(reading), &spent.seconds, &spent.cpuSeconds, &spent.megabytes, &spent.allMegabytes)
	}
	if err != nil {
		text, _ := os.ReadFile(errors.Name())
		g.b.Fatalf("%s: %v\n%s", cmd, err, text[max(0, len(text)-4000):])
	}
	return spent
}

const meterArgument = "meter"

// meter runs a command and prints its cost. It is a process of its own, because
// on Linux a child's peak memory starts from its parent's, and the benchmarks' is large.
func meter(program string, args []string) (status int) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	started := time.Now()
	peak := watchMemory()
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	spent := cost{seconds: time.Since(started).Seconds(), cpuSeconds: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), allMegabytes: peak()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		// macOS counts bytes, and Linux kibibytes.
		if spent.megabytes = float64(usage.Maxrss) / 1e6; runtime.GOOS != "darwin" {
			spent.megabytes *= 1024
		}
	}
	fmt.Fprintln(os.Stdout, spent.seconds, spent.cpuSeconds, spent.megabytes, spent.allMegabytes)
	return 0
}

func (g *graph) nyl(args ...string) cost {
	return g.timed(harness.Binary(g.b), append(args, fmt.Sprint("--concurrency=", concurrency))...)
}

func (g *graph) reconcile() cost { return g.nyl("reconcile") }

func (g *graph) terragrunt(filters ...string) cost { return g.terragruntRuns("apply", filters...) }

func (g *graph) terragruntRuns(command string, flags ...string) cost {
	args := []string{"run", "--all", "--non-interactive", fmt.Sprint("--parallelism=", concurrency), "--tf-path", testenv.Tool(g.b, "tofu")}
	return g.timed(testenv.Tool(g.b, "terragrunt"), slices.Concat(args, g.terragruntFlags, flags, []string{"--", command})...)
}

// terragruntChanged applies what the last commit touched.
func (g *graph) terragruntChanged() cost {
	return g.terragrunt("--filter", "[HEAD~1...HEAD]", "--filter-allow-destroy")
}

// bareCommands is the least that applying a saved plan and reading its result
// takes: five processes for each unit, and no regard for order.
func (g *graph) bareCommands() cost {
	tofu := testenv.Tool(g.b, "tofu")
	var group errgroup.Group
	group.SetLimit(concurrency)
	started := time.Now()
	for i := range g.units {
		group.Go(func() error {
			for _, args := range [][]string{
				{"init", "-lockfile=readonly", "-backend-config=path=" + g.stateFile(i)},
				{"plan", "-out=plan"}, {"show", "-json", "plan"}, {"apply", "plan"}, {"state", "pull"},
			} {
				cmd := exec.Command(tofu, args...)
				cmd.Dir, cmd.Env = filepath.Join(g.Dir, g.dir(i)), g.Environ()
				if output, err := cmd.CombinedOutput(); err != nil {
					return fmt.Errorf("%s: %w\n%s", cmd, err, output)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		g.b.Fatal(err)
	}
	return cost{seconds: time.Since(started).Seconds()}
}

// gitProcesses counts the git processes that one reconcile starts.
func (g *graph) gitProcesses() float64 {
	shims := g.b.TempDir()
	shim := fmt.Sprintf("#!/bin/sh\necho >> '%s/count'\nexec '%s' \"$@\"\n", shims, testenv.Tool(g.b, "git"))
	if err := os.WriteFile(filepath.Join(shims, "git"), []byte(shim), 0o700); err != nil {
		g.b.Fatal(err)
	}
	path := g.Getenv("PATH")
	g.Setenv("PATH=" + shims + string(filepath.ListSeparator) + path)
	defer g.Setenv("PATH=" + path)
	g.reconcile()
	count, err := os.ReadFile(filepath.Join(shims, "count"))
	if err != nil {
		g.b.Fatal(err)
	}
	return float64(strings.Count(string(count), "\n"))
}

// medians takes the measurements in turns, so that a busy moment hits them alike, and returns the median of each.
func medians(rounds int, measurements ...func() cost) []cost {
	samples := make([][]cost, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	results := make([]cost, len(measurements))
	for i, taken := range samples {
		slices.SortFunc(taken, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
		results[i] = taken[rounds/2]
	}
	return results
}

// figures reports a benchmark's own measurements in place of the time of its body, which is mostly set-up.
func figures(b *testing.B, named map[string]float64) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	for name, figure := range named {
		b.ReportMetric(figure, name)
	}
}
