package config

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// ExtraFile is a file that is put into the root module.
type ExtraFile struct {
	// Source is a file of the project. If it is empty, Content is the file's text.
	Source, Content string
	// Destination is clean, and starts at the root module.
	Destination string
	// Replace lets the file take the place of one of the module's.
	Replace bool
}

// IsLockFile reports whether the file serves as the module's lock file.
func (e ExtraFile) IsLockFile() bool { return e.Destination == module.LockFile }

func (e ExtraFile) read(project driver.Files) (*fstest.MapFile, error) {
	if e.Source == "" {
		return &fstest.MapFile{Data: []byte(e.Content)}, nil
	}
	return readFile(project, e.Source)
}

func parseExtraFile(entry digest.Value, field digest.Pointer) (extra ExtraFile, faults finding.List) {
	extra = ExtraFile{
		Source: text(entry.Field("source")), Content: text(entry.Field("content")),
		Destination: text(entry.Field("destination")), Replace: entry.Field("replace").Equal(digest.Bool(true)),
	}
	clean := path.Clean(extra.Destination)
	if first, _, _ := strings.Cut(clean, "/"); first == "" || first == "." || first == ".." || strings.HasSuffix(extra.Destination, "/") {
		faults = append(faults, leavesModule(extra, field))
	}
	extra.Destination = clean
	switch {
	case (extra.Source == "") == entry.Field("content").IsZero():
		faults = append(faults, finding.Errorf(CodeSpec, "the extra file %q must have either a source or a content", clean).
			WithHint("name a file of the project in source, or write the text in content").InField(string(field)))
	case fileHoldsPrivateKey(extra.Content):
		faults = append(faults, finding.Errorf(CodeCredential, "the content of the extra file %q holds a private key", clean).
			WithHint("pass the key through env.secrets, or keep it in a file that externalFiles lists").InField(string(field.Child("content"))))
	}
	return extra, faults
}

func leavesModule(extra ExtraFile, field digest.Pointer) finding.Finding {
	return finding.Errorf(CodeSpec, "the destination %q is not a file inside the root module", extra.Destination).
		WithHint("give a relative path with the file's name, such as %s", path.Base(cmp.Or(extra.Source, "extra.tf"))).
		InField(string(field.Child("destination")))
}

// checkExtraContents warns of secrets in the files that a manifest spells out, since a record holds their text.
func (i inspection) checkExtraContents() {
	for n, extra := range i.spec.ExtraFiles {
		for _, secret := range i.secretsIn(extra) {
			i.report(finding.Warnf(CodeCredential, "the content of the extra file %q holds %s, which is then in nyl's state too", extra.Destination, secret).
				WithHint("give it through env.secrets").InField(string(item("/extraFiles", n).Child("content"))))
		}
	}
}

// secretsIn passes over text that does not parse, which the module's own reading reports.
func (i inspection) secretsIn(extra ExtraFile) (secrets []string) {
	switch path.Ext(extra.Destination) {
	case ".tfvars":
		values, _ := module.ReadVarFile(extra.Destination, []byte(extra.Content))
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if variable := i.module.Variables[name]; (variable.Sensitive || variable.Ephemeral) && !IsEmpty(values[name]) {
				secrets = append(secrets, fmt.Sprintf("the value of the secret variable %q", name))
			}
		}
	case ".tf", ".tofu":
		blocks, _ := module.ReadBlocks(extra.Destination, []byte(extra.Content))
		for _, block := range blocks {
			for _, argument := range block.Arguments {
				if block.Type == "provider" && isWrittenCredential(driver.ProviderConfig{Type: cmp.Or(block.Labels...)}, argument) {
					secrets = append(secrets, fmt.Sprintf("a credential in the setting %q", argument.Name))
				}
			}
		}
	}
	return secrets
}

// ExtraLockFile returns the extra file that serves as the lock file, if there is one.
func (s Spec) ExtraLockFile() (ExtraFile, bool) {
	if i := slices.IndexFunc(s.ExtraFiles, ExtraFile.IsLockFile); i >= 0 {
		return s.ExtraFiles[i], true
	}
	return ExtraFile{}, false
}

// LockFileEntry returns the entry of extraFiles that makes a file of the project the unit's lock file.
func (s Spec) LockFileEntry(written string) (*driver.ListItem, error) {
	if i := slices.IndexFunc(s.ExtraFiles, ExtraFile.IsLockFile); i >= 0 {
		return nil, finding.Errorf(CodeLockFile, "the lock file is out of date, and nyl does not rewrite one that is given as content").
			WithHint("remove that entry, and run the command again").InField(string(item("/extraFiles", i)))
	}
	return &driver.ListItem{List: "extraFiles", YAML: fmt.Sprintf("{source: %s, destination: %s}", written, module.LockFile)}, nil
}
