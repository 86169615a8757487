package runner

import (
	"nyl/internal/finding"
)

const (
	// CodeFilesLeft warns that an apply wrote files into the checkout, which go with it.
	CodeFilesLeft finding.Code = "NYL-SOURCE-FILES-LEFT"
	// CodeStateRescued: a backend refused a native state, and nyl kept a copy. Push it back.
	CodeStateRescued finding.Code = "NYL-STATE-RESCUED"
)
