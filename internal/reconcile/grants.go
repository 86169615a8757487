package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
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

// grants is Approvals, checked.
type grants struct {
	named map[unit.Name]approval.Grant
	// review is nil without a plan file.
	review   *Report
	deferred approval.DeferredRule
}

// of returns a unit's grant. A digest on the command line wins over the file's.
func (g grants) of(name unit.Name, operation driver.Operation) approval.Grant {
	named := g.named[name]
	if g.review == nil || named.Digest != "" {
		return named
	}
	switch entry := g.review.Units[name]; {
	case entry != nil && entry.ChangeDigest != "":
		return approval.Grant{Given: true, Digest: entry.ChangeDigest, Reviewed: &approval.Reviewed{
			Operation: entry.Operation, Key: entry.ExecutionKey, Parts: entry.DigestParts, Known: entry.KnownValues,
		}}
	case named.Given:
		return named
	case entry != nil && entry.State == lifecycle.StateDeferred && g.review.Command == "plan" && operation == driver.OperationApply:
		return approval.Grant{Deferral: approval.Deferral{Rule: g.deferred}}
	default:
		return approval.Grant{Unreviewed: true}
	}
}

// grantFor returns a job's grant. A change of kind is two plans under one name,
// and the digest that the teardown has used is no review of the second.
func (r *run) grantFor(ctx context.Context, j *job) approval.Grant {
	grant := r.grants.of(j.name(), j.operation)
	if earlier := r.entryOf(j.name()); earlier != nil && earlier.State == lifecycle.StateRemoved && grant.Digest == earlier.ChangeDigest {
		return approval.Grant{Unreviewed: true}
	}
	if grant.Deferral.Rule != "" {
		grant.Deferral.Edited = r.editedSinceReview(ctx, j.name())
	}
	return grant
}

// editedSinceReview reports whether a deferred unit's own spec or files may differ from those of the review.
func (r *run) editedSinceReview(ctx context.Context, name unit.Name) bool {
	s, reviewed := r.subject(ctx, name), r.grants.review.Units[name].DeclarationKey
	if reviewed == "" {
		// An older nyl's file doesn't say. What has been applied before needs no review.
		return s.Edited(r.ledger.get(name))
	}
	key, err := s.DeclarationKey()
	return err != nil || key != reviewed
}

// differences says how a plan departs from the reviewed one, if that is at hand.
func (g grants) differences(name unit.Name, planned *UnitReport) []string {
	if g.review == nil || g.review.Units[name] == nil || g.review.Units[name].ChangeDigest != g.of(name, planned.Operation).Digest {
		return nil
	}
	reviewed := g.review.Units[name]
	differences := approval.Differences(reviewed.DigestParts, planned.DigestParts)
	if reviewed.ExecutionKey != planned.ExecutionKey {
		differences = append(differences, "the unit's inputs (another execution key)")
	}
	return differences
}

// flagValue returns a unit's --approve as the user gave it, or nothing.
func (g grants) flagValue(name unit.Name) string {
	switch grant := g.named[name]; {
	case grant.Digest != "":
		return string(name) + "=" + string(grant.Digest)
	case grant.Given:
		return string(name)
	default:
		return ""
	}
}

// warnOfUnusedReview names the reviewed repairs that this run never planned.
func (r *run) warnOfUnusedReview() {
	if r.grants.review == nil {
		return
	}
	for _, name := range r.report.Names() {
		reviewed, entry := r.grants.review.Units[name], r.report.Units[name]
		// A plan that was made for a key that already had its receipt is a repair, which only a flag brings about.
		if reviewed != nil && reviewed.ChangeDigest != "" && !reviewed.State.Settled() && entry.State.Settled() && entry.Changes == nil &&
			reviewed.LastSuccess.Equal(entry.LastSuccess) {
			r.warn(finding.Warnf(CodeReviewFile, "the reviewed plan of %s was not carried out, because the unit is current", name).
				WithHint("pass the --refresh or --replace that the plan was made with"))
		}
	}
}

func (e *environment) readGrants(a Approvals, selected []unit.Name) (grants, error) {
	g := grants{named: map[unit.Name]approval.Grant{}, deferred: cmp.Or(a.Deferred, approval.DeferredSafe)}
	var faults finding.List
	for _, text := range a.Approve {
		name, grant, err := e.parseApproval(text, selected)
		if earlier, twice := g.named[name]; err == nil && twice && earlier != grant {
			err = usagef("unit %s is approved twice, in different ways", name).WithHint("keep one --approve for it")
		}
		faults = append(faults, finding.From(err, CodeUsage)...)
		g.named[name] = grant
	}
	if a.Deferred != "" && a.PlanFile == "" {
		faults = append(faults, usagef("--deferred is about the units that a review file leaves deferred").WithHint("add --approve-plan FILE, or leave it out"))
	}
	if a.PlanFile != "" {
		var err error
		g.review, err = e.readReview(a.PlanFile)
		faults = append(faults, finding.From(err, CodeReviewFile)...)
	}
	return g, faults.Err()
}

func (e *environment) parseApproval(text string, selected []unit.Name) (name unit.Name, grant approval.Grant, err error) {
	before, after, hasDigest := strings.Cut(text, "=")
	name, grant = unit.Name(before), approval.Grant{Given: true}
	if hasDigest {
		if grant.Digest, err = digest.ParseDigest(after); err != nil {
			return name, grant, usagef("--approve %s: %v", name, err).WithHint("copy the whole digest from nyl plan")
		}
	}
	return name, grant, e.requireSelected("--approve", name, selected)
}

func (e *environment) requireSelected(flag string, name unit.Name, selected []unit.Name) error {
	if err := e.requireKnown(name); err != nil {
		return err
	}
	if !slices.Contains(selected, name) {
		return usagef("%s names %s, which is not selected", flag, name).WithHint("add -u %s, or leave it out", name)
	}
	return nil
}

func (e *environment) readReview(file string) (*Report, error) {
	refuse := func(format string, args ...any) error {
		return finding.Errorf(CodeReviewFile, format, args...).At(finding.Position{File: file}).
			WithHint("make it with: %s > review.json", e.command("plan").with("-o", "json"))
	}
	content, err := os.ReadFile(file)
	if err == nil {
		// PowerShell's redirection writes UTF-16.
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return nil, refuse("the review file can't be read: %v", err)
	}
	var review Report
	if err := json.Unmarshal(content, &review); err != nil {
		return nil, refuse("the review file is not a JSON report: %v", err)
	}
	switch {
	case review.APIVersion != reportAPIVersion || review.Kind != reportKind || review.Command != "plan" && review.Command != "verify":
		return nil, refuse("the review file is not a report of nyl plan")
	case review.Project != e.config.Name || review.Environment != e.name:
		return nil, refuse("the review file is of project %q, environment %q; this is %q, %q", review.Project, review.Environment, e.config.Name, e.name)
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
