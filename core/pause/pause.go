// Package pause waits for as long as a context lasts.
package pause

import (
	"context"
	"time"
)

// For waits that long. It returns the context's error, at once, if that ends.
func For(ctx context.Context, length time.Duration) error { return Until(ctx, nil, length) }

// Until is For, cut short by a signal.
func Until(ctx context.Context, signal <-chan struct{}, atMost time.Duration) error {
	select {
	case <-signal:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Every calls do after each interval, until the context ends.
func Every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			do()
		case <-ctx.Done():
			return
		}
	}
}

// Signal wakes whoever waits on it, and costs nothing while nobody does. Its owner's lock guards it.
type Signal struct{ waiting chan struct{} }

// Next returns a channel that the next Raise closes.
func (s *Signal) Next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

// Raise wakes them.
func (s *Signal) Raise() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
