package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// Planning may look at every container, so it runs seldom, and a slice at a time.
const (
	planInterval       = time.Second
	maxPlanVisits      = 50_000 // after which a slice begins no more plans
	planVisitsPerMilli = 500    // paces the slices of one pass
	maxTakers          = 32     // classes of one queue that one pass plans for
	maxClassesSifted   = 1024   // to find those
)

// preemptor is the state of preemption. It plans first, holds the room for the class that it
// planned for, warns the victims, and stops only those that are still needed when their grace is over.
type preemptor struct {
	lookout
	wanted   bool      // the configuration has something to preempt for
	skip     int       // takers that the earlier slices of this pass have dealt with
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
	if s.mayNeedPass() && !s.HasWork() && pre.begin(s.now) {
		s.planAll()
	}
}

// calm keeps an application that loses what it had won from preempting for a while, twice as long
// each time. Rights at different levels of the tree can chase each other in a circle; this ends it.
func (s *Scheduler) calm(a *App) {
	const longest = 24 * time.Hour
	a.calmFor = min(2*max(a.calmFor, s.cfg.Preemption.Grace, planInterval), longest)
	a.calmUntil = s.now.Add(a.calmFor)
}

func (s *Scheduler) mayNeedPass() bool {
	return s.preemptor.wanted && s.anythingWaits()
}

func (s *Scheduler) anythingWaits() bool {
	return slices.ContainsFunc(s.pools, func(p *pool) bool { return p.line().mask() != 0 })
}

func (s *Scheduler) nextPreemption() (next record.Time) {
	pre := &s.preemptor
	if s.mayNeedPass() {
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
	var takers []*class
	for _, p := range s.pools {
		if p.line().mask() != 0 {
			s.shareFairly(p)
			takers = s.appendTakers(takers, p.root)
		}
	}
	start, visits := pre.skip, 0
	if start >= len(takers) {
		start = 0
	}
	// Those that were skipped may have a right by the end of the pass, so another follows.
	pre.skip, pre.changed, pre.notBefore = 0, start > 0, s.now.Add(planInterval)
	for i, c := range takers[start:] {
		if visits >= maxPlanVisits {
			pre.skip, pre.changed = start+i, true
			pre.notBefore = s.now.Add(min(planInterval, time.Duration(visits/planVisitsPerMilli)*time.Millisecond))
			return
		}
		if c.mayPreempt() { // the plans before it may have used up its right
			p := planner{Scheduler: s, class: c}
			for _, al := range p.plan() {
				s.warn(al)
			}
			visits += p.visits
			pre.changed = pre.changed || c.isPreempting() // it leaves a place among the next pass's takers
		}
	}
}

// appendTakers lists the first classes of every queue that may preempt now, the neediest queue first.
func (s *Scheduler) appendTakers(list []*class, a *account) []*class {
	listed, sifted := 0, 0
	for child := range a.children.All {
		if child.kind == queueAccount {
			list = s.appendTakers(list, child)
			continue
		}
		for c := range child.waiting {
			if listed == maxTakers || sifted == maxClassesSifted {
				break
			}
			sifted++
			if s.isTaker(c) {
				list = append(list, c)
				listed++
			}
		}
	}
	return list
}

// isTaker reports whether a plan for the class is worth trying now. If it is only too early, it sets the alarm.
func (s *Scheduler) isTaker(c *class) bool {
	if c.isPreempting() || !c.size.Fits(c.pool.largestNode()) || !c.mayPreempt() || !c.mightFindVictims() {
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
