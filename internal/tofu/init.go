package tofu

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// initializer takes a root module to where it can be planned: the tool's version
// is checked, the backend is set up and the workspace is selected.
type initializer struct {
	unit      *unitRun
	tool      *tool
	explainer explainer
	installer *installer
	backends  backends
}

// initialize takes the module to where it can be planned.
func (i initializer) initialize(ctx context.Context) error {
	if err := i.setUpBackend(ctx); err != nil {
		return err
	}
	return i.enterWorkspace(ctx, i.unit.spec.Workspace)
}

func (i initializer) setUpBackend(ctx context.Context) error {
	i.unit.host.Report(driver.Progress{Step: "init"})
	if err := i.checkVersion(ctx); err != nil {
		return err
	}
	if log := i.unit.request.DebugLog; log.File != "" {
		if err := errors.Join(i.tool.cli.SetLog(debugLevel(log)), i.tool.cli.SetLogPath(log.File)); err != nil {
			return err
		}
	}
	// With builtin providers alone, the tools do without one.
	if !exists(filepath.Join(i.unit.root.Dir, module.LockFile)) {
		return finding.Errorf(config.CodeLockFile, "the root module has no %s", module.LockFile).
			WithHint("run `nyl update provider-locks` and commit the file")
	}
	flags, err := i.backends.initFlags(i.backends.declared(), backendFile)
	if err != nil {
		return err
	}
	if failed := i.installer.init(ctx, append(flags, readOnlyLockFile)); failed != nil {
		return i.explainer.explain(failed)
	}
	return i.backends.check()
}

// checkVersion runs the one `version` that terraform-exec would run anyway.
func (i initializer) checkVersion(ctx context.Context) error {
	var output bytes.Buffer
	if failed := i.tool.run(call{command: "version", stdout: &output}, func() (err error) {
		i.tool.version, _, err = i.tool.cli.Version(ctx, false)
		return err
	}); failed != nil {
		// It falls back on the plain form, which it can read only for Terraform.
		if failed.exit == nil && strings.Contains(failed.cause.Error(), "unable to parse version") {
			return i.explainer.unreadable("version", errors.New("it is not JSON alone"))
		}
		return i.explainer.explain(failed)
	}
	i.tool.platform = hostPlatform
	if told, err := digest.Parse(output.Bytes()); err == nil && !told.Field("platform").IsZero() {
		i.tool.platform = told.Field("platform").Text()
	}
	if faults := i.tool.installed().checkSupport(); faults.HasErrors() {
		return faults
	}
	return nil
}

func isNamed(workspace string) bool { return workspace != config.DefaultWorkspace }

// enterWorkspace selects a named workspace, or creates it, and confirms that it
// is the one selected: OpenTofu has been seen to fall back to the default in silence.
func (i initializer) enterWorkspace(ctx context.Context, name string) error {
	if !isNamed(name) {
		return nil
	}
	failed := i.tool.run(i.workspaceCall("select"), func() error { return i.tool.cli.WorkspaceSelect(ctx, name) })
	if failed != nil && failed.says(`Workspace "`+name+`" doesn't exist`) {
		if i.unit.readOnly() {
			i.unit.logf("the workspace %q doesn't exist yet; planning against an empty state", name)
			if err := i.useScratchBackend(ctx, name); err != nil {
				return err
			}
		}
		failed = i.tool.run(i.workspaceCall("new"), func() error {
			return i.tool.cli.WorkspaceNew(ctx, name, tfexec.LockTimeout(i.unit.lockTimeout()))
		})
	}
	if failed != nil {
		return i.explainer.explain(failed)
	}
	selected, _ := os.ReadFile(filepath.Join(i.unit.dataDir(), "environment"))
	if strings.TrimSpace(string(selected)) != name {
		return finding.Errorf(CodeFailed, "%s did not select the workspace %q", i.unit.kind.Executable, name).
			WithHint("check that the %s backend supports workspaces", i.unit.backendType()).InField("/workspace")
	}
	return nil
}

func (i initializer) workspaceCall(verb string) call {
	return call{command: "workspace " + verb, flags: i.tool.varFlags("workspace " + verb)}
}

// The scratch backend's files, in the private folder.
const scratchState, scratchWorkspaces = "scratch.tfstate", "workspaces"

// useScratchBackend switches the module to an empty private backend. That lets a
// preview plan for a workspace that doesn't exist yet without creating it.
func (i initializer) useScratchBackend(ctx context.Context, workspace string) error {
	// The override must stay for the plan, and goes with the checkout.
	if _, err := i.backends.override(localBackend); err != nil {
		return err
	}
	flags, err := i.backends.initFlags(backend{localBackend, digest.Object(map[string]digest.Value{
		"path":          digest.String(i.unit.private(scratchState)),
		"workspace_dir": digest.String(i.unit.private(scratchWorkspaces)),
	}), workspace}, "scratch.json")
	if err != nil {
		return err
	}
	if failed := i.installer.init(ctx, append(flags, "-reconfigure", readOnlyLockFile)); failed != nil {
		return i.explainer.explain(failed)
	}
	return nil
}
