package ociimage

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func useConfig(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("REGISTRY_AUTH_FILE", "")
	if err := os.WriteFile(filepath.Join(dir, configName), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

var logins = credentials{"a.io": {Username: "u", Password: "p"}}

func TestPrivateConfigurationKeepsTheUsers(t *testing.T) {
	const own = `{"auths":{"b.io":{},"https://a.io":{}},"credHelpers":{"a.io":"x"},"credsStore":"s","currentContext":"c"}`
	for e, helpers := range map[engine]string{docker: `{"a.io":""}`, "buildah": `{}`} {
		users, private := useConfig(t, own), filepath.Join(t.TempDir(), "docker")
		if err := os.Mkdir(filepath.Join(users, "contexts"), 0o700); err != nil {
			t.Fatal(err)
		}
		if env, err := logins.configure(e, private); err != nil || !slices.Contains(env, "DOCKER_CONFIG="+private) {
			t.Fatalf("%s: got %q, %v", e, env, err)
		}
		want := `{"auths":{"a.io":{"auth":"dTpw"},"b.io":{}},"credHelpers":` + helpers + `,"credsStore":"s","currentContext":"c"}`
		for dir, want := range map[string]string{private: want, users: own} {
			if got, _ := os.ReadFile(filepath.Join(dir, configName)); string(got) != want {
				t.Errorf("%s: got %s, want %s", e, got, want)
			}
		}
		if info, err := os.Stat(filepath.Join(private, configName)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: the file is not private: %v, %v", e, info, err)
		}
		if _, err := os.Stat(filepath.Join(private, "contexts")); err != nil {
			t.Errorf("%s: %v", e, err)
		}
	}
}

func TestABrokenConfigurationIsNotQuoted(t *testing.T) {
	useConfig(t, `{"auths": hunter2}`)
	if _, err := logins.configure(docker, filepath.Join(t.TempDir(), "docker")); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
