package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
	"github.com/bobbin-cluster/bobbin/core/scheduler/preemption"
)

// Planning may look at every container, so it runs seldom, and a slice at a time.
const (
	planInterval       = time.Second
	planVisitsPerMilli = 500  // paces the slices of one pass
	maxPreemptors      = 32   // classes of one queue that one pass plans for
	maxClassesSifted   = 1024 // to find those
)

// Warning says that an allocation will be preempted, unless it ends or is reprieved first.
type Warning struct {
	Allocation *Allocation
	Deadline   record.Time
}

func (w Warning) isWithdrawn() bool { return w.Allocation.Deadline != w.Deadline }

// preemptor is the state of preemption. Package preemption chooses the victims, and this says when.
//
// A container is warned only while a preempting reservation on its node needs its room. Whenever room comes
// free there, and once more when its grace is over, that is reviewed. So only what is still needed is stopped.
type preemptor struct {
	preemption.Planner
	isConfigured bool
	skip         int       // classes that the earlier slices of this pass have dealt with
	skipStalled  int       // the same for stalled masters
	warnings     []Warning // by deadline; those withdrawn are dropped when they come first
	toReview     []*Node
}

func (pre *preemptor) reviewLater(n *Node) {
	if n.Warned > 0 && (len(pre.toReview) == 0 || pre.toReview[len(pre.toReview)-1] != n) {
		pre.toReview = append(pre.toReview, n)
	}
}

func (s *Scheduler) preempt() {
	pre, now := &s.preemptor, s.ledger.Now
	for i := 0; i < len(pre.warnings) && pre.warnings[i].Deadline <= now; i++ {
		if w := pre.warnings[i]; !w.isWithdrawn() {
			pre.reviewLater(w.Allocation.Node())
		}
	}
	for len(pre.toReview) > 0 {
		nodes := pre.toReview
		pre.toReview = nil
		slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Serial, b.Serial) })
		for _, n := range slices.Compact(nodes) {
			s.reviewWarnings(n)
		}
	}
	for len(pre.warnings) > 0 && (pre.warnings[0].Deadline <= now || pre.warnings[0].isWithdrawn()) {
		if al := pre.warnings[0].Allocation; !pre.warnings[0].isWithdrawn() {
			al.SetDeadline(0)
			if al.Reclaimed {
				s.backOff(al.Class.App)
			}
			s.round.Preempted = append(s.round.Preempted, al)
		}
		pre.warnings[0], pre.warnings = Warning{}, pre.warnings[1:]
	}
	// One round never both reprieves and warns, so the caller may take its lists in any order.
	if len(s.round.Reprieved) > 0 {
		s.waker.pause(preemptions, time.Millisecond)
	}
	if pre.isConfigured && s.anythingWaits() && !s.HasWork() && s.waker.begin(preemptions) {
		s.planSlice()
	}
}

// reviewWarnings gives up the plans that would no longer work on a node, and reprieves the victims that no plan needs, oldest first.
func (s *Scheduler) reviewWarnings(n *Node) {
	for _, part := range slices.Clone(n.Reservations) {
		if part.Reservation.Preempting && !preemption.WillFit(s.view, part) {
			s.endReservation(part.Reservation)
		}
	}
	warned := slices.DeleteFunc(slices.Clone(n.Running), func(al *Allocation) bool { return al.Deadline == 0 })
	slices.SortFunc(warned, func(a, b *Allocation) int { return cmp.Compare(a.Serial, b.Serial) })
	for _, al := range warned {
		al.SetReleasing(false)
		if !preemption.AllWillFit(s.view, n) {
			al.SetReleasing(true)
			continue
		}
		al.SetDeadline(0)
		s.round.Reprieved = append(s.round.Reprieved, al)
		s.waker.note(releasingChanged)
	}
}

// backOff keeps an application that loses what it had reclaimed from preempting for a while, twice as long
// each time. Rights at different levels of the tree can chase each other in a circle; this ends it.
func (s *Scheduler) backOff(a *App) {
	const longest = 24 * time.Hour
	a.Backoff = min(2*max(a.Backoff, s.ledger.Config.Preemption.Grace, planInterval), longest)
	a.BackoffUntil = s.ledger.Now.Add(a.Backoff)
}

func (s *Scheduler) anythingWaits() bool {
	return slices.ContainsFunc(s.ledger.Partitions, func(p *ledger.Partition) bool { return p.Line().Mask() != 0 })
}

func (s *Scheduler) nextPreemption() (next record.Time) {
	if s.preemptor.isConfigured && s.anythingWaits() {
		next = s.waker.next(preemptions)
	}
	if warnings := s.preemptor.warnings; len(warnings) > 0 {
		next = record.Earlier(next, max(warnings[0].Deadline, s.ledger.Now+1))
	}
	return next
}

// planSlice makes one slice of a pass over all that may preempt.
func (s *Scheduler) planSlice() {
	pre, now := &s.preemptor, s.ledger.Now
	var classes []*ledger.Class
	for _, p := range s.ledger.Partitions {
		if p.Line().Mask() != 0 {
			p.ShareFairly()
			classes = s.appendPreemptors(classes, p.Root)
		}
	}
	start := pre.skip
	pre.skip, pre.Visits = 0, 0
	if start >= len(classes) {
		start = 0
	}
	if start > 0 {
		s.waker.repeat(preemptions) // those that were skipped may have a right by the end of the pass
	}
	for i, c := range classes[start:] {
		if pre.Visits >= preemption.MaxVisits {
			pre.skip = start + i
			s.waker.repeat(preemptions)
			s.waker.pause(preemptions, min(planInterval, time.Duration(pre.Visits/planVisitsPerMilli)*time.Millisecond))
			return
		}
		if preemption.MayPreempt(s.view, c) { // the plans before it may have used up its right
			for _, al := range pre.Plan(s.view, c, nil) {
				w := Warning{al, max(now.Add(s.ledger.Config.Preemption.Grace), now+1)}
				al.SetDeadline(w.Deadline)
				pre.warnings, s.round.Warned = append(pre.warnings, w), append(s.round.Warned, w)
			}
		}
		if c.IsPreempting() {
			s.waker.repeat(preemptions) // it leaves a place in the next pass
		}
	}
	s.waker.pause(preemptions, planInterval)
}

// appendPreemptors lists the first classes of every queue that may preempt now, the neediest queue first.
func (s *Scheduler) appendPreemptors(list []*ledger.Class, a *ledger.Account) []*ledger.Class {
	listed, sifted := 0, 0
	for child := range a.Children.All {
		if child.Kind == ledger.QueueAccount {
			list = s.appendPreemptors(list, child)
			continue
		}
		for c := range waitingWithin(child, preemption.MostOwed(child)) {
			if listed == maxPreemptors || sifted == maxClassesSifted {
				break
			}
			sifted++
			if s.isWorthPlanning(c) {
				list, listed = append(list, c), listed+1
			}
		}
	}
	return list
}

// isWorthPlanning has the search repeated later, if it is only too early for the class.
func (s *Scheduler) isWorthPlanning(c *ledger.Class) bool {
	if c.IsPreempting() || !c.Size.Fits(c.Partition.Nodes.Largest()) || !preemption.MayPreempt(s.view, c) || !preemption.MightFindVictims(c) {
		return false
	}
	from := max(c.First.Since.Add(s.ledger.Config.Preemption.After), c.App.BackoffUntil)
	if s.view.IsDelayed(c) {
		from = max(from, s.view.RelaxesAt(c))
	}
	if s.ledger.Now < from {
		s.waker.repeatAt(preemptions, from)
	}
	return s.ledger.Now >= from
}
