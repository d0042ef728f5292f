package scheduler

import (
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Allocation is the room of one container.
type Allocation struct {
	Owner any

	ask      *Ask
	class    *class
	node     *Node
	size     *vector // its class's, until it is resized
	gpus     []string
	serial   int64
	endsAt   record.Time // by its time limit; 0 if it has none
	deadline record.Time // of its warning; 0 if it has none
	resizeTo *vector
	slot     int32 // in node.running
	leaving  bool  // it is being stopped, or has been warned
	resizing bool  // it is in Scheduler.resizing
	won      bool  // its room was preempted for it
	lasting  bool  // a reservation has waited in vain for its end
	released bool
}

// Ask returns the ask that the allocation was granted for.
func (al *Allocation) Ask() *Ask { return al.ask }

// Node returns the node that it is on.
func (al *Allocation) Node() *Node { return al.node }

// GPUs returns the ids of its cards.
func (al *Allocation) GPUs() []string { return al.gpus }

// Resources returns its present size.
func (al *Allocation) Resources() resource.Amounts {
	return al.node.pool.scheduler.names.Amounts(al.size)
}

// Restore brings back an allocation after a load, without any check. A higher seq is younger.
func (s *Scheduler) Restore(k *Ask, n *Node, size resource.Amounts, gpus []string, seq int64, grantedAt record.Time) *Allocation {
	al := newAllocation(k, n, grantedAt)
	if v, _ := s.names.Vector(size); v != *al.size {
		al.size = new(v)
	}
	al.gpus, al.serial = gpus, seq
	s.serial = max(s.serial, seq)
	al.book()
	al.charge(1)
	al.class.refile()
	if !n.open {
		n.recount()
	}
	s.changed()
	return al
}

// Release frees an allocation's room. Releasing it again does nothing.
func (s *Scheduler) Release(al *Allocation) {
	if al.released {
		return
	}
	s.turnover.noteEnding(s.now)
	s.withdrawWarning(al)
	al.setLeaving(false)
	al.released, al.resizeTo = true, nil
	al.unbook()
	al.charge(-1)
	s.afterShrinking(al)
	for _, tag := range al.class.tags {
		s.wakeAll(&tag.onFall)
		s.wakeAll(&tag.all.onFall)
	}
}

// afterShrinking wakes all that waited for what the allocation has given up.
func (s *Scheduler) afterShrinking(al *Allocation) {
	c, n := al.class, al.node
	if al.lasting {
		s.forgetLasting(al)
	}
	for a := c.account.parent; a != nil; a = a.parent {
		s.liftLimit(a)
	}
	c.refile()
	if c.master {
		s.liftMasterLimit(c.pool)
		s.wakeAll(&c.pool.reserveWait)
	}
	// Entitlements follow a draining node once, when it is empty, rather than at every release.
	if !n.open && len(n.running) == 0 {
		n.recount()
	}
	n.gainedRoom()
}

// MarkLeaving says that an allocation is being stopped. Its room will come free, so it is no victim.
func (s *Scheduler) MarkLeaving(al *Allocation) {
	if !al.released {
		s.withdrawWarning(al)
		al.setLeaving(true)
		al.resizeTo = nil
		if al.node.warned > 0 {
			s.preemptor.toReview = append(s.preemptor.toReview, al.node)
		}
	}
}

func newAllocation(k *Ask, n *Node, now record.Time) *Allocation {
	al := &Allocation{ask: k, class: k.class, node: n, size: &k.class.size}
	if limit := k.class.timeLimit; limit > 0 {
		al.endsAt = now.Add(limit)
	}
	return al
}

// book puts the allocation on its node.
func (al *Allocation) book() {
	n := al.node
	al.slot = int32(len(n.running))
	n.running = append(n.running, al)
	al.occupy(1)
}

func (al *Allocation) unbook() {
	n := al.node
	end := len(n.running) - 1
	last := n.running[end]
	n.running[al.slot], last.slot = last, al.slot
	n.running[end], n.running = nil, n.running[:end]
	al.occupy(-1)
}

// occupy adds the allocation to its node's totals, or with sign -1 takes it away.
func (al *Allocation) occupy(sign int) {
	n := al.node
	n.used.AddTimes(al.size, sign)
	if al.class.master {
		n.masters.AddTimes(al.size, sign)
	}
	if al.endsAt != 0 {
		n.timed += sign
	}
	for _, id := range al.gpus {
		n.cards.find(id).used += int64(sign) * perCard(al.size)
	}
	al.class.countTags(n, sign)
	n.refresh()
}

// charge adds the allocation to its accounts, or with sign -1 takes it away.
// Either way they go to the back of their equals, so the caller files its class again.
func (al *Allocation) charge(sign int) {
	var amount vector
	amount.AddTimes(al.size, sign)
	c := al.class
	c.running += sign
	if c.master {
		c.pool.scheduler.deadlocks.count(al, sign)
	}
	c.turn = c.pool.scheduler.nextSerial()
	for a := c.account; a != nil; a = a.parent {
		a.turn = c.turn
		a.used.Add(&amount)
		if al.won {
			a.won.Add(&amount)
		}
		if c.master {
			a.masters.Add(&amount)
			a.masterCount += sign
		} else {
			a.taskCount += sign
		}
	}
}

func (al *Allocation) setLeaving(leaving bool) {
	if al.leaving == leaving {
		return
	}
	sign := -1
	al.leaving = leaving
	if leaving {
		sign = 1
	}
	al.node.pool.scheduler.offers.changed = true
	al.node.leaving.AddTimes(al.size, sign)
	for _, id := range al.gpus {
		al.node.cards.find(id).leaving += int64(sign) * perCard(al.size)
	}
	for a := al.class.account; a != nil; a = a.parent {
		a.leaving.AddTimes(al.size, sign)
	}
}
