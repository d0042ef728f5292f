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

// suitable yields the nodes that would take one of the class's containers if they were empty, the emptiest first.
func (s *Scheduler) suitable(c *class) iter.Seq[*Node] {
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
		for n := range nodes {
			if c.size.Fits(&n.capacity) && c.allowedOn(n).passed() && !yield(n) {
				return
			}
		}
	}
}

// candidates yields the suitable nodes that the class could ever use as it stands.
func (s *Scheduler) candidates(c *class) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		useless := 0
		for n := range s.suitable(c) {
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
	return s.spread(c, func(*Node) bool { return true })
}

// spread reports whether the class's next grant will fit on the usable nodes, and leaves in s.options where.
// A few of them are enough to tell, unless the members of a gang count each other.
func (s *Scheduler) spread(c *class, usable func(*Node) bool) bool {
	enough := c.batch() * optionsPerContainer
	s.options = s.options[:0]
	for n := range s.candidates(c) {
		if !usable(n) {
			continue
		}
		if s.options = append(s.options, option{node: n}); len(s.options) == enough {
			if fits := c.fill(s.options); fits || !c.countsTags() {
				return fits
			}
			enough *= optionsPerContainer
		}
	}
	return c.fill(s.options)
}

// chooseHolds returns the room to hold for the class's next grant, or nil if there is none worth
// holding. contended says that other reservations are in the way.
func (s *Scheduler) chooseHolds(c *class) (holds []*hold, contended bool) {
	var inTheWay *hold
	unheld := func(n *Node) bool {
		if len(n.holds) > 0 {
			contended, inTheWay = true, cmp.Or(inTheWay, n.holds[0])
		}
		return len(n.holds) == 0
	}
	if !s.spread(c, unheld) {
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

// fill spreads the class's next grant over the options, and reports whether all of it found a place.
// If not, it leaves them empty.
func (c *class) fill(options []option) bool {
	if !c.fillInTurn(options) && (!c.orderMatters() || !c.fillArranged(options)) {
		return false
	}
	for _, o := range options {
		c.countTags(o.node, -o.count)
	}
	return true
}

// fillInTurn goes first where there is room now, then where it will come soonest.
func (c *class) fillInTurn(options []option) bool {
	left := c.batch()
	for i := range options {
		o := &options[i]
		for left > 0 && o.add(c, o.node.free) {
			left--
		}
		need := footprint(c.size, o.count+1)
		lacking := need.Beyond(&o.node.free)
		o.startsBy, o.lacking = o.node.roomBy(&need), lacking.Share(&c.size)
	}
	slices.SortStableFunc(options, func(a, b option) int {
		return cmp.Or(cmp.Compare(a.startsBy, b.startsBy), cmp.Compare(a.lacking, b.lacking))
	})
	for before := -1; left > 0 && left != before; {
		before = left
		for i := range options {
			if o := &options[i]; left > 0 && o.add(c, c.freeableOn(o.node)) {
				left--
			}
		}
	}
	for i := 0; left > 0 && i < len(options); i++ {
		options[i].empty(c)
	}
	return left == 0
}

func (c *class) fillArranged(options []option) bool {
	nodes, optionOn := make([]*Node, len(options)), make(map[*Node]*option, len(options))
	for i := range options {
		nodes[i], optionOn[options[i].node] = options[i].node, &options[i]
	}
	var tried []*option
	return c.arrange(nodes, seating{
		room: c.freeableOn,
		add: func(n *Node) bool {
			tried = append(tried, optionOn[n])
			return optionOn[n].add(c, c.freeableOn(n))
		},
		clear: func() {
			for _, o := range tried {
				o.empty(c)
			}
			tried = tried[:0]
		},
	})
}

// add counts one more of the class's containers on the option's node, if it is allowed there and fits in this room.
func (o *option) add(c *class, room vector) bool {
	if need := footprint(c.size, o.count+1); !need.Fits(&room) || !c.allowedOn(o.node).passed() {
		return false
	}
	c.countTags(o.node, 1)
	o.count++
	return true
}

func (o *option) empty(c *class) {
	c.countTags(o.node, -o.count)
	o.count = 0
}

// refit works out again what the reservation must hold, and when it will start.
func (s *Scheduler) refit(r *reservation) {
	before := r.startsBy
	if r.claimOn != nil {
		r.startsBy = r.roomBelowMaxBy()
	} else if !r.forced {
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
