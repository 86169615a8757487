package secret

import (
	"maps"
	"slices"
	"unicode/utf8"
)

// patternSet collects patterns, and compiles them when they are next needed.
type patternSet struct {
	patterns map[string]bool
	built    *automaton
}

func (s *patternSet) add(pattern string) {
	if trivial(pattern) || s.patterns[pattern] {
		return
	}
	if s.patterns == nil {
		s.patterns = map[string]bool{}
	}
	s.patterns[pattern], s.built = true, nil
}

// compiled returns nil for an empty set.
func (s *patternSet) compiled() *automaton {
	if s.built == nil && len(s.patterns) > 0 {
		s.built = compile(slices.Sorted(maps.Keys(s.patterns)))
	}
	return s.built
}

// automaton is an immutable Aho-Corasick matcher. Its nodes lie in
// breadth-first order, so each one's children are neighbours and need no table.
type automaton struct {
	nodes []node
	// fromRoot is the step that nearly every byte of innocent text takes.
	fromRoot [256]state
	// beyondASCII is the bytes of the patterns that are parts of longer characters.
	beyondASCII []byte
}

// state is a node's index. The root is 0.
type state int32

type node struct {
	firstChild state
	// fallback is the longest proper suffix that starts a pattern.
	fallback state
	depth    int32
	// longest is the length of the longest pattern that ends here and counts anywhere.
	longest  int32
	children uint16
	label    byte
	// words has bit n set if a pattern of length n ends here that counts only as a word.
	words uint8
}

// compile takes patterns that are sorted and distinct.
func compile(patterns []string) *automaton {
	a := &automaton{nodes: []node{{}}}
	// Each queued group is the patterns that go on below the next node.
	queue := [][]string{patterns}
	for parent := state(0); len(queue) > 0; parent++ {
		group, depth := queue[0], a.nodes[parent].depth
		queue = queue[1:]
		a.nodes[parent].firstChild = state(len(a.nodes))
		for len(group) > 0 {
			label, size := group[0][depth], 1
			for size < len(group) && group[size][depth] == label {
				size++
			}
			below, ends := group[:size], len(group[0]) == int(depth)+1
			if ends {
				below = below[1:]
			}
			a.addChild(parent, label, ends)
			queue, group = append(queue, below), group[size:]
		}
	}
	return a
}

func (a *automaton) addChild(parent state, label byte, endsPattern bool) {
	child := node{label: label, depth: a.nodes[parent].depth + 1}
	if parent == 0 {
		a.fromRoot[label] = state(len(a.nodes))
	} else {
		child.fallback = a.step(a.nodes[parent].fallback, label)
	}
	child.longest, child.words = a.nodes[child.fallback].longest, a.nodes[child.fallback].words
	if endsPattern && child.depth >= shortestAnywhere {
		child.longest = child.depth
	} else if endsPattern {
		child.words |= 1 << child.depth
	}
	if label >= utf8.RuneSelf && !slices.Contains(a.beyondASCII, label) {
		a.beyondASCII = append(a.beyondASCII, label)
	}
	a.nodes[parent].children++
	a.nodes = append(a.nodes, child)
}

func (a *automaton) step(from state, label byte) state {
	for ; from != 0; from = a.nodes[from].fallback {
		n := &a.nodes[from]
		for child := n.firstChild; child < n.firstChild+state(n.children); child++ {
			if a.nodes[child].label == label {
				return child
			}
		}
	}
	return a.fromRoot[label]
}
