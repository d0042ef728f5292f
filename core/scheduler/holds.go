package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// The bounds on the nodes that a reservation chooses among, and passes over.
const (
	optionsPerContainer = 4
	maxUselessNodes     = 256
)

// option is a node that a reservation could hold room on.
type option struct {
	node     *Node
	count    int
	startsBy record.Time
	lacking  float64 // the largest part of a container's size that is not free
}

// freeableOn returns the room that is worth waiting for on a node. Masters' room is not: they may
// be waiting for the very tasks that a reservation keeps out. Nor is that of the class's own
// containers, since each of them leaves room for the next without any help. Nor is that of lasting ones.
func (c *class) freeableOn(n *Node) vector {
	room := n.capacity
	room.Sub(&n.masters)
	if c.running > 0 && !c.master || n.stalled {
		for _, al := range n.running {
			if al.class == c && !c.master || al.lasting && n.stalled {
				room.Sub(al.size)
			}
		}
	}
	return room
}

// candidates yields the nodes that the class could ever use as it stands, the emptiest first.
func (s *Scheduler) candidates(c *class) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		confined := s.isConfined(c)
		if confined && !c.placement.Strict ||
			!slices.ContainsFunc(c.sources(), func(p *pool) bool { return c.size.Fits(p.largestNode()) }) {
			return
		}
		nodes := c.search(index.Descending, anyRoom)
		if confined {
			nodes = slices.Values(s.namedNodes(c))
		}
		useless := 0
		for n := range nodes {
			if !c.size.Fits(&n.capacity) || !c.allowedOn(n).passed() {
				continue
			}
			if room := c.freeableOn(n); c.size.Fits(&room) {
				if !yield(n) {
					return
				}
			} else if useless++; useless == maxUselessNodes && c.running > 0 {
				return // it has containers all over, so it is not starving
			}
		}
	}
}

func (s *Scheduler) namedNodes(c *class) (nodes []*Node) {
	for _, name := range c.placement.Nodes {
		if n := s.nodes[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	for _, name := range c.placement.Racks {
		if r := s.racks[name]; r != nil {
			nodes = append(nodes, r.nodes...)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) })
	return slices.Compact(nodes)
}

// couldEverBePlaced reports whether the nodes would take the class's next grant once their tasks had ended.
func (s *Scheduler) couldEverBePlaced(c *class) bool {
	s.options = s.options[:0]
	for n := range s.candidates(c) {
		if s.options = append(s.options, option{node: n}); len(s.options) == c.batch()*optionsPerContainer {
			break
		}
	}
	return s.fillOptions(c) == 0
}

// chooseHolds returns the room to hold for the class's next grant, or nil if there is none worth
// holding. contended says that other reservations are in the way.
func (s *Scheduler) chooseHolds(c *class) (holds []*hold, contended bool) {
	var inTheWay *hold
	s.options = s.options[:0]
	for n := range s.candidates(c) {
		if len(n.holds) > 0 {
			contended, inTheWay = true, cmp.Or(inTheWay, n.holds[0])
		} else if s.options = append(s.options, option{node: n}); len(s.options) == c.batch()*optionsPerContainer {
			break
		}
	}
	if s.fillOptions(c) > 0 {
		if contended && !c.master {
			inTheWay.behind.RaiseTo(&c.size)
		}
		return nil, contended && c.gang && s.couldEverBePlaced(c)
	}
	waits := false
	for _, o := range s.options {
		if o.count > 0 {
			holds = append(holds, &hold{node: o.node, count: o.count})
			need := footprint(c.size, o.count)
			waits = waits || !need.Fits(&o.node.free)
		}
	}
	if !waits {
		return nil, false
	}
	return holds, contended
}

// fillOptions spreads the class's next grant over s.options: first where there is room now,
// then where it will come soonest. It returns how many containers found no place.
func (s *Scheduler) fillOptions(c *class) (left int) {
	left = c.batch()
	add := func(o *option, room vector) bool {
		need := footprint(c.size, o.count+1)
		if left == 0 || !need.Fits(&room) || !c.allowedOn(o.node).passed() {
			return false
		}
		c.countTags(o.node, 1)
		o.count++
		left--
		return true
	}
	for i := range s.options {
		o := &s.options[i]
		for add(o, o.node.free) {
		}
		need := footprint(c.size, o.count+1)
		lacking := need.Beyond(&o.node.free)
		o.startsBy, o.lacking = o.node.roomBy(&need), lacking.Share(&c.size)
	}
	slices.SortStableFunc(s.options, func(a, b option) int {
		return cmp.Or(cmp.Compare(a.startsBy, b.startsBy), cmp.Compare(a.lacking, b.lacking))
	})
	for before := -1; left > 0 && left != before; {
		before = left
		for i := range s.options {
			add(&s.options[i], c.freeableOn(s.options[i].node))
		}
	}
	for _, o := range s.options {
		if o.count > 0 {
			c.countTags(o.node, -o.count)
		}
	}
	return left
}

// roomBy returns when time limits will have freed this much on the node: 0 if it is free now.
func (n *Node) roomBy(need *vector) record.Time {
	if need.Fits(&n.free) {
		return 0
	}
	if n.timed == 0 {
		return unknownTime
	}
	timed := slices.DeleteFunc(slices.Clone(n.running), func(al *Allocation) bool { return al.endsAt == 0 })
	slices.SortFunc(timed, func(a, b *Allocation) int { return cmp.Compare(a.endsAt, b.endsAt) })
	room := n.capacity
	room.Sub(&n.used)
	for _, al := range timed {
		if room.Add(al.size); need.Fits(&room) {
			return al.endsAt
		}
	}
	return unknownTime
}

// refit works out again what the reservation must hold, and when it will start.
func (s *Scheduler) refit(r *reservation) {
	before := r.startsBy
	if !r.forced && len(r.holds) > 0 {
		r.startsBy = 0
	}
	for _, h := range r.holds {
		room := footprint(r.class.size, h.count)
		if !r.forced {
			r.startsBy = max(r.startsBy, h.node.roomBy(&room))
			sure := h.node.sureToComeWith(&room)
			room = room.Beyond(&sure)
		}
		if room != h.room {
			shrinks := !h.room.Fits(&room)
			h.room = room
			if h.node.refresh(); shrinks {
				h.node.gainedRoom()
			}
		}
	}
	if r.startsBy != unknownTime && (before == unknownTime || r.startsBy > before) {
		for _, h := range r.holds {
			h.node.gainedRoom() // for backfill
		}
		s.liftLimitsOf(r)
	}
}

// sureToComeWith returns what need not be held of the resources that are plentiful, because any
// container that frees a scarce one frees that much of them too. Waiting for a GPU holds no idle cores.
func (n *Node) sureToComeWith(need *vector) (sure vector) {
	scarce := need.Lacks(&n.free)
	if scarce < 0 {
		return sure
	}
	for d := range sure {
		if need[d] <= n.free[d] {
			sure[d] = need[d]
		}
	}
	if sure == (vector{}) {
		return sure
	}
	for _, al := range n.running {
		if al.size[scarce] > 0 {
			sure.LowerTo(al.size)
		}
	}
	return sure
}
