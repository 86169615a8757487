package tofu

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
	"nyl/internal/tofu/config"
)

// toolPathVariable lists more folders in which to look for a pinned version.
const toolPathVariable = "NYL_TOOL_PATH"

// finder picks the tool's executable among those installed.
type finder struct {
	kind
	// env is NAME=value pairs laid over this process's environment.
	env []string
}

// Probe implements driver.Prober. Only running an executable would tell its version, so any candidate passes.
func (k kind) Probe(fields digest.Value) error {
	_, err := finder{kind: k}.candidates(config.ToolVersion(fields))
	return err
}

// find returns the first executable of the pinned version, or with no pin the one on
// PATH. It asks each in dir, since a version manager's shim goes by the folder.
func (f finder) find(ctx context.Context, pin, dir string) (string, error) {
	candidates, err := f.candidates(pin)
	if err != nil {
		return "", err
	}
	if pin == "" {
		return candidates[0], nil
	}
	wanted, _ := version.NewVersion(pin) // a malformed pin matches nothing
	var found []string
	for _, program := range candidates {
		switch told := f.ask(ctx, program, dir); {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case told == nil:
			found = append(found, program+" (which did not tell its version)")
		case told.Equal(wanted):
			return program, nil
		default:
			found = append(found, program+" (version "+told.String()+")")
		}
	}
	others := slices.DeleteFunc(f.installed(anyVersion), func(program string) bool { return slices.Contains(candidates, program) })
	return "", f.notFound(CodeVersionMismatch, pin, append(found, others...))
}

// candidates returns the executables that may be the right one. There is at least one, or an error.
func (f finder) candidates(pin string) ([]string, error) {
	if pin != "" {
		if found := f.installed(driver.QuoteGlob(pin)); len(found) > 0 {
			return found, nil
		}
		return nil, f.notFound(CodeToolMissing, pin, f.installed(anyVersion))
	}
	if found := executables(joinEach(f.folders("PATH"), f.Executable)); len(found) > 0 {
		return found[:1], nil
	}
	return nil, finding.Errorf(CodeToolMissing, "%s is not on PATH", f.Executable).WithHint("install %s; nyl does not download it", f.Kind)
}

func (f finder) notFound(code finding.Code, pin string, found []string) error {
	return finding.Errorf(code, "the unit pins %s %s, but nyl found %s", f.Executable, pin, cmp.Or(strings.Join(found, ", "), "no "+f.Executable+" at all")).
		WithHint("install that version as %s-%s on PATH, in a folder of %s, or with tenv, tfenv, tofuenv, mise or asdf; or change `version`",
			f.Executable, pin, toolPathVariable).InField("/version")
}

var toldVersion = lazy.Regexp(`"terraform_version":\s*"([^"]+)"`)

// ask returns nil if the program does not tell its version. A shim may print more than the tool's JSON.
func (f finder) ask(ctx context.Context, program, dir string) *version.Version {
	var output bytes.Buffer
	exit, err := driver.Run(ctx, driver.Child{
		Args: []string{program, "version", "-json"}, Dir: dir, Output: &output,
		Env: append(slices.Clone(f.env), "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=", flagsVariable("version")+"="),
	})
	parts := toldVersion().FindStringSubmatch(output.String())
	if err != nil || !exit.Success() || parts == nil {
		return nil
	}
	told, _ := version.NewVersion(parts[1])
	return told
}

// anyVersion is the glob of a version in a path.
const anyVersion = "[0-9]*"

// installed returns, best first, the executables whose paths have no version or one that matches the glob.
func (f finder) installed(versions string) []string {
	name := f.Executable
	numbered := name + "-" + versions
	tenvName, envManager, plugin := "Terraform", "tfenv", "terraform"
	if f.isOpenTofu() {
		tenvName, envManager, plugin = "OpenTofu", "tofuenv", "opentofu"
	}
	prefix := strings.ToUpper(envManager)
	path, home := f.folders("PATH"), f.folders("HOME")
	dataHome := slices.Concat(f.folders("XDG_DATA_HOME"), joinEach(home, ".local/share"))
	configHome := slices.Concat(f.folders("XDG_CONFIG_HOME"), joinEach(home, ".config"))

	tenv := slices.Concat(f.folders("TENV_ROOT"), f.folders(prefix+"_ROOT"), joinEach(home, ".tenv"))
	env := slices.Concat(f.folders(prefix+"_CONFIG_DIR"), f.folders(prefix+"_ROOT"), joinEach(home, "."+envManager), joinEach(configHome, envManager))
	mise := slices.Concat(f.folders("MISE_DATA_DIR"), joinEach(dataHome, "mise"))
	asdf := slices.Concat(f.folders("ASDF_DATA_DIR"), joinEach(home, ".asdf"))
	return executables(slices.Concat(
		joinEach(path, name),
		joinEach(path, numbered),
		joinEach(f.folders(toolPathVariable), name, numbered, filepath.Join(versions, name)),
		joinEach(tenv, filepath.Join(tenvName, versions, name)),
		joinEach(env, filepath.Join("versions", versions, name)),
		joinEach(joinEach(slices.Concat(mise, asdf), filepath.Join("installs", plugin, versions)), name, filepath.Join("bin", name)),
	))
}

// folders returns those in a variable, as globs. A relative one would mean something else in each checkout.
func (f finder) folders(variable string) (globs []string) {
	value := os.Getenv(variable)
	for _, pair := range f.env {
		if given, ok := strings.CutPrefix(pair, variable+"="); ok {
			value = given
		}
	}
	for _, folder := range filepath.SplitList(value) {
		if filepath.IsAbs(folder) {
			globs = append(globs, driver.QuoteGlob(folder))
		}
	}
	return globs
}

func joinEach(folders []string, names ...string) (paths []string) {
	for _, folder := range folders {
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// executables returns what the globs match and can be run, each once.
func executables(globs []string) (programs []string) {
	for _, glob := range globs {
		matches, _ := filepath.Glob(glob) // every literal part is quoted
		for _, match := range matches {
			if _, err := exec.LookPath(match); err == nil && !slices.Contains(programs, match) {
				programs = append(programs, match)
			}
		}
	}
	return programs
}
