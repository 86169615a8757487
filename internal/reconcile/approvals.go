package reconcile

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Approvals is what the user approved on the command line.
type Approvals struct {
	// Approve holds UNIT or UNIT=DIGEST.
	Approve []string
	// PlanFile is a report of nyl plan.
	PlanFile string
	By       string
	// Deferred is empty for the default.
	Deferred approval.DeferredRule
}

// readApprovals checks what the user approved, and hands it to the gate.
func (r *run) readApprovals(a Approvals) error {
	r.gate.approvedBy = a.By
	grants := approval.Grants{Named: map[unit.ID]approval.Grant{}}
	var faults finding.List
	for _, text := range a.Approve {
		name, grant, err := r.parseApproval(text)
		if earlier, twice := grants.Named[r.env.ID(name)]; err == nil && twice && earlier != grant {
			err = finding.Usagef("unit %s is approved twice, in different ways", name).WithHint("keep one --approve for it")
		}
		faults = append(faults, finding.From(err, finding.Usage)...)
		grants.Named[r.env.ID(name)] = grant
	}
	if a.PlanFile != "" {
		file, err := readReview(r.env, a.PlanFile)
		if faults = append(faults, finding.From(err, CodeReviewFile)...); err == nil {
			grants.Review = reviewOf(file, r.gate.approver(), cmp.Or(a.Deferred, approval.DeferredSafe))
		}
	} else if a.Deferred != "" {
		faults = append(faults, finding.Usagef("--deferred is about the units that a review file leaves deferred").WithHint("add --approve-plan FILE, or leave it out"))
	}
	r.gate.grants = grants
	return faults.Err()
}

func (r *run) parseApproval(text string) (name unit.Name, grant approval.Grant, err error) {
	before, after, hasDigest := strings.Cut(text, "=")
	name, grant = unit.Name(before), approval.Grant{Given: true, By: r.gate.approver()}
	if hasDigest {
		if grant.Digest, err = digest.ParseDigest(after); err != nil {
			return name, grant, finding.Usagef("--approve %s: %v", name, err).WithHint("copy the whole digest from nyl plan")
		}
	}
	return name, grant, r.requireSelected("--approve", name)
}

func (r *run) requireSelected(flag string, name unit.Name) error {
	if err := r.env.RequireKnown(name); err != nil {
		return err
	}
	if !slices.Contains(r.selected, name) {
		return finding.Usagef("%s names %s, which is not selected", flag, name).WithHint("add -u %s, or leave it out", name)
	}
	return nil
}

func readReview(e *engine.Environment, file string) (*report.Report, error) {
	refuse := func(format string, args ...any) error {
		return finding.Errorf(CodeReviewFile, format, args...).At(finding.Position{File: file}).
			WithHint("make it with: %s > review.json", e.Line("plan").With("-o", "json"))
	}
	content, err := os.ReadFile(file)
	if err == nil {
		// PowerShell's redirection writes UTF-16.
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return nil, refuse("the review file can't be read: %v", err)
	}
	var review report.Report
	if err := json.Unmarshal(content, &review); err != nil {
		return nil, refuse("the review file is not a JSON report: %v", err)
	}
	switch {
	case review.APIVersion != report.APIVersion || review.Kind != report.Kind || review.Command != "plan" && review.Command != "verify":
		return nil, refuse("the review file is not a report of nyl plan")
	case review.Project != e.Command.Project.Config.Name || review.Environment != e.Name:
		return nil, refuse("the review file is of project %q, environment %q; this is %q, %q", review.Project, review.Environment, e.Command.Project.Config.Name, e.Name)
	}
	for name, entry := range review.Units {
		if entry == nil || entry.ChangeDigest == "" {
			continue
		}
		if _, err := digest.ParseDigest(string(entry.ChangeDigest)); err != nil {
			return nil, refuse("the review file's entry for %q: %v", name, err)
		}
	}
	return &review, nil
}

// reviewOf returns what a review file approves.
func reviewOf(file *report.Report, by string, rule approval.DeferredRule) *approval.Review {
	review := &approval.Review{By: by, Rule: rule, Plans: map[unit.ID]approval.ReviewedPlan{}, Deferred: map[unit.ID]digest.Digest{}}
	for name, u := range file.Units {
		switch id := (unit.ID{Environment: file.Environment, Unit: name}); {
		case u == nil:
		case u.ChangeDigest != "":
			review.Plans[id] = approval.ReviewedPlan{
				Digest: u.ChangeDigest, Pending: !u.State.Settled(), LastSuccess: u.LastSuccess,
				Content: approval.Reviewed{Operation: u.Operation, Key: u.ExecutionKey, Parts: u.DigestParts, Known: u.KnownValues},
			}
		case u.State == lifecycle.StateDeferred && file.Command == "plan":
			review.Deferred[id] = u.DeclarationKey
		}
	}
	return review
}

// warnOfUnusedReview names the reviewed repairs that this run never planned.
func (r *run) warnOfUnusedReview() {
	if r.gate.grants.Review == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(r.turns)) {
		reviewed, t := r.gate.grants.Review.Plans[r.env.ID(name)], r.turns[name]
		// A plan that was made for a key that already had its receipt is a repair, which only a flag brings about.
		if reviewed.Pending && t.state().Settled() && t.plan == nil && reviewed.LastSuccess.Equal(r.env.Ledger.Get(name).Receipt.Finished) {
			r.env.Command.Report.Warn(finding.Warnf(CodeReviewFile, "the reviewed plan of %s was not carried out, because the unit is current", name).
				WithHint("pass the --refresh or --replace that the plan was made with"))
		}
	}
}
