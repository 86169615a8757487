package approval

import (
	"maps"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Target says what a plan is a plan of.
type Target struct {
	Project     unit.ProjectName
	Environment unit.EnvironmentName
	Unit        unit.Name
	// Operation is apply or destroy.
	Operation driver.Operation
	Key       digest.Key
	// UnconfirmedAt is the unit's revision if resources may exist that its state does not know, or zero.
	UnconfirmedAt int
}

// An address has no space outside its brackets, so these names of parts are free.
const variablesPart = "input variables"

func outputPart(name string) string { return "output " + name }

// Digest returns the change digest: what a reviewer approves. The key is in it
// because an edited provisioner leaves the changes as they were.
func Digest(s Target, plan driver.Plan) digest.Digest {
	parts := map[string]digest.Value{}
	for name, part := range Parts(plan) {
		parts[name] = digest.String(string(part))
	}
	// A plan that creates the same again must not pass on the review that came before the doubt.
	if s.UnconfirmedAt > 0 && plan.Creates() {
		parts["unconfirmed create"] = digest.Int(s.UnconfirmedAt)
	}
	return digest.Of(digest.Object(map[string]digest.Value{
		"project":     digest.String(string(s.Project)),
		"environment": digest.String(string(s.Environment)),
		"unit":        digest.String(string(s.Unit)),
		"operation":   digest.String(string(s.Operation)),
		"key":         digest.String(string(s.Key)),
		"parts":       digest.Object(parts),
	}))
}

// Parts returns a digest for each address and output that a plan changes, and
// one for its variables. Comparing two plans' parts tells where they differ.
func Parts(plan driver.Plan) map[string]digest.Digest {
	byAddress := map[string][]string{}
	for _, change := range plan.Changes {
		entry := digest.Strings([]string{string(change.Action), change.From, change.Deposed, string(change.Values)})
		if change.Trigger != "" {
			entry = digest.Array(entry, digest.String(change.Trigger))
		}
		byAddress[change.Address] = append(byAddress[change.Address], entry.String())
	}
	parts := make(map[string]digest.Digest, len(byAddress)+len(plan.OutputChanges)+1)
	for address, entries := range byAddress {
		slices.Sort(entries)
		parts[address] = digest.Of(digest.Strings(entries))
	}
	for name, values := range plan.OutputChanges {
		parts[outputPart(name)] = values
	}
	if plan.Variables != "" {
		parts[variablesPart] = plan.Variables
	}
	return parts
}

// Differences says where a plan departs from the one that was reviewed.
func Differences(reviewed, planned map[string]digest.Digest) []string {
	all := map[string]digest.Digest{}
	maps.Copy(all, reviewed)
	maps.Copy(all, planned)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case reviewed[name] == planned[name]:
		case reviewed[name] == "":
			differences = append(differences, name+" (not in the reviewed plan)")
		case planned[name] == "":
			differences = append(differences, name+" (no longer changes)")
		default:
			differences = append(differences, name+" (other values)")
		}
	}
	return differences
}
