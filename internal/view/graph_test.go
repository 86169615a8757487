package view

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

func written(t *testing.T, write func(io.Writer) error) *strings.Builder {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return &out
}

func reportOf(units map[unit.Name]*report.Unit) *report.Report {
	return &report.Report{Project: "shop", Environment: "production", Units: units}
}

func TestTheTreeShowsEachEdgeAndEachSubtreeOnce(t *testing.T) {
	needing := func(names ...unit.Name) *report.Unit {
		return &report.Unit{State: lifecycle.StateDue, Needs: names}
	}
	r := reportOf(map[unit.Name]*report.Unit{
		"net": needing("not-selected"), "db": needing("net"), "cache": needing("net"), "app": needing("cache", "db"), "dns": needing("app"),
		"hen": needing("egg"), "egg": needing("hen"),
	})
	wantText(t, written(t, func(w io.Writer) error { return Tree(w, r, Style{}) }), `net [due]
├── cache [due]
│   └── app [due]
│       └── dns [due]
└── db [due]
    └── app [due] (see above)
egg [due]
└── hen [due]
    └── egg [due] (see above)
`)
}

func TestALongChainIsContinuedAtTheMargin(t *testing.T) {
	name := func(i int) unit.Name { return unit.Name(fmt.Sprint("u", i)) }
	units := map[unit.Name]*report.Unit{}
	for i := range 2*maxDepth + 2 {
		units[name(i)] = &report.Unit{State: lifecycle.StateDue, Needs: []unit.Name{name(i - 1)}}
	}
	text := written(t, func(w io.Writer) error { return Tree(w, reportOf(units), Style{}) })
	_, end, _ := strings.Cut(text.String(), "u39 [due]\n")
	if want := strings.Repeat("    ", maxDepth-1) + "└── u40 [due] (continued below)\nu40 [due] (continued)\n└── u41 [due]\n"; end != want {
		t.Errorf("got:\n%s\nwant it to end in:\n%s", text, want)
	}
}

func TestAKeywordIsOnlyANameInAGraph(t *testing.T) {
	r := reportOf(map[unit.Name]*report.Unit{
		"end":  {State: lifecycle.StateFailed, Needs: []unit.Name{"node", "not-selected"}},
		"node": {State: lifecycle.StateCurrent},
	})
	wantText(t, written(t, func(w io.Writer) error { return Mermaid(w, r) }), `flowchart LR
  u0["end<br/>failed"]
  style u0 fill:#f8d7da,color:#000
  u1["node<br/>current"]
  style u1 fill:#d4edda,color:#000
  u1 --> u0
`)
	wantText(t, written(t, func(w io.Writer) error { return Dot(w, r) }), `digraph "production" {
  rankdir=LR;
  node [shape=box, style=filled];
  "end" [label="end\nfailed", fillcolor="#f8d7da"];
  "node" [label="node\ncurrent", fillcolor="#d4edda"];
  "node" -> "end";
}
`)
}
