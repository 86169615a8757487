package config

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"

	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

func (i inspection) checkLockFile() {
	const hintAdd = "run `nyl update provider-locks`, which keeps one in the project and adds it to extraFiles"
	name := i.lockFile()
	content, err := fs.ReadFile(i.overlay, name)
	switch {
	case slices.Contains(i.unread, module.LockFile):
	case i.spec.Source.Inline != "" && !slices.ContainsFunc(i.spec.ExtraFiles, ExtraFile.IsLockFile) && len(i.module.Plugins) > 0:
		i.report(finding.Errorf(CodeLockFile, "the inline module has no lock file for its providers: %s", strings.Join(i.module.Plugins, ", ")).
			WithHint(hintAdd).InField("/source"))
	case err == nil:
		i.report(i.tool.checkLocked(i.source.Display(name), content, i.module)...)
		i.checkLockedVersions(content)
	case i.request.Covered(name): // an external file
	case i.spec.Source.Remote != nil:
		i.report(finding.Errorf(CodeLockFile, "the pinned source has no %s", name).WithHint(hintAdd).InField("/source"))
	default:
		i.report(missingLock(i.source.Display(name), i.request.Ignored(name)))
	}
}

func missingLock(shown string, ignored bool) finding.Finding {
	if ignored {
		return finding.Errorf(CodeLockFile, "the lock file %s is ignored by Git, so no checkout has it", shown).
			WithHint("run `nyl update provider-locks --track`, which adds an exception to .gitignore, and commit the file").InField("/source")
	}
	return finding.Errorf(CodeLockFile, "the lock file %s is missing", shown).
		WithHint("run `nyl update provider-locks` and commit the file; an empty one serves for builtin providers").InField("/source")
}

// checkLocked finds a lock file of the other tool, by a provider of its registry that no module asks for by that host.
func (t Tool) checkLocked(shown string, content []byte, m *module.Module) finding.List {
	locked, err := module.LockedProviders(shown, content)
	for _, entry := range locked {
		asked := slices.ContainsFunc(m.ProviderSources, func(source string) bool { return strings.EqualFold(source, entry.Address) })
		// A remote module may ask for it, unseen; then the file has this tool's providers too.
		mixed := slices.ContainsFunc(locked, t.serves) &&
			slices.ContainsFunc(m.Calls, func(call module.Call) bool { return call.Dir == "" })
		if t.other().serves(entry) && !asked && !mixed {
			return finding.List{finding.Errorf(CodeLockFile, "the lock file was written by %s, and %s can't use it: it locks %s", t.other().Kind, t.Kind, entry.Address).
				WithHint("set kind: %s, or run `nyl update provider-locks` and commit the file", t.other().Kind).At(finding.Position{File: shown})}
		}
	}
	return finding.From(err, module.CodeSyntax)
}

func (t Tool) serves(entry module.Locked) bool {
	return strings.HasPrefix(entry.Address, t.registry+"/")
}

// checkLockedVersions finds a ProviderConfig whose version rules out the locked one, which init would refuse.
func (i inspection) checkLockedVersions(lockFile []byte) {
	for index, provider := range i.spec.Context.Providers {
		if provider.Version == "" {
			continue
		}
		field := string(item("/context/providers", index).Child("version"))
		allowed, err := versions.MeetingConstraintsStringRuby(provider.Version)
		if err != nil {
			i.report(finding.Errorf(CodeSpec, "version %q of ProviderConfig %q is not a version constraint", provider.Version, provider.Name).
				WithHint("write one such as 6.2.0 or ~> 6.2").InField(field))
			continue
		}
		address := i.tool.providerAddress(cmp.Or(i.module.Requirements[provider.Type].Source, provider.Type))
		locked, _ := module.LockedProviders(module.LockFile, lockFile) // checkLocked has reported any fault
		for _, entry := range locked {
			if version, err := versions.ParseVersion(entry.Version); err == nil && entry.Address == address && !allowed.Has(version) {
				i.report(finding.Errorf(CodeLockFile, "ProviderConfig %q asks for version %q of %s, but the lock file has %s", provider.Name, provider.Version, address, entry.Version).
					WithHint("run `nyl update provider-locks`, with -u if other units share the module, and commit the file; or change that version").InField(field))
			}
		}
	}
}

// providerAddress completes a provider's source as the tool does.
func (t Tool) providerAddress(source string) string {
	parts := strings.Split(strings.ToLower(source), "/")
	defaults := []string{t.registry, "hashicorp"}
	return strings.Join(append(defaults[:max(3-len(parts), 0)], parts...), "/")
}

// WriterOf returns the tool that wrote a lock file, if the file tells.
func WriterOf(lockFile []byte) (Tool, bool) {
	locked, _ := module.LockedProviders(module.LockFile, lockFile) // Inspect reports its faults
	// Only OpenTofu ever locks a provider of its own registry, so it comes first.
	tools := []Tool{OpenTofu, Terraform}
	i := slices.IndexFunc(tools, func(t Tool) bool { return slices.ContainsFunc(locked, t.serves) })
	if i < 0 {
		i = slices.IndexFunc(tools, func(t Tool) bool { return strings.Contains(string(lockFile), `"`+t.Executable+` init"`) })
	}
	return tools[max(i, 0)], i >= 0
}
