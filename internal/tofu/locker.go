package tofu

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/durable"
	"nyl/internal/finding"
	"nyl/internal/secret"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
	"nyl/internal/tofu/providercache"
)

// locking is the making of one lock file. The tool works on a private copy of
// the module, so that nothing but the result reaches the user's worktree.
type locking struct {
	kind
	request driver.LockRequest
	spec    config.Spec
	project driver.Files
	private string
	root    config.Root
	masker  *secret.Masker
	// shown is the lock file's name in findings.
	shown    string
	warnings finding.List
}

// Lock implements driver.Locker. If the new file trusts what the old one did not
// vouch for, the error holds warnings alone, and comes with the LockFile.
func (k kind) Lock(ctx context.Context, request driver.LockRequest) (driver.LockFile, error) {
	spec, err := config.Parse(request.Fields)
	if err != nil {
		return driver.LockFile{}, err
	}
	l := &locking{kind: k, request: request, spec: spec, masker: secret.NewMasker()}
	l.project = driver.Files{FS: os.DirFS(request.Worktree), Project: path.Clean(request.Project)}
	target, err := l.target()
	if err != nil || target == "" {
		return driver.LockFile{}, err
	}
	if l.private, err = os.MkdirTemp("", "nyl-lock-"); err != nil {
		return driver.LockFile{}, err
	}
	defer os.RemoveAll(l.private)

	old, absent := fs.ReadFile(l.project.FS, target)
	if absent != nil && !errors.Is(absent, fs.ErrNotExist) {
		return driver.LockFile{}, absent
	}
	l.shown = l.project.Display(target)
	content, err := l.make(ctx, old)
	if err != nil {
		return driver.LockFile{}, err
	}
	result := driver.LockFile{Path: target, Changed: absent != nil || !bytes.Equal(old, content)}
	if result.Changed {
		if err := durable.WriteFile(filepath.Join(request.Worktree, target), content, 0o644); err != nil {
			return driver.LockFile{}, err
		}
	}
	if len(l.warnings) > 0 {
		return result, l.warnings
	}
	return result, nil
}

// target returns the file that holds the unit's locks, or "" if the project has no place for them.
func (l *locking) target() (string, error) {
	written := path.Join(l.spec.Source.Path, module.LockFile)
	extra := slices.IndexFunc(l.spec.ExtraFiles, config.ExtraFile.IsLockFile)
	switch {
	case extra < 0 && (l.spec.Source.Remote != nil || l.spec.Source.Inline != ""):
		return "", nil
	case extra >= 0:
		written = l.spec.ExtraFiles[extra].Source
	}
	name, err := l.project.Resolve(written)
	if err != nil {
		return "", err
	}
	if l.spec.Source.Remote != nil {
		return "", l.outOfReach(name)
	}
	name, _, err = module.RealPath(l.project.FS, name)
	return name, err
}

// outOfReach says that a remote module's lock file must be made by hand. It
// only warns while there is one, so that the other units' can be kept up to date.
func (l *locking) outOfReach(name string) finding.Finding {
	found := finding.Warnf
	if _, err := fs.Stat(l.project.FS, name); err != nil {
		found = finding.Errorf
	}
	return found(config.CodeLockFile, "%s was not written: nyl can't lock the providers of a module in another repository", l.project.Display(name)).
		WithHint("run `%s providers lock` in a clone of that module, and copy its %s to that path", l.Executable, module.LockFile).InField("/extraFiles")
}

// make returns the new lock file. Init follows the CLI configuration's mirrors
// and drops unused entries, which a read-only init refuses; `providers lock` does neither.
func (l *locking) make(ctx context.Context, old []byte) ([]byte, error) {
	if err := l.Probe(l.request.Fields); err != nil {
		return nil, err
	}
	before, err := providercache.ParseLockFile(module.LockFile, old)
	if err != nil {
		return nil, finding.Errorf(config.CodeLockFile, "the lock file can't be read: %v", err).
			WithHint("correct %s, or delete it to lock every provider anew", l.shown)
	}
	varFiles, err := l.copyModule()
	if err != nil {
		return nil, err
	}
	lock := lockFileIn(l.root.Dir)
	if err := lock.write(old); err != nil {
		return nil, err
	}
	if l.spec.Source.Inline == "" {
		if err := linkTheRest(l.request.Worktree, l.tree()); err != nil {
			return nil, err
		}
	}
	if err := l.install(ctx, before, varFiles); err != nil {
		return nil, err
	}
	after, err := lock.providers()
	if err != nil {
		return nil, err
	}
	for _, entry := range after {
		complete, err := l.addPlatforms(ctx, entry, before)
		if err != nil {
			return nil, err
		}
		if err := lock.setHashes(complete); err != nil {
			return nil, err
		}
		l.warnings = append(l.warnings, droppedHashes(l.shown, before, complete)...)
	}
	return os.ReadFile(string(lock))
}

func (l *locking) tree() string    { return filepath.Join(l.private, "tree") }
func (l *locking) dataDir() string { return filepath.Join(l.private, "data") }

// run runs the tool in a folder. If it fails, the error is a Finding that quotes it.
func (l *locking) run(ctx context.Context, dir string, args ...string) error {
	// From a plugin cache the tool would learn no hash but this platform's. An
	// empty variable would not keep it from one that the CLI configuration names.
	cache := filepath.Join(l.private, "cache")
	if err := errors.Join(os.RemoveAll(cache), os.Mkdir(cache, 0o700)); err != nil {
		return err
	}
	var output bytes.Buffer
	exit, err := driver.Run(ctx, driver.Child{
		Args: append([]string{l.Executable}, args...), Dir: dir, Output: &output,
		Env: append(slices.Clone(l.request.Env), "TF_DATA_DIR="+l.dataDir(), pluginCacheVariable+"="+cache,
			"TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1", "TF_WORKSPACE=", "TF_REATTACH_PROVIDERS=",
			"TF_CLI_ARGS=", flagsVariable("init")+"=", flagsVariable("providers lock")+"="),
	})
	if err != nil {
		return err
	}
	text := l.masker.Mask(dropExcerpts(output.String()))
	if l.request.Log != nil {
		_, _ = io.WriteString(l.request.Log, text)
	}
	if exit.Success() {
		return nil
	}
	if start := strings.Index(text, "Error: "); start >= 0 {
		text = text[start:]
	}
	return finding.Errorf(CodeFailed, "%s %s %s:\n%s", l.Executable, args[0], exit, strings.TrimSpace(text)).
		WithHint("fix the cause and run the command again")
}

// notForLocking is what init would take for the work of an earlier run.
var notForLocking = []string{".git", ".terraform", "terraform.tfstate", "terraform.tfstate.d"}

// linkTheRest makes all that a private copy lacks reachable from it. Init also
// reads test files, the modules and mock data that they name, and local mirrors.
func linkTheRest(original, copied string) error {
	entries, err := os.ReadDir(original)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(original, entry.Name()), filepath.Join(copied, entry.Name())
		switch info, absent := os.Lstat(to); {
		case slices.Contains(notForLocking, entry.Name()):
		case absent != nil:
			err = os.Symlink(from, to)
		case info.IsDir() && entry.IsDir():
			err = linkTheRest(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyModule makes the private copy, and returns the var files that early evaluation may need.
func (l *locking) copyModule() ([]string, error) {
	// References are not resolved yet, and no provider depends on one.
	variables := l.spec.Variables.Map()
	maps.DeleteFunc(variables, func(_ string, value digest.Value) bool { return strings.Contains(value.String(), `"fromUnit":`) })
	l.spec.Variables = digest.Object(variables)
	l.spec.ExtraFiles = slices.DeleteFunc(l.spec.ExtraFiles, config.ExtraFile.IsLockFile)

	tree := l.tree()
	if err := errors.Join(os.Mkdir(tree, 0o700), l.copyFiles(tree)); err != nil {
		return nil, err
	}
	var err error
	if l.root, err = l.Materialize(l.spec, driver.Folders{Worktree: l.request.Worktree, Project: l.project.Project, Source: tree}); err != nil {
		return nil, err
	}
	// A var file that is private to another machine is no reason to stop.
	l.root.VarFiles = slices.DeleteFunc(l.root.VarFiles, func(file string) bool { return !exists(file) })
	own := filepath.Join(l.private, variablesFile)
	if err := os.WriteFile(own, onePerLine(l.spec.Variables), 0o600); err != nil {
		return nil, err
	}
	sensitive, err := sensitiveValues(l.root, l.spec.Variables, nil)
	l.masker.AddValue(digest.Array(sensitive...))
	return append(slices.Clone(l.root.VarFiles), own), err
}

// copyFiles copies the configuration of the root module and of its local modules.
func (l *locking) copyFiles(tree string) error {
	if l.spec.Source.Inline != "" {
		return nil
	}
	written, err := l.project.Resolve(l.spec.Source.Path)
	if err != nil {
		return err
	}
	dir, links, err := module.RealPath(l.project.FS, written)
	if err != nil {
		return err
	}
	files := module.AutoVarFiles(l.project.FS, dir)
	root, faults := module.NewLoader(l.project, l.isOpenTofu()).Load(dir, module.Inputs{Values: l.knownVariables(files)})
	if root == nil {
		return faults
	}
	files = append(files, root.Files...)
	for _, call := range root.Calls {
		files, links = append(files, call.Files...), append(links, call.Links...)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(links))) {
		target, err := fs.ReadLink(l.project.FS, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Join(tree, path.Dir(name)), 0o700), os.Symlink(target, filepath.Join(tree, name))); err != nil {
			return err
		}
	}
	for _, name := range files {
		content, err := fs.ReadFile(l.project.FS, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Join(tree, path.Dir(name)), 0o700), os.WriteFile(filepath.Join(tree, name), content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// knownVariables returns the values that a module's source may be made from.
// A file that can't be read is passed over here, and reported by Materialize.
func (l *locking) knownVariables(autoFiles []string) map[string]digest.Value {
	files := slices.Clone(autoFiles)
	for _, written := range l.spec.VarFiles {
		name, _ := l.project.Resolve(written)
		files = append(files, name)
	}
	values := map[string]digest.Value{}
	for _, name := range files {
		content, _ := fs.ReadFile(l.project.FS, name)
		more, _ := module.ReadVarFile(name, content)
		maps.Copy(values, more)
	}
	maps.Insert(values, l.spec.Variables.Fields())
	return values
}
