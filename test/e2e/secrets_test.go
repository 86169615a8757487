package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// canaryMark is in every secret of these tests, and in nothing that they commit.
const canaryMark = "canary"

const sopsProvider = "[secrets]\nprovider = \"sops\"\npath = \"secrets.enc.json\"\n"

// sealSecrets writes the project's sops file, and gives nyl the new age key that opens it.
func sealSecrets(t *testing.T, p *harness.Project, secrets map[string]string) (key string) {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	plain, err := json.Marshal(secrets)
	if err != nil {
		t.Fatal(err)
	}
	p.Write("secrets.enc.json", string(plain))
	sops := exec.Command(testenv.Tool(t, "sops"), "encrypt", "--in-place", "--age", identity.Recipient().String(), "secrets.enc.json")
	sops.Dir, sops.Env = p.Dir, p.Environ()
	if output, err := sops.CombinedOutput(); err != nil {
		t.Fatalf("sops: %v\n%s", err, output)
	}
	p.Setenv("SOPS_AGE_KEY=" + identity.String())
	return identity.String()
}

// filesWithCanaries returns the files below the folders that hold a canary.
func filesWithCanaries(folders ...string) (files []string) {
	for _, folder := range folders {
		// A worker may be removing what is being walked.
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(canaryMark)) {
					files = append(files, path)
				}
			}
			return nil
		})
	}
	return files
}

func TestSopsProvider(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	seen := filepath.Join(testenv.TempDir(t), "seen")
	p.Write("nyl.toml", sopsProvider)
	p.Write("units.yaml", harness.Manifest("Command", "api",
		`command: [sh, -c, 'cue count api; printf %s "$PASSWORD$SOPS_AGE_KEY" >`+seen+`']`, "env: {secrets: {PASSWORD: password}}"))
	const password = "a \"canary\" $x\n"
	sealSecrets(t, p, map[string]string{"password": password})
	p.Commit("Add api")

	p.JSON(0, "reconcile").WantExecuted("api")
	if got, _ := os.ReadFile(seen); string(got) != password {
		t.Errorf("the unit got %q, want its secret exactly, and not the key that opens all", got)
	}

	key := sealSecrets(t, p, map[string]string{"password": "rotated-canary"})
	p.Commit("Rotate the password")
	p.Unsetenv("SOPS_AGE_KEY")
	p.JSON(0, "reconcile").WantStates("api=current").WantExecuted()
	p.JSON(3, "reconcile", "-u", "api", "--refresh").WantFinding("NYL-SECRET-PROVIDER", `"password"`, "none of the keys")

	p.Setenv("SOPS_AGE_KEY=" + key)
	p.Replace("units.yaml", "PASSWORD: password", "PASSWORD: pasword")
	p.Commit("Misspell the key")
	p.JSON(3, "reconcile").WantFinding("NYL-SECRET-MISSING", `"pasword"`, `did you mean "password"`)
	if runs := p.Runs("api"); runs != 1 {
		t.Errorf("the program ran %d times, want only the once that it had its secret", runs)
	}
}

func TestAMultiLineCredentialIsMaskedHoweverItIsPrinted(t *testing.T) {
	t.Parallel()
	const credential = "{\n  \"client\": \"first-canary\",\n  \"pem\": \"second-canary-line, long enough for its base64 to be wrapped\"\n}"
	const script = `
echo "$CREDENTIAL"
echo "$CREDENTIAL" | while read -r line; do echo "line: $line"; done
echo "$CREDENTIAL" | awk '{ gsub(/"/, "\\\""); printf "%s%s", (NR > 1 ? "\\n" : "escaped: "), $0 } END { print "" }'
printf %s "$CREDENTIAL" | base64
echo "$CREDENTIAL" | awk '{ printf "%s\r\n", $0 }'
line=$(echo "$CREDENTIAL" | grep second); printf 'half: %s' "${line%%ary*}"; cue wait go; echo "ary${line#*ary}"
exit 1`
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		p.Setenv("CREDENTIAL=" + credential)
		p.WriteModule("app", `resource "terraform_data" "a" {
			provisioner "local-exec" { command = "sh print.sh" }
		}`)
		p.Write("app/print.sh", script)
		p.Write("app.yaml", tool.Unit("app", "env: {passthrough: [CREDENTIAL]}"))
		p.Commit("Add app")

		run := p.Start("reconcile", "-o", "json")
		run.WaitFor("the first half of the split write", func() bool { return strings.Contains(run.Stderr(), "half:   ***") })
		p.Raise("go")
		result := run.Wait().Want(3)

		// The error quotes it all once more, inside the report.
		result.Report().WantFinding("NYL-TOFU-FAILED", "escaped: ***")
		encoded := base64.StdEncoding.EncodeToString([]byte(credential))
		for _, part := range []string{"first-can", "second-can", "ary-line", "wrapped", encoded[8:24], encoded[80:96]} {
			if strings.Contains(result.Stdout+result.Stderr, part) {
				t.Errorf("%q shows:\n%s", part, result)
			}
		}
		for _, line := range []string{"(local-exec): {\n", "(local-exec): line: {\n", "(local-exec): line: ***\n"} {
			if !strings.Contains(result.Stderr, line) {
				t.Errorf("the transcript lacks %q:\n%s", line, result)
			}
		}
	})
}

func TestPrivateFilesLastOnlyAsLongAsTheRun(t *testing.T) {
	t.Parallel()
	endings := map[string]func(*harness.Project, *harness.Process){
		"success":   func(p *harness.Project, run *harness.Process) { p.Raise("go"); run.Wait().Want(0) },
		"failure":   func(p *harness.Project, run *harness.Process) { p.Raise("broken"); p.Raise("go"); run.Wait().Want(3) },
		"interrupt": func(_ *harness.Project, run *harness.Process) { run.SignalGroup(syscall.SIGINT); run.Wait().Want(4) },
		"kill":      func(_ *harness.Project, run *harness.Process) { run.Signal(syscall.SIGKILL); run.Wait() },
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.WriteModule("app", `variable "password" { sensitive = true }
				variable "size" {}
				resource "terraform_data" "a" {
					input = var.password
					provisioner "local-exec" { command = "cue count app wait go fail-if broken" }
				}`)
			p.Write(".gitignore", "private.tfvars\n")
			p.Write("private.tfvars", `password = "file-canary"`)
			p.Write("app.yaml", harness.OpenTofu.Unit("app", "varFiles: [private.tfvars]", "externalFiles: [private.tfvars]", "variables: {size: 1}"))
			p.Commit("Add app")
			temporary, runs := p.Getenv("TMPDIR"), p.Getenv("NYL_RUN_DIR")

			run := p.Start("reconcile")
			run.WaitFor("the provisioner", func() bool { return p.Runs("app") == 1 })
			wantPrivate(t, temporary, "plan", "variables.tfvars.json", "backend.json")
			wantPrivate(t, runs, "private.tfvars", ".terraform")
			end(p, run)

			gone := func() bool {
				left, _ := os.ReadDir(temporary)
				data, _ := doublestar.Glob(os.DirFS(runs), "**/.terraform")
				return len(left)+len(data) == 0 && len(filesWithCanaries(runs, filepath.Join(p.Dir, ".git"))) == 0
			}
			if name == "kill" {
				harness.WaitFor(t, "the worker to clean up", gone)
			} else if !gone() {
				t.Errorf("private files are left in %s or %s: %v", temporary, runs, filesWithCanaries(temporary, runs))
			}
		})
	}
}

// wantPrivate checks that files of these names are below root, each in a folder that others can't enter.
func wantPrivate(t *testing.T, root string, names ...string) {
	t.Helper()
	private := func(path string) bool {
		for ; path != root; path = filepath.Dir(path) {
			if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 == 0 {
				return true
			}
		}
		return false
	}
	for _, name := range names {
		found, _ := doublestar.Glob(os.DirFS(root), "**/"+name)
		if len(found) != 1 || !private(filepath.Join(root, found[0])) {
			t.Errorf("below %s, %s is missing or open to others: %v", root, name, found)
		}
	}
}
