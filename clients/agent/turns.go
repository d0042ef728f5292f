package agent

import (
	"context"
	"sync"
	"time"
)

const (
	transferTurn = 5 * time.Second
	viewTurn     = 100 * time.Millisecond // making a view takes far less, unless its mount hangs
)

// turns bounds one kind of work on files. Work that outlasts its turn, as on a hung mount, goes on without its slot.
type turns struct {
	slots   chan struct{}
	longest time.Duration
}

func newTurns(longest time.Duration) turns { return turns{make(chan struct{}, maxTransfers), longest} }

// take does work once a slot is free.
func (t turns) take(ctx context.Context, work func() error) error {
	select {
	case t.slots <- struct{}{}:
		release := sync.OnceFunc(func() { <-t.slots })
		defer release()
		defer time.AfterFunc(t.longest, release).Stop()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
