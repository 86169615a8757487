// Package preview holds the pure rules of a preview's life: whether one more may come up,
// how long it stays, when gc takes it down, and when its state may go. Nothing here
// reads a file, a clock or a variable.
package preview

import (
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

const (
	// CodeLimit: the template has as many previews as its max allows. Take one down.
	CodeLimit finding.Code = "NYL-PREVIEW-LIMIT"
	// CodeRemains: a preview still has units, so its state stays. Deal with each, and run down again.
	CodeRemains finding.Code = "NYL-PREVIEW-REMAINS"
)

// Records is a preview's records, by unit.
type Records = map[unit.Name]*receipt.Record

// NeedsRoom reports whether an up has to heed max. A preview that has records is never turned away, so that lowering max strands none.
func NeedsRoom(template unit.Template, records Records) bool {
	return template.Max > 0 && len(records) == 0
}

// Rivals returns the other previews that leave no room for one that needs it, or nothing if there is room.
func Rivals(template unit.Template, name unit.EnvironmentName, up []unit.EnvironmentName) []unit.EnvironmentName {
	others := slices.DeleteFunc(slices.Clone(up), func(other unit.EnvironmentName) bool {
		return other == name || !strings.HasPrefix(string(other), string(template.Name)+"-")
	})
	if len(others) < template.Max {
		return nil
	}
	return others
}

// Renew returns a preview's tenure after an up. earlier is nil for a new preview, and pullRequest zero outside one's pipeline.
func Renew(earlier *receipt.Tenure, p unit.Preview, ttl unit.Duration, pullRequest int, now time.Time) receipt.Tenure {
	next := receipt.Tenure{Preview: p, PullRequest: pullRequest, Created: now}
	if earlier != nil {
		next.Created = earlier.Created
		if pullRequest == 0 {
			next.PullRequest = earlier.PullRequest
		}
	}
	if ttl > 0 {
		next.Expires = now.Add(time.Duration(ttl))
	}
	return next
}

// Facts is all that gc judges a preview by.
type Facts struct {
	// Tenure is nil if no up has got as far as recording one.
	Tenure  *receipt.Tenure
	Records Records
	Now     time.Time
}

// Reason is why gc takes a preview down. The empty Reason says that it stays.
type Reason string

// The reasons.
const (
	Stays   Reason = ""
	Expired Reason = "it has expired"
	NeverUp Reason = "it never came up"
)

// Judge says whether gc takes a preview down.
func Judge(f Facts) Reason {
	switch t := f.Tenure; {
	case t == nil && len(f.Records) == 0:
		return NeverUp
	case t != nil && !t.Expires.IsZero() && !f.Now.Before(t.Expires):
		return Expired
	default:
		return Stays
	}
}

// Remaining returns the units for which a preview's state has to stay, in order.
func Remaining(records Records) []unit.Name {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(records)), func(name unit.Name) bool { return !records[name].OwnsAnything() })
}

// Obstacle says what would keep down from destroying a unit, or nothing.
func Obstacle(governing unit.Governing, rules unit.Rules) string {
	switch policy := governing.Policy.Stricter(rules.Policy); {
	case governing.Retain:
		return "deletionPolicy: Retain"
	case policy != unit.PolicyFullControl:
		return "policy: " + string(policy)
	default:
		return ""
	}
}
