package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
	"github.com/bobbin-cluster/bobbin/core/scheduler/preemption"
)

// A master may wait for its tasks for ever, so masters must never keep room without which those cannot run.
// They are packed onto few nodes, and a new one lets a task go first that it would shut out. But nobody knows
// the size of a task before its master asks, so masters that start together can still leave no room for the
// tasks of any of them. The oldest application then gets the room of the youngest masters. Those come back
// one at a time, or they would be in each other's way again at once.

const (
	maxMasterHosts = 64
	maxProtected   = 16          // the first tasks in line, which no new master may shut out
	headStart      = time.Minute // that one application has before the next master that was taken back returns
)

// masterHostFor returns a node that already has masters, in place of one that has none, if there is one of its kind.
func (p *partition) masterHostFor(instead *Node, takes func(*Node) bool) *Node {
	for _, n := range slices.Backward(p.masterHosts) {
		if instead.Masters == (vector{}) && n.HasCustom == instead.HasCustom && n.Masters != (vector{}) && takes(n) {
			return n
		}
	}
	return instead
}

func (p *partition) noteMasterHost(n *Node) {
	if !slices.Contains(p.masterHosts, n) {
		p.masterHosts = append(p.masterHosts[max(0, len(p.masterHosts)+1-maxMasterHosts):], n)
	}
}

// shutOutBy returns a waiting class that could never be placed if the master that is placed were granted, or nil.
func (s *Scheduler) shutOutBy(master *ledger.Class) *ledger.Class {
	if !master.Master || len(master.Partition.Reservations) >= maxReservations {
		return nil
	}
	p, al := s.waker.of(master.Partition), s.placed[0]
	var tasks []*ledger.Class
	p.Line().WaitingWith(ledger.ReadyBits&^p.shapes.ofMasters|ledger.BlockedBit, func(c *ledger.Class) bool {
		tasks = append(tasks, c)
		return len(tasks) < maxProtected
	})
	for _, c := range tasks {
		if c.Master || c.App == master.App || c.App.Priority() < master.App.Priority() || !losesSlotTo(c, al) || s.view.CouldEverBePlaced(c) {
			continue
		}
		al.Unplace()
		possible := s.view.CouldEverBePlaced(c)
		al.Place()
		if possible {
			return c
		}
	}
	return nil
}

// losesSlotTo is a quick test that a placed master leaves room on its node for fewer of the class's containers.
func losesSlotTo(c *ledger.Class, master *Allocation) bool {
	with := checks.Freeable(c, master.Node())
	without := with
	without.Add(master.Size)
	return c.SlotsIn(with) < c.SlotsIn(without)
}

// letAhead gives a class the turn of a master that would shut it out. It is granted, reserves or is parked.
func (s *Scheduler) letAhead(c *ledger.Class) {
	if s.try(c).Passed() {
		s.grant(c)
		return
	}
	s.reserveOrPark(c)
	if c.Parking.Shown&ledger.BlockedBit != 0 {
		s.parkUntilReservable(c) // one that must wait for other reservations to end would be found again and again
	}
}

func (s *Scheduler) mayDeadlock() bool { return len(s.ledger.Masters) > 1 && s.anythingWaits() }

func (s *Scheduler) nextDeadlockCheck() (next record.Time) {
	if s.mayDeadlock() {
		next = s.waker.next(deadlocks)
	}
	return record.Earlier(next, s.ledger.Pending.HeadStartUntil)
}

// breakDeadlock takes back stalled masters, if that alone lets another stalled application start.
func (s *Scheduler) breakDeadlock() {
	if !s.mayDeadlock() || !s.waker.begin(deadlocks) {
		return
	}
	s.waker.pause(deadlocks, planInterval)
	pre := &s.preemptor
	stalled, start := s.stalledMasters(), pre.skipStalled
	pre.skipStalled, pre.Visits = 0, 0
	if start > 0 {
		s.waker.repeat(deadlocks)
	}
	for i := start; i < len(stalled) && len(stalled) > 1; i++ {
		if pre.Visits >= preemption.MaxVisits {
			pre.skipStalled = i
			s.waker.repeat(deadlocks)
			return
		}
		for _, c := range stalled[i].Class.App.WaitingClasses() {
			if victims := pre.Plan(s.view, c, stalled); c.Reservation != nil {
				s.takeBack(victims, c.App)
				return
			}
		}
	}
}

// stalledMasters returns those of stalled applications: the highest priority first, then the oldest.
func (s *Scheduler) stalledMasters() (stalled []*Allocation) {
	// Sorted in place, they stay nearly in order, which makes the next sort quick.
	slices.SortFunc(s.ledger.Masters, func(a, b *Allocation) int {
		return cmp.Or(ledger.CompareAge(a.Class.App, b.Class.App), cmp.Compare(a.Serial, b.Serial))
	})
	stalls := s.view.Stalls()
	for _, al := range s.ledger.Masters {
		if !al.Releasing && stalls.Has(al.Class.App) {
			stalled = append(stalled, al)
		}
	}
	s.waker.repeatAt(deadlocks, stalls.ChangesAt)
	return stalled
}

func (s *Scheduler) takeBack(masters []*Allocation, first *App) {
	for _, al := range masters {
		s.setPending(al.Class.App, true)
		s.backOff(al.Class.App) // or its next master could preempt the tasks that this one made room for, again and again
	}
	s.mayStartApps, s.round.Preempted = true, append(s.round.Preempted, masters...)
	s.ledger.Pending.HeadStart, s.ledger.Pending.HeadStartUntil = first, s.ledger.Now.Add(headStart)
}

// bringBackMaster passes the head start on, once it is over or its application has ended.
func (s *Scheduler) bringBackMaster() {
	p := &s.ledger.Pending
	if p.HeadStart == nil || p.HeadStart.State != ledger.Removed && s.ledger.Now < p.HeadStartUntil {
		return
	}
	p.HeadStart, p.HeadStartUntil = nil, 0
	for group := range p.Groups.All {
		if a := group.First(); a.TakenBack() {
			s.setPending(a, false)
			p.HeadStart, p.HeadStartUntil = a, s.ledger.Now.Add(headStart)
			return
		}
	}
}
