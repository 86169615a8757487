package reconcile

import (
	"cmp"
	"sync"
	"time"

	"nyl/internal/engine"
	"nyl/internal/lifecycle"
	"nyl/internal/publish"
	"nyl/internal/schedule"
	"nyl/internal/unit"
)

// task is one unit's turn, or a barrier.
type task = schedule.Task[unit.ID]

// graph is the tasks of some environments' runs, and what the units that have had their turn give to others.
type graph struct {
	scheduler *schedule.Scheduler[unit.ID]
	observer  engine.Observer
	runs      map[unit.EnvironmentName]*run
	// order is the runs' units, with producers first.
	order []unit.ID
	tasks []*task
	// turns counts the tasks that are no barriers.
	turns int
	// clusters is where units publish their outputs.
	clusters publish.Clusters

	mu     sync.Mutex
	offers map[unit.ID]lifecycle.Offer
}

func newGraph(c *engine.Command) *graph {
	limit := cmp.Or(c.Options.Concurrency, c.Project.Config.Concurrency)
	return &graph{scheduler: schedule.New(limit, unit.ID.Compare), observer: c.Engine.Observer, runs: map[unit.EnvironmentName]*run{}, offers: map[unit.ID]lifecycle.Offer{}}
}

// leave takes out a run that has no task yet. Its units give what their receipts hold, like those of any other environment.
func (g *graph) leave(name unit.EnvironmentName) { delete(g.runs, name) }

// mayRun reports whether a unit gets a turn in which its values may change.
func (g *graph) mayRun(id unit.ID) bool {
	r := g.runs[id.Environment]
	return r != nil && r.mayRun[id.Unit]
}

func (g *graph) add(id unit.ID, cost time.Duration, work func()) *task {
	t := g.addBarrier(id, work)
	t.Cost = cost
	g.turns++
	return t
}

// addBarrier adds a task that only orders others, so it doesn't count towards progress.
func (g *graph) addBarrier(id unit.ID, passed func()) *task {
	t := &task{Key: id, Run: passed}
	g.tasks = append(g.tasks, t)
	return t
}

// link makes each turn of a declared unit wait for those of its producers. A unit that
// has none of its own, and lies between two that do, gets a barrier. Teardowns go the other way.
func (g *graph) link() {
	linked := map[unit.ID]*task{}
	for _, id := range g.order {
		r := g.runs[id.Environment]
		if r == nil || r.passed == nil || r.env.Declared.Enabled(id.Unit) == nil {
			continue
		}
		var after []*task
		for _, producer := range r.env.Producers(id.Unit) {
			if first := linked[producer]; first != nil {
				after = append(after, first)
			}
		}
		t := r.tasks[id.Unit]
		if t == nil && len(after) > 0 {
			t = g.addBarrier(id, func() { r.passed(id.Unit) })
		}
		if t != nil {
			t.After, linked[id] = append(after, t.After...), t
		}
	}
	for _, r := range g.runs {
		r.linkReaders()
	}
}

// run returns when every task has ended.
func (g *graph) run() {
	if len(g.tasks) == 0 {
		return
	}
	g.link()
	g.observer.RunStarted(g.turns)
	defer g.observer.RunEnded()
	g.scheduler.Run(g.tasks)
}

func (g *graph) offer(id unit.ID, offer lifecycle.Offer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.offers[id] = offer
}

func (g *graph) offerOf(id unit.ID) (offer lifecycle.Offer, hadTurn bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	offer, hadTurn = g.offers[id]
	return offer, hadTurn
}
