package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// Time limits say when a reservation will have its room. Until then, whatever will be gone in time may backfill it.

// refit works out again what the reservation must keep, and when it will start.
func (s *Scheduler) refit(r *ledger.Reservation) {
	before := r.StartsBy
	if r.Quota != nil {
		r.StartsBy = quotaFreeBy(r)
	} else if !r.Preempting {
		r.StartsBy = 0
	}
	for _, part := range r.Parts {
		room := *part.Need()
		if !r.Preempting {
			r.StartsBy = max(r.StartsBy, checks.FreeBy(part.Node, &room))
			room = room.Beyond(new(sureToCome(part.Node, &room)))
		}
		if was := part.Room; room != was {
			part.Room = room
			part.Node.Refresh()
			if !was.Fits(&room) {
				s.gainedRoom(part.Node)
			}
		}
	}
	if r.StartsBy != ledger.UnknownTime && (before == ledger.UnknownTime || r.StartsBy > before) {
		for _, part := range r.Parts {
			s.gainedRoom(part.Node) // for backfill
		}
		s.waker.usageFell(r.Class.Account, false)
	}
}

// sureToCome returns what need not be kept of the resources that are plentiful, because any container
// that frees a scarce one frees that much of them too. Waiting for a GPU keeps no cores idle.
func sureToCome(n *Node, need *vector) (sure vector) {
	scarce := need.Lacks(&n.Free)
	for d := range sure {
		if scarce >= 0 && need[d] <= n.Free[d] {
			sure[d] = need[d]
		}
	}
	for i := 0; i < len(n.Running) && sure != (vector{}); i++ {
		if size := n.Running[i].Size; size[scarce] > 0 {
			sure.LowerTo(size)
		}
	}
	return sure
}

// quotaFreeBy visits every node, so it is only for a gang, which keeps the most room idle.
func quotaFreeBy(r *ledger.Reservation) record.Time {
	if r.Count == 1 {
		return ledger.UnknownTime
	}
	a, seen := r.Quota, 0
	var timed []*Allocation
	for _, p := range a.Partition.Sources {
		for n := range p.Nodes.All {
			if seen += int(n.Timed); seen > checks.MaxTimed {
				return ledger.UnknownTime
			}
			for i := 0; n.Timed > 0 && i < len(n.Running); i++ {
				if al := n.Running[i]; al.EndsAt != 0 && al.Class.Account.IsUnder(a) {
					timed = append(timed, al)
				}
			}
		}
	}
	// What others have reserved is left out: they may have done so on the strength of this very answer.
	room := a.Max
	room.Sub(&a.Used)
	return checks.WhenFreed(&r.Charged, room, timed)
}

// A container with no time limit may never end. If none of those in a reservation's way ends between
// two reviews, they count as long-running: as with masters, nothing waits for their room. The reservation
// then moves or is given up. When one of them does end, the others are worth waiting for again.

// scheduleReview gives a class as long as it has already spent on this grant, so that tasks of any length are outwaited.
func (s *Scheduler) scheduleReview(r *ledger.Reservation) {
	now := s.ledger.Now
	r.ReviewAt = max(now+1, now.Add(max(s.ledger.Config.Allocation.Patience, now.Sub(r.Class.ReservedAt))))
	s.nextReview = record.Earlier(s.nextReview, r.ReviewAt)
}

func (s *Scheduler) reviewReservations() {
	if s.nextReview == 0 || s.ledger.Now < s.nextReview {
		return
	}
	s.nextReview = 0
	for _, p := range s.ledger.Partitions {
		for _, r := range p.Reservations {
			if r.ReviewAt != 0 && r.ReviewAt <= s.ledger.Now {
				s.reviewProgress(r)
				s.scheduleReview(r)
			}
			s.nextReview = record.Earlier(s.nextReview, r.ReviewAt)
		}
	}
}

func (s *Scheduler) reviewProgress(r *ledger.Reservation) {
	if r.StartsBy != ledger.UnknownTime {
		return
	}
	blockers, before := blockersOf(r), r.Blockers
	if r.Blockers = len(blockers); r.Blockers != before {
		return
	}
	var sum vector
	for _, al := range blockers {
		sum.Add(al.Size)
		al.LongRunning = true
		if r.Quota == nil {
			al.Node().HasLongRunning = true
		}
	}
	if r.Quota != nil {
		r.Quota.LongRunning = sum
	}
	s.waker.wake(r.Class)
}

// blockersOf returns the tasks with no time limit that have been in the reservation's way since it began.
func blockersOf(r *ledger.Reservation) (found []*Allocation) {
	for _, part := range r.Parts {
		if part.LacksRoom() {
			found = append(found, part.Node.Running...)
		}
	}
	if r.Quota != nil {
		for _, p := range r.Class.Partition.Sources {
			for n := range p.Nodes.All {
				found = append(found, n.Running...)
			}
		}
	}
	return slices.DeleteFunc(found, func(al *Allocation) bool {
		return al.EndsAt != 0 || al.Serial >= r.Serial || al.Class.Master || al.Class == r.Class || r.Quota != nil && !al.Class.Account.IsUnder(r.Quota)
	})
}

// forgetLongRunning follows the end of a container that counted as long-running.
func (s *Scheduler) forgetLongRunning(ended *Allocation) {
	n := ended.Node()
	ended.LongRunning, n.HasLongRunning = false, false
	for a := ended.Class.Account.Parent; a != nil; a = a.Parent {
		a.LongRunning = vector{}
	}
	s.waker.raise(reservableGrew, n.Partition)
	s.waker.raise(reservableGrew, n.Partition.Borrower)
}
