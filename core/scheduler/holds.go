package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// optionsPerContainer is how many nodes a reservation chooses among.
const optionsPerContainer = 4

// option is a node that a reservation could hold room on.
type option struct {
	node     *Node
	count    int
	startsBy record.Time
	lacking  float64 // the largest part of a container's size that is not free
}

// findOptions reports whether the class's next grant will fit on the usable nodes, and leaves in s.options where.
// A few of them are enough to tell, unless the members of a gang count each other.
func (s *Scheduler) findOptions(c *class, usable func(*Node) bool) bool {
	enough := c.batch() * optionsPerContainer
	s.options = s.options[:0]
	for n := range s.candidates(c) {
		if !usable(n) {
			continue
		}
		s.options = append(s.options, option{node: n})
		if len(s.options) == enough {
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
	if !s.findOptions(c, unheld) {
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
			h.node.refresh()
			if shrinks {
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
