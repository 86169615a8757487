package tofu

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
)

func isNamed(workspace string) bool { return workspace != config.DefaultWorkspace }

// enterWorkspace selects a named workspace, or creates it, and confirms that it
// is the one selected: OpenTofu has been seen to fall back to the default in silence.
func (e *execution) enterWorkspace(ctx context.Context, name string) error {
	if !isNamed(name) {
		return nil
	}
	failed := e.run(e.workspaceCall("select"), func() error { return e.cli.WorkspaceSelect(ctx, name) })
	if failed != nil && failed.says(`Workspace "`+name+`" doesn't exist`) {
		if e.readOnly() {
			if err := e.useScratchBackend(ctx, name); err != nil {
				return err
			}
		}
		failed = e.run(e.workspaceCall("new"), func() error {
			return e.cli.WorkspaceNew(ctx, name, tfexec.LockTimeout(e.lockTimeout()))
		})
	}
	if failed != nil {
		return e.explain(failed)
	}
	selected, _ := os.ReadFile(filepath.Join(e.dataDir(), "environment"))
	if strings.TrimSpace(string(selected)) != name {
		return finding.Errorf(CodeFailed, "%s did not select the workspace %q", e.Executable, name).
			WithHint("check that the %s backend supports workspaces", e.backendType()).InField("/workspace")
	}
	return nil
}

func (e *execution) workspaceCall(verb string) call {
	return call{command: "workspace " + verb, flags: e.varFlags("workspace " + verb)}
}

// useScratchBackend lets a preview plan for a workspace that doesn't exist yet
// without creating it: an empty private backend gives the same plan.
func (e *execution) useScratchBackend(ctx context.Context, workspace string) error {
	e.logf("the workspace %q doesn't exist yet; planning against an empty state", workspace)
	// The override must stay for the plan, and goes with the checkout.
	if _, err := e.overrideBackend(localBackend); err != nil {
		return err
	}
	flags, err := e.backendFlags(backend{localBackend, digest.Object(map[string]digest.Value{
		"path":          digest.String(e.private("scratch.tfstate")),
		"workspace_dir": digest.String(e.private("workspaces")),
	}), workspace}, "scratch.json")
	if err != nil {
		return err
	}
	if failed := e.init(ctx, append(flags, "-reconfigure", readOnlyLockFile)); failed != nil {
		return e.explain(failed)
	}
	return nil
}
