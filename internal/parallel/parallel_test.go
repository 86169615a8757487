package parallel

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMapKeepsTheOrder(t *testing.T) {
	if got := Map([]int{3, 1, 2}, strconv.Itoa); !slices.Equal(got, []string{"3", "1", "2"}) {
		t.Errorf("got %q", got)
	}
}

func TestAPanicReachesWhoeverWaits(t *testing.T) {
	caught := catch(func() { Map([]int{1, 0}, func(n int) int { return 1 / n }) })
	if caught == nil || !strings.Contains(caught.Cause, "divide by zero") || !strings.Contains(caught.Cause, "parallel_test.go") {
		t.Errorf("caught %v", caught)
	}
}

func TestAPanicThatNobodyWaitsForReachesTheLastResort(t *testing.T) {
	caught := make(chan *Panic)
	OnPanic(func(p *Panic) { caught <- p })
	Go(func() { panic("bug") })
	if got := <-caught; got.Cause != "bug" {
		t.Errorf("caught %v", got)
	}
}

func TestAPanicInACallbackReachesTheLastResort(t *testing.T) {
	caught := make(chan *Panic)
	OnPanic(func(p *Panic) { caught <- p })
	AfterFunc(0, func() { panic("timer") })
	if got := <-caught; got.Cause != "timer" {
		t.Errorf("caught %v", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	WhenDone(ctx, func() { panic("context") })
	cancel()
	if got := <-caught; got.Cause != "context" {
		t.Errorf("caught %v", got)
	}
}

func TestAllReturnsTheFirstErrorOfTheList(t *testing.T) {
	secondRan := make(chan struct{})
	err := All(
		func() error { return nil },
		func() error { <-secondRan; return io.EOF },
		func() error { close(secondRan); return io.ErrClosedPipe },
	)
	if !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
