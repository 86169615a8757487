package tofu

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/secret"
)

// standalone runs the tool outside any worker, for commands that touch no state.
type standalone struct {
	program string
	// private is a scratch folder.
	private string
	// env is NAME=value pairs laid over this process's environment.
	env    []string
	masker *secret.Masker
	// log may be nil.
	log io.Writer
}

func (s standalone) dataDir() string { return filepath.Join(s.private, "data") }

// run runs the tool in a folder. If it fails, the error is a Finding that quotes it.
func (s standalone) run(ctx context.Context, dir string, args ...string) error {
	// From a plugin cache the tool would learn no hash but this platform's. An
	// empty variable would not keep it from one that the CLI configuration names.
	cache := filepath.Join(s.private, "cache")
	if err := errors.Join(os.RemoveAll(cache), os.Mkdir(cache, 0o700)); err != nil {
		return err
	}
	var output bytes.Buffer
	exit, err := driver.Run(ctx, driver.Child{
		Args: append([]string{s.program}, args...), Dir: dir, Output: &output,
		Env: append(slices.Clone(s.env), "TF_DATA_DIR="+s.dataDir(), pluginCacheVariable+"="+cache,
			"TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1", "TF_WORKSPACE=", "TF_REATTACH_PROVIDERS=",
			"TF_CLI_ARGS=", flagsVariable("init")+"=", flagsVariable("get")+"=", flagsVariable("providers lock")+"="),
	})
	if err != nil {
		return err
	}
	text := s.masker.Mask(dropExcerpts(output.String()))
	if s.log != nil {
		_, _ = io.WriteString(s.log, text)
	}
	if exit.Success() {
		return nil
	}
	if start := strings.Index(text, "Error: "); start >= 0 {
		text = text[start:]
	}
	return finding.Errorf(CodeFailed, "%s %s %s:\n%s", filepath.Base(s.program), args[0], exit, strings.TrimSpace(text)).
		WithHint("fix the cause and run the command again")
}
