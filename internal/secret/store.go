package secret

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

const (
	providerSops    = "sops"
	providerCommand = "command"
)

// ProviderConfig is the [secrets] table of nyl.toml. The zero value has no provider.
type ProviderConfig struct {
	Provider string
	// Path is the file of the sops provider, from the project folder.
	Path string
	// Command is the argument list of the command provider. The key is appended to it.
	Command []string
}

// Check refuses settings that are incomplete, or that belong to the other provider.
func (c ProviderConfig) Check() error {
	const hint = `set provider = "sops" with path = "FILE", or provider = "command" with command = ["PROGRAM", …]`
	var fault string
	switch {
	case c.Provider == "" && (c.Path != "" || len(c.Command) > 0):
		fault = "secrets.provider is not set"
	case c.Provider == providerSops && (c.Path == "" || len(c.Command) > 0):
		fault = "the sops provider takes secrets.path, and no secrets.command"
	case c.Provider == providerCommand && (len(c.Command) == 0 || c.Command[0] == "" || c.Path != ""):
		fault = "the command provider takes secrets.command, and no secrets.path"
	case c.Provider != "" && c.Provider != providerSops && c.Provider != providerCommand:
		return finding.Errorf(CodeProvider, "unknown secrets provider %q", c.Provider).
			WithHint("%s", finding.Suggest(c.Provider, []string{providerCommand, providerSops}))
	default:
		return nil
	}
	return finding.Errorf(CodeProvider, "%s", fault).WithHint(hint)
}

// Store fetches secrets when they are first asked for. It is safe for concurrent use.
type Store struct {
	config ProviderConfig
	dir    string

	mu        sync.Mutex
	fetched   map[string]*once[string]
	decrypted once[digest.Value]
}

// NewStore returns a store whose provider runs in projectDir, with this process's environment.
func NewStore(c ProviderConfig, projectDir string) *Store {
	return &Store{config: c, dir: projectDir, fetched: map[string]*once[string]{}}
}

// Get returns one secret. Its errors name the key, and hold no value.
func (s *Store) Get(ctx context.Context, key string) (string, error) {
	if err := s.config.Check(); err != nil {
		return "", err
	}
	switch s.config.Provider {
	case providerSops:
		return s.fromSops(ctx, key)
	case providerCommand:
		return s.slot(key).get(ctx, func() (string, error) { return s.fromCommand(ctx, key) })
	default:
		return "", finding.Errorf(CodeProvider, "secret %q is needed, but the project has no secrets provider", key).
			WithHint(`add [secrets] to nyl.toml, with provider = "sops" or "command"`)
	}
}

func (s *Store) slot(key string) *once[string] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetched[key] == nil {
		s.fetched[key] = &once[string]{}
	}
	return s.fetched[key]
}

// fromCommand shows nothing that the program printed: without the value, there
// is no telling whether its error text holds it.
func (s *Store) fromCommand(ctx context.Context, key string) (string, error) {
	if strings.HasPrefix(key, "-") {
		return "", finding.Errorf(CodeMissing, "the secrets command would take the key %q for an option", key).
			WithHint("use a key that does not start with a dash")
	}
	arguments := append(slices.Clone(s.config.Command), key)
	stdout, _, err := s.run(ctx, arguments)
	value := strings.TrimSuffix(string(stdout), "\n")
	if len(value) < len(stdout) {
		value = strings.TrimSuffix(value, "\r")
	}
	switch _, exited := errors.AsType[*exec.ExitError](err); {
	case exited:
		return "", finding.Errorf(CodeMissing, "secret %q could not be fetched: %s: %v", key, arguments[0], err).
			WithHint("what it printed may hold secrets; to see it, run in the project folder: %s >/dev/null", ShellWords(arguments...))
	case err != nil:
		return "", finding.Errorf(CodeProvider, "secret %q could not be fetched: %v", key, err).
			WithHint("install the program, or correct secrets.command in nyl.toml")
	case value == "":
		return "", finding.Errorf(CodeMissing, "secret %q is missing: %s printed no value", key, arguments[0]).
			WithHint("add the secret, or correct the key")
	}
	return value, nil
}

func (s *Store) run(ctx context.Context, arguments []string, env ...string) (stdout, stderr []byte, err error) {
	var out, diagnostics bytes.Buffer
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir, command.Stdout, command.Stderr = s.dir, &out, &diagnostics
	command.Env = append(command.Environ(), env...)
	// A password manager may leave an agent behind that keeps the pipes open.
	command.WaitDelay = 2 * time.Second
	if err = command.Run(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return out.Bytes(), diagnostics.Bytes(), err
}

// once keeps the result of a fetch, unless its caller gave up on it.
type once[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (o *once[T]) get(ctx context.Context, fetch func() (T, error)) (T, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done {
		value, err := fetch()
		if err != nil && ctx.Err() != nil {
			return value, ctx.Err()
		}
		o.value, o.err, o.done = value, err, true
	}
	return o.value, o.err
}
