package unit

import (
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// SourcePin is a unit's source in another repository.
type SourcePin struct {
	Unit Name
	// File is the manifest, from the worktree root.
	File     string
	Position finding.Position
	// Revision is empty if none is written, and Commit if none is pinned yet.
	Repository, Revision, Commit string
}

// SourcePins returns the sources whose commits RewritePins can set, in the order
// of their files, and warns of those that it can't. The specs need not be valid.
func SourcePins(files driver.Files, config Config, candidates []string, kinds []driver.Info) ([]SourcePin, finding.List) {
	var r report
	var pins []SourcePin
	for _, m := range readManifests(files, candidates, kindNames(kinds)) {
		r.add(m.faults...)
		for _, d := range m.documents {
			own := d.spec().Field("source")
			source := config.defaults.Field(d.kind, "source")
			if own.Exists() {
				source = merge(source, own)
			}
			repository, revision, commit := source.Field("repository"), source.Field("revision"), source.Field("commit")
			switch {
			case !isUnitDocument(d) || !repository.Exists() && !hasPlaceholder(source):
			case !own.IsMap(), commit.Position.File == ConfigFile, slices.ContainsFunc([]exact.Node{repository, revision, commit}, hasPlaceholder):
				r.check(source, finding.Warnf(CodePin, "the source of unit %q is pinned through a placeholder or in %s", d.name, ConfigFile).
					WithHint("update its commit by hand, or write it plainly in the unit's own source"))
			default:
				pins = append(pins, SourcePin{
					Unit: Name(d.name), File: m.path, Position: own.Position,
					Repository: repository.Text, Revision: revision.Text, Commit: commit.Text,
				})
			}
		}
	}
	return pins, consolidate(r.faults)
}

func isUnitDocument(d *document) bool {
	return d.kind != kindEnvironment && d.kind != kindProviderConfig
}

func hasPlaceholder(n exact.Node) bool { return placeholderSyntax.MatchString(n.Text) }

// RewritePins returns a manifest with the source commits of the named units set.
// Its comments, layout, line ends and encoding stay as they are.
func RewritePins(content []byte, commits map[Name]string) ([]byte, error) {
	documents, faults := exact.ParseYAML("", exact.Decode(content))
	if faults != nil {
		return nil, faults
	}
	var edits []exact.Edit
	for i, d := range documents {
		commit, named := commits[Name(d.Root.Field("metadata", "name").Text)]
		if named && d.Root.Field("apiVersion").Text == unitsGroup+"/v1" {
			edits = append(edits, exact.Edit{Document: i, Path: []string{"spec", "source"}, Key: "commit", Word: commit, After: "revision"})
		}
	}
	edited, err := exact.EditYAML(content, edits)
	if err != nil {
		return nil, finding.Errorf(CodePin, "can't rewrite source.commit: %v", err).WithHint("update it by hand")
	}
	return edited, nil
}
