package tofu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
)

// ListWorkspaces asks a backend for its workspaces, with this process's environment. The default
// one counts only if it has resources, or if there is no other. No module's code is run or fetched.
func ListWorkspaces(ctx context.Context, t config.Tool, version, backendType string, settings digest.Value) ([]string, error) {
	scratch, err := os.MkdirTemp("", "nyl-workspaces-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	var printed bytes.Buffer
	tool := standalone{private: scratch, masker: secret.NewMasker(), log: &printed}
	tool.env = []string{"TF_LOG=", "TF_LOG_CORE=", flagsVariable("workspace list") + "=", flagsVariable("state pull") + "="}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secret.IsCredentialName(name) {
			tool.masker.Add(value)
		}
	}
	if tool.program, err = (finder{kind: kind{t}}).find(ctx, version, scratch); err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(scratch, "main.tf"), fmt.Appendf(nil, "terraform {\n  backend %q {}\n}\n", backendType), 0o600),
		os.WriteFile(filepath.Join(scratch, backendFile), onePerLine(t.BackendFile(settings)), 0o600),
		os.Mkdir(filepath.Join(scratch, "no-providers"), 0o700),
	); err != nil {
		return nil, err
	}
	// Init fails if the state needs providers, but it has set up the backend by then.
	failed := tool.run(ctx, scratch, "init", "-no-color", "-input=false", "-plugin-dir=no-providers", "-backend-config="+backendFile)
	printed.Reset()
	if err := tool.run(ctx, scratch, "workspace", "list", "-no-color"); err != nil {
		if failed != nil {
			return nil, failed
		}
		return nil, err
	}
	named := namedWorkspaces(printed.String())
	if printed.Reset(); len(named) > 0 {
		// The tool can't show a state that is encrypted, so that one counts.
		if err := tool.run(ctx, scratch, "state", "pull"); err == nil && !strings.Contains(printed.String(), `"mode"`) {
			return named, nil
		}
	}
	return append(named, config.DefaultWorkspace), ctx.Err()
}

// namedWorkspaces reads the tool's list, which warnings may surround.
func namedWorkspaces(list string) (names []string) {
	for line := range strings.Lines(list) {
		if name := strings.TrimSpace(strings.TrimPrefix(line, "*")); (line == "  "+name+"\n" || line == "* "+name+"\n") && config.IsWorkspaceName(name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isNamed(name) })
}
