package reconcile

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nyl/internal/unit"
)

func schedule(tasks []*task, limit int) { (&scheduler{limit: limit}).run(tasks) }

// startOrder runs tasks one at a time, and returns the order that they started in.
func startOrder(tasks ...*task) (order []unit.Name) {
	for _, t := range tasks {
		t.do = func() { order = append(order, t.name) }
	}
	schedule(tasks, 1)
	return order
}

func TestLongestRemainingPathStartsFirst(t *testing.T) {
	head := &task{name: "head", cost: time.Second}
	got := startOrder(
		&task{name: "b", cost: 2 * time.Second}, &task{name: "a", cost: 2 * time.Second}, &task{name: "slow", cost: 5 * time.Second},
		head, &task{name: "tail", cost: 9 * time.Second, after: []*task{head}},
	)
	if want := []unit.Name{"head", "tail", "slow", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACycleStillRunsEveryTask(t *testing.T) {
	a, b := &task{name: "a"}, &task{name: "b"}
	a.after, b.after = []*task{b}, []*task{a}
	if got := startOrder(a, b); len(got) != 2 {
		t.Errorf("ran %v", got)
	}
}

func TestATaskWaitsOnlyForItsOwnPredecessors(t *testing.T) {
	followed := make(chan struct{})
	quick := &task{name: "quick", do: func() {}}
	// With waves, slow would wait for a follower that waits for slow's wave.
	schedule([]*task{{name: "slow", do: func() { <-followed }}, quick, {name: "follower", after: []*task{quick}, do: func() { close(followed) }}}, 2)
}

func TestTheLimitIsReachedAndKept(t *testing.T) {
	const limit = 3
	var running, started atomic.Int32
	var together sync.WaitGroup
	together.Add(limit)
	tasks := make([]*task, 50)
	for i := range tasks {
		tasks[i] = &task{do: func() {
			if running.Add(1) > limit {
				t.Error("too many tasks run at once")
			}
			if started.Add(1) <= limit {
				together.Done()
				together.Wait()
			}
			running.Add(-1)
		}}
	}
	if schedule(tasks, limit); started.Load() != 50 {
		t.Errorf("ran %d tasks", started.Load())
	}
}

func TestATaskMakesWayOnlyForOneThatWouldGoNext(t *testing.T) {
	for name, c := range map[string]struct {
		limit    int
		follower time.Duration
		want     bool
	}{
		"a follower on a shorter path": {limit: 2, follower: time.Second, want: true},
		"a follower on a longer path":  {limit: 2, follower: time.Minute},
		"one at a time":                {limit: 1, follower: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scheduler{limit: c.limit}
			asked, nextStarted := make(chan struct{}), make(chan struct{})
			var ended atomic.Bool
			first := &task{name: "first", cost: 2 * time.Hour, do: func() {
				defer ended.Store(true)
				defer close(asked)
				if got := s.makeWay("first"); got != c.want {
					t.Errorf("makeWay = %t", got)
				} else if got {
					<-nextStarted
				}
			}}
			s.run([]*task{
				first,
				{name: "busy", cost: time.Hour, do: func() { <-asked }},
				{name: "next", cost: 2 * time.Second, do: func() { close(nextStarted) }},
				{name: "follower", cost: c.follower, after: []*task{first}, do: func() {
					if !ended.Load() {
						t.Error("the follower did not wait")
					}
				}},
			})
		})
	}
}

func TestAPlaceIsKeptForTheFollowerOfATaskThatMadeWay(t *testing.T) {
	s := &scheduler{limit: 2}
	madeWay, finish, followed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	first := &task{name: "first", cost: 2 * time.Hour, do: func() {
		if !s.makeWay("first") {
			t.Error("first kept its place")
		}
		close(madeWay)
		<-finish
	}}
	second := &task{name: "second", cost: time.Hour, do: func() {
		<-madeWay
		if s.makeWay("second") {
			t.Error("second gave its place to a task that goes after first's follower")
		}
	}}
	last := &task{name: "last", cost: time.Second, do: func() {}}
	go func() {
		defer close(finish)
		<-madeWay
		for ended := false; !ended; runtime.Gosched() {
			s.mu.Lock()
			if ended = !slices.Contains(s.placed, second); ended && !slices.Contains(s.ready, last) {
				t.Error("the last task took the place that second left")
			}
			s.mu.Unlock()
		}
	}()
	s.run([]*task{
		first, second, last,
		{name: "next", cost: time.Minute, do: func() { <-followed }},
		{name: "follower", cost: 2 * time.Second, after: []*task{first}, do: func() { close(followed) }},
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the panic was lost")
		}
	}()
	schedule([]*task{{do: func() { panic("bug") }}}, 1)
}
