package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// maxThreats bounds the classes that a trial reckons with. With more, it promises nothing.
const maxThreats = 32

// wouldStartIn supposes for a moment that the class's application had this queue and priority.
func (q *inquiry) wouldStartIn(c *class, to *queue, priority int) bool {
	a := c.app
	var woken []*class // a running application that leaves a queue lets a held one start
	if a.state == appRunning && to != a.queue {
		for line := range q.held.lines.All {
			for other := range line.apps.All {
				woken = append(woken, other.firstClasses(maxThreats)...)
				if len(woken) > maxThreats {
					return false
				}
			}
		}
	}
	if slices.ContainsFunc(a.waitingClasses(), func(own *class) bool {
		return own.reservation != nil && (own != c || own.reservation.claimOn == nil && to != a.queue)
	}) {
		return false
	}
	from, was := a.queue, a.priority
	defer func() { a.queue, a.priority = from, was }()
	a.queue, a.priority = to, priority
	for _, own := range a.accounts {
		user := q.userIn(to.accounts[own.pool.number], a.user)
		if user.members == 0 {
			user.serial, user.turn = q.serial+1, own.turn
		}
		defer own.countUnder(own.parent)
		own.countUnder(user)
	}
	return q.wouldStart(c, c, woken)
}

// countUnder moves an application's amounts to another user's account, and leaves the line as it is.
func (a *account) countUnder(user *account) {
	a.addToAncestors(-1)
	a.parent, a.queue = user, user.queue
	a.addToAncestors(1)
}

// wouldStart reports whether c, in the place of was, passes the round's checks with room that nobody can take first.
func (q *inquiry) wouldStart(c, was *class, woken []*class) bool {
	a := c.app
	if a.state != appRunning && !q.runningLimit(a, a.queue, nil).passed() || !q.limits(c).passed() ||
		q.slotsNow(c, anyNode) < c.batch() {
		return false
	}
	line, _ := q.inLine()
	if a.state != appRunning && !c.master {
		woken = append(woken, a.firstClasses(maxRivals)...)
	}
	others := slices.DeleteFunc(slices.Concat(line, woken), func(other *class) bool { return other == was })
	var threats []*class
	isBehind := surelyBehind(c, others)
	for _, other := range others {
		if !isBehind(other) && q.threatens(other, c) {
			// A tag can break a constraint from any node in the rack, and without taking room.
			threats = append(threats, other)
			if len(threats) > maxThreats || c.rule.hasTags() && len(other.tags) > 0 {
				return false
			}
		}
	}
	return q.limitsLeaveRoom(c, threats) && q.slotsNow(c, func(n *Node) bool {
		return !slices.ContainsFunc(threats, func(other *class) bool { return other.covets(n) }) &&
			!slices.ContainsFunc(n.running, func(al *Allocation) bool { return al.resizeTo != nil })
	}) >= c.batch()
}

// surelyBehind returns a test that a class gets no turn before c. Where age decides, a queue
// is as old as its next application, which may be any of those that are ahead of c inside it.
func surelyBehind(c *class, others []*class) func(*class) bool {
	latest := map[*account]index.Key{}
	for a := c.account; a.parent != nil; a = a.parent {
		latest[a] = a.key(c.account)
	}
	for _, other := range others {
		if other.pool != c.pool || other.app == c.app || compareTurns(other, c) > 0 {
			continue
		}
		mine, _ := fork(c.account, other.account)
		for a := mine.parent; a.parent != nil; a = a.parent {
			if key := a.key(other.account); new(latest[a]).Less(&key) {
				latest[a] = key
			}
		}
	}
	return func(other *class) bool {
		switch {
		case other.reservation != nil || other.pool != c.pool:
			return false
		case other.app == c.app:
			return compareTurns(other, c) > 0
		case c.master && !other.master && other.app.priority >= c.app.priority:
			return false // it goes first if the master would shut it out
		}
		mine, theirs := fork(c.account, other.account)
		return new(latest[mine]).Less(new(theirs.key(other.account)))
	}
}

// threatens reports whether the limits would let the other class take, reserve or claim something that c needs.
func (q *inquiry) threatens(other, c *class) bool {
	o := q.limits(other)
	return o.passed() || o.at.held != vector{} && o.cause != masterShare || o.cause != masterShare && o.have > 0 && c.account.isUnder(o.at)
}

// covets reports whether the class would take a node's room, or reserve it.
func (c *class) covets(n *Node) bool {
	room := n.free
	if r := c.reservation; r == nil || r.claimOn != nil {
		room = n.capacity.Beyond(&n.masters)
	}
	return c.size.Fits(&room) && slices.Contains(c.sources(), n.pool)
}

// limitsLeaveRoom reports whether c stays within its limits if the threats get all that they want.
func (q *inquiry) limitsLeaveRoom(c *class, threats []*class) bool {
	everything := resource.Everything()
	for a := c.account.parent; a != nil; a = a.parent {
		need, shared := c.size.Times(c.batch()), false
		for _, other := range threats {
			if c.master && other.master && other.pool == c.pool {
				return false
			}
			if other.account.isUnder(a) && (other.reservation == nil || other.reservation.claimOn != nil || other.pool != c.pool) {
				need.Add(new(other.size.Times(other.waiting)))
				need.LowerTo(&everything)
				shared = true
			}
		}
		if shared && a.limited && !q.maxLimit(c, a, &need).passed() {
			return false
		}
	}
	return true
}
