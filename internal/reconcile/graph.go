package reconcile

import (
	"cmp"
	"sync"
	"time"

	"nyl/internal/engine"
	"nyl/internal/lifecycle"
	"nyl/internal/schedule"
	"nyl/internal/unit"
)

// task is one unit's turn, or a barrier.
type task = schedule.Task[unit.ID]

// graph is a command's tasks, and what the units that have had their turn give to others.
type graph struct {
	scheduler *schedule.Scheduler[unit.ID]
	observer  engine.Observer
	tasks     []*task
	// turns counts the tasks that are no barriers.
	turns int

	mu     sync.Mutex
	offers map[unit.ID]lifecycle.Offer
}

func newGraph(c *engine.Command) *graph {
	limit := cmp.Or(c.Options.Concurrency, c.Project.Config.Concurrency)
	return &graph{scheduler: schedule.New(limit, unit.ID.Compare), observer: c.Engine.Observer, offers: map[unit.ID]lifecycle.Offer{}}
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

// run returns when every task has ended, and reports whether there was any.
func (g *graph) run() bool {
	if len(g.tasks) == 0 {
		return false
	}
	g.observer.RunStarted(g.turns)
	defer g.observer.RunEnded()
	g.scheduler.Run(g.tasks)
	return true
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
