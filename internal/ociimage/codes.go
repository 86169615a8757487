package ociimage

import "nyl/internal/finding"

const (
	// CodeSpec marks a field that can't be used as written, such as a repository
	// with a tag, or an ignore file with a bad pattern. Correct it.
	CodeSpec finding.Code = "NYL-IMAGE-SPEC"
	// CodeEngine marks an engine that is not installed, can't read its
	// configuration, or can't do what the unit asks. Mend it, or choose another.
	CodeEngine finding.Code = "NYL-IMAGE-ENGINE"
	// CodeBuild marks a build or push that the engine failed. Read its
	// transcript; the next run tries again.
	CodeBuild finding.Code = "NYL-IMAGE-BUILD"
	// CodeRegistry marks a registry that could not be asked, refused nyl, or does
	// not hold what was pushed. Check its address, its certificate and registryAuth.
	CodeRegistry finding.Code = "NYL-IMAGE-REGISTRY"
)
