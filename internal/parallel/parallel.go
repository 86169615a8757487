// Package parallel is where nyl starts goroutines. Go itself ends a process with
// status 2 after a panic, which for nyl means "waiting", so no panic may escape one.
package parallel

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Group runs goroutines, and hands their first panic to the one that waits.
type Group struct {
	running  sync.WaitGroup
	panicked atomic.Pointer[Panic]
}

// Panic is a panic that was caught in another goroutine.
type Panic struct{ Cause, Stack string }

func (p *Panic) String() string { return p.Cause + "\n" + p.Stack }

// catch runs work, and returns its panic or nil.
func catch(work func()) (caught *Panic) {
	defer func() {
		if cause := recover(); cause != nil {
			caught = &Panic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	work()
	return nil
}

// Go starts work.
func (g *Group) Go(work func()) {
	g.running.Go(func() {
		if caught := catch(work); caught != nil {
			g.panicked.CompareAndSwap(nil, caught)
		}
	})
}

// Wait returns when all work has ended, or panics if any did.
func (g *Group) Wait() {
	g.running.Wait()
	if caught := g.panicked.Load(); caught != nil {
		panic(caught)
	}
}

// Map applies work to every item on all cores, and keeps their order.
func Map[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var next atomic.Int64
	var workers Group
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i] = work(items[i])
			}
		})
	}
	workers.Wait()
	return results
}

// All runs the tasks at once, waits for all of them, and returns the error of the first in the list that failed.
func All(tasks ...func() error) error {
	failures := make([]error, len(tasks))
	var group Group
	for i, task := range tasks {
		group.Go(func() { failures[i] = task() })
	}
	group.Wait()
	return cmp.Or(failures...)
}

var lastResort atomic.Pointer[func(*Panic)]

// OnPanic names what ends the process after a panic that nobody waits for.
func OnPanic(end func(*Panic)) { lastResort.Store(&end) }

// Guard returns work as a goroutine or a timer should run it when nobody waits for it.
func Guard(work func()) func() {
	return func() {
		end := lastResort.Load()
		if end == nil {
			work() // in a worker, whose parent reads the runtime's own report of a crash
		} else if caught := catch(work); caught != nil {
			(*end)(caught)
		}
	}
}

// Go starts work that nobody waits for.
func Go(work func()) { go Guard(work)() }

// AfterFunc is time.AfterFunc for work that nobody waits for.
func AfterFunc(delay time.Duration, work func()) *time.Timer {
	return time.AfterFunc(delay, Guard(work))
}

// WhenDone is context.AfterFunc for work that nobody waits for.
func WhenDone(ctx context.Context, work func()) (stop func() bool) {
	return context.AfterFunc(ctx, Guard(work))
}
