package tofu

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"nyl/internal/lazy"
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
var transientFault = lazy.Regexp(`(?i)connection (?:reset|refused|timed out)|i/o timeout|handshake timeout|` +
	`Client\.Timeout|deadline exceeded|: (?:unexpected )?EOF|broken pipe|temporary failure|server misbehaving|` +
	`could not resolve host|early EOF|network is unreachable|stream error|Too Many Requests|Internal Server Error|` +
	`Bad Gateway|Service Unavailable|Gateway Time-?out|(?:code|error):? (?:429|50[0234])\b|request failed.* after \d+ attempts|giving up after`)

// installer runs the tool's init, which installs modules and providers.
type installer struct {
	unit      *unitRun
	tool      *tool
	explainer explainer
	// sharedCache is where provider packages outlive the execution.
	sharedCache string
	// lastFlags are those of the last init.
	lastFlags []string
}

// init runs the tool's init with the provider cache.
//
// A plain init adds this platform's h1 hash to the lock file once a zh hash has
// verified the package, and no later command runs the package without it. A
// read-only init leaves that out, so it is added to the checkout's copy here.
func (i *installer) init(ctx context.Context, flags []string) *callError {
	i.lastFlags = slices.Clip(flags)
	lock := lockFileIn(i.unit.root.Dir)
	providers, err := lock.providers()
	if err != nil {
		// The tool still checks each package, and says best what is wrong with the file.
		i.unit.logf("the provider cache can't be used: %v", err)
	}
	cache := i.providerCache()
	claim, err := cache.Claim(ctx, providers)
	defer claim.Release()
	if err != nil && ctx.Err() == nil {
		i.unit.logf("the provider cache can't be used: %v", err)
	}
	if err := lock.setHashes(claim.Verified()...); err != nil {
		return &callError{command: "init", cause: err}
	}
	if claim.Complete() {
		i.tool.relay.start(ctx, cache, providers)
	}
	if failed := i.initWithFallback(ctx, append(flags, i.tool.varFlags("init")...)); failed != nil {
		return failed
	}
	if err := claim.NoteUnpacked(); err != nil {
		return &callError{command: "init", cause: err}
	}
	if err := lock.setHashes(claim.Verified()...); err != nil {
		return &callError{command: "init", cause: err}
	}
	if err := claim.Publish(); err != nil {
		i.unit.logf("the providers could not be added to the cache: %v", err)
	}
	// The tool has now fetched what the cache lacked.
	claim.Release()
	i.tool.relay.start(ctx, cache, providers)
	return nil
}

// repeat runs the last init again, to install the providers that the relay stood in for.
func (i *installer) repeat(ctx context.Context) *callError { return i.init(ctx, i.lastFlags) }

// initWithFallback lets only an init without the relay decide that the module is at fault.
func (i *installer) initWithFallback(ctx context.Context, flags []string) *callError {
	failed := i.initWithRetries(ctx, flags)
	if failed == nil || i.tool.relay.running == nil || failed.interrupted() || i.transient(failed) {
		return failed
	}
	i.tool.relay.stop()
	if failed = i.initWithRetries(ctx, flags); failed == nil {
		i.tool.relay.giveUp(ctx, errors.New("init failed with it"))
	}
	return failed
}

func (i *installer) initWithRetries(ctx context.Context, flags []string) *callError {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		failed := i.tool.run(call{command: "init", flags: flags, stdout: i.unit.host.Log}, func() error { return i.tool.cli.Init(ctx) })
		if failed == nil || attempt == initAttempts || !i.transient(failed) {
			return failed
		}
		i.unit.logf("init met a network failure (%s); trying again in %s", transientFault().FindString(failed.folded()), backoff)
		select {
		case <-ctx.Done():
			failed.cause = ctx.Err()
			return failed
		case <-time.After(backoff):
			backoff *= 3
		}
	}
}

func (i *installer) transient(failed *callError) bool {
	return !failed.interrupted() && !i.explainer.chunked(failed) && transientFault().MatchString(failed.folded())
}

func (i *installer) providerCache() providercache.Cache {
	return providercache.Cache{
		Shared: i.sharedCache, Private: i.unit.privateCache(), RunSecret: i.unit.request.RunSecret,
		Verifier: providercache.Verifier{Receipts: receiptsFolder(), Platform: i.tool.platform},
		Waiting: func(p providercache.Provider) {
			i.unit.logf("waiting for another unit to install %s %s", p.Source, p.Version)
		},
	}
}

// sharedCacheOf returns the plugin cache that the unit's environment names, or else nyl's own.
func sharedCacheOf(unit *unitRun) string {
	if theirs := os.Getenv(pluginCacheVariable); theirs != "" {
		return absolute(unit.root.Dir, theirs)
	}
	return filepath.Join(unit.request.Folders.Cache, "providers")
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
