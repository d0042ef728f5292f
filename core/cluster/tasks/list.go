package tasks

import (
	"sort"

	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// List is the tasks that an ask names, in its order.
type List struct {
	ranges []taskset.Range
	upTo   []int // for each range, how many tasks it and those before it hold
}

// NewList keeps the ranges.
func NewList(ranges []taskset.Range) List {
	l := List{ranges: ranges}
	for _, r := range ranges {
		l.upTo = append(l.upTo, l.Len()+r.Len())
	}
	return l
}

// Len returns the number of tasks.
func (l List) Len() int {
	if len(l.upTo) == 0 {
		return 0
	}
	return l.upTo[len(l.upTo)-1]
}

// At returns the task with so many before it.
func (l List) At(n int) int {
	i := sort.SearchInts(l.upTo, n+1)
	return l.ranges[i].End - (l.upTo[i] - n)
}
