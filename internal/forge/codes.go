package forge

import "nyl/internal/finding"

// The codes of this package and its clients.
const (
	// CodeSettings says that the forge, the repository or the token is not known, or is not well-formed.
	CodeSettings finding.Code = "NYL-FORGE-SETTINGS"
	// CodeDenied says that the forge refuses the token, or that it lacks a right.
	CodeDenied finding.Code = "NYL-FORGE-DENIED"
	// CodeNotFound says that something does not exist, or that the token can't see it.
	CodeNotFound finding.Code = "NYL-FORGE-NOT-FOUND"
	// CodeRateLimited says that a rate limit lasts longer than nyl waits.
	CodeRateLimited finding.Code = "NYL-FORGE-RATE-LIMITED"
	// CodeUnreachable says that the forge did not answer, or kept failing.
	CodeUnreachable finding.Code = "NYL-FORGE-UNREACHABLE"
	// CodeFailed says that the forge refused a request, or gave an answer that nyl can't use.
	CodeFailed finding.Code = "NYL-FORGE-FAILED"
)
