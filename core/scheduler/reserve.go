package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// The bounds on one pool's ordinary reservations.
const (
	maxNodeReservations = 32
	maxReservations     = 256 // with claims
)

// reservation keeps room for a class as it comes free, so that smaller asks cannot starve it.
// An ordinary one holds room on nodes and waits for containers to end. A claim holds only room
// below a queue's or user's max. A forced one holds the room that preemption frees.
type reservation struct {
	class   *class
	count   int // containers
	holds   []*hold
	claimOn *account
	forced  bool
	serial  int64
	cursor  int
	due     bool
	charged vector // to each of its accounts
	// startsBy is when the time limits of the containers in its way will have made room.
	startsBy record.Time

	reviewAt     record.Time // 0 for a forced one
	blockerCount int         // at its last review
}

// hold is a reservation's part on one node.
type hold struct {
	reservation *reservation
	node        *Node
	count       int
	room        vector
	behind      vector // the largest container that waits to reserve this node next
}

func (r *reservation) isChargedTo(a *account) bool {
	if r.claimOn != nil {
		return r.claimOn == a
	}
	return r.class.account.isUnder(a)
}

// recharge makes the reservation's accounts hold room for count containers.
func (r *reservation) recharge(count int) {
	amount := r.class.size.Times(count)
	change := amount
	change.Sub(&r.charged)
	r.count, r.charged = count, amount
	if r.claimOn != nil {
		r.claimOn.held.Add(&change)
		return
	}
	for a := r.class.account.parent; a != nil; a = a.parent {
		a.held.Add(&change)
		if r.forced {
			a.promised.Add(&change)
		}
	}
}

// overtaken returns a class that is ahead of c, lacks room and could reserve some, or nil.
func (s *Scheduler) overtaken(c *class) *class {
	p := c.pool
	if p.line().mask()&(p.shapes.missed|stuckBit) == 0 || p.gangIsNext || p.reserving >= maxNodeReservations {
		return nil
	}
	if ahead := p.line().first(readyBits | stuckBit); ahead != c && (ahead.state == stuck || ahead.bit&p.shapes.missed != 0) {
		return ahead
	}
	return nil
}

func (s *Scheduler) reserveAheadOf(c *class) {
	for ahead := s.overtaken(c); ahead != nil; ahead = s.overtaken(c) {
		s.reserveOrPark(ahead)
	}
}

func (s *Scheduler) reserveOrPark(c *class) {
	if o := s.limits(c); o.passed() {
		s.reserve(c)
	} else if !s.claim(c, o) {
		s.park(c, o, aside)
	}
}

// reserve holds room on nodes for the class's next grant, or sets the class aside if there is none to hold.
func (s *Scheduler) reserve(c *class) {
	holds, contended := s.chooseHolds(c)
	switch {
	case holds != nil:
		c.pool.reserving++
		s.beginReservation(&reservation{class: c, holds: holds}, c.batch(), obstacle{cause: noNode})
	case contended && c.gang && c.pool.reserving > 0:
		c.pool.gangIsNext = true
		s.park(c, obstacle{cause: noNode}, stuck)
	default:
		s.park(c, obstacle{cause: noNode}, aside)
		c.pool.reserveWait.add(c)
	}
}

// claim holds room below a max for the first class in line there, if smaller ones could otherwise keep taking it.
func (s *Scheduler) claim(c *class, o obstacle) bool {
	a := o.at
	if o.have == 0 || o.cause == masterShare || a.held != (vector{}) || len(c.pool.reservations) >= maxReservations ||
		!c.couldEverFitUnder(a) || a.tidy().first(readyBits|stuckBit) != c || !s.couldEverBePlaced(c) {
		return false
	}
	s.beginReservation(&reservation{class: c, claimOn: a}, c.batch(), o)
	return true
}

// couldEverFitUnder is to an account's max what freeableOn is to a node.
func (c *class) couldEverFitUnder(a *account) bool {
	need, room := c.size.Times(c.batch()), a.max.Beyond(&a.masters).Beyond(&a.lasting)
	if !c.master {
		room.AddTimes(&c.size, -c.running)
	}
	return need.Fits(&room)
}

func (s *Scheduler) beginReservation(r *reservation, count int, o obstacle) {
	c := r.class
	r.serial, r.startsBy, c.reservation = s.nextSerial(), unknownTime, r
	c.pool.reservations = append(c.pool.reservations, r)
	r.recharge(count)
	if !r.forced {
		c.reservedAt = cmp.Or(c.reservedAt, s.now)
		s.scheduleReview(r)
	}
	for _, h := range r.holds {
		h.reservation = r
		h.node.holds = append(h.node.holds, h)
	}
	s.refit(r)
	s.park(c, o, aside)
}

// serve grants a reservation's class what it can now have, and ends a reservation that has become pointless.
func (s *Scheduler) serve(r *reservation) {
	c := r.class
	r.due, c.pool.due = false, without(c.pool.due, r)
	o := s.try(c)
	switch {
	case o.passed():
		count, n := len(s.booked), s.booked[0].node
		s.grant(c)
		if count >= r.count {
			s.endReservation(r)
			return
		}
		s.dropOne(r, n)
		s.wake(c)
	case s.isSound(r, o):
		if !r.forced { // what a forced one holds does not depend on what runs
			s.refit(r)
		}
		s.park(c, o, aside)
	default:
		s.endReservation(r)
		if r.claimOn != nil && o.at == nil && c.pool.reserving < maxNodeReservations {
			s.reserve(c) // it has waited its turn below the max, and keeps that turn for a node
		}
	}
}

// isSound reports whether waiting will still bring the reservation's class its room, given what is in its way now.
func (s *Scheduler) isSound(r *reservation, o obstacle) bool {
	c := r.class
	switch {
	case r.claimOn != nil:
		return o.at == r.claimOn && o.cause != masterShare && c.couldEverFitUnder(o.at)
	case r.forced:
		return s.willFit(r)
	case o.at != nil:
		return false
	}
	waits := false
	for _, h := range r.holds {
		need, freeable := footprint(c.size, h.count), c.freeableOn(h.node)
		if !need.Fits(&freeable) || !c.allowedOn(h.node).passed() {
			return false
		}
		waits = waits || !need.Fits(&h.node.free)
	}
	return waits
}

// shrinkReservation follows a fall in what its class wants.
func (s *Scheduler) shrinkReservation(r *reservation) {
	if r.class.gang || r.class.waiting == 0 {
		s.endReservation(r)
		return
	}
	for r.count > r.class.waiting {
		s.dropOne(r, nil)
	}
}

// dropOne gives up the room for one container: on this node if there is any, else where it was planned last.
func (s *Scheduler) dropOne(r *reservation, on *Node) {
	i := slices.IndexFunc(r.holds, func(h *hold) bool { return h.node == on })
	if i < 0 {
		i = len(r.holds) - 1
	}
	h := r.holds[i]
	h.count--
	if h.count == 0 {
		r.holds = slices.Delete(r.holds, i, i+1)
		h.node.holds = without(h.node.holds, h)
	}
	h.room = footprint(r.class.size, h.count)
	h.node.refresh()
	h.node.gainedRoom()
	r.recharge(r.count - 1)
	s.liftLimitsOf(r)
}

func (s *Scheduler) endReservation(r *reservation) {
	c, p := r.class, r.class.pool
	c.reservation, p.reservations, p.due = nil, without(p.reservations, r), without(p.due, r)
	for _, h := range r.holds {
		h.node.holds = without(h.node.holds, h)
		h.node.refresh()
		h.node.gainedRoom()
	}
	r.recharge(0)
	if !r.forced && r.claimOn == nil {
		p.reserving--
	}
	if c.waiting > 0 {
		s.reconsider(c)
	}
	s.liftLimitsOf(r)
	if len(r.holds) > 0 {
		p.gangIsNext = false
		s.wakeAll(&p.reserveWait)
	}
}

func (s *Scheduler) liftLimitsOf(r *reservation) {
	for a := r.class.account.parent; a != nil; a = a.parent {
		if a.limited {
			s.liftLimit(a)
			a.refresh()
		}
	}
}
