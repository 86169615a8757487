package main

import (
	"testing"

	"nyl/internal/lazy"
)

// A faulty pattern would otherwise panic at its first use, which may be in the middle of an apply.
func TestEveryPatternCompiles(t *testing.T) {
	t.Parallel()
	if len(lazy.Patterns()) == 0 {
		t.Fatal("no pattern is declared")
	}
	for _, pattern := range lazy.Patterns() {
		pattern()
	}
}
