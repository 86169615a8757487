package tofu

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"nyl/internal/driver"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/providercache"
)

const (
	needsFixture = `terraform {
  required_providers {
    fixture = { source = "example.com/nyl/fixture" }
  }
  provider_meta "fixture" { module = "root" }
}
`
	oneThing = `resource "fixture_thing" "a" { name = "a" }`
)

// relayBench is a unit on the test provider, in a package that is large enough to be relayed.
type relayBench struct {
	*workbench
	executable, padding, journal string
}

func newRelayBench(w *workbench) *relayBench {
	b := &relayBench{workbench: w, journal: filepath.Join(w.dir, "journal")}
	b.executable = testenv.InstallFixture(w, filepath.Join(w.dir, "mirror"))
	b.padding = testenv.Enlarge(w, b.executable)
	b.configure("")
	b.lock()
	w.files["providers.tf"], w.files["main.tf"] = needsFixture, oneThing
	w.Setenv("FIXTURE_ACCOUNT", "first")
	w.Setenv("FIXTURE_JOURNAL", b.journal)
	w.request.RelayProviders, w.request.RunSecret = true, rand.Text()
	w.Cleanup(func() {
		for _, pid := range b.processes("start") {
			if syscall.Kill(pid, 0) == nil {
				w.Errorf("the provider %d outlived its execution", pid)
			}
		}
	})
	return b
}

// withRelay takes OpenTofu, and in a thorough run Terraform too.
func withRelay(t *testing.T, test func(*relayBench)) {
	for _, tool := range []config.Tool{config.OpenTofu, config.Terraform}[:testenv.ByEffort(1, 2)] {
		t.Run(tool.Executable, func(t *testing.T) { test(newRelayBench(newWorkbench(t, tool))) })
	}
}

func (b *relayBench) configure(blocks string) {
	settings := fmt.Sprintf("provider_installation {\n%s\nfilesystem_mirror {\npath = %q\n}\n}\n", blocks, filepath.Join(b.dir, "mirror"))
	b.must(os.WriteFile(os.Getenv("TF_CLI_CONFIG_FILE"), []byte(settings), 0o600))
}

func (b *relayBench) lock() {
	hash, err := providercache.HashPackage(filepath.Dir(b.executable))
	b.must(err)
	b.files[".terraform.lock.hcl"] = fmt.Sprintf("provider %q {\n  version = \"1.0.0\"\n  hashes = [%q]\n}\n", testenv.FixtureSource, hash)
}

// processes returns the provider process of each such call in the journal.
func (b *relayBench) processes(call string) (pids []int) {
	journal, _ := os.ReadFile(b.journal) // there is none until a provider starts
	for line := range strings.Lines(string(journal)) {
		if number, event, _ := strings.Cut(strings.TrimSpace(line), " "); event == call {
			pid, _ := strconv.Atoi(number)
			pids = append(pids, pid)
		}
	}
	return pids
}

// wantRelayed goes by the schema, which a tool asks for in every command, and the relay once.
func (b *relayBench) wantRelayed(want bool) {
	b.Helper()
	equal(b.workbench, "relayed", len(b.processes("GetProviderSchema")) == 1, want)
}

// tamper alters the package, and leaves its size and time as they were.
func (b *relayBench) tamper() {
	info, err := os.Stat(b.padding)
	b.must(err)
	b.must(os.WriteFile(b.padding, []byte("altered"), 0o600))
	b.must(os.Truncate(b.padding, info.Size()))
	b.must(os.Chtimes(b.padding, time.Time{}, info.ModTime()))
}

func TestTheRelayServesAColdAndAWarmCache(t *testing.T) {
	life := func(b *relayBench) {
		b.files["main.tf"] += "\n" + `resource "fixture_widget" "orphan" { name = "b" }`
		b.set("workspace", `"blue"`)
		b.set("backend", `{"workspace_dir": `+quoted(filepath.Join(b.dir, "workspaces"))+`}`)
		b.succeed()
		b.files["main.tf"] = oneThing
		plan, outcome := b.succeed()
		equal(b.workbench, "changes", actions(plan), "delete fixture_widget.orphan")
		equal(b.workbench, "resources", outcome.State.Resources, 1)
		b.hides(fmt.Sprint(plan.Warnings, outcome.Warnings), "relay", "planning again", "Installing")
		b.wantRelayed(true)
	}
	withRelay(t, life)
	for _, other := range []struct {
		tool config.Tool
		age  string
	}{{config.OpenTofu, "oldest"}, {config.Terraform, "newest"}}[:testenv.ByEffort(0, 2)] {
		t.Run(other.age, func(t *testing.T) { life(newRelayBench(newWorkbenchWith(t, other.tool, other.age))) })
	}
}

func TestWhatIsNotRelayed(t *testing.T) {
	for name, change := range map[string]func(*relayBench){
		"the switch is off": func(b *relayBench) { b.request.RelayProviders = false },
		"a small provider":  func(b *relayBench) { b.must(os.Remove(b.padding)); b.lock() },
		"dev_overrides": func(b *relayBench) {
			b.request.RelayProviders = false
			b.succeed() // the cache now has the package
			b.must(os.Remove(b.journal))
			b.request.RelayProviders = true
			b.configure(fmt.Sprintf("dev_overrides {\n%q = %q\n}", testenv.FixtureSource, filepath.Dir(b.executable)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newRelayBench(newWorkbench(t, config.OpenTofu))
			b.request.Preview = true
			change(b)
			plan, _ := b.succeed()
			equal(b.workbench, "warned", plan.Warnings.Has(CodeRelay), false)
			b.wantRelayed(false)
		})
	}
}

// remoteModule returns a module block whose source only init can fetch.
func (b *relayBench) remoteModule(main string) string {
	repo := testenv.NewRepo(b)
	repo.Write("main.tf", main)
	repo.Commit("Add the module")
	return fmt.Sprintf("\nmodule \"remote\" { source = %q }\n", "git::file://"+repo.Dir)
}

func TestRemoteModulesAreCheckedForTheRelay(t *testing.T) {
	withRelay(t, func(b *relayBench) {
		constrained := func(constraint string) string {
			return strings.Replace(needsFixture, `fixture" }`, `fixture", version = "`+constraint+`" }`, 1)
		}
		b.files["main.tf"] = b.remoteModule(constrained("~> 1.0") + oneThing)
		b.succeed()
		b.hides("", "relay", "planning again")
		b.wantRelayed(true)

		b.files["main.tf"] = b.remoteModule(constrained("~> 2.0") + oneThing)
		b.contains(b.fail(config.CodeLockFile).text, "2.0")

		b.files["main.tf"] = b.remoteModule(needsFixture + `resource "fixture_thing" "b" {
  name = "b"
  provisioner "local-exec" { command = "test -z \"$TF_REATTACH_PROVIDERS\"" }
}`)
		b.succeed()
		b.contains(b.log.text.String(), "relay is not used: a module has a local-exec")
	})
}

func TestARelayedProviderThatNothingNeedsIsStillRefused(t *testing.T) {
	withRelay(t, func(b *relayBench) {
		b.request.Preview = true
		b.succeed()
		b.files["providers.tf"], b.files["main.tf"] = "", ""
		b.fail(config.CodeLockFile)
	})
}

func TestATamperedPackageIsNeverRelayed(t *testing.T) {
	withRelay(t, func(b *relayBench) {
		// The cache's entry is a link into the mirror, so the tool has no good copy to fetch.
		opened, err := b.open()
		b.must(err)
		_, err = opened.Plan(b.Context())
		b.must(err)
		started := len(b.processes("start"))
		b.tamper()
		_, err = opened.Apply(b.Context())
		b.must(opened.Close())
		b.contains(fmt.Sprint(err), "checksums")

		b.fail(config.CodeLockFile)
		equal(b.workbench, "providers started", len(b.processes("start")), started)
	})
}

func TestATamperedCacheIsPassedOverWithAWarning(t *testing.T) {
	withRelay(t, func(b *relayBench) {
		b.request.Preview = true
		cached := filepath.Join(b.dir, "cache", "providers", testenv.FixtureSource, "1.0.0", hostPlatform)
		b.must(os.CopyFS(cached, os.DirFS(filepath.Dir(b.executable))))
		b.must(os.WriteFile(filepath.Join(cached, filepath.Base(b.executable)), []byte("#!/bin/sh\nexit 1\n"), 0o700))
		b.must(os.Truncate(filepath.Join(cached, filepath.Base(b.padding)), largePackage))
		plan, _ := b.succeed()
		b.contains(fmt.Sprint(plan.Warnings), string(CodeRelay), "matches none of the locked hashes")
	})
}

func TestWhatChangesDuringAnApprovalFailsNoApply(t *testing.T) {
	testenv.Slow(t)
	cached := func(b *relayBench) string {
		return filepath.Join(b.dir, "cache", "providers", testenv.FixtureSource, "1.0.0", hostPlatform)
	}
	for name, change := range map[string]func(*relayBench){
		"the cache is deleted": func(b *relayBench) { b.must(os.RemoveAll(filepath.Join(b.dir, "cache"))) },
		"the package is installed again": func(b *relayBench) {
			b.must(exec.Command("cp", b.executable, b.executable+".new").Run())
			b.must(os.Rename(b.executable+".new", b.executable))
		},
		"a good copy takes the place of one that is then altered": func(b *relayBench) {
			good := filepath.Join(b.dir, "good")
			b.must(os.Remove(cached(b)))
			b.must(exec.Command("cp", "-R", filepath.Dir(b.executable), good).Run())
			b.must(os.Symlink(good, cached(b)))
			b.tamper()
		},
		"the socket is deleted": func(b *relayBench) {
			sockets, _ := filepath.Glob(filepath.Join(os.TempDir(), "*", "0"))
			equal(b.workbench, "sockets", len(sockets), 1)
			b.must(os.RemoveAll(filepath.Dir(sockets[0])))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newRelayBench(newWorkbench(t, config.OpenTofu))
			b.Setenv("TMPDIR", testenv.TempDir(t))
			b.request.Preview = true
			b.succeed() // with a warm cache, init installs no provider
			b.request.Preview = false
			opened, err := b.open()
			b.must(err)
			defer opened.Close()
			_, err = opened.Plan(b.Context())
			b.must(err)
			change(b)
			outcome, err := opened.Apply(b.Context())
			b.must(err)
			b.contains(fmt.Sprint(outcome.Warnings), "without the provider relay")
			equal(b.workbench, "creates", len(b.processes("ApplyResourceChange")), 1)
			b.wantRelayed(false)
		})
	}
}

// wrapProvider puts a script in the provider's place, which ends by running it.
func (b *relayBench) wrapProvider(script string) {
	moved := filepath.Join(b.dir, "fixture")
	b.must(os.Rename(b.executable, moved))
	b.must(os.WriteFile(b.executable, fmt.Appendf(nil, "#!/bin/sh\n%s\nexec %s\n", script, moved), 0o700))
	b.must(os.Truncate(b.padding, largePackage))
	b.lock()
}

func TestARelayedProviderGetsTheEnvironmentAndFolderThatTheToolGives(t *testing.T) {
	testenv.Slow(t)
	withRelay(t, func(b *relayBench) {
		seen := filepath.Join(b.dir, "seen")
		// The handshake differs in every process, the tests' tofu sets GOGC, and a test binary knows no library's version.
		const unlike = "PLUGIN_CLIENT_CERT PLUGIN_PROTOCOL_VERSIONS GOGC TF_APPEND_USER_AGENT"
		b.wrapProvider(`(unset ` + unlike + `; pwd; env | sort) >` + seen + `.$$; mv ` + seen + `.$$ ` + seen)
		b.request.Preview = true
		surroundings := func(relayed bool) []string {
			b.request.RelayProviders = relayed
			b.succeed()
			b.wantRelayed(relayed)
			content, err := os.ReadFile(seen)
			b.must(err)
			return strings.Split(string(content), "\n")
		}
		with, without := surroundings(true), surroundings(false)
		for _, line := range slices.Concat(with, without) {
			if !slices.Contains(with, line) || !slices.Contains(without, line) {
				b.Errorf("only one provider has %s (relayed: %v)", line, slices.Contains(with, line))
			}
		}
	})
}

func TestACrashShowsNoLineOfASecret(t *testing.T) {
	testenv.Slow(t)
	withRelay(t, func(b *relayBench) {
		b.files["main.tf"] = `variable "name" { sensitive = true }
resource "fixture_thing" "a" {
  name  = var.name
  fault = "crash"
}`
		b.set("variables", `{"name": `+quoted("first-canary\n{ second-canary\n"+strings.Repeat("repeated-canary\n", 200))+`}`)
		failed := b.fail(driver.CodeCreateUnconfirmed)
		b.contains(failed.text, "panic: the create of ***")
		b.hides(failed.text, "canary")
		b.wantRelayed(true)
	})
}

func TestAFaultOfTheRelayFallsBackOnTheTool(t *testing.T) {
	for _, call := range []string{"GetProviderSchema", "PlanResourceChange"} {
		t.Run(call, func(t *testing.T) {
			withRelay(t, func(b *relayBench) {
				b.wrapProvider(fmt.Sprintf(`[ $PPID != %d ] || export FIXTURE_CRASH_IN=%s`, os.Getpid(), call))
				plan, outcome := b.succeed()
				b.contains(fmt.Sprint(plan.Warnings), string(CodeRelay), "without the provider relay")
				equal(b.workbench, "resources", outcome.State.Resources, 1)
				equal(b.workbench, "creates", len(b.processes("ApplyResourceChange")), 1)
			})
		})
	}
}

// beforePlan has the tool run a shell command as it begins to plan.
func (b *relayBench) beforePlan(command string) {
	program, err := exec.LookPath(b.kind.Executable)
	b.must(err)
	script := fmt.Appendf(nil, "#!/bin/sh\n[ $1 != plan ] || %s\nexec %s \"$@\"\n", command, program)
	b.must(os.WriteFile(filepath.Join(b.dir, b.kind.Executable), script, 0o700))
	b.Setenv("PATH", b.dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

func TestAPlanThatCannotReachTheRelayFallsBackOnTheTool(t *testing.T) {
	testenv.Slow(t)
	withRelay(t, func(b *relayBench) {
		temporary := testenv.TempDir(b)
		b.Setenv("TMPDIR", temporary)
		b.beforePlan("rm -f " + temporary + "/*/0")
		plan, outcome := b.succeed()
		b.contains(fmt.Sprint(plan.Warnings), "without the provider relay", "socket")
		equal(b.workbench, "resources", outcome.State.Resources, 1)
	})
}

func TestAMissedTypeIsPlannedAgain(t *testing.T) {
	withRelay(t, func(b *relayBench) {
		// By then, the types have been collected.
		b.beforePlan(`echo 'resource "fixture_widget" "late" { name = "b" }' > late.tf`)
		plan, _ := b.succeed()
		equal(b.workbench, "changes", actions(plan), "create fixture_thing.a, create fixture_widget.late")
		b.contains(b.log.text.String(), "planning again with whole schemas", "lack fixture_widget")
		equal(b.workbench, "creates", len(b.processes("ApplyResourceChange")), 2)
		b.wantRelayed(true)
	})
}

func TestARelayedCreateThatCrashesOrIsInterruptedStaysUnconfirmed(t *testing.T) {
	withRelay(t, func(b *relayBench) {
		b.files["main.tf"] = `variable "name" { sensitive = true }
variable "fault" {}
resource "fixture_thing" "a" {
  name  = var.name
  fault = var.fault
}`
		b.set("variables", `{"name": "name-canary", "fault": "crash"}`)
		failed := b.fail(driver.CodeCreateUnconfirmed)
		b.contains(failed.text, "The provider example.com/nyl/fixture crashed", "panic: the create of *** crashed", "fixture_thing.a")
		b.hides(failed.text, "canary", "debug log")
		equal(b.workbench, "creates", len(b.processes("ApplyResourceChange")), 1)

		b.set("variables", `{"name": "name-canary", "fault": "hang"}`)
		opened, err := b.open()
		b.must(err)
		defer opened.Close()
		_, err = opened.Plan(b.Context())
		b.must(err)
		ctx, interrupt := context.WithCancel(b.Context())
		defer interrupt()
		go func() {
			for ctx.Err() == nil && len(b.processes("hanging")) == 0 {
				time.Sleep(10 * time.Millisecond)
			}
			interrupt()
		}()
		_, err = opened.Apply(ctx)
		b.contains(fmt.Sprint(err), string(driver.CodeCreateUnconfirmed))
		equal(b.workbench, "interrupts that reached the provider", len(b.processes("StopProvider")) > 0, true)
		b.wantRelayed(true)
	})
}
