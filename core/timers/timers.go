// Package timers runs functions at deadlines on a clock that its caller moves.
package timers

import (
	"cmp"
	"container/heap"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// Timer is one deadline. Its zero value is not set.
type Timer struct {
	at    record.Time
	order uint64 // breaks ties, so that equal deadlines fire in the order they were set
	place int    // one more than its index in the heap
	fire  func()
}

// At returns the deadline that the timer was last set to.
func (t *Timer) At() record.Time { return t.at }

// Queue holds every timer that is set. The zero value is empty.
type Queue struct {
	heap timerHeap
	sets uint64
}

// Set arms the timer, replacing its earlier deadline.
func (q *Queue) Set(t *Timer, at record.Time, fire func()) {
	q.sets++
	t.at, t.order, t.fire = at, q.sets, fire
	if t.place == 0 {
		heap.Push(&q.heap, t)
	} else {
		heap.Fix(&q.heap, t.place-1)
	}
}

// Stop disarms the timer, if it is set.
func (q *Queue) Stop(t *Timer) {
	if t.place != 0 {
		heap.Remove(&q.heap, t.place-1)
	}
}

// Next returns the earliest deadline, or 0.
func (q *Queue) Next() record.Time {
	if len(q.heap) == 0 {
		return 0
	}
	return q.heap[0].at
}

// FireDue runs all that is due by now, in order, including what that sets.
func (q *Queue) FireDue(now record.Time) {
	for len(q.heap) > 0 && q.heap[0].at <= now {
		due := q.heap[0]
		q.Stop(due)
		due.fire()
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at, h[j].at), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	t.place = 0
	return t
}
