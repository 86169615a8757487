package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// producers returns those of a unit's producers that the report has.
func producers(r *report.Report, name unit.Name) []unit.Name {
	return slices.DeleteFunc(slices.Clone(r.Units[name].Needs), func(producer unit.Name) bool { return r.Units[producer] == nil })
}

// maxDepth bounds a tree's indentation, which would make a long chain's text quadratic.
const maxDepth = 20

// Tree writes the graph with each consumer under its producers. A unit that
// stands under several has its own consumers listed once. A subtree that lies
// too deep is continued at the margin.
func Tree(w io.Writer, r *report.Report, s Style) error {
	r, consumers := merged(r), map[unit.Name][]unit.Name{}
	var roots []unit.Name
	for _, name := range r.Names() {
		needs := producers(r, name)
		for _, producer := range needs {
			consumers[producer] = append(consumers[producer], name)
		}
		if len(needs) == 0 {
			roots = append(roots, name)
		}
	}
	t := treeWriter{report: r, style: s, consumers: consumers, shown: map[unit.Name]bool{}}
	// Recorded edges can form a cycle, which no root leads to.
	for _, name := range slices.Concat(roots, r.Names()) {
		if !t.shown[name] {
			t.show(name, "", "", 0)
		}
		for len(t.postponed) > 0 {
			next := t.postponed[0]
			t.postponed = t.postponed[1:]
			t.line("", next, " (continued)")
			t.showConsumers(next, "", 0)
		}
	}
	_, err := io.WriteString(w, t.out.String())
	return err
}

type treeWriter struct {
	out       strings.Builder
	report    *report.Report
	style     Style
	consumers map[unit.Name][]unit.Name
	shown     map[unit.Name]bool
	// postponed is the units whose consumers are still to be listed, at the margin.
	postponed []unit.Name
}

func (t *treeWriter) line(branch string, name unit.Name, note string) {
	state := t.report.Units[name].State
	if note != "" {
		note = t.style.paint(dim, note)
	}
	fmt.Fprintf(&t.out, "%s%s [%s]%s\n", branch, name, t.style.paint(inkOf(state), string(state)), note)
}

func (t *treeWriter) show(name unit.Name, branch, margin string, depth int) {
	again := t.shown[name]
	t.shown[name] = true
	switch {
	case again:
		t.line(branch, name, " (see above)")
	case depth == maxDepth && len(t.consumers[name]) > 0:
		t.line(branch, name, " (continued below)")
		t.postponed = append(t.postponed, name)
	default:
		t.line(branch, name, "")
		t.showConsumers(name, margin, depth)
	}
}

func (t *treeWriter) showConsumers(name unit.Name, margin string, depth int) {
	for i, consumer := range t.consumers[name] {
		if i < len(t.consumers[name])-1 {
			t.show(consumer, margin+"├── ", margin+"│   ", depth+1)
		} else {
			t.show(consumer, margin+"└── ", margin+"    ", depth+1)
		}
	}
}

func fillOf(state lifecycle.State) string {
	return map[ink]string{green: "#d4edda", red: "#f8d7da", yellow: "#fff3cd", dim: "#e2e3e5"}[inkOf(state)]
}

// Mermaid writes the graph as a Mermaid flowchart.
func Mermaid(w io.Writer, r *report.Report) error {
	_, err := io.WriteString(w, mermaid(merged(r)))
	return err
}

func mermaid(r *report.Report) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	// Nodes are numbered, because a name such as "end" is a keyword.
	ids := map[unit.Name]int{}
	for i, name := range r.Names() {
		ids[name] = i
		state := r.Units[name].State
		fmt.Fprintf(&out, "  u%d[\"%s<br/>%s\"]\n  style u%d fill:%s,color:#000\n", i, name, state, i, fillOf(state))
	}
	for _, name := range r.Names() {
		for _, producer := range producers(r, name) {
			fmt.Fprintf(&out, "  u%d --> u%d\n", ids[producer], ids[name])
		}
	}
	return out.String()
}

// Dot writes the graph for Graphviz.
func Dot(w io.Writer, r *report.Report) error {
	var out strings.Builder
	r = merged(r)
	fmt.Fprintf(&out, "digraph %q {\n  rankdir=LR;\n  node [shape=box, style=filled];\n", cmp.Or(string(r.Environment), string(r.Project)))
	for _, name := range r.Names() {
		state := r.Units[name].State
		fmt.Fprintf(&out, "  %q [label=%q, fillcolor=%q];\n", name, fmt.Sprintf("%s\n%s", name, state), fillOf(state))
	}
	for _, name := range r.Names() {
		for _, producer := range producers(r, name) {
			fmt.Fprintf(&out, "  %q -> %q;\n", producer, name)
		}
	}
	out.WriteString("}\n")
	_, err := io.WriteString(w, out.String())
	return err
}
