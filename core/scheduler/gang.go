package scheduler

import (
	"cmp"
	"slices"
)

// A gang's members are equal, so placing them one by one finds room whenever there is any, unless
// the first ones can shut the later ones out. That takes a constraint that keeps them together, or
// one with a choice in it. Such a gang, when it has failed one by one, is arranged here.

// maxGangStarts bounds the places in which a gang is begun, within one group of nodes.
const maxGangStarts = 64

// seating is a way to give a gang's members places: in fact, in a reservation or in a plan.
type seating struct {
	room  func(*Node) vector // no less than the node could give
	add   func(*Node) bool   // places one more member there, if it fits and is allowed
	clear func()
}

// orderMatters reports whether where the class's first members go can decide if all of them fit.
func (c *class) orderMatters() bool { return c.batch() > 1 && c.rule.dependsOnOrder() }

func (r *rule) dependsOnOrder() bool {
	return r != nil && (r.founds || r.anyPart && r.hasTags() || slices.ContainsFunc(r.parts, (*rule).dependsOnOrder))
}

// keepsTogether reports whether the rule will hold only on the first member's node, or else only in its rack.
func (r *rule) keepsTogether() (onNode, inRack bool) {
	if r.founds && r.tag.total == 0 {
		return !r.perRack, r.perRack
	}
	for _, part := range r.parts {
		if !r.anyPart || len(r.parts) == 1 {
			node, rack := part.keepsTogether()
			onNode, inRack = onNode || node, inRack || rack
		}
	}
	return onNode, inRack
}

// arrange seats the whole gang on some of these nodes, or none of it.
func (c *class) arrange(nodes []*Node, seats seating) bool {
	slots := make(map[*Node]int, len(nodes))
	for _, n := range nodes {
		slots[n] = c.mostIn(new(seats.room(n)))
	}
	slices.SortStableFunc(nodes, func(a, b *Node) int { return cmp.Compare(slots[b], slots[a]) })
	for _, group := range c.groups(nodes) {
		total := 0
		for _, n := range group {
			total += slots[n]
		}
		if total >= c.batch() && c.arrangeIn(group, seats) {
			return true
		}
	}
	return false
}

// groups parts the nodes into those that could hold the gang between them, keeping their order.
func (c *class) groups(nodes []*Node) (groups [][]*Node) {
	switch onNode, inRack := c.rule.keepsTogether(); {
	case onNode:
		return slices.Collect(slices.Chunk(nodes, 1))
	case !inRack:
		return [][]*Node{nodes}
	}
	numbers := map[*rack]int{}
	for _, n := range nodes {
		if numbers[n.rack] == 0 {
			groups = append(groups, nil)
			numbers[n.rack] = len(groups)
		}
		i := numbers[n.rack] - 1
		groups[i] = append(groups[i], n)
	}
	return groups
}

func (c *class) arrangeIn(group []*Node, seats seating) bool {
	starts := 0
	for _, first := range group {
		if !seats.add(first) {
			continue
		}
		if c.seatOthers(group, seats) {
			return true
		}
		seats.clear()
		starts++
		if starts == maxGangStarts {
			break
		}
	}
	return false
}

// seatOthers goes first to the nodes that members elsewhere in their rack would close.
func (c *class) seatOthers(group []*Node, seats seating) bool {
	left := c.batch() - 1
	for before := 0; left > 0 && left != before; {
		before = left
		for _, urgent := range [...]bool{true, false} {
			for _, n := range group {
				for left > 0 && (!urgent || c.closesWithItsRack(n)) && seats.add(n) {
					left--
				}
			}
		}
	}
	return left == 0
}

func (c *class) closesWithItsRack(n *Node) bool {
	fill := func(count int) {
		for _, tag := range c.tags {
			addTo(tag.inRack, n.rack, count)
			addTo(tag.all.inRack, n.rack, count)
		}
	}
	fill(c.batch())
	defer fill(-c.batch())
	return !c.rule.holdsOn(n)
}

// bookGang books all of a gang's members, or none.
func (s *Scheduler) bookGang(c *class) bool {
	if !c.poolHasRoom() {
		return false
	}
	for placed := true; placed && len(s.booked) < c.waiting; {
		placed = s.bookOne(c)
	}
	if len(s.booked) == c.waiting {
		return true
	}
	s.unbook()
	if !c.orderMatters() {
		return false
	}
	var nodes []*Node
	for _, p := range c.sources() {
		for _, n := range p.nodes {
			if c.size.Fits(&n.free) && (!s.isConfined(c) || isNamed(&c.placement, n)) {
				nodes = append(nodes, n)
			}
		}
	}
	return c.arrange(nodes, seating{
		room: func(n *Node) vector { return n.capacity.Beyond(&n.used) },
		add: func(n *Node) bool {
			takes := s.takes(c, n)
			if takes {
				s.bookOn(c, n)
			}
			return takes
		},
		clear: s.unbook,
	})
}

// poolHasRoom is a quick test that a gang is worth trying.
func (c *class) poolHasRoom() bool {
	need, free := c.need(), freeIn(c.sources())
	return need.Fits(&free)
}

// countsTags reports whether the members of a gang decide where each other may go, which only placing them can tell.
func (c *class) countsTags() bool { return c.batch() > 1 && c.rule.hasTags() }
