package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// Nobody knows the size of a task before its master asks, so masters that start together can leave
// no room for the tasks of any of them. The oldest application then gets the room of the youngest
// masters. Those come back one at a time, or they would be in each other's way again at once.

// headStart is how long one application may run before the next master that was taken back returns.
const headStart = time.Minute

// deadlocks is the state of the search for masters that wait for each other.
type deadlocks struct {
	lookout
	masters map[*Allocation]struct{} // all that run
	skip    int                      // stalled masters that the last search dealt with before its budget ran out
	ahead   *App                     // has the head start
	until   record.Time
}

func (d *deadlocks) count(master *Allocation, sign int) {
	if sign > 0 {
		d.masters[master] = struct{}{}
	} else {
		delete(d.masters, master)
	}
}

// TakenBack reports whether the application is held because its master was in the way of another's tasks.
func (a *App) TakenBack() bool { return a.takenBack }

func (s *Scheduler) mayDeadlock() bool {
	return len(s.deadlocks.masters) > 1 && s.anythingWaits()
}

func (s *Scheduler) nextDeadlockCheck() (next record.Time) {
	if s.mayDeadlock() {
		next = s.deadlocks.next(s.now)
	}
	return earlier(next, s.deadlocks.until)
}

// breakDeadlock takes back stalled masters, if that alone lets another stalled application start.
func (s *Scheduler) breakDeadlock() {
	d := &s.deadlocks
	if !s.mayDeadlock() || !d.begin(s.now) {
		return
	}
	d.notBefore = s.now.Add(planInterval)
	stalled, start := s.stalledMasters(), d.skip
	d.skip, d.changed = 0, start > 0
	if len(stalled) < 2 {
		return
	}
	for i, visits := start, 0; i < len(stalled); i++ {
		if visits >= maxPlanVisits {
			d.skip, d.changed = i, true
			return
		}
		for _, c := range stalled[i].class.app.waitingClasses() {
			p := planner{Scheduler: s, class: c, stalled: stalled}
			if victims := p.plan(); c.reservation != nil {
				s.takeBack(victims)
				d.ahead, d.until, d.changed = c.app, s.now.Add(headStart), true
				return
			}
			visits += p.visits
		}
	}
}

// stalledMasters returns those of stalled applications: the highest priority first, then the oldest.
func (s *Scheduler) stalledMasters() []*Allocation {
	var idle []*Allocation
	for al := range s.deadlocks.masters {
		if !al.leaving && al.class.app.onlyWaits() {
			idle = append(idle, al)
		}
	}
	slices.SortFunc(idle, func(a, b *Allocation) int { return compareAge(a.class.app, b.class.app) })
	stalls := stallFinder{scheduler: s}
	idle = slices.DeleteFunc(idle, func(al *Allocation) bool { return !stalls.isStalled(al.class.app) })
	s.deadlocks.againAt = stalls.changesAt
	return idle
}

func (s *Scheduler) takeBack(masters []*Allocation) {
	for _, al := range masters {
		a := al.class.app
		a.takenBack = true
		a.queue.count(a.user, 0, -1)
		for _, own := range a.accounts {
			own.refresh()
		}
		s.hold(a)
		s.calm(a) // or its next master could preempt the tasks that this one made room for, again and again
	}
	s.held.mayStart = true
	s.round.Preempted = append(s.round.Preempted, masters...)
}

// bringBackMaster passes the head start on, once it is over or its application has ended.
func (s *Scheduler) bringBackMaster() {
	d := &s.deadlocks
	if d.ahead == nil || d.ahead.state != appRemoved && s.now < d.until {
		return
	}
	d.ahead, d.until = nil, 0
	for line := range s.held.lines.All {
		if line.takenBack {
			a := line.first()
			a.takenBack = false
			s.hold(a)
			d.ahead, d.until = a, s.now.Add(headStart)
			return
		}
	}
}
