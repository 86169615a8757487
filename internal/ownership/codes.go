package ownership

import (
	"nyl/internal/finding"
)

const (
	// CodeScopeConflict: two units have one native state. Give one another
	// backend, or for a rename use state mv.
	CodeScopeConflict finding.Code = "NYL-SCOPE-CONFLICT"
)
