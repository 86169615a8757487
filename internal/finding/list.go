package finding

import (
	"errors"
	"slices"
	"strings"
)

// List is a set of findings that are reported together.
type List []Finding

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, f := range l {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// HasErrors reports whether any finding is more than a warning.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return f.Severity == SeverityError })
}

// Has reports whether any finding has the code.
func (l List) Has(code Code) bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return f.Code == code })
}

// Err returns the list as an error, or nil when it holds only warnings.
func (l List) Err() error {
	if !l.HasErrors() {
		return nil
	}
	return l
}

// From returns the findings that err carries. An error with none becomes one
// finding with the fallback code.
func From(err error, fallback Code) List {
	if err == nil {
		return nil
	}
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	if one, ok := errors.AsType[Finding](err); ok {
		return List{one}
	}
	return List{Errorf(fallback, "%v", err)}
}

// Distinct returns the findings in their order, each once.
func (l List) Distinct() List {
	seen := make(map[Finding]bool, len(l))
	distinct := make(List, 0, len(l))
	for _, f := range l {
		if !seen[f] {
			seen[f] = true
			distinct = append(distinct, f)
		}
	}
	return distinct
}

// Without returns the findings that have another code.
func (l List) Without(code Code) List {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return f.Code == code })
}

// FieldsOf returns each finding's Field, which its JSON leaves out, for sending them to another process.
func FieldsOf(lists ...List) (fields []string) {
	for _, list := range lists {
		for _, f := range list {
			fields = append(fields, f.Field)
		}
	}
	return fields
}

// RestoreFields puts back what FieldsOf returned for the same lists.
func RestoreFields(fields []string, lists ...List) {
	for _, list := range lists {
		for i := 0; i < len(list) && len(fields) > 0; i++ {
			list[i].Field, fields = fields[0], fields[1:]
		}
	}
}
