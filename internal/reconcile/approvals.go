package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Approvals is what the user approved on the command line.
type Approvals struct {
	// Approve holds UNIT or UNIT=DIGEST, where UNIT may be ENV/UNIT.
	Approve []string
	// PlanFile is a report of nyl plan.
	PlanFile string
	By       string
	// Deferred is empty for the default.
	Deferred approval.DeferredRule
}

// consent is Approvals once they have been read. The zero value approves nothing.
type consent struct {
	grants approval.Grants
	// by is the user's --approved-by.
	by string
}

func (a consent) approver(c *engine.Command) string {
	if a.by != "" {
		return a.by
	}
	return c.Operator()
}

// readApprovals checks what the user approved.
func readApprovals(all engine.Environments, given Approvals) (consent, error) {
	a, c := consent{grants: approval.Grants{Named: map[unit.ID]approval.Grant{}}, by: given.By}, all.Command()
	var faults finding.List
	for _, text := range given.Approve {
		id, grant, err := parseApproval(all, text, a.approver(c))
		if earlier, twice := a.grants.Named[id]; err == nil && twice && earlier != grant {
			err = finding.Usagef("unit %s is approved twice, in different ways", c.Label(id)).WithHint("keep one --approve for it")
		}
		faults = append(faults, finding.From(err, finding.Usage)...)
		a.grants.Named[id] = grant
	}
	if given.PlanFile != "" {
		file, err := readReview(all, given.PlanFile)
		if faults = append(faults, finding.From(err, CodeReviewFile)...); err == nil {
			a.grants.Review = reviewOf(file, a.approver(c), cmp.Or(given.Deferred, approval.DeferredSafe))
		}
	} else if given.Deferred != "" {
		faults = append(faults, finding.Usagef("--deferred is about the units that a review file leaves deferred").WithHint("add --approve-plan FILE, or leave it out"))
	}
	return a, faults.Err()
}

func parseApproval(all engine.Environments, text, by string) (id unit.ID, grant approval.Grant, err error) {
	name, after, hasDigest := strings.Cut(text, "=")
	grant = approval.Grant{Given: true, By: by}
	if hasDigest {
		if grant.Digest, err = digest.ParseDigest(after); err != nil {
			return id, grant, finding.Usagef("--approve %s: %v", name, err).WithHint("copy the whole digest from nyl plan")
		}
	}
	id, err = all.SelectedUnit("--approve", unit.Name(name))
	return id, grant, err
}

// readReview returns the reports of a review file, by environment. It must cover at least one of the command's.
func readReview(all engine.Environments, file string) (map[unit.EnvironmentName]*report.Report, error) {
	refuse := func(format string, args ...any) error {
		return finding.Errorf(CodeReviewFile, format, args...).At(finding.Position{File: file}).
			WithHint("make it with: %s > review.json", all.Line("plan").With("-o", "json"))
	}
	review, err := decodeReview(file)
	if err != nil {
		return nil, refuse("%v", err)
	}
	if review.APIVersion != report.APIVersion || review.Kind != report.Kind || review.Command != "plan" && review.Command != "verify" {
		return nil, refuse("the review file is not a report of nyl plan")
	}
	parts, project := review.Environments, all.Command().Project.Config.Name
	if !review.Divided() {
		parts = map[unit.EnvironmentName]*report.Report{review.Environment: review}
	}
	for environment, part := range parts {
		if part == nil || part.Environment != environment || part.Project != review.Project || part.Command != review.Command {
			return nil, refuse("the review file's entry for environment %q is not that environment's report", environment)
		}
		for name, entry := range part.Units {
			if entry == nil || entry.ChangeDigest == "" {
				continue
			}
			if _, err := digest.ParseDigest(string(entry.ChangeDigest)); err != nil {
				return nil, refuse("the review file's entry for %q: %v", name, err)
			}
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(all), func(env *engine.Environment) bool { return parts[env.Name] != nil })
	if review.Project != project || len(lacking) == len(all) {
		return nil, refuse("the review file is of project %q, environment %q; this is %q, %q", review.Project, words.Join(slices.Sorted(maps.Keys(parts))), project, all.String())
	}
	for _, env := range lacking {
		env.Report().Warn(finding.Warnf(CodeReviewFile, "the review file does not cover this environment, so it approves no change here").
			WithHint("plan them all with: %s > review.json", all.Line("plan").With("-o", "json")))
	}
	return parts, nil
}

func decodeReview(file string) (*report.Report, error) {
	content, err := os.ReadFile(file)
	if err == nil {
		// PowerShell's redirection writes UTF-16.
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return nil, fmt.Errorf("the review file can't be read: %w", err)
	}
	var review report.Report
	if err := json.Unmarshal(content, &review); err != nil {
		return nil, fmt.Errorf("the review file is not a JSON report: %w", err)
	}
	return &review, nil
}

// reviewedCommit returns the commit that a dry run of promote planned, if the file is the report of one. readReview tells of its faults.
func reviewedCommit(file string) git.CommitID {
	if review, err := decodeReview(file); err == nil {
		return review.Commit
	}
	return ""
}

// reviewOf returns what a review file approves.
func reviewOf(parts map[unit.EnvironmentName]*report.Report, by string, rule approval.DeferredRule) *approval.Review {
	review := &approval.Review{By: by, Rule: rule, Plans: map[unit.ID]approval.ReviewedPlan{}, Deferred: map[unit.ID]digest.Digest{}}
	for environment, part := range parts {
		for name, u := range part.Units {
			switch id := (unit.ID{Environment: environment, Unit: name}); {
			case u == nil:
			case u.ChangeDigest != "":
				review.Plans[id] = approval.ReviewedPlan{
					Digest: u.ChangeDigest, Pending: !u.State.Settled(), LastSuccess: u.LastSuccess,
					Content: approval.Reviewed{Operation: u.Operation, Key: u.ExecutionKey, Parts: u.DigestParts, Known: u.KnownValues},
				}
			case u.State == lifecycle.StateDeferred && part.Command == "plan":
				review.Deferred[id] = u.DeclarationKey
			}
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
			r.env.Report().Warn(finding.Warnf(CodeReviewFile, "the reviewed plan of %s was not carried out, because the unit is current", name).
				WithHint("pass the --refresh or --replace that the plan was made with"))
		}
	}
}
