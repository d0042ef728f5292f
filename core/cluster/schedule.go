package cluster

import (
	"cmp"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// The gate holds back every grant and preemption after a load, until the
// known nodes have reported or recovery.wait has passed.
type gate struct {
	open       bool
	unreported int
	timer      timers.Timer
	limit      time.Duration // if not zero, a bound on recovery.wait
}

func (s *State) shutGate() {
	if s.gate.unreported == 0 {
		s.gate.open = true
		return
	}
	wait := s.config.Recovery.Wait
	s.timers.Set(&s.gate.timer, s.loadedAt.Add(min(wait, cmp.Or(s.gate.limit, wait))), func() { s.gate.open = true })
}

// stopAwaiting takes the node off the list that the gate waits for.
func (s *State) stopAwaiting(n *node) {
	if !n.awaited {
		return
	}
	n.awaited = false
	if s.gate.unreported--; s.gate.unreported == 0 {
		s.gate.open = true
		s.timers.Stop(&s.gate.timer)
	}
}

// Schedule runs one bounded round of the scheduler and acts on what it decides. If that
// has made first asks it runs a second, so that their containers are saved and sent with their masters'.
func (s *State) Schedule() {
	if s.gate.open && s.scheduleRound() {
		s.scheduleRound()
	}
}

func (s *State) scheduleRound() (hasAsked bool) {
	s.reviewAvoidance()
	round := s.runRound()
	for _, allocation := range round.Granted {
		k := allocation.Ask().Owner.(*ask)
		if s.grant(allocation); k.ForMaster && s.makeFirstAsk(k.app) {
			hasAsked = true
		}
	}
	for _, allocation := range round.Resized {
		s.resized(owner(allocation))
	}
	for _, warning := range round.Warned {
		c := owner(warning.Allocation)
		c.preemptAt = warning.Deadline
		s.tellMaster(eventWarned, c)
		s.announceDeadline(c)
	}
	for _, allocation := range round.Reprieved {
		c := owner(allocation)
		c.preemptAt = 0
		s.announceDeadline(c)
	}
	// Stopping one victim can end another, and release its allocation.
	victims := make([]*container, len(round.Preempted))
	for i, allocation := range round.Preempted {
		victims[i] = owner(allocation)
	}
	for _, c := range victims {
		s.stop(c, record.ReasonPreempted)
	}

	s.nextRound = round.Next
	if round.More || hasAsked || len(victims) > 0 || len(s.toReview) > 0 || s.intakeChanged {
		s.nextRound = s.now
	}
	return hasAsked
}

func owner(allocation *scheduler.Allocation) *container { return allocation.Owner.(*container) }

func (s *State) resized(c *container) {
	s.chargeTime(c)
	c.Resources, c.GPUs, c.GrowTo, c.ResizedAt = c.allocation.Resources(), c.allocation.GPUs(), nil, s.now
	c.Events.Resized = s.tellMaster(eventResized, c)
	if c.State != record.ContainerAllocated {
		s.orderNode(orderResize, c)
	}
	s.changes.containers.add(c)
}

// HurryGate makes the recovery gate wait no longer than limit, whatever the configuration says.
func (s *State) HurryGate(limit time.Duration) {
	if s.gate.limit = limit; !s.gate.open {
		s.shutGate()
	}
}
