package config

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/module"
)

// loadedFiles matches all that a tool loads from a root module by itself. These
// are inputs whatever the unit's files say.
const loadedFiles = "{*.tf,*.tf.json,*.tofu,*.tofu.json,terraform.tfvars,terraform.tfvars.json,*.auto.tfvars,*.auto.tfvars.json," + module.LockFile + "}"

// Describe implements driver.Driver. It reads no file.
func (t Tool) Describe(fields digest.Value, project driver.Files) (driver.Description, finding.List) {
	spec, faults := parse(fields)
	backendType := ""
	if shared := spec.Context.Backend; shared != nil {
		backendType = shared.Type
	}
	if faults = append(faults, slices.Concat(spec.checkCredentials(backendType), spec.checkInlineProviders())...); faults != nil {
		return driver.Description{}, faults
	}
	d := describer{spec: spec, project: project, source: spec.Source.files(project, nil)}
	d.dir, d.faults = spec.Source.dir(d.source)
	source, origin := d.sourceKey()
	key := map[string]digest.Value{
		"source":     source,
		"files":      d.globs(),
		"version":    digest.String(spec.Version),
		"backend":    spec.Backend,
		"backendId":  digest.String(spec.BackendID),
		"varFiles":   d.varFiles(),
		"extraFiles": d.extraFiles(),
		"context":    contextKey(spec.Context),
		"variables":  spec.Variables,
	}
	if spec.Workspace != DefaultWorkspace {
		key["workspace"] = digest.String(spec.Workspace)
	}
	d.inputs.Remote = spec.Source.Remote
	return driver.Description{
		KeyFields: withoutEmpty(key), Inputs: d.inputs, Origin: origin, Repeatable: true, Verifies: true, NeedsFormat2: spec.needsFormat2(),
	}, d.faults
}

// needsFormat2 reports whether the spec uses a field that the first release would pass over in a record.
func (s Spec) needsFormat2() bool {
	return s.Source.isPackage() ||
		slices.ContainsFunc(s.ExtraFiles, func(extra ExtraFile) bool { return extra.Source == "" || extra.Replace }) ||
		slices.ContainsFunc(s.Context.Providers, func(provider driver.ProviderConfig) bool { return provider.Inline != "" })
}

// describer gathers a unit's inputs, and gives each field in its one spelling.
type describer struct {
	spec    Spec
	project driver.Files
	source  driver.Files
	dir     string
	inputs  driver.Inputs
	faults  finding.List
}

// sourceKey leaves out a commit, a revision and a package's address: a remote's files enter by their blob ids.
func (d *describer) sourceKey() (key digest.Value, origin string) {
	switch source := d.spec.Source; {
	case source.Inline != "":
		return digest.Object(nil).With("inline", digest.String(source.Inline)), "inline " + string(digest.OfBytes([]byte(source.Inline)))
	case source.isPackage():
		address, _ := splitModuleAddress(source.Remote.Package.Address)
		address, _, _ = strings.Cut(address, "?") // a tag or a ref moves, and the origin stays
		return digest.Object(map[string]digest.Value{"package": digest.Bool(true), "path": digest.String(d.dir)}), address + "//" + d.dir
	case source.Remote != nil:
		repository := source.Remote.Repository
		return digest.Object(map[string]digest.Value{"repository": digest.String(repository), "path": digest.String(d.dir)}), repository + "//" + d.dir
	default:
		return digest.Object(nil).With("path", digest.String(d.dir)), d.dir
	}
}

func (d *describer) globs() digest.Value {
	var globs []string
	for i, written := range d.spec.Files {
		field := item("/files", i)
		glob, err := d.source.ResolveGlob(written)
		if err == nil && !doublestar.ValidatePattern(glob) {
			err = finding.Errorf(CodeSpec, "%q is not a glob", written).WithHint(`close its brackets and braces, or escape them with \`)
		}
		d.faults = append(d.faults, inField(err, field)...)
		if !slices.Contains(globs, glob) {
			globs = append(globs, glob)
			d.inputs.Globs = append(d.inputs.Globs, driver.Input{Path: glob, Field: field})
		}
	}
	whole := d.spec.Source.defaultFiles(d.dir)
	switch {
	case d.spec.Source.Inline != "":
	case globs == nil:
		d.inputs.Globs = []driver.Input{{Path: whole, Field: "/source/path"}}
	case slices.Equal(globs, []string{whole}):
		globs = nil
	case !slices.Contains(globs, whole):
		d.inputs.Globs = append(d.inputs.Globs, driver.Input{Path: path.Join(driver.QuoteGlob(d.dir), loadedFiles)})
	}
	slices.Sort(globs)
	return digest.Strings(globs)
}

// below returns the glob of everything in a folder.
func below(dir string) string { return path.Join(driver.QuoteGlob(dir), "**") }

func (d *describer) file(written string, field digest.Pointer) digest.Value {
	name, err := d.project.Resolve(written)
	d.faults = append(d.faults, inField(err, field)...)
	d.inputs.Files = append(d.inputs.Files, driver.Input{Path: name, Field: field})
	return digest.String(name)
}

func (d *describer) varFiles() digest.Value {
	var names []digest.Value
	for i, written := range d.spec.VarFiles {
		names = append(names, d.file(written, item("/varFiles", i)))
	}
	return digest.Array(names...)
}

func (d *describer) extraFiles() digest.Value {
	var extras []digest.Value
	for i, extra := range d.spec.ExtraFiles {
		key := map[string]digest.Value{"destination": digest.String(extra.Destination)}
		if extra.Source == "" {
			key["content"] = digest.String(extra.Content)
		} else {
			key["source"] = d.file(extra.Source, item("/extraFiles", i).Child("source"))
		}
		if extra.Replace {
			key["replace"] = digest.Bool(true)
		}
		extras = append(extras, digest.Object(key))
	}
	return digest.Array(extras...)
}

// contextKey holds what is generated, so that renaming a ProviderConfig makes no
// unit due. The backend's config is in the key as part of backend.
func contextKey(context driver.Context) digest.Value {
	var providers []digest.Value
	for _, provider := range context.Providers {
		providers = append(providers, withoutEmpty(map[string]digest.Value{
			"type":    digest.String(provider.Type),
			"source":  digest.String(provider.Source),
			"version": digest.String(provider.Version),
			"config":  provider.Config,
			"inline":  digest.String(provider.Inline),
		}))
	}
	key := map[string]digest.Value{"providers": digest.Array(providers...)}
	if context.Backend != nil {
		key["backend"] = digest.String(context.Backend.Type)
	}
	return withoutEmpty(key)
}

// withoutEmpty drops the fields that are empty and hold no element. It looks no
// deeper: a variable that is set to null is not an absent one.
func withoutEmpty(fields map[string]digest.Value) digest.Value {
	maps.DeleteFunc(fields, func(_ string, v digest.Value) bool { return v.Len() == 0 && IsEmpty(v) })
	return digest.Object(fields)
}
