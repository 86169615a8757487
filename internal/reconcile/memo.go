package reconcile

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
)

// memo works out each key's value once, however many goroutines ask.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	entry, ok := m.entries[key]
	if !ok {
		if m.entries == nil {
			m.entries = map[K]func() (V, error){}
		}
		entry = sync.OnceValues(compute)
		m.entries[key] = entry
	}
	m.mu.Unlock()
	return entry()
}

// keepOnly forgets every value but one key's.
func (m *memo[K, V]) keepOnly(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(other K, _ func() (V, error)) bool { return other != key })
}

// crew runs goroutines and hands their first panic to the one that waits. A
// panic anywhere else would end the process with status 2, which means "waiting".
type crew struct {
	group    sync.WaitGroup
	panicked atomic.Pointer[any]
}

func (c *crew) start(work func()) {
	c.group.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				c.panicked.CompareAndSwap(nil, &cause)
			}
		}()
		work()
	})
}

func (c *crew) wait() {
	c.group.Wait()
	if cause := c.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// mapAll applies work to every item on all cores, and keeps their order.
func mapAll[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var next atomic.Int64
	var workers crew
	for range min(len(items), runtime.GOMAXPROCS(0)) {
		workers.start(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i] = work(items[i])
			}
		})
	}
	workers.wait()
	return results
}
