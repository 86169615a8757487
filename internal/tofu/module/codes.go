package module

import "nyl/internal/finding"

const (
	// CodeSyntax marks a configuration or variable file that does not parse.
	// Correct the line that the finding names.
	CodeSyntax finding.Code = "NYL-TOFU-SYNTAX"
	// CodeMissing marks a root or local module that isn't in the tree, as one in a
	// submodule isn't. Correct the path, or commit the module's files.
	CodeMissing finding.Code = "NYL-TOFU-MODULE-MISSING"
)
