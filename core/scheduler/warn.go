package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Warning says that an allocation will be preempted, unless it ends or is reprieved first.
type Warning struct {
	Allocation *Allocation
	Deadline   record.Time
}

func (w Warning) isWithdrawn() bool { return w.Allocation.deadline != w.Deadline }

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
			s.reviewWarningsOn(n)
		}
	}
}

func (s *Scheduler) reviewWarningsOn(n *Node) {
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
		over.LowerTo(&c.size)
		if over != (vector{}) {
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
