package simulator

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

type event struct {
	at     record.Time
	serial int64 // breaks ties
	happen func()
}

// agenda is a heap of what is to happen, earliest first.
type agenda struct {
	events []event
	serial int64
}

func (s *simulation) after(delay time.Duration, happen func()) {
	s.agenda.serial++
	heap.Push(&s.agenda, event{s.now.Add(delay), s.agenda.serial, happen})
}

func (a *agenda) Len() int      { return len(a.events) }
func (a *agenda) Swap(i, j int) { a.events[i], a.events[j] = a.events[j], a.events[i] }
func (a *agenda) Push(e any)    { a.events = append(a.events, e.(event)) }

func (a *agenda) Less(i, j int) bool {
	x, y := &a.events[i], &a.events[j]
	return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.serial, y.serial)) < 0
}

func (a *agenda) Pop() any {
	end := len(a.events) - 1
	last := a.events[end]
	a.events[end], a.events = event{}, a.events[:end]
	return last
}
