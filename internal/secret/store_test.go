package secret

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"nyl/internal/finding"
	"nyl/internal/testenv"
)

func wantSecrets(t *testing.T, store *Store, want map[string]string) {
	t.Helper()
	for key, value := range want {
		if got, err := store.Get(t.Context(), key); err != nil || got != value {
			t.Errorf("Get(%q) = %q, %v; want %q", key, got, err, value)
		}
	}
}

func wantRefusal(t *testing.T, store *Store, key string, code finding.Code) {
	t.Helper()
	_, err := store.Get(t.Context(), key)
	if !finding.From(err, finding.Internal).Has(code) || !strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "canary") {
		t.Errorf("Get(%q): %v; want %s with the key and no value", key, err, code)
	}
}

func TestSops(t *testing.T) {
	testenv.Use(t)
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	dir, config := t.TempDir(), ProviderConfig{Provider: "sops", Path: "secrets.yaml"}
	file := filepath.Join(dir, config.Path)
	if err := os.WriteFile(file, []byte("db: {password: canary}\ntls.key: \"a\\nb\\n\"\npin: 9007199254740993\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, NewStore(config, dir), "pin", CodeProvider)
	if out, err := exec.Command("sops", "encrypt", "--in-place", "--age", identity.Recipient().String(), file).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Setenv("SOPS_AGE_KEY", identity.String())
	store := NewStore(config, dir)
	wantSecrets(t, store, map[string]string{"db.password": "canary"})
	if err := os.Remove(file); err != nil { // it is decrypted once
		t.Fatal(err)
	}
	wantSecrets(t, store, map[string]string{"db/password": "canary", "tls.key": "a\nb\n", "pin": "9007199254740993"})
	wantRefusal(t, store, "db.user", CodeMissing)
}

func TestCommand(t *testing.T) {
	dir := t.TempDir()
	const script = `echo "$1" >>asked; [ "$1" != absent ] || { echo can""ary; echo can""ary >&2; exit 1; }; printf '%s\n\n' "$1"`
	store := NewStore(ProviderConfig{Provider: "command", Command: []string{"sh", "-c", script, "sh"}}, dir)
	for range 2 {
		wantSecrets(t, store, map[string]string{"a $b": "a $b\n"})
		wantRefusal(t, store, "absent", CodeMissing)
	}
	wantRefusal(t, store, "--help", CodeMissing)
	if asked, _ := os.ReadFile(filepath.Join(dir, "asked")); string(asked) != "a $b\nabsent\n" {
		t.Errorf("the command was asked for %q", asked)
	}
	wantRefusal(t, NewStore(ProviderConfig{Provider: "command", Command: []string{"./none"}}, dir), "token", CodeProvider)
	wantRefusal(t, NewStore(ProviderConfig{}, dir), "token", CodeProvider)
}
