package relay

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
)

// useScript makes a shell script the provider.
func (b *bench) useScript(script string) string {
	path := filepath.Join(b.config.Dir, "provider")
	// A fork by a parallel test would hold the file open for writing, and then it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(b.t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	b.config.Providers[0].Executable = path
	return path
}

func TestAStartThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	for words, arrange := range map[string]func(*bench){
		"exit status 3 a library is missing":     func(b *bench) { b.useScript("echo a library is missing >&2; exit 3") },
		"not the handshake of a provider: hello": func(b *bench) { b.useScript("echo hello; exec sleep 600") },
		"protocol 4, not 5 or 6":                 func(b *bench) { b.useScript("echo '1|4|unix|socket|grpc|'; exec sleep 600") },
		"panic: told to crash":                   func(b *bench) { b.config.Env = append(b.config.Env, "FIXTURE_CRASH_IN=GetProviderSchema") },
		"no such file":                           func(b *bench) { b.config.Providers[0].Executable += "-missing" },
		"needs a hash":                           func(b *bench) { b.config.Providers[0].Hash = "" },
		"longer than 103 bytes": func(b *bench) {
			b.config.SocketDir = filepath.Join(b.config.SocketDir, strings.Repeat("long", 25))
			must(b.t, os.Mkdir(b.config.SocketDir, 0o700))
		},
	} {
		t.Run(words, func(t *testing.T) {
			b := newBench(t)
			arrange(b)
			_, err := Start(t.Context(), b.config)
			wantError(t, err, words)
		})
	}
}

func TestAnInterruptedStartLeavesNoProcess(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.useScript(`echo $$ start >>"$FIXTURE_JOURNAL"; exec sleep 600`)
	ctx, interrupt := context.WithCancel(t.Context())
	failed := make(chan error, 1)
	go func() {
		_, err := Start(ctx, b.config)
		failed <- err
	}()
	b.awaitEvent("start")
	interrupt()
	if err := <-failed; !errors.Is(err, context.Canceled) || len(living(b.pids("start"))) > 0 {
		t.Errorf("got %v, with the processes %v left", err, living(b.pids("start")))
	}
}

func TestAnExecutableThatChangesIsNotRun(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	path := b.useScript("exec " + strconv.Quote(fixtureExecutable(t)))
	r := b.start(AllTypes())
	r.StopSpares()
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"), 0o700))
	_, err := connect(t, r).try("ConfigureProvider", configuration("first"))
	wantError(t, err, "is not running")
	if crashes := r.Settle().Crashes; len(crashes) != 1 || !strings.Contains(crashes[0].Cause, "has changed since it was verified") {
		t.Errorf("got the crashes %+v", crashes)
	}
}

func TestOnlyItsUserCanReachASocket(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(AllTypes())
	folder := filepath.Dir(r.Reattach()[b.config.Providers[0].Source].Addr.String)
	info, err := os.Stat(folder)
	must(t, err)
	if folder == b.config.SocketDir || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket is in %s, with the mode %v", folder, info.Mode())
	}
	must(t, r.Close())
	if _, err := os.Stat(folder); err == nil {
		t.Error("the socket's folder outlived the relay")
	}
}

func TestAToolIsGivenAProcessThatItMayKill(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(AllTypes())
	pid := []int{r.Reattach()[b.config.Providers[0].Source].Pid}
	if pid[0] == os.Getpid() || len(living(pid)) != 1 {
		t.Errorf("got the process %v, want a living one other than the relay's own", pid)
	}
	must(t, r.Close())
	if len(living(pid)) != 0 {
		t.Error("it outlived the relay")
	}
}

func TestColdRelaysFetchASchemaOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	var relays errgroup.Group
	for range 4 {
		relays.Go(func() error {
			r, err := Start(t.Context(), b.config)
			if err != nil {
				return err
			}
			return r.Close()
		})
	}
	must(t, relays.Wait())
	b.wantEvents("start", 1)
}

func TestALostCacheFailsNoCommand(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(OnlyTypes("fixture_thing"))
	must(t, os.RemoveAll(b.config.CacheDir))
	must(t, os.WriteFile(b.config.CacheDir, []byte("a file in place of the folder"), 0o600))
	wantAnswer(t, connect(t, r).call("GetProviderSchema", nil), "fixture_thing")
	wantQuiet(t, r.Settle())

	must(t, r.SetTypes(t.Context(), AllTypes()))
	wantAnswer(t, connect(t, r).call("GetProviderSchema", nil), "fixture_unused")
	if warnings := r.Settle().Warnings; len(warnings) != 1 {
		t.Errorf("got the warnings %q, want one about the cache", warnings)
	}
}

func TestASchemaIsNotServedInAnEnvironmentThatChangesIt(t *testing.T) {
	t.Parallel()
	bare, withDefault := newWorkspace(t, "tofu"), newWorkspace(t, "tofu", "FIXTURE_ACCOUNT=default")
	withDefault.config.CacheDir = bare.config.CacheDir
	bare.start(AllTypes())
	withDefault.relay = withDefault.start(AllTypes())
	withDefault.write("requirements.tf", strings.Replace(requirements, `account = "first"`, "", 1)+`data "fixture_caller" "a" {}`)
	withDefault.run("plan")
}

// doomedVariable makes the test binary a worker that starts a relay and is then killed.
const doomedVariable = "RELAY_TEST_DOOMED_WORKER"

func runDoomedWorker(encoded string) {
	var config Config
	if json.Unmarshal([]byte(encoded), &config) == nil {
		if _, err := Start(context.Background(), config); err == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
	}
	os.Exit(1)
}

func TestNoProviderOutlivesAKilledWorker(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere, the worker's parent ends the providers by sweeping its session")
	}
	t.Parallel()
	b := newBench(t)
	encoded, err := json.Marshal(b.config)
	must(t, err)
	worker := exec.Command(os.Args[0])
	worker.Env = []string{doomedVariable + "=" + string(encoded)}
	wantError(t, worker.Run(), "signal: killed")
	b.wantEvents("start", 1)
	waitFor(t, "the provider's end", func() bool {
		// Where nothing reaps orphans, it stays as a zombie.
		status, err := os.ReadFile("/proc/" + strconv.Itoa(b.pids("start")[0]) + "/status")
		return err != nil || strings.Contains(string(status), "zombie")
	})
}
