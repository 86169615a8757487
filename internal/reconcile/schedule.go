package reconcile

import (
	"cmp"
	"slices"
	"time"

	"nyl/internal/unit"
)

// task is one unit's turn in a run.
type task struct {
	name unit.Name
	// after is the tasks that must end first, whatever comes of them.
	after []*task
	// cost is how long it is expected to take.
	cost time.Duration
	do   func()

	before  []*task
	waiting int
	// path is the expected time from its start to the end of all that waits for it.
	path  time.Duration
	visit visit
}

type visit int

const (
	unvisited visit = iota
	visiting
	visited
)

// schedule runs every task, at most limit at a time. A task starts as soon as
// its own predecessors have ended; of those that are ready, the one with the
// longest remaining path goes first, and ties go by name.
func schedule(tasks []*task, limit int) {
	ready := arrange(tasks)
	ended := make(chan *task)
	var workers crew
	for running := 0; running > 0 || len(ready) > 0; running-- {
		for ; running < limit && len(ready) > 0; running++ {
			next := ready[len(ready)-1]
			ready = ready[:len(ready)-1]
			workers.start(func() {
				defer func() { ended <- next }()
				next.do()
			})
		}
		for _, follower := range (<-ended).before {
			if follower.waiting--; follower.waiting == 0 {
				at, _ := slices.BinarySearchFunc(ready, follower, lastGoesFirst)
				ready = slices.Insert(ready, at, follower)
			}
		}
	}
	workers.wait()
}

func lastGoesFirst(a, b *task) int {
	return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(b.name, a.name))
}

// arrange links the tasks both ways, works out their paths, and returns those
// that are ready. Recorded edges come from different commits, so they can form
// a cycle; the edge that closes one is dropped.
func arrange(tasks []*task) (ready []*task) {
	order := make([]*task, 0, len(tasks))
	var walk func(*task)
	walk = func(t *task) {
		t.visit = visiting
		t.after = slices.DeleteFunc(t.after, func(first *task) bool { return first.visit == visiting })
		for _, first := range t.after {
			if first.visit == unvisited {
				walk(first)
			}
			first.before = append(first.before, t)
		}
		t.visit, t.waiting = visited, len(t.after)
		order = append(order, t)
	}
	for _, t := range tasks {
		if t.visit == unvisited {
			walk(t)
		}
	}
	for _, t := range slices.Backward(order) {
		for _, follower := range t.before {
			t.path = max(t.path, follower.path)
		}
		if t.path += t.cost; t.waiting == 0 {
			ready = append(ready, t)
		}
	}
	slices.SortFunc(ready, lastGoesFirst)
	return ready
}
