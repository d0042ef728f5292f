package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// The bounds on one pool's part of a round.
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

// Schedule runs one bounded round. Its work is in proportion to what has changed since the last.
func (s *Scheduler) Schedule() Round {
	r := &s.round
	*r = Round{
		Granted: emptied(r.Granted), Resized: emptied(r.Resized),
		Warned: emptied(r.Warned), Reprieved: emptied(r.Reprieved), Preempted: emptied(r.Preempted),
	}
	for _, p := range s.pools {
		s.entitle(p)
		if p.unsorted {
			s.resort(p)
		}
	}
	s.bringBackMaster()
	if s.held.mayStart {
		s.startHeldApps()
	}
	for it := s.relaxing.Min(); it != nil && record.Time(it.Key()[0]) <= s.now; it = s.relaxing.Min() {
		s.wake(it.Value)
	}
	s.applyResizes()
	s.reviewReservations()
	// The default partition is last, so that it borrows only what the others leave idle.
	for _, p := range slices.Backward(s.pools) {
		s.passedOver = 0
		for range maxSteps {
			if !s.step(p) || s.passedOver > maxPassedOver {
				break
			}
		}
	}
	if !s.HasWork() {
		s.offerHeldRoom()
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

// changed notes an event that growing containers, or any of the searches, may have been waiting for.
func (s *Scheduler) changed() {
	s.mayResize, s.preemptor.changed, s.offers.changed, s.deadlocks.changed = true, true, true, true
}

// HasWork reports whether the next round has something to try.
func (s *Scheduler) HasWork() bool {
	return slices.ContainsFunc(s.pools, func(p *pool) bool {
		return len(p.freed)+len(p.due) > 0 || p.mayWakeBacklog() || p.line().mask()&readyBits&^p.shapes.missed != 0
	})
}

func (s *Scheduler) nextTime() record.Time {
	next := earlier(s.nextPreemption(), s.nextDeadlockCheck())
	if s.hasReservations() {
		next = earlier(next, earlier(s.nextReview, s.offers.next(s.now)))
	}
	if it := s.relaxing.Min(); it != nil {
		next = earlier(next, record.Time(it.Key()[0]))
	}
	return next
}

// step serves a reservation, or else gives the next class its turn. It reports whether there was anything to do.
func (s *Scheduler) step(p *pool) bool {
	if len(p.freed) > 0 {
		s.takeInFreed(p)
	}
	if len(p.due) > 0 {
		s.serve(p.due[0])
		return true
	}
	if p.mayWakeBacklog() {
		s.wakeBacklog(p)
	}
	c := p.line().first(readyBits &^ p.shapes.missed)
	if c == nil {
		return false
	}
	if c.singled {
		s.reconsider(c) // others of its shape may be like it
	}
	o := s.try(c)
	switch {
	case !o.passed():
		if !s.claim(c, o) {
			s.setBack(c, o)
		}
	case s.overtaken(c) != nil:
		s.unbook()
		s.reserveAheadOf(c)
	default:
		s.grantOrYield(c)
	}
	return true
}

func (s *Scheduler) grantOrYield(c *class) {
	if other := s.shutOut(c); other != nil {
		s.unbook()
		s.letAhead(other)
		return
	}
	s.grant(c)
}

// try books the class's next grant, or says what is in its way.
func (s *Scheduler) try(c *class) obstacle {
	o := s.limits(c)
	if o.passed() && !s.book(c) {
		o.cause = noNode
	}
	return o
}

// grant makes final what has been booked.
func (s *Scheduler) grant(c *class) {
	for _, al := range s.booked {
		al.won = c.isPreempting()
		al.charge(1)
		al.serial = c.turn
	}
	c.reservedAt = 0
	if c.master {
		c.pool.noteMasterHost(s.booked[0].node)
	}
	s.round.Granted = append(s.round.Granted, s.booked...)
	c.lower(c.first, len(s.booked))
	if c.waiting == 0 {
		s.retire(c)
	}
	c.refile()
	for _, tag := range c.tags {
		s.wakeAll(&tag.onRise)
		s.wakeAll(&tag.all.onRise)
	}
	s.preemptor.changed, s.offers.changed = true, true
}
