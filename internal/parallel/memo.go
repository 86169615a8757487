package parallel

import (
	"maps"
	"sync"
)

// Memo works out each key's value once, however many goroutines ask.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

// Get returns a key's value, and computes it if it is the first to ask.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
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

// KeepOnly forgets every value but one key's.
func (m *Memo[K, V]) KeepOnly(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(other K, _ func() (V, error)) bool { return other != key })
}
