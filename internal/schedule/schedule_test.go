package schedule

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type task = Task[string]

func schedule(tasks []*task, limit int) { New(limit, strings.Compare).Run(tasks) }

// startOrder runs tasks one at a time, and returns the order that they started in.
func startOrder(tasks ...*task) (order []string) {
	for _, t := range tasks {
		t.Run = func() { order = append(order, t.Key) }
	}
	schedule(tasks, 1)
	return order
}

func TestLongestRemainingPathStartsFirst(t *testing.T) {
	head := &task{Key: "head", Cost: time.Second}
	got := startOrder(
		&task{Key: "b", Cost: 2 * time.Second}, &task{Key: "a", Cost: 2 * time.Second}, &task{Key: "slow", Cost: 5 * time.Second},
		head, &task{Key: "tail", Cost: 9 * time.Second, After: []*task{head}},
	)
	if want := []string{"head", "tail", "slow", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestACycleStillRunsEveryTask(t *testing.T) {
	a, b := &task{Key: "a"}, &task{Key: "b"}
	a.After, b.After = []*task{b}, []*task{a}
	if got := startOrder(a, b); len(got) != 2 {
		t.Errorf("ran %v", got)
	}
}

func TestATaskWaitsOnlyForItsOwnPredecessors(t *testing.T) {
	followed := make(chan struct{})
	quick := &task{Key: "quick", Run: func() {}}
	// With waves, slow would wait for a follower that waits for slow's wave.
	schedule([]*task{{Key: "slow", Run: func() { <-followed }}, quick, {Key: "follower", After: []*task{quick}, Run: func() { close(followed) }}}, 2)
}

func TestTheLimitIsReachedAndKept(t *testing.T) {
	const limit = 3
	var running, started atomic.Int32
	var together sync.WaitGroup
	together.Add(limit)
	tasks := make([]*task, 50)
	for i := range tasks {
		tasks[i] = &task{Run: func() {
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
			s := New(c.limit, strings.Compare)
			asked, nextStarted := make(chan struct{}), make(chan struct{})
			var ended atomic.Bool
			first := &task{Key: "first", Cost: 2 * time.Hour, Run: func() {
				defer ended.Store(true)
				defer close(asked)
				if got := s.MakeWay("first"); got != c.want {
					t.Errorf("MakeWay = %t", got)
				} else if got {
					<-nextStarted
				}
			}}
			s.Run([]*task{
				first,
				{Key: "busy", Cost: time.Hour, Run: func() { <-asked }},
				{Key: "next", Cost: 2 * time.Second, Run: func() { close(nextStarted) }},
				{Key: "follower", Cost: c.follower, After: []*task{first}, Run: func() {
					if !ended.Load() {
						t.Error("the follower did not wait")
					}
				}},
			})
		})
	}
}

func TestAPlaceIsKeptForTheFollowerOfATaskThatMadeWay(t *testing.T) {
	s := New(2, strings.Compare)
	madeWay, finish, followed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	first := &task{Key: "first", Cost: 2 * time.Hour, Run: func() {
		if !s.MakeWay("first") {
			t.Error("first kept its place")
		}
		close(madeWay)
		<-finish
	}}
	second := &task{Key: "second", Cost: time.Hour, Run: func() {
		<-madeWay
		if s.MakeWay("second") {
			t.Error("second gave its place to a task that goes after first's follower")
		}
	}}
	last := &task{Key: "last", Cost: time.Second, Run: func() {}}
	go func() {
		defer close(finish)
		<-madeWay
		for ended := false; !ended; runtime.Gosched() {
			s.mu.Lock()
			if ended = !slices.Contains(s.running, second); ended && !slices.Contains(s.ready, last) {
				t.Error("the last task took the place that second left")
			}
			s.mu.Unlock()
		}
	}()
	s.Run([]*task{
		first, second, last,
		{Key: "next", Cost: time.Minute, Run: func() { <-followed }},
		{Key: "follower", Cost: 2 * time.Second, After: []*task{first}, Run: func() { close(followed) }},
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the panic was lost")
		}
	}()
	schedule([]*task{{Run: func() { panic("bug") }}}, 1)
}
