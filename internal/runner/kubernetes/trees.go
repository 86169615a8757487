package kubernetes

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/parallel"
	"nyl/internal/runner"
	"nyl/internal/runner/keeper"
	"nyl/internal/source"
)

// trees packs each source tree once for a run, into a file from which all pods are
// served. So a slow pod holds up neither Git nor another pod, and no tree is in memory.
type trees struct {
	objects source.Objects
	// open bounds the life of the files.
	open   context.Context
	packed parallel.Memo[git.TreeID, keeper.Tree]
}

// of returns the trees that an execution checks out.
func (t *trees) of(ctx context.Context, spec runner.Spec) (packed []keeper.Tree, err error) {
	ids := []git.TreeID{spec.Sent.Source.Tree, spec.Sent.Source.Remote, spec.ChecksSource.Tree}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id == "" {
			continue
		}
		tree, err := t.packed.Get(id, func() (keeper.Tree, error) { return t.pack(ctx, id) })
		if err != nil {
			return nil, err
		}
		packed = append(packed, tree)
	}
	return packed, nil
}

func (t *trees) pack(ctx context.Context, id git.TreeID) (keeper.Tree, error) {
	file, err := os.CreateTemp("", "nyl-tree-")
	if err != nil {
		return keeper.Tree{}, finding.Errorf(source.CodeCheckout, "can't pack the source tree for the pods: %v", err).WithHint("set TMPDIR to a folder of yours that has room")
	}
	parallel.WhenDone(t.open, func() { _ = file.Close() })
	// With no name, the file goes however the process ends.
	if err := cmp.Or(os.Remove(file.Name()), source.WritePack(ctx, t.objects, id, file)); err != nil {
		return keeper.Tree{}, finding.From(err, source.CodeCheckout)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	return keeper.Tree{Size: size, Pack: file}, err
}
