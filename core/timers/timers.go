// Package timers runs functions at deadlines on a clock that its caller moves.
package timers

import (
	"github.com/tidwall/btree"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// Timer is one deadline. Its zero value is not set.
type Timer struct {
	at    record.Time
	order uint64 // breaks ties, so that equal deadlines fire in the order they were set
	fire  func() // nil while it is not set
}

// At returns the deadline that the timer was last set to.
func (t *Timer) At() record.Time { return t.at }

// Queue holds every timer that is set.
type Queue struct {
	byDeadline *btree.BTreeG[*Timer]
	sets       uint64
}

// NewQueue returns an empty one.
func NewQueue() *Queue {
	isSooner := func(a, b *Timer) bool { return a.at < b.at || a.at == b.at && a.order < b.order }
	return &Queue{byDeadline: btree.NewBTreeGOptions(isSooner, btree.Options{NoLocks: true})}
}

// Set arms the timer, replacing its earlier deadline.
func (q *Queue) Set(t *Timer, at record.Time, fire func()) {
	q.Stop(t)
	q.sets++
	*t = Timer{at, q.sets, fire}
	q.byDeadline.Set(t)
}

// Stop disarms the timer, if it is set.
func (q *Queue) Stop(t *Timer) {
	if t.fire != nil {
		q.byDeadline.Delete(t)
		t.fire = nil
	}
}

// Next returns the earliest deadline, or 0.
func (q *Queue) Next() record.Time {
	if first, found := q.byDeadline.Min(); found {
		return first.at
	}
	return 0
}

// FireDue runs all that is due by now, in order, including what that sets.
func (q *Queue) FireDue(now record.Time) {
	for due, found := q.byDeadline.Min(); found && due.at <= now; due, found = q.byDeadline.Min() {
		fire := due.fire
		q.Stop(due)
		fire()
	}
}
