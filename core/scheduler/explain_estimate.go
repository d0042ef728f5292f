package scheduler

import (
	"cmp"
	"slices"

	"github.com/tidwall/btree"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// Beyond these bounds, no start is estimated.
const (
	maxEstimateWaiting = 10_000
	maxEstimateAhead   = 32
)

// forecast plays the line forward, with every container running to its time limit and nothing new arriving.
type forecast struct {
	now     record.Time
	lanes   []*lane
	endings *btree.BTreeG[ending]
	added   int
}

// lane is a node, or the room below a limit.
type lane struct {
	node *Node
	room vector
}

type ending struct {
	at     record.Time
	serial int
	lane   *lane
	size   *vector
}

// estimate returns when time limits will have let the class start, or zero if they do not say.
func (q *inquiry) estimate(c *class, limit obstacle, ahead []*class) record.Time {
	if r := c.reservation; r != nil && r.claimOn == nil && r.startsBy != unknownTime {
		return max(r.startsBy, q.now)
	}
	_, complete := q.inLine()
	if !complete || len(ahead) > maxEstimateAhead || limit.countsApps() || limit.cause == masterShare || c.rule.hasTags() {
		return 0
	}
	f := q.forecast(c, limit.at)
	if f == nil {
		return 0
	}
	left := maxEstimateWaiting
	for _, other := range ahead {
		count := other.turnsBefore(c)
		left -= count
		if left < 0 || !f.play(q.probe(other), count) {
			return 0
		}
	}
	if !f.play(q.probe(c), c.batch()) || f.now == q.now {
		return 0
	}
	return f.now
}

// turnsBefore returns how many of the class's containers come before other: all where age or priority decides, else one grant.
func (c *class) turnsBefore(other *class) int {
	all := c.priority > other.priority
	if c.app != other.app {
		mine, _ := fork(c.account, other.account)
		o := mine.parent.ordering
		all = o == byAge || o.looksAtApps() && c.app.priority > other.app.priority
	}
	if all {
		return c.waiting
	}
	return c.batch()
}

// forecast starts from the room below an account's max or, with none, from the class's nodes.
func (q *inquiry) forecast(c *class, under *account) *forecast {
	f := &forecast{now: q.now, endings: btree.NewBTreeGOptions(func(a, b ending) bool {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.serial, b.serial)) < 0
	}, btree.Options{NoLocks: true})}
	if under != nil {
		f.lanes = []*lane{{room: under.max}}
		f.lanes[0].room.Sub(&under.used)
	}
	t, seen := q.probe(c), 0
	for n := range q.allNodes {
		if n.timed == 0 && !c.size.Fits(&n.free) || under == nil && !t.admits(n).passed() {
			continue
		}
		seen += n.timed
		if seen > maxTimed {
			return nil
		}
		if under == nil {
			f.lanes = append(f.lanes, &lane{node: n, room: n.capacity})
			f.lanes[len(f.lanes)-1].room.Sub(&n.used)
		}
		for _, al := range n.running {
			if al.endsAt != 0 && (under == nil || al.class.account.isUnder(under)) {
				f.endAt(al.endsAt, f.lanes[len(f.lanes)-1], al.size)
			}
		}
	}
	return f
}

func (f *forecast) endAt(at record.Time, l *lane, size *vector) {
	f.added++
	f.endings.Set(ending{at, f.added, l, size})
}

// play starts so many of a class's containers, and reports whether the time limits ever made room.
func (f *forecast) play(t probe, count int) bool {
	usable := func(l *lane) bool { return l.node == nil || t.suits(l.node).passed() && t.admits(l.node).passed() }
	if len(f.lanes) > 0 && !slices.ContainsFunc(f.lanes, usable) {
		return true // it waits for other nodes
	}
	var gathered []*lane
	fill := func(l *lane) {
		for count > 0 && t.size.Fits(&l.room) && usable(l) {
			l.room.Sub(&t.size)
			count, gathered = count-1, append(gathered, l)
			if len(gathered) < t.batch() {
				continue
			}
			for _, l := range gathered {
				if t.timeLimit > 0 {
					f.endAt(f.now.Add(t.timeLimit), l, &t.size)
				}
			}
			gathered = gathered[:0]
		}
	}
	for _, l := range f.lanes {
		fill(l)
	}
	for count > 0 {
		e, found := f.endings.PopMin()
		if !found {
			return false
		}
		f.now = max(f.now, e.at)
		e.lane.room.Add(e.size)
		fill(e.lane)
	}
	return true
}
