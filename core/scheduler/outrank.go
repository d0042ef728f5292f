package scheduler

import (
	"slices"
	"time"
)

// Who outranks a reservation differs within a shape, and changes with what every queue uses, so
// no waitlist can tell. When a round has nothing else to do, it looks from the reservations' side.

// rivalsPerMilli paces that look: for so many reservations and rivals, the next one comes a millisecond later.
const rivalsPerMilli = 25

// offerHeldRoom gives a turn to each class that can be granted with room whose holder it outranks.
func (s *Scheduler) offerHeldRoom() {
	if !s.hasReservations() || !s.offers.begin(s.now) {
		return
	}
	tried := 0
	for _, p := range s.pools {
		tried += len(p.reservations)
	}
	for _, c := range s.rivalsOfReservations() {
		tried++
		if c.gang && c.poolHasRoom() {
			tried += c.waiting
		}
		if s.try(c).passed() {
			s.unbook()
			s.singleOut(c)
		} else if s.isConfined(c) && !c.placement.Strict {
			s.offers.againAt = earlier(s.offers.againAt, s.relaxesAt(c))
		}
	}
	s.offers.notBefore = s.now.Add(time.Duration(tried/rivalsPerMilli) * time.Millisecond)
}

func (s *Scheduler) hasReservations() bool {
	return slices.ContainsFunc(s.pools, func(p *pool) bool { return len(p.reservations) > 0 })
}

// rivalsOfReservations returns the waiting classes that outrank a reservation, and some that come close.
func (s *Scheduler) rivalsOfReservations() (rivals []*class) {
	var seen map[*account]bool
	addAll := func(a *account) {
		if seen == nil {
			seen = map[*account]bool{}
		}
		if !seen[a] {
			seen[a], rivals = true, slices.AppendSeq(rivals, a.waiting)
		}
	}
	for _, p := range s.pools {
		p.line()
		for _, r := range p.reservations {
			if !r.forced {
				r.eachRivalAccount(addAll)
			}
		}
	}
	return rivals
}

// eachRivalAccount follows outranks from the holder's account upwards.
func (r *reservation) eachRivalAccount(visit func(*account)) {
	c := r.class
	for _, h := range r.holds {
		if h.node.pool != c.pool {
			visit(h.node.pool.line())
		}
	}
	for own := range c.account.classes.All {
		if own.priority > c.priority {
			visit(c.account)
		}
		if !own.master {
			break
		}
	}
	for theirs := c.account; theirs.parent != nil; theirs = theirs.parent {
		if theirs.parent.ordering.looksAtApps() && (theirs.kind != queueAccount || len(theirs.parent.users) > 0) {
			theirs.eachSiblingAbove(c.app.priority, visit)
		}
		if theirs.kind == queueAccount && c.pool.hasGuarantees && !theirs.staysWithin(&theirs.protected, &r.charged) {
			for mine := range theirs.parent.children.All {
				if mine != theirs && mine.stated && new(mine.usage()).Fits(&mine.protected) {
					visit(mine)
				}
			}
		}
	}
}

// eachSiblingAbove visits the siblings in which an application of more than this priority waits.
func (a *account) eachSiblingAbove(priority int, visit func(*account)) {
	byPriority := a.kind == appAccount || !a.guaranteed && len(a.parent.queue.children) == 0
	for sibling := range a.parent.children.All {
		switch higher := sibling.kind != a.kind || sibling.nextApp().app.priority > priority; {
		case higher && sibling != a:
			visit(sibling)
		case !higher && byPriority:
			return
		}
	}
}

// mayUseHeld reports whether a class may have room that a reservation holds: if it is its own,
// if the class will be gone before the room is needed, or if it has the better right.
func (s *Scheduler) mayUseHeld(c *class, r *reservation) bool {
	own := c.reservation
	switch {
	case own == r:
		return true
	case own != nil && own.forced:
		return !r.forced || own.serial < r.serial
	case r.forced:
		return false
	case c.timeLimit > 0 && !c.master && r.startsBy != unknownTime && s.now.Add(c.timeLimit) <= r.startsBy:
		return true
	}
	return c.outranks(r)
}

// outranks reports whether the class comes before a reservation by right, and not just by turn.
func (c *class) outranks(r *reservation) bool {
	other := r.class
	switch {
	case c.pool != other.pool:
		return other.pool == c.pool.borrower
	case c.app == other.app:
		return c.priority > other.priority
	case c.app.priority <= other.app.priority && !c.pool.hasGuarantees:
		return false
	}
	mine, theirs := fork(c.account, other.account)
	if mine.kind != queueAccount || theirs.kind != queueAccount {
		return c.app.priority > other.app.priority && mine.parent.ordering.looksAtApps()
	}
	need := c.size.Times(c.batch())
	return mine.stated && mine.staysWithin(&mine.protected, &need) && !theirs.staysWithin(&theirs.protected, &r.charged)
}
