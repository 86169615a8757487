package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"nyl/internal/lifecycle"
	"nyl/internal/reconcile"
	"nyl/internal/unit"
)

// producers returns those of a unit's producers that the report has.
func producers(r *reconcile.Report, name unit.Name) []unit.Name {
	return slices.DeleteFunc(slices.Clone(r.Units[name].Needs), func(producer unit.Name) bool { return r.Units[producer] == nil })
}

// Tree writes the graph with each consumer under its producers. A unit that
// stands under several has its own consumers listed once.
func Tree(w io.Writer, r *reconcile.Report, s Style) error {
	consumers := map[unit.Name][]unit.Name{}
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
	var out strings.Builder
	shown := map[unit.Name]bool{}
	var show func(name unit.Name, branch, margin string)
	show = func(name unit.Name, branch, margin string) {
		state := r.Units[name].State
		fmt.Fprintf(&out, "%s%s [%s]", branch, name, s.paint(inkOf(state), string(state)))
		if shown[name] {
			out.WriteString(s.paint(dim, " (see above)") + "\n")
			return
		}
		shown[name] = true
		out.WriteString("\n")
		for i, consumer := range consumers[name] {
			if i < len(consumers[name])-1 {
				show(consumer, margin+"├── ", margin+"│   ")
			} else {
				show(consumer, margin+"└── ", margin+"    ")
			}
		}
	}
	// Recorded edges can form a cycle, which no root leads to.
	for _, name := range slices.Concat(roots, r.Names()) {
		if !shown[name] {
			show(name, "", "")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func fillOf(state lifecycle.State) string {
	return map[ink]string{green: "#d4edda", red: "#f8d7da", yellow: "#fff3cd", dim: "#e2e3e5"}[inkOf(state)]
}

// Mermaid writes the graph as a Mermaid flowchart.
func Mermaid(w io.Writer, r *reconcile.Report) error {
	_, err := io.WriteString(w, mermaid(r))
	return err
}

func mermaid(r *reconcile.Report) string {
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
func Dot(w io.Writer, r *reconcile.Report) error {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %q {\n  rankdir=LR;\n  node [shape=box, style=filled];\n", r.Environment)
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
