package cluster

import (
	"cmp"
	"container/heap"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// A timer is one deadline. Its zero value is not set.
type timer struct {
	at    record.Time
	order uint64 // breaks ties, so that equal deadlines fire in the order they were set
	place int    // one more than its index in the heap
	fire  func()
}

// timers holds every timer that is set.
type timers struct {
	heap timerHeap
	sets uint64
}

// set arms the timer, replacing its earlier deadline.
func (ts *timers) set(t *timer, at record.Time, fire func()) {
	ts.sets++
	t.at, t.order, t.fire = at, ts.sets, fire
	if t.place == 0 {
		heap.Push(&ts.heap, t)
	} else {
		heap.Fix(&ts.heap, t.place-1)
	}
}

func (ts *timers) stop(t *timer) {
	if t.place != 0 {
		heap.Remove(&ts.heap, t.place-1)
	}
}

func (ts *timers) next() record.Time {
	if len(ts.heap) == 0 {
		return 0
	}
	return ts.heap[0].at
}

func (ts *timers) fireDue(now record.Time) {
	for len(ts.heap) > 0 && ts.heap[0].at <= now {
		due := ts.heap[0]
		ts.stop(due)
		due.fire()
	}
}

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at, h[j].at), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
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
