package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// The bounds on the search for a remedy.
const (
	maxQueuesTried = 16
	maxThreats     = 32
)

// remedy returns the smallest change with which the class would be granted in the next round, or nil.
func (q *inquiry) remedy(c *class) *explain.Remedy {
	if _, complete := q.inLine(); !complete || c.impossible || c.countsTags() || c.reservation != nil && c.reservation.forced {
		return nil
	}
	for _, try := range [...]func(*class) *explain.Remedy{q.anywhere, q.briefly, q.sooner, q.elsewhere, q.fewer, q.smaller, q.unconstrained} {
		if remedy := try(c); remedy != nil {
			return remedy
		}
	}
	return nil
}

// instead tries a changed ask in the place of the class.
func (q *inquiry) instead(c *class, r record.Request, count int, summary string) *explain.Remedy {
	normal, err := q.Normalize(c.app, r, count, c.master)
	if err != nil || !normal.Resources.Equal(r.Resources) || normal.Placement.Partition != c.pool.name {
		return nil
	}
	ghost := *c
	ghost.size, _ = q.names.Vector(r.Resources)
	ghost.waiting, ghost.timeLimit, ghost.placement = count, r.TimeLimit, r.Placement
	ghost.local = len(r.Placement.Nodes)+len(r.Placement.Racks) > 0
	ghost.first, ghost.turn = &Ask{since: q.now}, q.serial+1
	if r.Placement.Constraint == nil {
		ghost.rule = nil
	}
	if !q.wouldStart(&ghost, c, nil) {
		return nil
	}
	return &explain.Remedy{Summary: summary, Request: &r, Count: count}
}

func (q *inquiry) anywhere(c *class) *explain.Remedy {
	if !q.isConfined(c) {
		return nil
	}
	r := q.request(c)
	r.Placement.Strict, r.Placement.RelaxAfter = false, new(time.Duration)
	return q.instead(c, r, c.waiting, "let it run on any node")
}

func (q *inquiry) unconstrained(c *class) *explain.Remedy {
	if c.rule == nil {
		return nil
	}
	r := q.request(c)
	r.Placement.Constraint = nil
	return q.instead(c, r, c.waiting, "drop its constraint")
}

// briefly looks for a time limit with which the class could use reserved room and be gone in time.
func (q *inquiry) briefly(c *class) *explain.Remedy {
	var latest record.Time
	for _, r := range c.pool.reservations {
		if r.class != c && r.startsBy != unknownTime {
			latest = max(latest, r.startsBy)
		}
	}
	// The minute that is left over is for the user to act in.
	r := q.request(c)
	if r.TimeLimit = (latest.Sub(q.now) - time.Minute).Truncate(time.Minute); latest == 0 || r.TimeLimit <= 0 {
		return nil
	}
	return q.instead(c, r, c.waiting, "give it a time limit of "+roughly(r.TimeLimit))
}

func (q *inquiry) fewer(c *class) *explain.Remedy {
	if c.batch() == 1 {
		return nil
	}
	count := min(q.slotsNow(c, func(*Node) bool { return true }), c.slotsIn(new(q.roomBelowLimits(c))))
	if count == 0 || count == c.waiting {
		return nil
	}
	return q.instead(c, q.request(c), count, fmt.Sprintf("ask for a gang of %d", count))
}

// smaller cuts the class's size down to the limits, and to the node that has the most of it.
func (q *inquiry) smaller(c *class) *explain.Remedy {
	if c.batch() > 1 {
		return nil
	}
	allowed, t := q.roomBelowLimits(c), q.probe(c)
	allowed.LowerTo(&c.size)
	var best vector
	least := 1.0
	for n := range q.allNodes {
		room := q.roomFor(c, n)
		room.LowerTo(&allowed)
		lacking := c.size.Beyond(&room)
		if share := lacking.Share(&c.size); share < least && t.admits(n).passed() {
			best, least = room, share
		}
	}
	if least == 0 || least == 1 {
		return nil
	}
	summary := ""
	for d, name := range q.names {
		if best[d] == c.size[d] {
			continue
		}
		step := max(1, q.cfg.Allocation.Increment[name])
		if d >= resource.GPUDim && c.size[d] >= resource.Unit {
			step = resource.Unit
		}
		if best[d] -= best[d] % step; best[d] == 0 {
			return nil
		}
		summary += " and " + explain.Amount(name, best[d])
	}
	r := q.request(c)
	r.Resources = q.names.Amounts(&best)
	return q.instead(c, r, c.waiting, "ask for"+summary[len(" and"):])
}

// roomBelowLimits lowers the class's next grant until the limits pass it.
func (q *inquiry) roomBelowLimits(c *class) vector {
	room := c.size.Times(c.batch())
	ghost := *c
	for ghost.gang = false; ; {
		ghost.size = room
		o := q.limits(&ghost)
		if o.passed() {
			return room
		}
		room[o.dimension] = o.have
	}
}

// sooner looks for a priority with which the class could take room that is held for others.
func (q *inquiry) sooner(c *class) *explain.Remedy {
	a, priority := c.app, c.app.priority
	for _, r := range c.pool.reservations {
		if other := r.class.app; other != a {
			priority = max(priority, other.priority+1)
		}
	}
	if priority == a.priority || a.queue.checkPriority(priority, q.By) != nil || !q.wouldStartIn(c, a.queue, priority) {
		return nil
	}
	return &explain.Remedy{Summary: fmt.Sprintf("raise its priority to %d", priority), Priority: &priority}
}

func (q *inquiry) elsewhere(c *class) *explain.Remedy {
	a, tried := c.app, 0
	if !slices.ContainsFunc(c.sources(), func(p *pool) bool { return c.size.Fits(&p.free) }) {
		return nil
	}
	for to := range q.root.all {
		if to == a.queue || to.origin != configured || !to.takesApps() || *to.settings.DefaultPartition != *a.queue.settings.DefaultPartition ||
			q.checkMove(a, to, q.By) != nil || to.checkPriority(a.priority, q.By) != nil {
			continue
		}
		if q.wouldStartIn(c, to, a.priority) {
			return &explain.Remedy{Summary: "move it to " + to.path, Queue: to.path}
		}
		if tried++; tried == maxQueuesTried {
			break
		}
	}
	return nil
}

// wouldStartIn supposes for a moment that the class's application had this queue and priority.
func (q *inquiry) wouldStartIn(c *class, to *queue, priority int) bool {
	a := c.app
	var woken []*class // a running application that leaves a queue lets a held one start
	for other := range q.held.All {
		if a.state == appRunning && to != a.queue && len(woken) <= maxThreats {
			woken = append(woken, other.firstClasses(maxThreats)...)
		}
	}
	if len(woken) > maxThreats || slices.ContainsFunc(a.waitingClasses(), func(own *class) bool {
		return own.reservation != nil && (own != c || own.reservation.claimOn == nil && to != a.queue)
	}) {
		return false
	}
	from, was := a.queue, a.priority
	defer func() { a.queue, a.priority = from, was }()
	a.queue, a.priority = to, priority
	for _, own := range a.accounts {
		leaf := to.accounts[own.pool.number]
		user := leaf.users[a.user]
		if user == nil {
			user = q.newUser(leaf, a.user)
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
		q.slotsNow(c, func(*Node) bool { return true }) < c.batch() {
		return false
	}
	line, _ := q.inLine()
	if a.state != appRunning {
		woken = append(woken, a.firstClasses(maxRivals)...)
	}
	var threats []*class
	for _, other := range slices.Concat(line, woken) {
		if other != was && q.threatens(other, c) {
			if threats = append(threats, other); len(threats) > maxThreats {
				return false
			}
		}
	}
	return q.limitsLeaveRoom(c, threats) && q.slotsNow(c, func(n *Node) bool {
		return !slices.ContainsFunc(threats, func(other *class) bool { return other.covets(n) }) &&
			!slices.ContainsFunc(n.running, func(al *Allocation) bool { return al.resizeTo != nil })
	}) >= c.batch()
}

// threatens reports whether the other class might take or reserve something before c has its turn.
func (q *inquiry) threatens(other, c *class) bool {
	mayOvertake := c.master && !other.master && other.app.priority >= c.app.priority // if the master would shut it out
	if other.reservation == nil && other.pool == c.pool && !mayOvertake && compareTurns(other, c) > 0 {
		return false
	}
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
