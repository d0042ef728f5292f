package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Planning may look at every container, so it runs seldom, and a slice at a time.
const (
	planInterval       = time.Second
	maxPlanVisits      = 50_000 // after which a slice begins no more plans
	planVisitsPerMilli = 500    // paces the slices of one pass
	maxClaimants       = 32     // classes of one queue that one pass plans for
	maxClassesSifted   = 1024   // to find those
)

// preemptor is the state of preemption. It plans first, holds the room for the class that it
// planned for, warns the victims, and stops only those that are still needed when their grace is over.
type preemptor struct {
	lookout
	wanted   bool      // the configuration has something to preempt for
	skip     int       // claimants that the earlier slices of this pass have dealt with
	cursor   int       // nodes that plans have priced
	warnings []Warning // by deadline; those withdrawn are dropped when they come first
	toReview []*Node
}

func preemptsAnywhere(q *config.Queue, above config.Inherited, guaranteed bool) bool {
	settings := q.Under(above)
	guaranteed = guaranteed || q.Guarantee != nil
	for _, e := range q.Partitions {
		guaranteed = guaranteed || e.Guarantee != nil
	}
	if q.IsLeaf() {
		return slices.ContainsFunc(*settings.PreemptFor, func(c config.Cause) bool { return guaranteed || c != config.ForGuarantee })
	}
	return q.OnDemand != nil && preemptsAnywhere(q.OnDemand, settings, guaranteed) ||
		slices.ContainsFunc(q.Queues, func(child *config.Queue) bool { return preemptsAnywhere(child, settings, guaranteed) })
}

func (s *Scheduler) preempt() {
	pre := &s.preemptor
	for _, w := range pre.warnings {
		if w.Deadline > s.now {
			break
		}
		if n := w.Allocation.node; !w.isWithdrawn() && (len(pre.toReview) == 0 || pre.toReview[len(pre.toReview)-1] != n) {
			pre.toReview = append(pre.toReview, n)
		}
	}
	s.reviewWarnings()
	for len(pre.warnings) > 0 && (pre.warnings[0].Deadline <= s.now || pre.warnings[0].isWithdrawn()) {
		if w := pre.warnings[0]; !w.isWithdrawn() {
			s.withdrawWarning(w.Allocation)
			if w.Allocation.won {
				s.calm(w.Allocation.class.app)
			}
			s.round.Preempted = append(s.round.Preempted, w.Allocation)
		}
		pre.warnings[0], pre.warnings = Warning{}, pre.warnings[1:]
	}
	// One round never both reprieves and warns, so the caller may take its lists in any order.
	if len(s.round.Reprieved) > 0 {
		pre.notBefore = max(pre.notBefore, s.now+1)
	}
	if s.mayPreempt() && !s.hasWork() && pre.begin(s.now) {
		s.planAll()
	}
}

// calm keeps an application that loses what it had won from preempting for a while, twice as long
// each time. Claims at different levels of the tree can chase each other in a circle; this ends it.
func (s *Scheduler) calm(a *App) {
	const longest = 24 * time.Hour
	a.calmFor = min(2*max(a.calmFor, s.cfg.Preemption.Grace, planInterval), longest)
	a.calmUntil = s.now.Add(a.calmFor)
}

func (w Warning) isWithdrawn() bool { return w.Allocation.deadline != w.Deadline }

func (s *Scheduler) mayPreempt() bool {
	return s.preemptor.wanted && s.anythingWaits()
}

func (s *Scheduler) anythingWaits() bool {
	return slices.ContainsFunc(s.pools, func(p *pool) bool { return p.line().mask() != 0 })
}

func (s *Scheduler) nextPreemption() (next record.Time) {
	pre := &s.preemptor
	if s.mayPreempt() {
		next = pre.next(s.now)
	}
	if len(pre.warnings) > 0 {
		next = earlier(next, max(pre.warnings[0].Deadline, s.now+1))
	}
	return next
}

// planAll makes one slice of a pass over all that may preempt.
func (s *Scheduler) planAll() {
	pre := &s.preemptor
	var claimants []*class
	for _, p := range s.pools {
		if p.line().mask() != 0 {
			s.shareFairly(p)
			claimants = s.appendClaimants(claimants, p.root)
		}
	}
	start, visits := pre.skip, 0
	if start >= len(claimants) {
		start = 0
	}
	// Those that were skipped may have a claim by the end of the pass, so another follows.
	pre.skip, pre.changed, pre.notBefore = 0, start > 0, s.now.Add(planInterval)
	for i, c := range claimants[start:] {
		if visits >= maxPlanVisits {
			pre.skip, pre.changed = start+i, true
			pre.notBefore = s.now.Add(min(planInterval, time.Duration(visits/planVisitsPerMilli)*time.Millisecond))
			return
		}
		if c.hasClaim() { // the plans before it may have used that up
			p := planner{Scheduler: s, class: c}
			for _, al := range p.plan() {
				s.warn(al)
			}
			visits += p.visits
			pre.changed = pre.changed || c.isPreempting() // it leaves a place among the next pass's claimants
		}
	}
}

// appendClaimants lists the first classes of every queue that may preempt now, the neediest queue first.
func (s *Scheduler) appendClaimants(list []*class, a *account) []*class {
	listed, sifted := 0, 0
	for child := range a.children.All {
		if child.kind == queueAccount {
			list = s.appendClaimants(list, child)
			continue
		}
		for c := range child.waiting {
			if listed == maxClaimants || sifted == maxClassesSifted {
				break
			}
			sifted++
			if s.isClaimant(c) {
				list = append(list, c)
				listed++
			}
		}
	}
	return list
}

// isClaimant reports whether a plan for the class is worth trying now. If it is only too early, it sets the alarm.
func (s *Scheduler) isClaimant(c *class) bool {
	if c.isPreempting() || !c.size.Fits(c.pool.largestNode()) || !c.hasClaim() || !c.mightFindVictims() {
		return false
	}
	from := max(c.first.since.Add(s.cfg.Preemption.After), c.app.calmUntil)
	if c.local && !c.placement.Strict {
		from = max(from, s.relaxesAt(c))
	}
	if s.now < from {
		s.preemptor.againAt = earlier(s.preemptor.againAt, from)
	}
	return s.now >= from
}

func (c *class) isPreempting() bool { return c.reservation != nil && c.reservation.forced }

func (s *Scheduler) warn(al *Allocation) {
	w := Warning{al, max(s.now.Add(s.cfg.Preemption.Grace), s.now+1)}
	al.deadline = w.Deadline
	al.node.warned++
	s.preemptor.warnings = append(s.preemptor.warnings, w)
	s.round.Warned = append(s.round.Warned, w)
}

// withdrawWarning leaves the allocation marked as leaving.
func (s *Scheduler) withdrawWarning(al *Allocation) {
	if al.deadline != 0 {
		al.deadline = 0
		al.node.warned--
	}
}

// reviewWarnings gives up the plans that would no longer work, and reprieves the victims that no plan needs, oldest first.
func (s *Scheduler) reviewWarnings() {
	pre := &s.preemptor
	for len(pre.toReview) > 0 {
		nodes := pre.toReview
		pre.toReview = nil
		slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) })
		for _, n := range slices.Compact(nodes) {
			s.review(n)
		}
	}
}

func (s *Scheduler) review(n *Node) {
	for _, h := range slices.Clone(n.holds) {
		if h.reservation.forced && !h.willFit() {
			s.endReservation(h.reservation)
		}
	}
	warned := slices.DeleteFunc(slices.Clone(n.running), func(al *Allocation) bool { return al.deadline == 0 })
	slices.SortFunc(warned, func(a, b *Allocation) int { return cmp.Compare(a.serial, b.serial) })
	for _, al := range warned {
		al.setLeaving(false)
		if slices.ContainsFunc(n.holds, func(h *hold) bool { return h.reservation.forced && !h.willFit() }) {
			al.setLeaving(true)
			continue
		}
		s.withdrawWarning(al)
		s.round.Reprieved = append(s.round.Reprieved, al)
	}
}

// willFit reports whether a forced reservation's class will be granted once all that is leaving has left.
// It is asked at every release, so it checks only the first holds; the others come up as those are used.
func (s *Scheduler) willFit(r *reservation) bool {
	const maxHoldsChecked = 64
	if slices.ContainsFunc(r.holds[:min(len(r.holds), maxHoldsChecked)], func(h *hold) bool { return !h.willFit() }) {
		return false
	}
	waits := slices.ContainsFunc(r.holds, func(h *hold) bool { return h.node.leaving != vector{} })
	return waits || r.class.pool.root.leaving != vector{} && !s.limits(r.class).passed()
}

func (h *hold) willFit() bool {
	c, n := h.reservation.class, h.node
	room := n.roomOnceLeft(h)
	if !h.room.Fits(&room) || !c.allowedOn(n).passed() || c.master && !c.masterLimit(&c.size, 0).passed() {
		return false
	}
	for a := c.account.parent; a != nil; a = a.parent {
		if !a.limited || c.isExemptFrom(a) && a.promised == c.size {
			continue
		}
		over := a.usage().Beyond(&a.max)
		if over.LowerTo(&c.size); over != (vector{}) {
			return false
		}
	}
	return true
}

// roomOnceLeft returns the room that a node will have when all that is leaving has left, less what
// forced reservations hold there, but for one. It is negative where they hold too much.
func (n *Node) roomOnceLeft(except *hold) vector {
	room := n.capacity
	room.Sub(&n.used)
	room.Add(&n.leaving)
	room[resource.GPUDim] = min(room[resource.GPUDim], n.cards.room(true))
	for _, h := range n.holds {
		if h != except && h.reservation.forced {
			room.Sub(&h.room)
		}
	}
	return room
}
