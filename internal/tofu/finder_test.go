package tofu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/testenv"
	"nyl/internal/tofu/config"
)

// installation is a machine whose tools do nothing but tell a version, and note that they ran.
type installation struct {
	*testing.T
	root string
}

func newInstallation(t *testing.T) installation {
	m := installation{t, filepath.Join(testenv.TempDir(t), "a[1]")}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_ROOT") || strings.HasSuffix(name, "_DIR") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", m.path("home"))
	t.Setenv("PATH", m.path("first")+":"+m.path("second"))
	t.Setenv(toolPathVariable, m.path("tools"))
	return m
}

func (m installation) path(name string) string { return filepath.Join(m.root, name) }

func (m installation) install(name, version string) {
	script := "#!/bin/sh\n: > '" + m.path("ran") + "'\necho '{\"terraform_version\": \"" + version + "\"}'\n"
	if err := os.MkdirAll(filepath.Dir(m.path(name)), 0o700); err != nil {
		m.Fatal(err)
	}
	if err := os.WriteFile(m.path(name), []byte(script), 0o700); err != nil {
		m.Fatal(err)
	}
}

func TestThePinnedVersionIsFoundInOrder(t *testing.T) {
	for tool, places := range map[config.Tool][]string{
		config.OpenTofu: {
			"home/.asdf/installs/opentofu/1.9.1/bin/tofu", "home/.local/share/mise/installs/opentofu/1.9.1/tofu",
			"home/.tofuenv/versions/1.9.1/tofu", "home/.tenv/OpenTofu/1.9.1/tofu",
			"tools/1.9.1/tofu", "tools/tofu-1.9.1", "tools/tofu", "first/tofu-1.9.1", "second/tofu",
		},
		config.Terraform: {
			"home/.asdf/installs/terraform/1.9.1/bin/terraform", "home/.tfenv/versions/1.9.1/terraform", "home/.tenv/Terraform/1.9.1/terraform",
		},
	} {
		m := newInstallation(t)
		m.install("first/"+tool.Executable, "1.11.0")
		for _, better := range places {
			m.install(better, "1.9.1")
			if got, err := (finder{kind: kind{tool}}).find(t.Context(), "1.9.1", m.root); got != m.path(better) {
				t.Errorf("got %q, %v; want %s", got, err, better)
			}
		}
	}
}

func TestOnlyAPinMakesTheFinderRunATool(t *testing.T) {
	m, k := newInstallation(t), kind{config.OpenTofu}
	pinned := digest.Object(nil).With("version", digest.String("1.9.1"))
	m.install("home/.tenv/OpenTofu/1.8.0/tofu", "1.8.0")
	if faults := finding.From(k.Probe(pinned), ""); !faults.Has(CodeToolMissing) || !strings.Contains(faults.Error(), "1.8.0/tofu") {
		t.Errorf("with no candidate: %v", faults)
	}

	m.install("first/tofu", "1.11.0")
	m.install("second/tofu-1.9.1", "1.9.0")
	unpinned, _ := finder{kind: k}.find(t.Context(), "", m.root)
	if err := k.Probe(pinned); err != nil || unpinned != m.path("first/tofu") || exists(m.path("ran")) {
		t.Errorf("got %v and %q, or a tool ran", err, unpinned)
	}

	_, err := finder{kind: k}.find(t.Context(), "1.9.1", m.root)
	for _, want := range []string{string(CodeVersionMismatch), "first/tofu (version 1.11.0)", "tofu-1.9.1 (version 1.9.0)", "1.8.0/tofu"} {
		if found := finding.From(err, ""); len(found) != 1 || !strings.Contains(string(found[0].Code)+found[0].Message, want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}
