package lifecycle

import (
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// AwaitsPublication reports whether a settled unit has a Secret to write, or one to delete.
func AwaitsPublication(r *receipt.Record, wanted unit.SecretName) bool {
	p := r.Publication
	return p.Secret != wanted || len(p.Failure) > 0 || !wanted.IsZero() && !p.Current
}

// WithPublication records what is known of a unit's Secret.
func WithPublication(r *receipt.Record, p receipt.Publication) *receipt.Record {
	next := *r
	next.Publication = p
	return &next
}

// FailPublication records why a Secret could not be written or deleted. The receipt stands.
func FailPublication(r *receipt.Record, failure finding.List) *receipt.Record {
	p := outdated(r.Publication)
	p.Failure = failure
	return WithPublication(r, p)
}

// outdated keeps where a Secret is, and has it written again.
func outdated(p receipt.Publication) receipt.Publication {
	return receipt.Publication{Secret: p.Secret, Cluster: p.Cluster}
}
