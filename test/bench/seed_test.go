package bench

import (
	"fmt"
	"testing"

	"nyl/internal/digest"
	"nyl/internal/git"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// seeded returns a large graph whose units are all current. One unit is really
// applied, and its record is the pattern for the others.
func seeded(b *testing.B, units int) *graph {
	b.Helper()
	g := newGraph(b, units, forNyl)
	g.Run("reconcile", "-u", g.name(0)).Want(0)
	// A layer's keys are known once the layer before has its receipts.
	for layer := range layers {
		status := g.JSON(0, "status")
		g.write(func(writer *receipt.Writer) {
			pattern := writer.State().Records[unit.Name(g.name(0))]
			change := receipt.Change{Subject: "seed a layer"}
			for i := 1; i < units; i++ {
				if g.layer(i) == layer {
					change.Put = append(change.Put, copyOf(pattern, g.name(i), status.Units[g.name(i)].ExecutionKey))
				}
			}
			g.commit(writer, change)
		})
	}
	// This run gives each record its own spec and edges, and shows that the seeding holds.
	g.JSON(0, "reconcile").WantExecuted()
	g.editReadme()
	return g
}

func copyOf(pattern *receipt.Record, name, key string) *receipt.Record {
	record, sent, kept := *pattern, *pattern.Sent, *pattern.Receipt
	record.Name, record.UID, record.Sent, record.Receipt = unit.Name(name), receipt.UID(name), &sent, &kept
	sent.Scope.Address += name
	kept.Key = digest.Key(key)
	return &record
}

// lengthenHistory adds state commits that each change one record.
func (g *graph) lengthenHistory(commits int) {
	g.write(func(writer *receipt.Writer) {
		records := writer.State().Records
		for i := range commits {
			record := *records[unit.Name(g.name(i%g.units))]
			record.Revision += i + 1
			g.commit(writer, receipt.Change{Subject: fmt.Sprint("event ", i), Put: []*receipt.Record{&record}})
		}
	})
}

func (g *graph) write(with func(*receipt.Writer)) { g.writeIn("default", with) }

func (g *graph) writeIn(environment unit.EnvironmentName, with func(*receipt.Writer)) {
	ctx := g.b.Context()
	repo, err := git.Open(ctx, g.Dir)
	g.must(err)
	defer repo.Close()
	store, err := receipt.Open(ctx, receipt.Location{Repo: repo, Project: "main", Folder: "."})
	g.must(err)
	writer, err := store.Lock(ctx, environment, receipt.LockOptions{Who: "benchmark"})
	g.must(err)
	with(writer)
	g.must(writer.Close())
}

func (g *graph) commit(writer *receipt.Writer, change receipt.Change) {
	g.must(writer.Commit(g.b.Context(), change))
}

func (g *graph) must(err error) {
	if g.b.Helper(); err != nil {
		g.b.Fatal(err)
	}
}
