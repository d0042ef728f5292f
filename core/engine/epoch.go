package engine

import (
	"context"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/record"
)

const (
	// maxCallsPerRound bounds how long scheduling and saving wait for a stream of calls.
	maxCallsPerRound = 1024
	// maxStall is how late the engine may wake before it takes the blame for others' silence.
	maxStall = time.Second
)

// An epoch is the engine's work on one load of the state. Only its own goroutine touches it.
type epoch struct {
	*Engine
	state *cluster.State

	answered []*call // to be released when the next batch is saved
	parked   map[cluster.Topic][]*call
	stirred  map[cluster.Topic]struct{} // topics whose parked calls may be answerable
	timeUp   chan *call
	over     chan struct{}

	saving bool
	saved  chan error
	wakeAt time.Time
}

func newEpoch(e *Engine, state *cluster.State) *epoch {
	return &epoch{
		Engine: e, state: state,
		parked: map[cluster.Topic][]*call{}, stirred: map[cluster.Topic]struct{}{},
		timeUp: make(chan *call), over: make(chan struct{}), saved: make(chan error, 1),
	}
}

// serve runs until a save fails or ctx ends, and returns why.
func (p *epoch) serve(ctx context.Context) error {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		p.wakeAt = p.state.NextDeadline().UTC()
		alarm.Reset(time.Until(p.wakeAt))
		select {
		case c := <-p.calls:
			p.advance()
			p.applyWaiting(c)
		case c := <-p.timeUp:
			p.advance()
			p.markDue(c)
		case <-alarm.C:
			p.advance()
		case err := <-p.saved:
			p.saving = false
			if err != nil {
				p.abandon(cannotSave(err))
				return err
			}
			p.advance()
		case <-ctx.Done():
			p.abandon(errClosed)
			return ctx.Err()
		}
		p.state.Schedule()
		if !p.saving {
			p.commit()
		}
	}
}

func (p *epoch) advance() {
	now := time.Now()
	if now.Sub(p.wakeAt) > maxStall {
		p.state.Pardon(record.At(now))
	}
	p.state.Advance(record.At(now))
}

func (p *epoch) applyWaiting(first *call) {
	p.apply(first)
	for range min(len(p.calls), maxCallsPerRound) {
		p.apply(<-p.calls)
	}
}

func (p *epoch) apply(c *call) {
	if c.err = c.apply(p.state); c.err != nil || c.poll == nil {
		p.answered = append(p.answered, c)
		return
	}
	topic := c.poll.topic
	if c.poll.exclusive {
		for _, older := range p.parked[topic] {
			older.poll.due = true
		}
	}
	c.poll.due = c.poll.wait <= 0
	p.parked[topic] = append(p.parked[topic], c)
	p.stir(topic)
}

func (p *epoch) stir(topic cluster.Topic) { p.stirred[topic] = struct{}{} }

func (p *epoch) markDue(c *call) {
	c.poll.due = true
	p.stir(c.poll.topic)
}

// commit answers the parked calls that it can, and saves the changes in the background.
// Replies are made this late so that each carries as much as possible.
func (p *epoch) commit() {
	p.state.TakeWoken(p.stir)
	for topic := range p.stirred {
		if waiting := slices.DeleteFunc(p.parked[topic], p.tryAnswer); len(waiting) > 0 {
			p.parked[topic] = waiting
		} else {
			delete(p.parked, topic)
		}
	}
	clear(p.stirred)

	batch, answered := p.state.TakeChanges(), p.answered
	if batch.IsEmpty() && len(answered) == 0 {
		return
	}
	p.saving, p.answered = true, nil
	go func() {
		err := p.save(batch)
		for _, c := range answered {
			if err != nil {
				c.err = cannotSave(err)
			}
			close(c.done)
		}
		p.saved <- err
	}()
}

// tryAnswer reports whether the call has left the parked list.
func (p *epoch) tryAnswer(c *call) bool {
	switch {
	case c.ctx.Err() != nil: // nobody would hear the reply, so nothing in it must count as sent
	case c.poll.due || c.poll.hasNews(p.state):
		c.err = c.poll.reply(p.state)
		p.answered = append(p.answered, c)
	default:
		if c.poll.cancel == nil {
			p.startWait(c)
		}
		return false
	}
	if c.poll.cancel != nil {
		c.poll.cancel()
	}
	return true
}

func (p *epoch) startWait(c *call) {
	waiting, cancel := context.WithTimeout(c.ctx, min(c.poll.wait, MaxWait))
	stop := context.AfterFunc(waiting, func() {
		select {
		case p.timeUp <- c:
		case <-p.over:
		}
	})
	c.poll.cancel = func() {
		stop()
		cancel()
	}
}

// abandon refuses every call that is not yet answered.
func (p *epoch) abandon(err error) {
	close(p.over)
	if p.saving {
		if saveErr := <-p.saved; saveErr != nil {
			p.log.Error("the last save failed", "error", saveErr)
		}
	}
	for _, c := range p.answered {
		c.fail(err)
	}
	for _, calls := range p.parked {
		for _, c := range calls {
			if c.poll.cancel != nil {
				c.poll.cancel()
			}
			c.fail(err)
		}
	}
}
