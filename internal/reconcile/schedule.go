package reconcile

import (
	"cmp"
	"slices"
	"sync"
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

// scheduler runs tasks, at most limit at a time. A task starts as soon as its
// own predecessors have ended; of those that are ready, the one with the
// longest remaining path goes first, and ties go by name.
type scheduler struct {
	limit   int
	workers crew

	mu sync.Mutex
	// ready is in the order of lastGoesFirst.
	ready []*task
	// placed is the tasks that count against the limit, and aside those that have made way.
	placed, aside []*task
}

// run returns when every task has ended.
func (s *scheduler) run(tasks []*task) {
	s.mu.Lock()
	s.ready = arrange(tasks)
	s.fill()
	s.mu.Unlock()
	s.workers.wait()
}

func (s *scheduler) fill() {
	for len(s.placed) < s.limit && s.nextMayPass(s.aside...) {
		next := s.ready[len(s.ready)-1]
		s.ready, s.placed = s.ready[:len(s.ready)-1], append(s.placed, next)
		s.workers.start(func() {
			defer s.end(next)
			next.do()
		})
	}
}

// nextMayPass reports whether a task is ready that goes before all the followers of these.
func (s *scheduler) nextMayPass(ending ...*task) bool {
	if len(s.ready) == 0 {
		return false
	}
	outranks := func(follower *task) bool { return lastGoesFirst(follower, s.ready[len(s.ready)-1]) > 0 }
	return !slices.ContainsFunc(ending, func(t *task) bool { return slices.ContainsFunc(t.before, outranks) })
}

func (s *scheduler) end(ended *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isEnded := func(t *task) bool { return t == ended }
	s.placed, s.aside = slices.DeleteFunc(s.placed, isEnded), slices.DeleteFunc(s.aside, isEnded)
	for _, follower := range ended.before {
		if follower.waiting--; follower.waiting == 0 {
			at, _ := slices.BinarySearchFunc(s.ready, follower, lastGoesFirst)
			s.ready = slices.Insert(s.ready, at, follower)
		}
	}
	s.fill()
}

// makeWay gives the place of a task that has only its record left to write to
// the next that is ready, and reports whether it did. It does not if a
// follower of such a task should go before that one, nor in a run of one at a time.
func (s *scheduler) makeWay(name unit.Name) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.placed, func(t *task) bool { return t.name == name })
	if at < 0 || s.limit == 1 || !s.nextMayPass(s.placed[at]) || !s.nextMayPass(s.aside...) {
		return false
	}
	s.aside = append(s.aside, s.placed[at])
	s.placed = slices.Delete(s.placed, at, at+1)
	s.fill()
	return true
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
