package tofu

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

func TestHintsNameTheCause(t *testing.T) {
	const generic = "fix the cause"
	for _, c := range []struct{ command, stderr, want string }{
		{"init", "Error: Failed to download module\n\ngit@host: Permission\ndenied (publickey).", "get GIT_SSH_COMMAND, SSH_AUTH_SOCK from"},
		{"init", "Error: Error accessing remote module registry\n\n401 Unauthorized", "get TF_TOKEN_example_com from"},
		{"init", "Error: Failed to get existing workspaces: StatusCode: 403", generic},
		{"init", "Error: Unreadable module directory: lstat m: no such file or directory", generic},
		{"plan", "Permission denied (publickey).", generic},
		{"plan", "Error: Instance cannot be destroyed", "without prevent_destroy"},
		{"plan", "Error: Resource instance cannot be destroyed", "without prevent_destroy"},
		{"plan", "Error Message: fatal: not a git\nrepository (or any of the parent directories): .git", "has no .git"},
	} {
		e := idle(t, config.OpenTofu, "http")
		e.unit.request.Operation, e.unit.request.Withheld = driver.OperationDestroy, []string{"SSH_AUTH_SOCK", "EDITOR", "TF_TOKEN_example_com", "GIT_SSH_COMMAND"}
		failure := e.planner.explainer.explain(&callError{command: c.command, stderr: c.stderr, cause: errors.New("exit status 1")})
		if hint := failure.Findings[0].Hint; !strings.Contains(hint, c.want) {
			t.Errorf("%s, %q: got %q", c.command, c.stderr, hint)
		}
	}
}

func TestADeniedModuleNamesTheWithheldAgent(t *testing.T) {
	withBothTools(t, func(w *workbench) {
		// This stands in for ssh, so that no host is asked.
		ssh := filepath.Join(w.dir, "ssh")
		w.must(os.WriteFile(ssh, []byte("#!/bin/sh\necho 'git@127.0.0.1: Permission denied (publickey).' >&2\nexit 255\n"), 0o700))
		w.Setenv("GIT_SSH_COMMAND", ssh)
		w.files["main.tf"] = `module "m" { source = "git::ssh://git@127.0.0.1/modules.git" }`
		w.request.Withheld = []string{"SSH_AUTH_SOCK"}
		w.contains(w.fail(CodeFailed).text, "SSH_AUTH_SOCK", "env.passthrough")
	})
}

func TestATeardownThatMissesABuiltFileSaysWhy(t *testing.T) {
	testenv.Slow(t)
	withBothTools(t, func(w *workbench) {
		w.files["main.tf"] = `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo text >built.txt" }
  provisioner "local-exec" {
    when    = destroy
    command = "cat built.txt"
  }
}`
		w.succeed()
		w.request.Operation = driver.OperationDestroy
		w.contains(w.fail(CodeFailed).text, "built.txt is not in the checkout. If an earlier apply built it", "nyl teardown -u app -e prod --source")
	})
}
