package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

type classState uint8

const (
	ready classState = iota // gets a turn, unless its shape is known to fail
	stuck                   // has found no node; gets no turn until it is woken, but reserves if it is overtaken
	aside                   // gets no turn until it is woken
)

// waitlist holds classes that are woken by one kind of event. A class may be on several;
// waking it voids all its entries, which are swept out later.
type waitlist struct{ entries []waiter }

type waiter struct {
	class  *class
	ticket int64
}

func (w waiter) isVoid() bool { return w.ticket != w.class.ticket }

func (l *waitlist) add(c *class) {
	if len(l.entries) == cap(l.entries) {
		l.entries = slices.DeleteFunc(l.entries, waiter.isVoid)
		l.entries = slices.Grow(l.entries, len(l.entries)+1)
	}
	l.entries = append(l.entries, waiter{c, c.ticket})
}

func (s *Scheduler) wakeAll(l *waitlist) {
	if len(l.entries) > 0 {
		s.wakeIf(l, func(*class) bool { return true })
	}
}

func (s *Scheduler) wakeIf(l *waitlist, helps func(*class) bool) {
	l.entries = slices.DeleteFunc(l.entries, func(w waiter) bool {
		if !w.isVoid() && helps(w.class) {
			s.wake(w.class)
		}
		return w.isVoid()
	})
}

// wake gives a class another try: in its turn, or ahead of all turns if it has a reservation.
func (s *Scheduler) wake(c *class) {
	s.unpark(c)
	s.offers.changed, s.deadlocks.changed = true, true
	if r := c.reservation; r != nil {
		c.state = aside
		if !r.due {
			r.due, c.pool.due = true, append(c.pool.due, r)
		}
		return
	}
	c.refile()
}

// singleOut wakes a class that may pass where others of its shape have failed.
func (s *Scheduler) singleOut(c *class) {
	s.wake(c)
	if c.reservation == nil {
		c.singled = true
		c.refile()
	}
}

func (s *Scheduler) unpark(c *class) {
	c.ticket++
	c.state, c.backlogged, c.singled = ready, false, false
	if c.timer != nil {
		s.relaxing.Remove(c.timer)
	}
}

// reconsider wakes a class, and forgets what was concluded about its shape: this class may
// outrank a reservation that held the others back, or its bit may have meant another shape.
func (s *Scheduler) reconsider(c *class) {
	c.pool.shapes.missed &^= c.bit
	for a := c.account.parent; a != nil; a = a.parent {
		a.atLimit &^= c.bit
		a.atMasterLimit &^= c.bit
	}
	s.wake(c)
	c.account.parent.refresh()
	s.changed()
}

// setBack keeps a class that has failed, and all like it if that can be said, from having
// another turn until the obstacle may have gone.
func (s *Scheduler) setBack(c *class, o obstacle) {
	p, byShape := c.pool, c.bit&shapeBits != 0
	switch {
	case o.cause == masterShare && byShape:
		user := c.account.parent
		if !user.listedFull {
			user.listedFull, p.masterFull = true, append(p.masterFull, user)
		}
		user.atMasterLimit |= c.bit
		user.refresh()
	case o.at != nil:
		s.setBackUnder(c, o)
	case byShape && !c.gang && !c.sizeFitsSomewhere():
		p.shapes.missed |= c.bit
	default:
		s.park(c, o, stuck)
	}
}

// setBackUnder passes over the class's shape below an account's max, but for the first one of it that might backfill there.
func (s *Scheduler) setBackUnder(c *class, o obstacle) {
	brief := s.firstToBackfill(c, o.at)
	if c.bit&shapeBits == 0 || brief == c {
		s.park(c, o, aside)
		return
	}
	o.at.atLimit |= c.bit
	o.at.refresh()
	if brief != nil {
		s.singleOut(brief)
	}
}

// park takes one class out of turn, and puts it on the lists of all that could remove the obstacle.
func (s *Scheduler) park(c *class, o obstacle, state classState) {
	s.unpark(c)
	c.state = state
	switch {
	case o.cause == masterShare:
		c.pool.masterWait.add(c)
	case o.at != nil:
		o.at.limitWait.add(c)
	case s.isConfined(c):
		s.waitNearby(c)
	case s.belongsInBacklog(c):
		c.backlogged = true
	default:
		c.pool.roomWait.add(c)
	}
	c.refile()
	c.rule.watch(c)
}

func (s *Scheduler) waitNearby(c *class) {
	for _, names := range [...][]string{c.placement.Nodes, c.placement.Racks} {
		for _, name := range names {
			if s.nodes[name] == nil && s.racks[name] == nil {
				continue // a node that joins wakes everything
			}
			if s.nearby[name] == nil {
				s.nearby[name] = new(waitlist)
			}
			s.nearby[name].add(c)
		}
	}
	if !c.placement.Strict {
		if c.timer == nil {
			c.timer = &index.Item[*class]{Value: c}
		}
		s.relaxing.Set(c.timer, index.Key{int64(s.relaxesAt(c)), c.serial})
	}
}

// liftLimit wakes what waited for an account's max. The caller refreshes the account.
func (s *Scheduler) liftLimit(a *account) {
	a.atLimit = 0
	if a.limited {
		a.pool.backlog.mayFit, a.pool.backlog.stale = true, true
	}
	s.wakeAll(&a.limitWait)
}

func (s *Scheduler) liftMasterLimit(p *pool) {
	for _, user := range p.masterFull {
		user.atMasterLimit, user.listedFull = 0, false
		if user.members > 0 {
			user.refresh()
		}
	}
	p.masterFull = emptied(p.masterFull)
	s.wakeAll(&p.masterWait)
}

// takeInFreed wakes what could use the room that has come free.
func (s *Scheduler) takeInFreed(p *pool) {
	const worthComparing = 16 // with more nodes than this, trying each class is quicker
	for _, n := range p.freed {
		if n.pool == p {
			n.listed = false
		} else {
			n.listedAsLent = false
		}
		p.shapes.retry(&n.free)
		for _, h := range n.holds {
			s.wake(h.reservation.class)
		}
		if len(s.nearby) > 0 {
			s.wakeNearby(n)
		}
	}
	if len(p.roomWait.entries) > 0 {
		s.wakeIf(&p.roomWait, func(c *class) bool {
			return len(p.freed) > worthComparing || slices.ContainsFunc(p.freed, func(n *Node) bool { return s.mightUse(c, n) })
		})
	}
	p.freed, p.backlog.mayFit, p.backlog.stale = emptied(p.freed), true, true
}

func (s *Scheduler) wakeNearby(n *Node) {
	for _, name := range [...]string{n.name, n.rack.name} {
		if l := s.nearby[name]; l != nil {
			s.wakeIf(l, func(c *class) bool { return s.mightUse(c, n) })
			if len(l.entries) == 0 {
				delete(s.nearby, name)
			}
		}
	}
}

// mightUse leaves a gang's constraint to its placement, because its members count for each other.
func (s *Scheduler) mightUse(c *class, n *Node) bool {
	return s.roomOn(c, n).passed() && (c.gang || c.allowedOn(n).passed())
}

// resort files every account again and wakes every class, after entitlements have changed.
func (s *Scheduler) resort(p *pool) {
	p.unsorted, p.gangIsNext, p.shapes.missed = false, false, 0
	for _, c := range slices.Collect(p.line().waiting) {
		s.wake(c)
	}
	p.line().resort()
	s.changed()
}

func (a *account) resort() {
	a.atLimit, a.atMasterLimit = 0, 0
	for _, child := range slices.Collect(a.children.All) {
		child.resort()
		child.refile()
	}
}
