package scheduler

// A container with no time limit may never end. If none of those in a reservation's way ends between
// two reviews, they count as lasting: as with masters, nothing waits for their room. The reservation
// then moves or is given up. When one of them does end, the others are worth waiting for again.

// scheduleReview gives a class as long as it has already spent on this grant, so that tasks of any length are outwaited.
func (s *Scheduler) scheduleReview(r *reservation) {
	r.reviewAt = max(s.now+1, s.now.Add(max(s.cfg.Allocation.Patience, s.now.Sub(r.class.reservedAt))))
	s.nextReview = earlier(s.nextReview, r.reviewAt)
}

func (s *Scheduler) reviewReservations() {
	if s.nextReview == 0 || s.now < s.nextReview {
		return
	}
	s.nextReview = 0
	for _, p := range s.pools {
		for _, r := range p.reservations {
			if r.reviewAt != 0 && r.reviewAt <= s.now {
				s.reviewProgress(r)
				s.scheduleReview(r)
			}
			s.nextReview = earlier(s.nextReview, r.reviewAt)
		}
	}
}

func (s *Scheduler) reviewProgress(r *reservation) {
	if r.startsBy != unknownTime {
		return
	}
	blockers, before := r.blockers(), r.blockerCount
	r.blockerCount = len(blockers)
	if r.blockerCount != before {
		return
	}
	if r.claimOn != nil {
		r.claimOn.lasting = vector{}
	}
	for _, al := range blockers {
		al.lasting = true
		if r.claimOn != nil {
			r.claimOn.lasting.Add(al.size)
		} else {
			al.node.stalled = true
		}
	}
	s.wake(r.class)
}

// blockers returns the tasks with no time limit that have been in the reservation's way since it began.
func (r *reservation) blockers() (found []*Allocation) {
	c := r.class
	gather := func(n *Node) {
		for _, al := range n.running {
			if al.endsAt == 0 && al.serial < r.serial && !al.class.master && al.class != c &&
				(r.claimOn == nil || al.class.account.isUnder(r.claimOn)) {
				found = append(found, al)
			}
		}
	}
	for _, h := range r.holds {
		if need := footprint(c.size, h.count); !need.Fits(&h.node.free) {
			gather(h.node)
		}
	}
	if r.claimOn != nil {
		for _, p := range c.pool.sources {
			for _, n := range p.nodes {
				gather(n)
			}
		}
	}
	return found
}

// forgetLasting follows the end of a container that counted as lasting.
func (s *Scheduler) forgetLasting(ended *Allocation) {
	n := ended.node
	ended.lasting, n.stalled = false, false
	for a := ended.class.account.parent; a != nil; a = a.parent {
		a.lasting = vector{}
	}
	s.wakeAll(&n.pool.reserveWait)
	if n.pool.borrower != nil {
		s.wakeAll(&n.pool.borrower.reserveWait)
	}
}
