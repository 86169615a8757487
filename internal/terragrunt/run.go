package terragrunt

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

// longestRun ends a program that waits for an answer which nobody can give.
const longestRun = 2 * time.Minute

// runOnce returns a Host.Run that, like Terragrunt, runs each command once in each folder.
// A program's standard error is dropped, since it could hold a secret.
func runOnce(ctx context.Context) func(dir string, command []string) (string, error) {
	type result struct {
		printed []byte
		err     error
	}
	results := map[string]result{}
	return func(dir string, command []string) (string, error) {
		key := fmt.Sprintf("%q %q", dir, command)
		r, ran := results[key]
		if !ran {
			limited, cancel := context.WithTimeout(ctx, longestRun)
			defer cancel()
			program := exec.CommandContext(limited, command[0], command[1:]...)
			program.Dir, program.WaitDelay = dir, time.Second
			r.printed, r.err = program.Output()
			results[key] = r
		}
		return string(r.printed), r.err
	}
}
