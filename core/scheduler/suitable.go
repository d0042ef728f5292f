package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// maxUselessNodes bounds the nodes that a class which already runs passes over in search of one to reserve.
const maxUselessNodes = 256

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
		nodes := c.search(index.Descending, index.Any)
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
			if room := c.freeableOn(n); !c.size.Fits(&room) {
				useless++
			} else if !yield(n) {
				return
			}
			if useless == maxUselessNodes && c.running > 0 {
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
	return s.findOptions(c, anyNode)
}

func (s *Scheduler) fitsEmptyNodes(c *class) bool {
	slots := 0
	for n := range s.suitable(c) {
		slots += c.slotsIn(&n.capacity)
		if slots >= c.batch() {
			return true
		}
	}
	return false
}

// mostIn returns how many containers of the class's next grant some room adds up to.
func (c *class) mostIn(room *vector) int {
	count := int64(c.batch())
	for d, amount := range c.size {
		if amount > 0 {
			count = min(count, max(0, room[d])/amount)
		}
	}
	return int(count)
}

// slotsIn is mostIn for the room of one node, where no fraction of a GPU can straddle two cards. It undoes footprint.
func (c *class) slotsIn(room *vector) int {
	slots := c.mostIn(room)
	if milli, have := c.size[resource.GPUDim], max(0, room[resource.GPUDim]); milli > 0 && milli < resource.Unit {
		slots = min(slots, int(have/resource.Unit*(resource.Unit/milli)+have%resource.Unit/milli))
	}
	return slots
}

func anyNode(*Node) bool { return true }
