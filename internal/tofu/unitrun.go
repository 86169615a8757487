package tofu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// unitRun is what is settled when an execution opens: the unit, its root module
// in the checkout, and its folders. It starts no tool.
type unitRun struct {
	kind    kind
	request driver.Request
	host    driver.Host
	spec    config.Spec
	root    config.Root
	// varFiles is in order of precedence, the unit's own variables last.
	varFiles []string
	masks    masks
}

// setUp puts the root module and its variables in place, and makes the tool's folders.
func (u *unitRun) setUp() (err error) {
	if u.root, err = u.kind.Materialize(u.spec, u.request.Folders); err != nil {
		return err
	}
	if err := u.checkEncryption(); err != nil {
		return err
	}
	if err := u.supplyVariables(); err != nil {
		return err
	}
	// One that was committed must not pass for the state of this run.
	if err := os.Remove(u.erroredState()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(
		os.RemoveAll(u.dataDir()), os.Mkdir(u.dataDir(), 0o700), // one may have been committed
		os.MkdirAll(u.privateCache(), 0o700),
	)
}

func (u *unitRun) private(name string) string {
	return filepath.Join(u.request.Folders.Private, name)
}

// dataDir is where the tools have it by default. It is in a remote module's
// path.module, which plans and states store, so it must be the same in every run.
func (u *unitRun) dataDir() string { return filepath.Join(u.root.Dir, ".terraform") }

func (u *unitRun) privateCache() string { return u.private("providers") }

func (u *unitRun) planFile() string { return u.private("plan") }

// erroredState is where the tool leaves a state that its backend refused. It is
// then the only record of what the apply did.
func (u *unitRun) erroredState() string { return driver.UnsavedStateIn(u.root.Dir) }

// localModuleDirs returns the folders of the modules that are there before init.
func (u *unitRun) localModuleDirs() []string {
	dirs := []string{u.root.Dir}
	for _, call := range u.root.Module.Calls {
		if len(call.Files) > 0 {
			dirs = append(dirs, filepath.Join(u.request.Folders.Source, call.Dir))
		}
	}
	return dirs
}

func (u *unitRun) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(u.host.Log, format+"\n", args...)
}

// selection is the flags that name this unit in a hint.
func (u *unitRun) selection() string {
	return fmt.Sprintf("-u %s -e %s", u.request.Unit, u.request.Environment)
}

// readOnly reports whether the backend must be left as it is.
func (u *unitRun) readOnly() bool {
	return u.request.Preview || u.request.Observe || u.request.Operation == driver.OperationVerify
}

func (u *unitRun) destroying() bool { return u.request.Operation == driver.OperationDestroy }

func (u *unitRun) lockTimeout() string { return cmp.Or(u.spec.LockTimeout, "0s") }

func (u *unitRun) parallelism() *tfexec.ParallelismOption {
	const toolsDefault = 10
	return tfexec.Parallelism(cmp.Or(u.spec.Parallelism, toolsDefault))
}

func (u *unitRun) backendType() string {
	if u.root.Module.Backend == nil {
		return ""
	}
	return u.root.Module.Backend.Type
}

func (u *unitRun) inKubernetes() bool { return u.backendType() == "kubernetes" }

func (u *unitRun) encrypted() bool {
	return u.root.Module.Encrypted || os.Getenv(encryptionVariable) != ""
}

// checkEncryption refuses a configuration that Terraform would ignore, writing
// the state in clear. For OpenTofu, it masks the keys.
func (u *unitRun) checkEncryption() error {
	text := os.Getenv(encryptionVariable)
	if text == "" {
		return nil
	}
	if !u.kind.isOpenTofu() {
		return finding.Errorf(config.CodeEncryption, "%s is set, but Terraform ignores it and would write the state in clear", encryptionVariable).
			WithHint("use kind: OpenTofu, or take %s out of the unit's env", encryptionVariable).InField("/env")
	}
	if parsed, err := digest.Parse([]byte(text)); err == nil {
		u.masks.learnFromEnvironment(fieldsNamed(parsed, isKeySetting)...)
	}
	return nil
}

// supplyVariables writes the unit's variables to a private file, and tells the
// masker of every value that a sensitive variable gets by any route, the
// overridden ones too: a diagnostic may quote them before a plan exists.
func (u *unitRun) supplyVariables() error {
	u.varFiles = slices.Clone(u.root.VarFiles)
	if u.spec.Variables.Len() > 0 {
		u.varFiles = append(u.varFiles, u.private(variablesFile))
		if err := os.WriteFile(u.private(variablesFile), onePerLine(u.spec.Variables), 0o600); err != nil {
			return err
		}
	}
	return u.masks.learnModule(u.root, os.DirFS(u.request.Folders.Source), u.spec.Variables)
}

func (u *unitRun) hasEphemeralVariables() bool {
	for _, variable := range u.root.Module.Variables {
		if variable.Ephemeral {
			return true
		}
	}
	return false
}

func (u *unitRun) outputs() outputReader {
	return outputReader{u.request.Outputs, u.root.Module, module.NewFlow(os.DirFS(u.request.Folders.Source), u.root.Module), &u.masks}
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
