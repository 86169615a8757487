package proposal

import (
	"nyl/internal/finding"
	"nyl/internal/report"
	"nyl/internal/tofu/config"
)

// awaitsUpdate tells a finding that `nyl update` fixes, and that a manifest need not remember.
func awaitsUpdate(f finding.Finding) bool { return f.Code == config.CodeLockFile }

func (d *draft) describe(result *report.Report, files []File, o Options) {
	all := d.Findings
	for _, document := range d.Documents {
		all = append(all, document.Findings...)
		if isUnit(document.Kind) {
			result.Sayf("found %s: unit %s, of kind %s", document.From, document.Name, document.Kind)
		}
	}
	result.Warn(all...)
	for _, file := range files {
		if o.DryRun {
			result.Sayf("would write %s:\n\n%s\n", d.repository.Files.Display(file.Path), file.Content)
		} else {
			result.Sayf("wrote %s", d.repository.Files.Display(file.Path))
		}
	}
}
