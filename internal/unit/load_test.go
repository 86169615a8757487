package unit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nyl/internal/driver"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := unitDoc("a", "variables: {x: é}")
	for name, content := range map[string]string{
		"mark.yaml": "\uFEFF" + clean, "crlf.yaml": strings.ReplaceAll(clean, "\n", "\r\n"), "cr.yaml": strings.ReplaceAll(clean, "\n", "\r"),
		"utf16.yaml": utf16(clean), "unmarked.yaml": utf16(clean)[2:], "été 1/A.YML": clean, "directive.yaml": "%YAML 1.2\n---\n" + clean,
		"empty.yaml": "---\n# only a comment\n---\n\uFEFF" + clean, "mixed.yaml": "apiVersion: v1\nkind: Secret\na: !Ref b\n---\n" + clean,
	} {
		t.Run(name, func(t *testing.T) {
			same(t, tree{name: content}.environment(t, "default").Units["a"].Spec.Fields, `{"variables":{"x":"é"}}`)
		})
	}
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	clean := "# Defaults\n[units.Module.variables]\nx = '''\né\nb'''\n"
	for name, content := range map[string]string{
		"clean": clean, "mark": "\uFEFF" + clean, "utf16": utf16(clean),
		"crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "cr": strings.ReplaceAll(clean, "\n", "\r"),
	} {
		t.Run(name, func(t *testing.T) {
			units := tree{ConfigFile: content, "a.yaml": unitDoc("a", "")}.environment(t, "default").Units
			same(t, units["a"].Spec.Fields, `{"variables":{"x":"é\nb"}}`)
		})
	}
}

func TestOtherToolsFilesArePassedOver(t *testing.T) {
	for name, content := range map[string]string{
		"template":  "{{- if .Values.on }}\napiVersion: {{ include \"v\" . }}\nkind: Module\nspec: [\n",
		"same kind": "apiVersion: infra.example.com/v1\nkind: Module\nmetadata: {name: a}\n",
		"comment":   "# apiVersion: units.gitops.nyl/v1\nbroken: [\n",
		"pipeline":  "steps:\n  - run: |\n      apiVersion: units.gitops.nyl/v1\n      kind: Module\n",
		"quoted":    "kind: ConfigMap\ndata:\n  a: |\n    apiVersion: units.gitops.nyl/v1\n{{ end }}\n",
		"huge":      strings.Repeat("kind: Environment of another tool\n", 1<<14), "binary": "\x00\x01\xff", "empty": "",
	} {
		t.Run(name, func(t *testing.T) {
			same(t, tree{"x.yaml": content, "a.yaml": unitDoc("a", "")}.environment(t, "default").Order, "[a]")
			same(t, IsManifest([]byte(content), testKinds...), "false")
		})
	}
}

func TestAUnitNeverVanishes(t *testing.T) {
	clean := unitDoc("a", "")
	edit := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	for content, want := range map[string]string{
		edit("/v1", "/v2"):                                                    "a.yaml:1:|unknown apiVersion",
		edit(".nyl", ".nly"):                                                  "write apiVersion: units.gitops.nyl/v1",
		edit("units.", ""):                                                    "unknown apiVersion",
		edit("units.gitops.nyl/", ""):                                         "unknown apiVersion",
		edit("apiVersion", "apiversion"):                                      `did you mean "apiVersion"`,
		edit("apiVersion: units.gitops.nyl/v1\n", ""):                         "apiVersion is missing",
		edit("apiVersion: ", "apiVersion:"):                                   "invalid YAML",
		edit("Module", "Modul"):                                               `a.yaml:2:|did you mean "Module"`,
		edit("spec: {}", "spec: {"):                                           "invalid YAML",
		edit("spec: {}", "spec:\n\tversion: x"):                               "no tabs",
		edit("spec: {}", "---\nspec: {}"):                                     "a.yaml:5:|no apiVersion",
		edit("spec: {}", "spec: {} # \xe9"):                                   "a.yaml:4:|UTF-8",
		edit("name: a", "name: A"):                                            "NYL-NAME-INVALID",
		"\x00GITCRYPT\x00\x9f\x12":                                            "NYL-MANIFEST-UNREADABLE|git-crypt",
		"version https://git-lfs.github.com/spec/v1\nsize 9\n":                "NYL-MANIFEST-UNREADABLE|LFS",
		edit("units.gitops.nyl/v1", "v1/units.gitops.nyl"):                    "unknown apiVersion",
		"```yaml\n" + clean + "```\n":                                         "line 1: remove the Markdown fence",
		edit("kind: ", "kind:\u00A0"):                                         "line 2: replace the no-break space",
		edit("spec: {}", "spec:\n  variables:\n    m:\n    \u00A0\u00A0k: 1"): "a.yaml:7:|indented with a no-break space",
		clean + clean:                                                         "a.yaml:6:|already declared at a.yaml:1",
		"- apiVersion: gitops.nyl/v1\n  kind: Module":                         "stand in a list",
		`{"kind": "Module", "apiVersion": "units.gitops.nyl/v1",`:             "invalid YAML",
	} {
		t.Run(want, func(t *testing.T) { tree{"a.yaml": content}.wantFault(t, want) })
	}
}

// slips returns each text that one slip of a finger makes of a word.
func slips(word string) []string {
	var all []string
	for i := range word {
		all = append(all, word[:i]+word[i+1:], word[:i]+"x"+word[i+1:], word[:i]+"x"+word[i:], word[:i]+"/"+word[i+1:])
		if i > 0 {
			all = append(all, word[:i-1]+word[i:i+1]+word[i-1:i]+word[i+1:])
		}
	}
	return slices.DeleteFunc(all, func(slip string) bool { return slip == word })
}

func TestAMisspeltHeadingIsAnError(t *testing.T) {
	for _, clean := range []string{unitDoc("a", ""), envDoc("a", "")} {
		lines := strings.SplitN(clean, "\n", 3)
		for _, apiVersion := range append(slips(lines[0]), lines[0]) {
			for _, kind := range []string{lines[1], lines[1][:len(lines[1])-1]} {
				wantClaimed(t, clean, apiVersion+"\n"+kind+"\n"+lines[2])
			}
		}
		for _, kind := range slips(lines[1]) {
			wantClaimed(t, clean, lines[0]+"\n"+kind+"\n"+lines[2])
		}
	}
}

func wantClaimed(t *testing.T, clean, content string) {
	t.Helper()
	if _, faults := (tree{"a.yaml": content}).load(); content != clean && !faults.HasErrors() {
		t.Errorf("no error for %q", content)
	}
}

func TestCandidates(t *testing.T) {
	files, paths := tree{
		"p/nyl.toml": "[project]\nexclude = ['./vendor/', '**/*.gen.yaml']", "p/a.yaml": "", "p/d/b.yml": "", "p/d/c.gen.yaml": "",
		"p/vendor/x/a.yaml": "", "p/inner/nyl.toml": "", "p/inner/a.yaml": "", "p/m/.terraform/a.yaml": "", "pp/a.yaml": "",
	}.files()
	files = driver.Files{FS: files.FS, Project: "p"}
	config, _ := LoadConfig(files)
	same(t, Candidates(files, config, paths), "[p/a.yaml p/d/b.yml]")
}

func TestConfigFaults(t *testing.T) {
	for content, want := range map[string]string{
		"[project]\n\nconcurency = 2":                           `nyl.toml:3:|did you mean "concurrency"`,
		"[project]\nconcurrency = '2'":                          "project.concurrency must be a whole number|without quotes",
		"[project]\nname = “a”":                                 "line 2: use straight quotes",
		"[project]\nconcurrency = 0":                            "at least 1",
		"[project]\nname = 'A'":                                 "nyl.toml:2:|NYL-NAME-INVALID",
		"\n[units.Module]\nversion = 1.11.5":                    "nyl.toml:3:|invalid TOML",
		"[units.Module]\nenv = {values = {}}\nversion = 1.10":   `nyl.toml:3:|quote it: "1.10"`,
		"[units.Modul]":                                         `did you mean "Module"`,
		"[units.Image]\narg = {}":                               `nyl.toml:2:|did you mean "args"`,
		"[rescue]\nage_recipients = ['AGE-SECRET-KEY-1']":       "not a public age key",
		"[state]\nrepository = 'https://u:p@example.com/r.git'": "credential",
	} {
		t.Run(want, func(t *testing.T) {
			tree{ConfigFile: content, "a.yaml": unitDoc("a", "") + unitDoc("b", "")}.wantFault(t, want)
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		tr := tree{}
		for i := range count {
			tr[fmt.Sprintf("units/%d.yaml", i)] = unitDoc(fmt.Sprint("u", i), fmt.Sprintf(`source: {path: m}, outputs: {id: {type: string}},
  backend: {key: '{{ unit.name }}'}, variables: {x: {fromUnit: {unit: u%d, output: id}}}`, i/2))
		}
		tr["units/0.yaml"] = unitDoc("u0", "outputs: {id: {type: string}}")
		files, paths := tr.files()
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				project, _ := Load(files, Config{}, Candidates(files, Config{}, paths), testKinds)
				if _, faults := project.Environment("default"); faults != nil {
					b.Fatal(faults)
				}
			}
		})
	}
}
