package scheduler

import (
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// Rehearse says what would keep a managed master, if there is one, and then an ask from starting now.
// The requests are normalized, and the application is admitted only for this: remove it afterwards.
func (s *Scheduler) Rehearse(a *App, master *record.Request, r record.Request, count int, asking Inquiry) explain.Explanation {
	want := func(r record.Request, count int, forMaster bool) *class {
		k := s.AddAsk(a, r, forMaster)
		s.SetWaiting(k, count)
		return k.class
	}
	c := want(r, max(1, count), false)
	var m *class
	if master != nil {
		m = want(*master, 1, true)
	}
	q := s.inquire(asking)
	if m != nil {
		if w, starts := q.rehearse(m); !starts {
			// What is sure to stop the tasks says more than what only may stop the master.
			if own, starts := q.rehearse(c); own.Verdict == explain.Never || (!starts && w.Cause.Code == codeOthersFirst) {
				w = own
			}
			w.Remedy = nil // one that starts only the master would mislead
			return explain.OfWaits([]explain.Wait{w})
		}
		defer q.seat(m, c)()
	}
	if w, starts := q.rehearse(c); !starts {
		return explain.OfWaits([]explain.Wait{w})
	}
	return explain.Of(explain.NotWaiting, explain.Because("would_start", "it would start now, in %s", a.queue.path))
}

const codeOthersFirst = "others_first"

func (q *inquiry) rehearse(c *class) (w explain.Wait, starts bool) {
	w = q.wait(c, true)
	if w.Cause.Code != codeNextRound {
		return w, false
	}
	w.Ahead = rivals(c, q.ahead(c, obstacle{}))
	w.Cause = explain.Because(codeOthersFirst, "there is room for %s, but those that wait already may reserve it", c.noun())
	return w, q.wouldStart(c, c, nil)
}

// seat counts a master in, where it takes no room that its tasks need if there is such a node, until leave is called.
func (q *inquiry) seat(m, tasks *class) (leave func()) {
	var seat *Node
	for n := range q.allNodes {
		if !q.takes(m, n) {
			continue
		}
		seat = n
		if tasks.slotsIn(new(n.free.Beyond(&m.size))) == tasks.slotsIn(&n.free) && tasks.slotsIn(new(n.capacity.Beyond(&m.size))) == tasks.slotsIn(&n.capacity) {
			break
		}
	}
	al, own := newAllocation(m.first, seat, q.now), m.account
	q.SetWaiting(m.first, 0)
	count := func(sign int) {
		own.addToAncestors(-1)
		own.used.AddTimes(&m.size, sign)
		own.masters.AddTimes(&m.size, sign)
		own.masterCount += sign
		own.addToAncestors(1)
	}
	al.book()
	count(1)
	return func() {
		count(-1)
		al.unbook()
	}
}
