package secret

// trail remembers where in a text the bytes of each reading began. Readings fork,
// so it is a tree, in which each step leads back to the one before. Step 0 is the root.
type trail []trailStep

type trailStep struct {
	offset, previous int32
	// count is the number of steps from the root.
	count int32
	// jump leads further back, by spans that make any step reachable in logarithmic time.
	jump int32
}

func (t *trail) reset() { *t = append((*t)[:0], trailStep{}) }

// extend adds a step after another, and returns it.
func (t *trail) extend(previous int32, offset int) int32 {
	steps := *t
	before := steps[previous]
	step := trailStep{offset: int32(offset), previous: previous, count: before.count + 1, jump: previous}
	if far := steps[before.jump]; before.count-far.count == far.count-steps[far.jump].count {
		step.jump = far.jump
	}
	*t = append(*t, step)
	return int32(len(steps))
}

// start returns the offset of the first of the n steps that end with last.
// It reports false if there are fewer.
func (t trail) start(last int32, n int) (int, bool) {
	step := t[last]
	wanted := step.count - int32(n) + 1
	if wanted < 1 {
		return 0, false
	}
	for step.count > wanted {
		if t[step.jump].count >= wanted {
			step = t[step.jump]
		} else {
			step = t[step.previous]
		}
	}
	return int(step.offset), true
}
