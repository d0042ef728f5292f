package cluster

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// timeLimitAt returns when the container's time limit ends, or 0 if it has none.
func (c *container) timeLimitAt() record.Time {
	if limit := c.ask.Request.TimeLimit; limit > 0 {
		return c.GrantedAt.Add(limit)
	}
	return 0
}

// stopsAt returns the nearest of its time limit, its preemption and the end of its node's drain, or 0.
func (c *container) stopsAt() record.Time {
	at := record.Earlier(c.timeLimitAt(), c.preemptAt)
	if drain := c.node.Drain; drain != nil {
		at = record.Earlier(at, drain.Deadline)
	}
	return at
}

func (s *State) timeLeft(c *container) time.Duration {
	if at := c.stopsAt(); at != 0 {
		return max(at.Sub(s.now), time.Millisecond)
	}
	return 0
}

// announceDeadline follows every change of stopsAt. A start order that has yet to be sent will carry it anyway.
func (s *State) announceDeadline(c *container) {
	if c.startSent && c.Stopping == "" {
		s.orderNode(orderDeadline, c)
	}
}
