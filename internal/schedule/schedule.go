// Package schedule runs a graph of tasks, a limited number at a time. It knows nothing of what they do.
package schedule

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"nyl/internal/parallel"
)

// Task is one piece of work.
type Task[K comparable] struct {
	Key K
	// After is the tasks that must end first, whatever comes of them.
	After []*Task[K]
	// Cost is how long it is expected to take.
	Cost time.Duration
	Run  func()

	followers []*Task[K]
	waiting   int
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

// Scheduler runs tasks, at most limit at a time. A task starts as soon as its
// own predecessors have ended; of those that are ready, the one with the
// longest remaining path goes first, and ties go by key.
type Scheduler[K comparable] struct {
	limit   int
	compare func(a, b K) int
	workers parallel.Group

	mu sync.Mutex
	// ready is in the order of lastGoesFirst.
	ready []*Task[K]
	// running is the tasks that count against the limit, and yielded those that have made way.
	running, yielded []*Task[K]
}

// New returns a scheduler for one graph. compare orders the keys.
func New[K comparable](limit int, compare func(a, b K) int) *Scheduler[K] {
	return &Scheduler[K]{limit: limit, compare: compare}
}

// Run returns when every task has ended.
func (s *Scheduler[K]) Run(tasks []*Task[K]) {
	s.mu.Lock()
	s.ready = s.arrange(tasks)
	s.fill()
	s.mu.Unlock()
	s.workers.Wait()
}

func (s *Scheduler[K]) fill() {
	for len(s.running) < s.limit && s.nextMayPass(s.yielded...) {
		next := s.ready[len(s.ready)-1]
		s.ready, s.running = s.ready[:len(s.ready)-1], append(s.running, next)
		s.workers.Go(func() {
			defer s.end(next)
			next.Run()
		})
	}
}

// nextMayPass reports whether a task is ready that goes before all the followers of these.
func (s *Scheduler[K]) nextMayPass(ending ...*Task[K]) bool {
	if len(s.ready) == 0 {
		return false
	}
	outranks := func(follower *Task[K]) bool { return s.lastGoesFirst(follower, s.ready[len(s.ready)-1]) > 0 }
	return !slices.ContainsFunc(ending, func(t *Task[K]) bool { return slices.ContainsFunc(t.followers, outranks) })
}

func (s *Scheduler[K]) end(ended *Task[K]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isEnded := func(t *Task[K]) bool { return t == ended }
	s.running, s.yielded = slices.DeleteFunc(s.running, isEnded), slices.DeleteFunc(s.yielded, isEnded)
	for _, follower := range ended.followers {
		if follower.waiting--; follower.waiting == 0 {
			at, _ := slices.BinarySearchFunc(s.ready, follower, s.lastGoesFirst)
			s.ready = slices.Insert(s.ready, at, follower)
		}
	}
	s.fill()
}

// MakeWay gives the place of a task that has next to nothing left to do to
// the next that is ready, and reports whether it did. It does not if a
// follower of such a task should go before that one, nor in a run of one at a time.
func (s *Scheduler[K]) MakeWay(key K) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.running, func(t *Task[K]) bool { return t.Key == key })
	if at < 0 || s.limit == 1 || !s.nextMayPass(s.running[at]) || !s.nextMayPass(s.yielded...) {
		return false
	}
	s.yielded = append(s.yielded, s.running[at])
	s.running = slices.Delete(s.running, at, at+1)
	s.fill()
	return true
}

func (s *Scheduler[K]) lastGoesFirst(a, b *Task[K]) int {
	return cmp.Or(cmp.Compare(a.path, b.path), s.compare(b.Key, a.Key))
}

// arrange links the tasks both ways, works out their paths, and returns those
// that are ready. An edge that closes a cycle is dropped.
func (s *Scheduler[K]) arrange(tasks []*Task[K]) (ready []*Task[K]) {
	order := make([]*Task[K], 0, len(tasks))
	var walk func(*Task[K])
	walk = func(t *Task[K]) {
		t.visit = visiting
		t.After = slices.DeleteFunc(t.After, func(first *Task[K]) bool { return first.visit == visiting })
		for _, first := range t.After {
			if first.visit == unvisited {
				walk(first)
			}
			first.followers = append(first.followers, t)
		}
		t.visit, t.waiting = visited, len(t.After)
		order = append(order, t)
	}
	for _, t := range tasks {
		if t.visit == unvisited {
			walk(t)
		}
	}
	for _, t := range slices.Backward(order) {
		for _, follower := range t.followers {
			t.path = max(t.path, follower.path)
		}
		if t.path += t.Cost; t.waiting == 0 {
			ready = append(ready, t)
		}
	}
	slices.SortFunc(ready, s.lastGoesFirst)
	return ready
}
