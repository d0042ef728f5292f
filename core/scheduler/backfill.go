package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// Time limits say when a reservation will have its room. Until then, whatever will be gone in time may use it.

const unknownTime = record.Time(math.MaxInt64)

// maxTimed bounds the containers with time limits from which a start is worked out.
const maxTimed = 10_000

// roomBy returns when time limits will have freed this much on the node: 0 if it is free now.
func (n *Node) roomBy(need *vector) record.Time {
	if need.Fits(&n.free) {
		return 0
	}
	if n.timed == 0 {
		return unknownTime
	}
	room := n.capacity
	room.Sub(&n.used)
	return whenFreed(need, room, slices.DeleteFunc(slices.Clone(n.running), func(al *Allocation) bool { return al.endsAt == 0 }))
}

// roomBelowMaxBy is roomBy for a claim. It visits every node, so it is only for a gang, which keeps the most room idle.
func (r *reservation) roomBelowMaxBy() record.Time {
	if r.count == 1 {
		return unknownTime
	}
	a, seen := r.claimOn, 0
	var timed []*Allocation
	for _, p := range a.pool.sources {
		for _, n := range p.nodes {
			if n.timed == 0 {
				continue
			}
			seen += n.timed
			if seen > maxTimed {
				return unknownTime
			}
			for _, al := range n.running {
				if al.endsAt != 0 && al.class.account.isUnder(a) {
					timed = append(timed, al)
				}
			}
		}
	}
	// What others hold is left out: they may hold it on the strength of this very answer.
	room := a.max
	room.Sub(&a.used)
	return whenFreed(&r.charged, room, timed)
}

// whenFreed returns when enough of these allocations will have ended to raise room to need. It sorts them.
func whenFreed(need *vector, room vector, timed []*Allocation) record.Time {
	slices.SortFunc(timed, func(a, b *Allocation) int { return cmp.Compare(a.endsAt, b.endsAt) })
	for _, al := range timed {
		room.Add(al.size)
		if need.Fits(&room) {
			return al.endsAt
		}
	}
	return unknownTime
}

// firstToBackfill returns the first class of c's shape whose time limit gets it below an account's max, or nil.
func (s *Scheduler) firstToBackfill(c *class, a *account) *class {
	if c.timeLimit == 0 || a.held == (vector{}) {
		return nil
	}
	timed := slices.DeleteFunc(slices.Clone(c.pool.reservations), func(r *reservation) bool { return r.startsBy == unknownTime || !r.isChargedTo(a) })
	slices.SortFunc(timed, func(x, y *reservation) int { return cmp.Compare(y.startsBy, x.startsBy) })
	need, room := c.size.Times(c.batch()), a.belowMax()
	for _, r := range timed {
		room.Add(&r.charged)
		if need.Fits(&room) {
			return a.tidy().find(index.Offer{Mask: c.bit, Amounts: index.Amounts{D: goneWithin(max(0, r.startsBy.Sub(s.now)))}})
		}
	}
	return nil
}
