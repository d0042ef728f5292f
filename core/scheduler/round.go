package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// The bounds on one partition's part of a round.
const (
	maxSteps      = 4096    // grants and failed tries
	maxPassedOver = 100_000 // nodes that had room, but that a constraint or blacklist ruled out
)

// Round is what one call of Schedule decided. Its slices are valid until the next call.
type Round struct {
	Granted, Resized []*Allocation
	Warned           []Warning
	Reprieved        []*Allocation // their warnings are withdrawn
	Preempted        []*Allocation // their grace is over, or they are masters that are taken back: stop them, and release them when they are gone
	More             bool          // the round reached its bound: call again
	Next             record.Time   // when time alone may next change something; 0 if never
}

// partition is what the round keeps for one of the ledger's partitions.
type partition struct {
	*ledger.Partition
	waiting
	masterHosts []*Node // the latest nodes to have been given a first master
	reserving   int     // ordinary reservations
	gangIsNext  bool    // a gang waits for those to end, so no more are made
}

// Schedule runs one bounded round. Its work is in proportion to what has changed since the last.
func (s *Scheduler) Schedule() Round {
	r := &s.round
	*r = Round{
		Granted: emptied(r.Granted), Resized: emptied(r.Resized),
		Warned: emptied(r.Warned), Reprieved: emptied(r.Reprieved), Preempted: emptied(r.Preempted),
	}
	for _, p := range s.waker.all() {
		p.Entitle()
		if p.Unsorted {
			s.waker.entitlementsChanged(p)
		}
	}
	s.bringBackMaster()
	if s.mayStartApps {
		s.startPendingApps()
	}
	s.waker.endLocalityDelays()
	s.applyResizes()
	s.reviewReservations()
	// The default partition is last, so that it borrows only what the others leave idle.
	for _, p := range slices.Backward(s.waker.all()) {
		s.passedOver = 0
		for steps := 0; steps < maxSteps && s.passedOver <= maxPassedOver && s.step(p); {
			steps++
		}
	}
	if !s.HasWork() {
		s.offerReservedRoom()
	}
	if !s.HasWork() {
		s.preempt()
	}
	if !s.HasWork() && len(r.Preempted) == 0 {
		s.breakDeadlock()
	}
	r.More, r.Next = s.HasWork(), s.nextTime()
	return *r
}

// HasWork reports whether the next round has something to try.
func (s *Scheduler) HasWork() bool { return slices.ContainsFunc(s.waker.all(), (*partition).hasWork) }

func (s *Scheduler) nextTime() record.Time {
	next := record.Earlier(s.nextPreemption(), s.nextDeadlockCheck())
	if s.reservationCount() > 0 {
		next = record.Earlier(next, record.Earlier(s.nextReview, s.waker.next(offers)))
	}
	return record.Earlier(next, s.waker.nextLocalityDelayEnd())
}

// step serves a reservation, or else gives the next class its turn. It reports whether there was anything to do.
func (s *Scheduler) step(p *partition) bool {
	c := s.waker.nextClass(p)
	if c == nil {
		return false
	}
	if c.Reservation != nil {
		s.serve(c.Reservation)
		return true
	}
	if o := s.try(c); o.Passed() {
		s.grantOrYield(p, c)
	} else if !s.reserveQuota(c, o) {
		s.waker.setBack(c, o)
	}
	return true
}

// grantOrYield grants what has been placed, unless that would starve a class ahead or shut a task out.
func (s *Scheduler) grantOrYield(p *partition, c *ledger.Class) {
	if ahead := p.overtakenBy(c); ahead != nil {
		s.unplace()
		for ; ahead != nil; ahead = p.overtakenBy(c) {
			s.reserveOrPark(ahead)
		}
	} else if task := s.shutOutBy(c); task != nil {
		s.unplace()
		s.letAhead(task)
	} else {
		s.grant(c)
	}
}

// try places the class's next grant, or says what is in its way.
func (s *Scheduler) try(c *ledger.Class) checks.Obstacle {
	o := s.view.Limits(c)
	s.placed = s.placed[:0]
	if o.Passed() && !s.place(c) {
		o.Cause = checks.NoNode
	}
	return o
}

// grant makes final what has been placed.
func (s *Scheduler) grant(c *ledger.Class) {
	c.Grant(s.placed)
	if c.Master {
		s.waker.of(c.Partition).noteMasterHost(s.placed[0].Node())
	}
	s.round.Granted = append(s.round.Granted, s.placed...)
	s.waker.granted(c)
}
