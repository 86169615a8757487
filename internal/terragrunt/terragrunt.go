// Package terragrunt proposes a unit for each of a repository's Terragrunt units:
// the same module, values and native state. It changes none of Terragrunt's
// files and writes no secret. What it can't carry over disables the unit.
package terragrunt

import (
	"context"
	"maps"
	"os"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
	"nyl/internal/tofu/config"
	"nyl/internal/tofu/module"
)

// Options is what the import takes beside proposal.Options.
type Options struct {
	// AllowRun lets run_cmd and the account functions run their programs.
	AllowRun bool
}

// Finder returns the Finder of `nyl import terragrunt`.
func Finder(o Options) proposal.Finder {
	return func(ctx context.Context, r proposal.Repository) (proposal.Proposal, error) {
		host := evaluate.Host{LookupEnv: os.LookupEnv}
		if o.AllowRun {
			host.Run = runOnce(ctx)
		}
		return find(ctx, r, host)
	}
}

// importer is one import. It translates a unit when another first asks for its outputs.
type importer struct {
	repository proposal.Repository
	tree       *evaluate.Tree
	host       evaluate.Host
	places     map[string]place
	names      map[string]string
	// usualTool runs the units whose own files name none.
	usualTool config.Tool
	units     map[string]*translation
}

func find(ctx context.Context, r proposal.Repository, host evaluate.Host) (proposal.Proposal, error) {
	im := &importer{
		repository: r, host: host, units: map[string]*translation{}, names: map[string]string{},
		tree: &evaluate.Tree{Disk: r.Disk, Root: r.Root, Ignored: r.Ignored, Display: r.Files.Display},
	}
	im.host.UnitName = func(dir string) string { return im.names[dir] }
	im.host.Outputs, im.host.MayBeNull = im.outputNames, im.mayBeNull
	var warnings finding.List
	im.places, warnings = survey(r, im.tree, im.host)
	dirs := slices.Sorted(maps.Keys(im.places))
	var froms []string
	for _, dir := range dirs {
		froms = append(froms, im.shown(dir))
	}
	names := r.UnitNames(froms)
	for i, dir := range dirs {
		im.names[dir] = names[froms[i]]
	}
	im.usualTool = usualTool(im.tree, dirs)

	var all []*translation
	for _, dir := range dirs {
		if err := ctx.Err(); err != nil {
			return proposal.Proposal{}, err
		}
		all = append(all, im.unit(dir))
	}
	if len(all) == 0 && len(warnings) == 0 {
		return proposal.Proposal{Instead: "init", Findings: finding.List{
			finding.Warnf(proposal.CodeUndecided, "there is no Terragrunt unit in or below this folder").WithHint("for plain root modules, run `nyl init`"),
		}}, nil
	}
	proposed := im.propose(all)
	proposed.Findings = warnings
	return proposed, nil
}

func (im *importer) shown(name string) string { return im.repository.Files.Display(name) }

// unit returns a unit's translation. In a cycle, which validation reports, that is unfinished.
func (im *importer) unit(dir string) *translation {
	if im.units[dir] == nil {
		im.units[dir] = newTranslation(im, dir)
		im.units[dir].translate(im)
	}
	return im.units[dir]
}

func (im *importer) outputNames(dir string) (names []string, known bool) {
	producer := im.unit(dir)
	if !producer.module.isKnown() {
		return nil, false
	}
	return slices.Sorted(maps.Keys(producer.module.loaded.Outputs)), true
}

// outputOf returns what is known of an output. Of a module that is yet to be fetched, that is only its name.
func (im *importer) outputOf(o evaluate.Output) module.Output {
	if producer := im.unit(o.Dir); producer.module.loaded != nil {
		if declared, ok := producer.module.loaded.Outputs[o.Name]; ok {
			return declared
		}
	}
	return module.Output{Sensitive: config.NamesSecret(o.Name)}
}

func (im *importer) mayBeNull(o evaluate.Output) bool {
	output := im.outputOf(o)
	return !output.Sensitive && (output.Type == "" || output.Nullable)
}

func (im *importer) isSensitive(o evaluate.Output) bool { return im.outputOf(o).Sensitive }

// propose does what needs all units in view, and writes the documents of the new ones.
func (im *importer) propose(all []*translation) proposal.Proposal {
	files := newFiles{repository: im.repository}
	provider := providerFor(all)
	read, labels := map[evaluate.Output]bool{}, folderLabels(sortedKeys(im.places))
	for _, t := range all {
		for _, output := range t.references.reads {
			read[output] = true
		}
	}
	added := slices.DeleteFunc(slices.Clone(all), func(t *translation) bool {
		return slices.ContainsFunc(im.repository.Existing, func(e proposal.Existing) bool { return e.MadeFrom(im.shown(t.unit.dir)) })
	})
	files.shareGenerated(added)
	var proposed proposal.Proposal
	for _, t := range added {
		files.giveLockFile(t, im.names[t.unit.dir], all)
		document := t.document(im, provider, read)
		if labels[t.unit.dir] != "" {
			document.Labels = map[string]string{"folder": labels[t.unit.dir]}
		}
		proposed.Documents = append(proposed.Documents, document)
		if len(t.env.secrets) > 0 && proposed.Secrets == nil {
			proposed.Secrets = provider.settings(&files)
		}
	}
	proposed.Files = files.made
	return proposed
}
