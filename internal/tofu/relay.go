package tofu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/providercache"
	"nyl/internal/tofu/relay"
)

const (
	reattachVariable = "TF_REATTACH_PROVIDERS"
	// largePackage is the size from which a provider gains by the relay. The
	// smallest providers take about 30 MB.
	largePackage = 48 << 20
)

// providerRelay decides whether a unit's providers run behind the relay, and
// makes the checks that the tool then leaves out.
//
// It relays all of a unit's providers or none. One that the tool started would
// inherit the relay's address, and pass it on to any other tool that it runs.
type providerRelay struct {
	unit *unitRun
	// allowed is set for a plan, and cleared for good when the relay is given up.
	allowed bool

	// The fields below are set while the relay runs.
	running   *relay.Relay
	cache     providercache.Cache
	providers []providercache.Provider
	// verified is the packages that the relay runs.
	verified []relay.Provider
	// fault says how the relay may have caused the last failure of a command.
	fault error
	// missed is the types that a failed command named and that its schemas lacked.
	missed []string

	// warnings are not masked yet.
	warnings []string
}

// start puts the relay in place, if it may run and would gain anything. It goes
// by the packages in the shared cache, which the tool has fetched.
func (r *providerRelay) start(ctx context.Context, cache providercache.Cache, providers []providercache.Provider) {
	isLarge := func(p providercache.Provider) bool { return cache.Size(p) >= largePackage }
	if !r.allowed || r.running != nil || !slices.ContainsFunc(providers, isLarge) {
		return
	}
	if overrides, err := (cliSettings{openTofu: r.unit.kind.isOpenTofu(), dir: r.unit.root.Dir}).hasOverrides(); err != nil {
		r.giveUp(ctx, err)
		return
	} else if overrides {
		r.decline("the CLI configuration has dev_overrides")
		return
	}
	r.cache, r.providers = cache, providers
	if _, fit := r.checkModules(ctx, r.unit.localModuleDirs()); !fit {
		return
	}
	var err error
	if r.verified, err = r.verify(ctx); err == nil {
		r.running, err = relay.Start(ctx, relay.Config{
			Providers: r.verified, Dir: r.unit.root.Dir, Env: providerEnvironment(),
			SocketDir: os.TempDir(), CacheDir: filepath.Join(r.unit.request.Folders.Cache, "schemas"),
		})
	}
	if err != nil {
		r.giveUp(ctx, err)
		return
	}
	r.running.Prestart()
}

func (r *providerRelay) verify(ctx context.Context) ([]relay.Provider, error) {
	var verified []relay.Provider
	for _, p := range r.providers {
		found, err := r.cache.Verify(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("the cached package of %s %s can't be used: %w", p.Source, p.Version, err)
		}
		verified = append(verified, relay.Provider{Source: p.Source, Executable: found.Executable, Hash: found.Hash})
	}
	return verified, nil
}

// verifyAgain returns an error unless the relay is as it was when it started. A
// cache that now leads to another good package says nothing of the one that the relay runs.
func (r *providerRelay) verifyAgain(ctx context.Context) error {
	now, err := r.verify(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(now, r.verified) {
		return errors.New("a cached provider package has been replaced since it was verified")
	}
	return r.running.Check()
}

// checkModules ends the relay unless the modules are fit for it, and returns the types that they use.
func (r *providerRelay) checkModules(ctx context.Context, dirs []string) (types []string, fit bool) {
	usage, err := module.ReadUsage(dirs, r.unit.kind.isOpenTofu())
	if err != nil {
		r.giveUp(ctx, err)
		return nil, false
	}
	if usage.LocalExec {
		// If its command ran another tool, that would get this unit's providers.
		r.decline("a module has a local-exec provisioner")
		return nil, false
	}
	for _, p := range r.providers {
		if !usage.Allows(p.Source, p.Version) {
			// The tool's own init then refuses the lock file, in its own words.
			r.decline(fmt.Sprintf("%s %s may not meet a module's version constraint", p.Source, p.Version))
			return nil, false
		}
	}
	return usage.Types, true
}

// cutSchemas checks every module that init has installed, and serves the types that
// they and the state use. It reports whether the relay goes on.
func (r *providerRelay) cutSchemas(ctx context.Context, stateTypes []string) bool {
	dirs, err := module.InstalledDirs(r.unit.root.Dir)
	if err != nil {
		r.giveUp(ctx, err)
		return false
	}
	types, fit := r.checkModules(ctx, dirs)
	return fit && r.serve(ctx, relay.OnlyTypes(append(types, stateTypes...)...))
}

// serve reports whether the relay goes on.
func (r *providerRelay) serve(ctx context.Context, types relay.Types) bool {
	r.fault, r.missed = nil, nil
	err := r.running.SetTypes(ctx, types)
	if err != nil {
		r.giveUp(ctx, err)
	}
	return err == nil
}

// attach points the next command at the relay.
func (r *providerRelay) attach(env environment) error {
	if r.running == nil {
		return nil
	}
	address, err := json.Marshal(r.running.Reattach())
	return errors.Join(err, env.set(reattachVariable, string(address)))
}

// settle must follow each command. The tool can't see the crash of a relayed
// provider, so settle adds it to a failed command's diagnostics.
func (r *providerRelay) settle(failed *callError) {
	if r.running == nil {
		return
	}
	report := r.running.Settle()
	r.warnings = append(r.warnings, report.Warnings...)
	faults := report.Refusals
	for _, crash := range report.Crashes {
		faults = append(faults, fmt.Sprintf("the provider %s crashed: %s", crash.Source, crash.Cause))
		if failed != nil {
			failed.addDiagnostic(fmt.Sprintf("The provider %s crashed: %s\n\n%s", crash.Source, crash.Cause, crash.Stderr))
		}
	}
	if failed == nil {
		r.warnings = append(r.warnings, faults...)
		return
	}
	r.missed = append(r.missed, r.running.Missed(failed.stderr)...)
	if len(faults) > 0 {
		r.fault = errors.New(faults[0])
	} else if err := r.running.Check(); err != nil {
		r.fault = err
	}
}

// decline does without the relay for a reason that is no fault.
func (r *providerRelay) decline(reason string) {
	r.unit.logf("the provider relay is not used: %s", reason)
	r.stop()
}

// giveUp does without the relay, and warns of it.
func (r *providerRelay) giveUp(ctx context.Context, cause error) {
	if ctx.Err() == nil {
		// What follows the first line is a provider's own output.
		reason, _, _ := strings.Cut(cause.Error(), "\n")
		r.unit.logf("the provider relay failed, so %s starts the providers itself", r.unit.kind.Executable)
		r.warnings = append(r.warnings, "the unit ran without the provider relay: "+reason)
	}
	r.stop()
}

// stop ends every provider process. The relay does not start again.
func (r *providerRelay) stop() {
	if r.running != nil {
		_ = r.running.Close() // a socket that stays goes with the worker's temporary folder
	}
	r.allowed, r.running = false, nil
}

// takeWarnings masks them as late as it can, when the most secrets are known.
func (r *providerRelay) takeWarnings() (found finding.List) {
	for _, text := range slices.Compact(r.warnings) {
		found = append(found, finding.Warnf(CodeRelay, "%s", clip(r.unit.masks.present(text))).
			WithHint("this cost only time; fix the cause, or set relay = false under [providers] in nyl.toml"))
	}
	r.warnings = nil
	return found
}

// providerEnvironment returns what a provider inherits from a tool that terraform-exec has started.
func providerEnvironment() []string {
	agent := os.Getenv("TF_APPEND_USER_AGENT")
	if build, ok := debug.ReadBuildInfo(); ok {
		isExec := func(m *debug.Module) bool { return m.Path == "github.com/hashicorp/terraform-exec" }
		if i := slices.IndexFunc(build.Deps, isExec); i >= 0 {
			agent += " HashiCorp-terraform-exec/" + strings.TrimPrefix(build.Deps[i].Version, "v")
		}
	}
	return append(os.Environ(), "TF_IN_AUTOMATION=1", "TF_APPEND_USER_AGENT="+strings.TrimSpace(agent),
		"TF_LOG=", "TF_LOG_CORE=", "TF_LOG_PATH=", "TF_LOG_PROVIDER=")
}
