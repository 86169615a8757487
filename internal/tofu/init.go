package tofu

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/providercache"
)

const (
	readOnlyLockFile    = "-lockfile=readonly"
	pluginCacheVariable = "TF_PLUGIN_CACHE_DIR"
	hostPlatform        = runtime.GOOS + "_" + runtime.GOARCH

	initAttempts = 4
	firstBackoff = 500 * time.Millisecond
)

// transientFault is a network failure that may pass by itself.
var transientFault = regexp.MustCompile(`(?i)connection (?:reset|refused|timed out)|i/o timeout|handshake timeout|` +
	`Client\.Timeout|deadline exceeded|: (?:unexpected )?EOF|broken pipe|temporary failure|server misbehaving|` +
	`could not resolve host|early EOF|network is unreachable|stream error|Too Many Requests|Internal Server Error|` +
	`Bad Gateway|Service Unavailable|Gateway Time-?out|(?:code|error):? (?:429|50[0234])\b|request failed.* after \d+ attempts|giving up after`)

// initialise takes the module to where it can be planned.
func (e *execution) initialise(ctx context.Context) error {
	e.host.Report(driver.Progress{Step: "init"})
	if err := e.checkVersion(ctx); err != nil {
		return err
	}
	// With builtin providers alone, the tools do without one.
	if !exists(filepath.Join(e.root.Dir, module.LockFile)) {
		return finding.Errorf(config.CodeLockFile, "the root module has no %s", module.LockFile).
			WithHint("run `nyl update provider-locks` and commit the file")
	}
	flags, err := e.backendFlags(e.backend(), backendFile)
	if err != nil {
		return err
	}
	if failed := e.init(ctx, append(flags, readOnlyLockFile)); failed != nil {
		return e.explain(failed)
	}
	if err := e.checkBackend(); err != nil {
		return err
	}
	return e.enterWorkspace(ctx, e.spec.Workspace)
}

// init runs the tool's init with the provider cache.
//
// A plain init adds this platform's h1 hash to the lock file once a zh hash has
// verified the package, and no later command runs the package without it. A
// read-only init leaves that out, so it is added to the checkout's copy here.
func (e *execution) init(ctx context.Context, flags []string) *callError {
	lock := lockFileIn(e.root.Dir)
	providers, err := lock.providers()
	if err != nil {
		// The tool still checks each package, and says best what is wrong with the file.
		e.logf("the provider cache can't be used: %v", err)
	}
	claim, err := e.providerCache().Claim(ctx, providers)
	defer claim.Release()
	if err != nil && ctx.Err() == nil {
		e.logf("the provider cache can't be used: %v", err)
	}
	if err := lock.setHashes(claim.Verified()...); err != nil {
		return &callError{command: "init", cause: err}
	}
	if failed := e.initWithRetries(ctx, append(flags, e.varFlags("init")...)); failed != nil {
		return failed
	}
	if err := claim.NoteUnpacked(); err != nil {
		return &callError{command: "init", cause: err}
	}
	if err := lock.setHashes(claim.Verified()...); err != nil {
		return &callError{command: "init", cause: err}
	}
	if err := claim.Publish(); err != nil {
		e.logf("the providers could not be added to the cache: %v", err)
	}
	return nil
}

func (e *execution) initWithRetries(ctx context.Context, flags []string) *callError {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		failed := e.run(call{command: "init", flags: flags, stdout: e.host.Log}, func() error { return e.cli.Init(ctx) })
		if failed == nil || attempt == initAttempts || !e.transient(failed) {
			return failed
		}
		e.logf("init met a network failure (%s); trying again in %s", transientFault.FindString(failed.folded()), backoff)
		select {
		case <-ctx.Done():
			failed.cause = ctx.Err()
			return failed
		case <-time.After(backoff):
			backoff *= 3
		}
	}
}

func (e *execution) transient(failed *callError) bool {
	return !failed.interrupted() && !e.chunked(failed) && transientFault.MatchString(failed.folded())
}

func (e *execution) providerCache() providercache.Cache {
	return providercache.Cache{
		Shared: e.sharedCache, Private: e.privateCache(),
		Verifier: providercache.Verifier{Receipts: receiptsFolder(), Platform: e.platform},
		Waiting: func(p providercache.Provider) {
			e.logf("waiting for another unit to install %s %s", p.Source, p.Version)
		},
	}
}

// receiptsFolder is outside every cache, because caches are shared and restored
// from elsewhere, and a forged receipt would pass any package. Without a home
// folder it is "", and a package that only a zh hash verifies is downloaded each time.
func receiptsFolder() string {
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return ""
	}
	return filepath.Join(home, ".local", "state", "nyl", "verified-providers")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
