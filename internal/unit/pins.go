package unit

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// SourcePin is a unit's source outside the project.
type SourcePin struct {
	Unit Name
	Kind driver.Kind
	// File is the manifest, from the worktree root.
	File     string
	Position finding.Position
	// Revision is empty if none is written, and Commit if none is pinned yet.
	Repository, Revision, Commit string
	// Fields is set in place of those three for a source.module. It holds the
	// source, and the tool's version if that is the same in every environment.
	Fields digest.Value
}

// SourcePins returns the sources that RewritePins can pin, in the order of
// their files, and warns of those that it can't. The specs need not be valid.
func SourcePins(files driver.Files, config Config, candidates []string, kinds []driver.Info) ([]SourcePin, finding.List) {
	var r report
	var pins []SourcePin
	for _, m := range readManifests(files, candidates, kindNames(kinds)) {
		r.add(m.faults...)
		for _, d := range m.documents {
			own := d.spec().Field("source")
			spec := merge(config.defaults.Field(d.kind), d.spec().WithoutNulls())
			source := spec.Field("source")
			pin := SourcePin{Unit: Name(d.name), Kind: driver.Kind(d.kind), File: m.path, Position: own.Position}
			address, follows, pinned := source.Field("repository"), source.Field("revision"), source.Field("commit")
			if module := source.Field("module"); module.Exists() && !address.Exists() {
				address, follows, pinned = module, source.Field("version"), source.Field("digest")
				fields := exact.Node{}.With("source", source)
				if version := spec.Field("version"); version.Exists() && !hasPlaceholder(version) {
					fields = fields.With("version", version)
				}
				pin.Fields = fields.Value()
			} else {
				pin.Repository, pin.Revision, pin.Commit = address.Text, follows.Text, pinned.Text
			}
			switch {
			case !isUnitDocument(d) || !address.Exists() && !hasPlaceholder(source):
			case !own.IsMap(), pinned.Position.File == ConfigFile, slices.ContainsFunc([]exact.Node{address, follows, pinned}, hasPlaceholder):
				r.check(source, finding.Warnf(CodePin, "the source of unit %q is pinned through a placeholder or in %s", d.name, ConfigFile).
					WithHint("update its commit or digest by hand, or write it plainly in the unit's own source"))
			default:
				pins = append(pins, pin)
			}
		}
	}
	return pins, consolidate(r.faults)
}

func isUnitDocument(d *document) bool {
	return d.kind != kindEnvironment && d.kind != kindProviderConfig
}

func hasPlaceholder(n exact.Node) bool { return placeholderSyntax().MatchString(n.Text) }

// RewritePins returns a manifest with the sources of the named units pinned: a
// repository to a commit, and a module to a digest. Its comments, layout, line
// ends and encoding stay as they are.
func RewritePins(content []byte, pins map[Name]string) ([]byte, error) {
	documents, faults := exact.ParseYAML("", exact.Decode(content))
	if faults != nil {
		return nil, faults
	}
	var edits []exact.Edit
	for i, d := range documents {
		pin, named := pins[unitNameOf(d.Root)]
		if !named {
			continue
		}
		edit := exact.Edit{Document: i, Path: []string{"spec", "source"}, Key: "commit", Word: pin, After: "revision"}
		if _, err := digest.ParseDigest(pin); err == nil {
			edit.Key, edit.After = "digest", "module"
			if d.Root.Field("spec", "source", "version").Exists() {
				edit.After = "version"
			}
		}
		edits = append(edits, edit)
	}
	edited, err := exact.EditYAML(content, edits)
	if err != nil {
		return nil, finding.Errorf(CodePin, "can't rewrite the source's commit or digest: %v", err).WithHint("update it by hand")
	}
	return edited, nil
}

// unitNameOf is empty for a document that declares no unit.
func unitNameOf(root exact.Node) Name {
	if root.Field("apiVersion").Text != unitsGroup+"/v1" {
		return ""
	}
	return Name(root.Field("metadata", "name").Text)
}
