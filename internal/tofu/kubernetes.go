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

// StateLimit implements driver.StateLimiter.
func (kind) StateLimit(scope driver.Scope) int {
	if scope.Type == "kubernetes" {
		return secretLimit
	}
	return 0
}

// stateSize holds a state against the limit of the kubernetes backend.
type stateSize struct {
	unit *unitRun
	tool *tool
}

// stored returns the size that the backend sees. Ciphertext doesn't compress.
func (s stateSize) stored(state []byte) int {
	if !s.unit.inKubernetes() || s.unit.encrypted() || len(state) == 0 {
		return len(state)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(state)
	_ = packer.Close()
	return packed.Len()
}

// checkPlan refuses a plan whose known values alone would pass the limit.
func (s stateSize) checkPlan(saved *native.Plan, plan driver.Plan) finding.List {
	if !s.unit.inKubernetes() || s.unit.destroying() {
		return nil
	}
	if plan.Empty() || s.unit.request.Operation == driver.OperationVerify {
		return s.warn(plan.State.Bytes)
	}
	before, after := saved.KnownValues()
	least := s.stored(after)
	if !s.tool.installed().splitsState() && least > secretLimit && least > s.stored(before) {
		return finding.List{finding.Errorf(CodeStateLimit,
			"the plan would take the state to at least %d KiB, and %s %s can store only %d KiB in a Kubernetes Secret, so nothing was changed",
			least>>10, s.unit.kind.Kind, s.tool.version, secretLimit>>10).WithHint(sizeHint)}
	}
	return s.warn(max(least, plan.State.Bytes))
}

const sizeHint = "keep large values out of the state, split the unit, or move it to another backend"

func (s stateSize) warn(size int) finding.List {
	if !s.unit.inKubernetes() || size <= secretWarning {
		return nil
	}
	beyond := "Terraform splits it, and OpenTofu can no longer read it"
	if !s.tool.installed().splitsState() {
		beyond = string(s.unit.kind.Kind) + " can't save it"
	}
	return finding.List{finding.Warnf(CodeStateLimit, "the state takes %d KiB, and a Kubernetes Secret holds %d KiB; beyond that %s",
		size>>10, secretLimit>>10, beyond).WithHint(sizeHint)}
}

// facts returns what may be recorded of a state.
func (s stateSize) facts(state *native.State) *driver.NativeState {
	facts := state.Facts()
	facts.Bytes = s.stored(state.JSON)
	return &facts
}
