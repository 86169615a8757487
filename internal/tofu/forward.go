package tofu

import (
	"nyl/internal/digest"
	"nyl/internal/tofu/native"
)

func newMasks() masks { return masks{} }

func (e *execution) present(text string) string           { return e.masks.present(text) }
func (e *execution) learn(values ...digest.Value)         { e.masks.learn(values...) }
func (e *execution) learnPlan(saved *native.Plan)         { e.masks.learnPlan(saved) }
func (e *execution) learnState(state *native.State)       { e.masks.learnState(state) }
func (e *execution) logOutputs(o map[string]digest.Value) { e.outputs().log(e.host.Log, o) }

func (e *execution) plannedOutputs(saved *native.Plan) (map[string]digest.Value, error) {
	return e.outputs().fromPlan(saved)
}

func (e *execution) finalOutputs(state *native.State) (map[string]digest.Value, error) {
	return e.outputs().fromState(state)
}
