package scheduler

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Move takes an application, with all that it holds, to another queue.
// It refuses a move that would break a limit there, or leave an ask unable ever to be granted.
func (s *Scheduler) Move(a *App, queue string, by record.Caller) error {
	if err := a.checkControl(by); err != nil {
		return err
	}
	to, err := s.findLeaf(queue)
	if err != nil || to == a.queue {
		return err
	}
	from := a.queue
	if err := cmp.Or(s.checkRulesAllow(to, by), to.checkEntry(by, a.user, from), to.checkPriority(a.priority, by)); err != nil {
		return err
	}
	if err := s.checkRoomToMove(a, s.attach(to)); err != nil {
		s.prune(to)
		return err
	}
	s.dropReservations(a)
	s.leaveQueue(a)
	a.queue = to
	to.count(a.user, 1, a.runningCount())
	for _, account := range a.accounts {
		s.link(account)
	}
	s.prune(from)
	s.reconsiderApp(a)
	return nil
}

// checkRulesAllow keeps a move from being a way round the placement rules.
func (s *Scheduler) checkRulesAllow(to *queue, by record.Caller) error {
	if to.administeredBy(by) {
		return nil
	}
	placed, err := s.place(by, to.path)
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
	for _, c := range a.classes {
		if c.waiting == 0 {
			continue
		}
		_, err := s.normalSize(to, s.names.Amounts(&c.size), c.master)
		if err = cmp.Or(err, to.checkPartition(c.pool.name), s.checkQueueMaxima(to, c.pool, c.size, c.batch())); err != nil {
			return err
		}
	}
	for _, own := range a.accounts {
		s.entitle(own.pool)
		for q := range to.entered(a.queue) {
			there := q.accounts[own.pool.number]
			room := there.max.Beyond(&there.used)
			if d := own.used.Lacks(&room); d >= 0 {
				return refusal.Busy.New("queue_full", "the application holds %s, and %s has only %s left below its max: wait, or choose another queue",
					s.names.Format(d, own.used[d]), q.path, s.names.Format(d, room[d]))
			}
		}
	}
	return nil
}
