package scheduler

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Update moves an application to another queue, changes its priority, or does both or neither.
// An empty queue or a nil priority leaves that as it is. It is for the owner or an administrator.
// It refuses a move that would break a limit, or leave an ask unable ever to be granted.
func (s *Scheduler) Update(a *App, queue string, priority *int, by record.Caller) (err error) {
	if by.User != a.user && !a.queue.administeredBy(by) {
		return refusal.Forbidden.New("not_owner", "%s belongs to %s: only its owner or an administrator of %s may change it", a.id, a.user, a.queue.path)
	}
	to, newPriority := a.queue, *cmp.Or(priority, &a.priority)
	if queue != "" {
		if to, err = s.findLeaf(queue); err != nil {
			return err
		}
	}
	if to == a.queue && newPriority == a.priority {
		return nil
	}
	if err := cmp.Or(s.checkMove(a, to, by), to.checkPriority(newPriority, by)); err != nil {
		return err
	}
	s.dropReservations(a)
	a.priority = newPriority
	if to != a.queue {
		s.move(a, s.attach(to))
	}
	s.reconsiderApp(a)
	return nil
}

func (s *Scheduler) move(a *App, to *queue) {
	from := a.queue
	s.leaveQueue(a)
	a.queue = to
	to.count(a.user, 1, a.runningCount())
	for _, account := range a.accounts {
		s.link(account)
	}
	s.prune(from)
	s.changed() // either queue may have crossed its guarantee
}

func (s *Scheduler) checkMove(a *App, to *queue, by record.Caller) error {
	if to == a.queue {
		return nil
	}
	if err := cmp.Or(s.checkRulesAllow(to, by), to.checkEntry(by, a.user, a.queue)); err != nil {
		return err
	}
	// A queue that is made on demand has no limits to compare with until it is in the tree.
	defer s.prune(s.attach(to))
	return s.checkRoomToMove(a, to)
}

// checkRulesAllow keeps a move from being a way round the placement rules.
func (s *Scheduler) checkRulesAllow(to *queue, by record.Caller) error {
	if to.administeredBy(by) {
		return nil
	}
	placed, err := s.chooseQueue(by, to.path)
	if err == nil && placed.path != to.path {
		return refusal.Forbidden.New("placement_rejected", "a placement rule keeps the applications of %s in %s: ask an admin to move it", by.User, placed.path)
	}
	return err
}

func (s *Scheduler) checkRoomToMove(a *App, to *queue) error {
	if o := s.runningLimit(a, to, a.queue); a.state == appRunning && !o.passed() {
		return refusal.Busy.New("queue_full", "the move would make %d running applications, and the %s of %s is %d: wait for one to end",
			o.need, o.cause, o.at.queue.path, o.have)
	}
	for _, c := range a.waitingClasses() {
		_, err := s.normalSize(to, s.names.Amounts(&c.size), c.master)
		if err = cmp.Or(err, to.checkPartition(c.pool.name), s.checkQueueMaxima(to, c.pool, c.size, c.batch())); err != nil {
			return err
		}
	}
	for _, own := range a.accounts {
		if err := s.checkRoomBelowMaxima(own, to); err != nil {
			return err
		}
	}
	return nil
}

// checkRoomBelowMaxima refuses to move what an application holds in one pool past a queue's or its user's max.
func (s *Scheduler) checkRoomBelowMaxima(own *account, to *queue) error {
	check := func(there *account, whose, setting string) error {
		room := there.max.Beyond(&there.used)
		if d := own.used.Lacks(&room); d >= 0 {
			return refusal.Busy.New("queue_full", "the application holds %s, and %s has only %s left below %s: wait, or choose another queue",
				s.names.Format(d, own.used[d]), whose, s.names.Format(d, room[d]), setting)
		}
		return nil
	}
	s.entitle(own.pool)
	for q := range to.entered(own.queue) {
		if err := check(q.accounts[own.pool.number], q.path, "its max"); err != nil {
			return err
		}
	}
	user := s.userIn(to.accounts[own.pool.number], own.app.user)
	if user.taskCount+own.taskCount <= 1 && user.masterCount+own.masterCount <= 1 {
		return nil // as for a grant
	}
	return check(user, user.user, "the userMax of "+to.path)
}
