package tofu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
)

// execution is one run of one root module.
type execution struct {
	kind
	request driver.Request
	host    driver.Host
	spec    config.Spec
	root    config.Root
	cli     *tfexec.Terraform
	env     environment

	// varFiles is in order of precedence, the unit's own variables last.
	varFiles []string
	masks    masks
	// sharedCache is where provider packages outlive the execution.
	sharedCache string
	version     *version.Version
	platform    string
	planned     *planned
}

// Open implements driver.Opener. It starts no tool, and when it returns the
// masker knows every sensitive variable.
func (k kind) Open(_ context.Context, request driver.Request, host driver.Host) (driver.Execution, error) {
	spec, err := config.Parse(request.Fields)
	if err != nil {
		return nil, err
	}
	if host.Report == nil {
		host.Report = func(driver.Progress) {}
	}
	e := &execution{kind: k, request: request, host: host, spec: spec, env: environment{}, masks: masksFor(host.Masker, request.Outputs)}
	if err := e.open(); err != nil {
		e.env.restore()
		return nil, err
	}
	return e, nil
}

func (e *execution) open() error {
	executable, err := e.find()
	if err != nil {
		return err
	}
	if e.root, err = e.Materialize(e.spec, e.request.Folders); err != nil {
		return err
	}
	if err := e.checkEncryption(); err != nil {
		return err
	}
	if err := e.supplyVariables(); err != nil {
		return err
	}
	// One that was committed must not pass for the state of this run.
	if err := os.Remove(e.erroredState()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if e.cli, err = tfexec.NewTerraform(e.root.Dir, executable); err != nil {
		return err
	}
	if err := e.usePrivateFolders(); err != nil {
		return err
	}
	// The default kills a tool that takes over a minute to save its state after an interrupt.
	return e.cli.SetWaitDelay(0)
}

func (e *execution) usePrivateFolders() error {
	e.sharedCache = filepath.Join(e.request.Folders.Cache, "providers")
	if theirs := os.Getenv(pluginCacheVariable); theirs != "" {
		e.sharedCache = absolute(e.root.Dir, theirs)
	}
	return errors.Join(
		os.RemoveAll(e.dataDir()), os.Mkdir(e.dataDir(), 0o700), // one may have been committed
		os.MkdirAll(e.privateCache(), 0o700), e.env.set(pluginCacheVariable, e.privateCache()),
	)
}

// Close implements driver.Execution.
func (e *execution) Close() error {
	e.env.restore()
	_, err := e.rescue(nil)
	return errors.Join(err, os.RemoveAll(e.dataDir()))
}

// installed is known once checkVersion has run.
func (e *execution) installed() release { return release{e.kind, e.version} }

// checkVersion runs the one `version` that terraform-exec would run anyway.
func (e *execution) checkVersion(ctx context.Context) error {
	var output bytes.Buffer
	if failed := e.run(call{command: "version", stdout: &output}, func() (err error) {
		e.version, _, err = e.cli.Version(ctx, false)
		return err
	}); failed != nil {
		// It falls back on the plain form, which it can read only for Terraform.
		if failed.exit == nil && strings.Contains(failed.cause.Error(), "unable to parse version") {
			return e.unreadable("version", errors.New("it is not JSON alone"))
		}
		return e.explain(failed)
	}
	e.platform = hostPlatform
	if told, err := digest.Parse(output.Bytes()); err == nil && !told.Field("platform").IsZero() {
		e.platform = told.Field("platform").Text()
	}
	if faults := e.installed().checkSupport(); faults.HasErrors() {
		return faults
	}
	if e.spec.Version == "" {
		return nil
	}
	if pin, err := version.NewConstraint(e.spec.Version); err != nil || !pin.Check(e.version) {
		return finding.Errorf(CodeVersionMismatch, "%s is version %s, but the unit pins %s", e.cli.ExecPath(), e.version, e.spec.Version).
			WithHint("put that version of %s first on PATH, or change `version`", e.Executable).InField("/version")
	}
	return nil
}

func (e *execution) private(name string) string {
	return filepath.Join(e.request.Folders.Private, name)
}

// dataDir is where the tools have it by default. It is in a remote module's
// path.module, which plans and states store, so it must be the same in every run.
func (e *execution) dataDir() string { return filepath.Join(e.root.Dir, ".terraform") }

func (e *execution) privateCache() string { return e.private("providers") }
func (e *execution) planFile() string     { return e.private("plan") }

func (e *execution) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(e.host.Log, format+"\n", args...)
}

// selection is the flags that name this unit in a hint.
func (e *execution) selection() string {
	return fmt.Sprintf("-u %s -e %s", e.request.Unit, e.request.Environment)
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
