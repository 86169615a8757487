package unit

import "nyl/internal/finding"

const (
	// CodeConfig marks a nyl.toml that can't be read, or that holds an unknown or
	// ill-formed setting. Correct the line that the finding names.
	CodeConfig finding.Code = "NYL-CONFIG-INVALID"
	// CodeUnreadable marks a YAML file that is a broken link or has a Git filter, so that nyl can't
	// tell whether it declares units. Store it as a plain file, or list it in project.exclude.
	CodeUnreadable finding.Code = "NYL-MANIFEST-UNREADABLE"
	// CodeKind marks a document that is meant for nyl, but whose apiVersion or kind
	// is missing or unknown. Correct it, or list the file in project.exclude.
	CodeKind finding.Code = "NYL-MANIFEST-KIND"
	// CodeInvalid marks a manifest's field that is unknown, missing or has a wrong
	// value. Correct it; `nyl schema KIND` describes every field.
	CodeInvalid finding.Code = "NYL-MANIFEST-INVALID"
	// CodeName marks a name that is not lower-case letters, digits, - and _. Choose another.
	CodeName finding.Code = "NYL-NAME-INVALID"
	// CodeDuplicate marks two declarations of one name. Rename or remove one.
	CodeDuplicate finding.Code = "NYL-NAME-DUPLICATE"
	// CodePlaceholder marks a placeholder that has no value where it stands. Correct
	// its key, give the environment the value, or write {{ "{{" }} to keep the text.
	CodePlaceholder finding.Code = "NYL-PLACEHOLDER-INVALID"
	// CodeReference marks a fromUnit, dependsOn or context that leads nowhere, or to
	// something that can't be read. Name a declared, enabled unit and a plain output of it.
	CodeReference finding.Code = "NYL-REFERENCE-INVALID"
	// CodeReferenceValue marks a reference whose producer has not published the
	// value, or whose pointer finds nothing in it. Correct the pointer, or run the producer.
	CodeReferenceValue finding.Code = "NYL-REFERENCE-VALUE"
	// CodeExpression marks a fromExpression that does not parse, or that fails on its values. Correct it.
	CodeExpression finding.Code = "NYL-EXPRESSION-INVALID"

	// CodeCycle marks units that need each other. Remove one of the edges shown.
	CodeCycle finding.Code = "NYL-GRAPH-CYCLE"
	// CodeEnvironment marks an environment that no manifest declares. Name one that is declared.
	CodeEnvironment finding.Code = "NYL-ENVIRONMENT-UNKNOWN"
	// CodeSelector marks a label selector that can't be read. Write terms such as
	// a=b, a!=b, a or !a, with commas between them.
	CodeSelector finding.Code = "NYL-SELECTOR-INVALID"
	// CodePin marks a commit, a digest or a lock file's entry that nyl can't write
	// in place. Write the field plainly in the unit's own spec, or update it by hand.
	CodePin finding.Code = "NYL-SOURCE-LOCK-MANUAL"
)
