package secret

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/finding"
)

// fromSops gives text as it is, and any other value as JSON.
func (s *Store) fromSops(ctx context.Context, key string) (string, error) {
	document, err := s.decrypted.get(ctx, func() (digest.Value, error) { return s.decrypt(ctx) })
	if fault, ok := errors.AsType[finding.Finding](err); ok {
		fault.Message = "secret " + strconv.Quote(key) + " could not be fetched: " + fault.Message
		return "", fault
	} else if err != nil {
		return "", err
	}
	value := lookup(document, key)
	if value.IsZero() {
		missing := finding.Errorf(CodeMissing, "secret %q is not in %s", key, s.config.Path)
		if nearest := finding.Nearest(key, document.Names()); nearest != "" && nearest != key {
			return "", missing.WithHint("did you mean %q?", nearest)
		}
		return "", missing.WithHint("add it with: %s", ShellWords("sops", "edit", s.config.Path))
	}
	return value.Text(), nil
}

func (s *Store) decrypt(ctx context.Context) (digest.Value, error) {
	file := s.config.Path
	if !filepath.IsAbs(file) {
		file = "./" + file // never an option
	}
	stdout, stderr, err := s.run(ctx, []string{"sops", "--decrypt", "--output-type", "json", file})
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return digest.Value{}, finding.Errorf(CodeProvider, "sops can't decrypt %s: %s", s.config.Path, sopsCause(stderr)).
			WithHint("check secrets.path, and that sops has its key, as in SOPS_AGE_KEY_FILE; for its own words, run in the project folder: %s >/dev/null",
				ShellWords("sops", "decrypt", file))
	} else if err != nil {
		return digest.Value{}, finding.Errorf(CodeProvider, "%v", err).WithHint("install sops, and put it on PATH")
	}
	document, err := digest.Parse(stdout)
	if err != nil || document.Type() != digest.TypeObject {
		// The parser's error would quote the decrypted text.
		return digest.Value{}, finding.Errorf(CodeProvider, "%s does not decrypt to a map", s.config.Path).
			WithHint("keep the secrets in a YAML, JSON or dotenv file of keys and values")
	}
	return document, nil
}

// sopsCause puts sops's error in our own words, since it may quote the file or a key.
func sopsCause(stderr []byte) string {
	switch text := strings.ToLower(string(stderr)); {
	case strings.Contains(text, "non-existent file"), strings.Contains(text, "no such file") && !strings.Contains(text, "data key"):
		return "the file does not exist"
	case strings.Contains(text, "metadata not found"):
		return "the file is not encrypted"
	case strings.Contains(text, "data key"):
		return "none of the keys at hand opens it"
	case strings.Contains(text, "mac mismatch"):
		return "it was edited without sops"
	default:
		return "the file is damaged, or in a format that sops can't read"
	}
}

// lookup follows a key whose parts are joined by dots or slashes. A name that
// itself holds one of those is tried first.
func lookup(value digest.Value, key string) digest.Value {
	if found := child(value, key); !found.IsZero() {
		return found
	}
	for i := len(key) - 1; i > 0; i-- {
		if key[i] != '.' && key[i] != '/' {
			continue
		}
		if parent := child(value, key[:i]); !parent.IsZero() {
			if found := lookup(parent, key[i+1:]); !found.IsZero() {
				return found
			}
		}
	}
	return digest.Value{}
}

func child(value digest.Value, name string) digest.Value {
	found, _ := value.At(digest.Pointer("").Child(name))
	return found
}
