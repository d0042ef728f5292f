package engine

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
)

// MaxWait is the longest that a call is parked.
const MaxWait = time.Minute

// A call is one caller's business with the state.
type call struct {
	ctx   context.Context
	apply func(*cluster.State) error
	poll  *poll // nil if apply has made the answer
	err   error
	done  chan struct{}
}

// A poll is the part of a call that waits for news.
type poll struct {
	topic cluster.Topic
	wait  time.Duration // apply may shorten it
	// exclusive ends the topic's other parked calls.
	exclusive bool
	ofNode    bool
	hasNews   func(*cluster.State) bool
	reply     func(*cluster.State) error

	due   bool        // it is to be answered, news or not
	timer *time.Timer // nil until it has to wait
}

func (p *poll) stopTimer() {
	if p.timer != nil {
		p.timer.Stop()
	}
}

// follow applies what the state says about parking the call.
func (p *poll) follow(parking cluster.Parking, err error) error {
	p.wait, p.exclusive = min(p.wait, parking.Limit), !parking.Overtaken
	return err
}

func (c *call) fail(err error) {
	c.err = err
	close(c.done)
}

// do hands the call to the engine and waits. Only after a nil error may the caller read what the call wrote.
func (e *Engine) do(ctx context.Context, apply func(*cluster.State) error, p *poll) error {
	c := &call{ctx: ctx, apply: apply, poll: p, done: make(chan struct{})}
	select {
	case e.calls <- c:
	case <-ctx.Done():
		return ctx.Err()
	case <-e.stopped:
		return errClosed
	}
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	case <-e.stopped:
		return errClosed
	}
}

// Call runs a command or a read on the engine's goroutine, and returns its result
// once all that it saw or changed is saved. The function must be quick and must not block.
func Call[T any](ctx context.Context, e *Engine, command func(*cluster.State) (T, error)) (none T, err error) {
	var result T
	if err := e.do(ctx, into(&result, command), nil); err != nil {
		return none, err
	}
	return result, nil
}

// park applies a command, and makes the reply once the poll has news or its time is up.
func park[T any](ctx context.Context, e *Engine, p *poll, apply func(*cluster.State) error, reply func(*cluster.State) (T, error)) (none T, err error) {
	var result T
	p.reply = into(&result, reply)
	if err := e.do(ctx, apply, p); err != nil {
		return none, err
	}
	return result, nil
}

func into[T any](result *T, compute func(*cluster.State) (T, error)) func(*cluster.State) error {
	return func(s *cluster.State) (err error) {
		*result, err = compute(s)
		return err
	}
}

// Do is Call for a command with no result.
func (e *Engine) Do(ctx context.Context, command func(*cluster.State) error) error {
	return e.do(ctx, command, nil)
}
