package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// hooks runs a unit's hooks, with its environment and into its transcript.
type hooks struct {
	declared driver.Hooks
	request  driver.Request
	host     driver.Host
	dir      string
}

func (h hooks) afterApply(ctx context.Context, recorded driver.Published) error {
	file := filepath.Join(h.request.Folders.Private, "recorded-outputs.json")
	if err := os.WriteFile(file, digest.Object(recorded.Outputs).AppendJSON(nil), 0o600); err != nil {
		return setupFault("write the outputs for hooks.afterApply", err)
	}
	return h.run(ctx, driver.AfterApply, "NYL_OUTPUTS="+file)
}

// run runs a stage's programs in order, until one fails.
func (h hooks) run(ctx context.Context, s driver.Stage, env ...string) error {
	env = append(env, "NYL_ENVIRONMENT="+h.request.Environment, "NYL_UNIT="+h.request.Unit, "NYL_OPERATION="+string(h.request.Operation))
	for i, args := range h.declared.ByStage()[s] {
		h.host.Report(driver.Progress{Step: "hook " + string(s)})
		exit, err := driver.Run(ctx, driver.Child{Args: args, Dir: h.dir, Env: env, Output: h.host.Log})
		if err == nil && exit.Success() {
			continue
		}
		how, hint := exit.String(), "see its output in the unit's transcript"
		if ctx.Err() != nil {
			how = "was stopped by an interrupt or by the unit's timeout"
		} else if err != nil {
			how, hint = fmt.Sprintf("can't be started: %v", err), "a script's path starts at the unit's folder, and it must be committed and executable; no shell splits the list's items"
		}
		return finding.Errorf(driver.CodeHook, "the %s hook %q %s", s, args[0], how).
			WithHint("%s", hint).InField(string(s.Field(i)))
	}
	return nil
}
