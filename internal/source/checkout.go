package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/git"
)

// Pool makes checkouts under a run folder, which any number of processes and
// clones may share. No name of a project, environment or unit has a dot, so
// those with one are free for the pool:
//
//	<project>/<env>/<unit>           the checkout that the tool runs in
//	<project>/<env>/<unit>.project   the project's tree, beside a remote source
//	<project>/<env>/<unit>.lock      held while either is in use
//	<project>/<env>/<checkout>.slot  the checkout's fingerprints
//	<project>/.pool/<role>-<n>       an idle checkout with its fingerprints
//	rescued/<project>.<env>.<unit>.* native state that a run left behind
type Pool struct {
	objects Objects
	runDir  string

	mu      sync.Mutex
	layouts map[git.TreeID]*layout
}

// NewPool returns the pool in runDir, which is made when it is first needed.
func NewPool(objects Objects, runDir string) *Pool {
	return &Pool{objects: objects, runDir: runDir, layouts: map[git.TreeID]*layout{}}
}

// Place fixes a checkout's path.
type Place struct{ Project, Environment, Unit string }

// CheckoutRequest says what to check out, and where.
type CheckoutRequest struct {
	Place
	// Tree is the project's tree. Remote, if set, is that of a pinned source.
	Tree, Remote git.TreeID
	// External holds private files to add to the project's tree, by their paths from its root.
	External map[string]External
	// Waiting, if set, is called once when another run holds the place.
	Waiting func()
}

// Checkout is a private, disposable copy of a whole tree.
type Checkout struct {
	// Worktree holds the project's tree, and Source the tree that the tool runs
	// in. They are absolute, and equal unless the source is remote.
	Worktree, Source string
	// Lock guards the place. A child that inherits it keeps the place taken
	// even if this process is killed.
	Lock *os.File
	// Salvaged lists where each unsaved state that a tool left here is kept
	// now. Pool.Checkout lists those of a killed run, and Release adds its own.
	Salvaged []string
	// Written lists, sorted, the files that Release removed and that were made or
	// changed after WatchWrites, less the tools' own. Each starts at its tree's root.
	Written []string

	watchedSince          time.Time
	rescueDir, rescueName string
	slots                 []*slot
}

// Checkout takes the place, waiting for it if need be, and puts the trees there.
func (p *Pool) Checkout(ctx context.Context, request CheckoutRequest) (*Checkout, error) {
	names := []string{request.Project, request.Environment, request.Unit}
	for _, name := range names {
		if name == "" || strings.ContainsAny(name, "./") {
			return nil, fmt.Errorf("%q can't name a checkout", name)
		}
	}
	runDir, err := filepath.Abs(p.runDir)
	if err != nil {
		return nil, checkoutFailed(err)
	}
	fixed := filepath.Join(runDir, filepath.Join(names...))
	c := &Checkout{Worktree: fixed, Source: fixed, rescueDir: filepath.Join(runDir, "rescued"), rescueName: strings.Join(names, ".")}
	if c.Lock, err = lock(ctx, fixed+".lock", request.Waiting); err != nil {
		return nil, checkoutFailed(err)
	}
	if err := p.populate(ctx, c, request, filepath.Join(runDir, request.Project, ".pool")); err != nil {
		_ = c.Release() // the first fault says more, and the next run cleans up
		return nil, c.withRescued(checkoutFailed(err))
	}
	return c, nil
}

func (p *Pool) populate(ctx context.Context, c *Checkout, request CheckoutRequest, idle string) error {
	beside := c.Source + ".project"
	var err error
	if request.Remote == "" {
		err = (&slot{path: beside, rescue: c.rescue}).discard()
	} else {
		c.Worktree = beside
		err = p.occupy(ctx, c, c.Source, request.Remote, filepath.Join(idle, "remote"))
	}
	if err != nil {
		return err
	}
	if err := p.occupy(ctx, c, c.Worktree, request.Tree, filepath.Join(idle, "project")); err != nil {
		return err
	}
	return writeExternal(c.Worktree, request.External)
}

func (p *Pool) occupy(ctx context.Context, c *Checkout, dir string, tree git.TreeID, idle string) error {
	wanted, err := p.layout(ctx, tree)
	if err != nil {
		return err
	}
	s := &slot{path: dir, idle: idle, layout: wanted, rescue: c.rescue}
	c.slots = append(c.slots, s)
	return s.take(ctx, p.objects)
}

// WatchWrites makes Release list the files that are written from now on.
func (c *Checkout) WatchWrites() { c.watchedSince = time.Now() }

func (c *Checkout) noteRemoved(file string, changed time.Time) {
	if !c.watchedSince.IsZero() && changed.After(c.watchedSince) && !isToolFile(file) {
		c.Written = append(c.Written, file)
	}
}

// Release removes the external files and all that tools wrote, returns the rest
// to the pool, and frees the place. Call it once the tools have ended.
func (c *Checkout) Release() error {
	if c.Lock == nil {
		return nil
	}
	var err error
	for _, s := range c.slots {
		err = cmp.Or(err, s.release(c.noteRemoved))
	}
	slices.Sort(c.Written)
	err = cmp.Or(err, unlock(c.Lock))
	c.Lock = nil
	return checkoutFailed(err)
}

// rescue moves an unsaved state out of the checkout, since it may be the only record of real resources.
func (c *Checkout) rescue(file string) error {
	if err := os.MkdirAll(c.rescueDir, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(c.rescueDir, c.rescueName+".")
	if err != nil {
		return err
	}
	kept := driver.UnsavedStateIn(dir)
	if _, err := driver.RescueState(file, kept, nil); err != nil {
		return err
	}
	c.Salvaged = append(c.Salvaged, kept)
	return os.RemoveAll(file) // no copy may go into the pool
}

// withRescued tells a caller that gets no Checkout what was rescued.
func (c *Checkout) withRescued(err error) error {
	if len(c.Salvaged) == 0 {
		return err
	}
	fault := finding.From(err, CodeCheckout)[0]
	fault.Message += "; native state that an earlier run left is kept in " + strings.Join(c.Salvaged, ", ")
	return fault
}

func checkoutFailed(err error) error {
	_, coded := errors.AsType[finding.Finding](err)
	if err == nil || coded || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return finding.Errorf(CodeCheckout, "can't keep the unit's private checkout: %v", err).
		WithHint("check that the run folder is yours and has room, or set NYL_RUN_DIR to another")
}
