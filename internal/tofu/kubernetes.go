package tofu

import (
	"bytes"
	"compress/gzip"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/tofu/native"
)

// The kubernetes backend keeps a state gzipped in a Secret. Past the Secret's
// limit OpenTofu and Terraform before 1.6 lose the write. Later versions of
// Terraform add Secrets, which those can't read.
const (
	secretLimit   = 1 << 20
	secretWarning = 900 << 10
)

func (e *execution) inKubernetes() bool { return e.backendType() == "kubernetes" }

// storedSize returns the size that the backend sees. Ciphertext doesn't compress.
func (e *execution) storedSize(state []byte) int {
	if !e.inKubernetes() || e.encrypted() || len(state) == 0 {
		return len(state)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(state)
	_ = packer.Close()
	return packed.Len()
}

// checkSize refuses a plan whose known values alone would pass the limit.
func (e *execution) checkSize(saved *native.Plan, plan driver.Plan) finding.List {
	if !e.inKubernetes() || e.destroying() {
		return nil
	}
	if plan.Empty() || e.request.Operation == driver.OperationVerify {
		return e.warnOfSize(plan.State.Bytes)
	}
	before, after := saved.KnownValues()
	least := e.storedSize(after)
	if !e.installed().splitsState() && least > secretLimit && least > e.storedSize(before) {
		return finding.List{finding.Errorf(CodeStateLimit,
			"the plan would take the state to at least %d KiB, and %s %s can store only %d KiB in a Kubernetes Secret, so nothing was changed",
			least>>10, e.Kind, e.version, secretLimit>>10).WithHint(sizeHint)}
	}
	return e.warnOfSize(max(least, plan.State.Bytes))
}

const sizeHint = "keep large values out of the state, split the unit, or move it to another backend"

func (e *execution) warnOfSize(size int) finding.List {
	if !e.inKubernetes() || size <= secretWarning {
		return nil
	}
	beyond := "Terraform splits it, and OpenTofu can no longer read it"
	if !e.installed().splitsState() {
		beyond = string(e.Kind) + " can't save it"
	}
	return finding.List{finding.Warnf(CodeStateLimit, "the state takes %d KiB, and a Kubernetes Secret holds %d KiB; beyond that %s",
		size>>10, secretLimit>>10, beyond).WithHint(sizeHint)}
}

func (e *execution) chunked(failed *callError) bool {
	return e.inKubernetes() && truncatedState.MatchString(failed.folded())
}

func (e *execution) chunkedFinding() finding.Finding {
	if e.isOpenTofu() {
		return finding.Errorf(CodeStateChunked, "the state's Secret holds only its beginning: Terraform has split it into -part-N Secrets, which OpenTofu can't read").
			WithHint("with kind: Terraform, shrink the state below %d KiB or move it to another backend; then change the kind", secretLimit>>10)
	}
	if !e.installed().splitsState() {
		return finding.Errorf(CodeStateChunked, "the state is split over several Secrets, which Terraform %s can't read", e.version).
			WithHint("use Terraform 1.6 or later")
	}
	return finding.Errorf(CodeStateChunked, "the state is split over several Secrets, and one of its -part-N Secrets is missing").
		WithHint("restore that Secret from a backup")
}
