package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/constraints"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// place finds nodes for all of the class's next grant or for none of it, and leaves its allocations in s.placed.
func (s *Scheduler) place(c *ledger.Class) bool {
	if (c.Gang || c.Reservation != nil) && !partitionHasRoom(c) {
		return false
	}
	for len(s.placed) < c.Batch() {
		n := s.findNode(c)
		if n == nil {
			s.unplace()
			return c.Rules.OrderMatters(c.Batch()) && s.arrange(c)
		}
		s.placeOn(c, n)
	}
	return true
}

// partitionHasRoom is a quick test that a gang, or the many nodes that a class may have reserved, are worth trying.
func partitionHasRoom(c *ledger.Class) bool {
	return new(c.LeastFree()).Fits(new(ledger.FreeIn(c.Sources())))
}

func (s *Scheduler) arrange(c *ledger.Class) bool {
	var hosts []constraints.Host
	for n := range s.view.NodesInReach(c, c.Sources()) {
		if c.Size.Fits(&n.Free) {
			hosts = append(hosts, constraints.Host{Node: &n.Node, Slots: c.SlotsIn(n.Unallocated()), Add: func() bool {
				takes := s.view.Takes(c, n)
				if takes {
					s.placeOn(c, n)
				}
				return takes
			}})
		}
	}
	return c.Rules.Arrange(constraints.Arrangement{Members: c.Batch(), Hosts: hosts, Clear: s.unplace})
}

func (s *Scheduler) placeOn(c *ledger.Class, n *Node) {
	al := c.NewAllocation(n)
	al.Place()
	s.placed = append(s.placed, al)
}

func (s *Scheduler) unplace() {
	for _, al := range slices.Backward(s.placed) {
		al.Unplace()
	}
	s.placed = emptied(s.placed)
}

// findNode returns the best node that takes the class, or nil. That is one the class has reserved;
// else one it names, in a rack it names or beside one it names; else any, by its strategy;
// and last of all one that is reserved for another class.
func (s *Scheduler) findNode(c *ledger.Class) *Node {
	takes := func(n *Node) bool { return s.view.Takes(c, n) }
	if r := c.Reservation; r != nil {
		if n := rotate(r.Parts, &r.Cursor, index.Ascending, func(part *ledger.Part) *Node { return part.Node }, takes); n != nil {
			return n
		}
	}
	direction := s.directionFor(c)
	if c.Local {
		if n := s.findNearby(c, direction, takes); n != nil || s.view.IsConfined(c) {
			return n
		}
	}
	n := firstAvailable(c, direction, func(n *Node) bool {
		if s.view.Takes(c, n) {
			return true
		}
		s.passedOver++
		return false
	})
	switch {
	case n == nil:
		return firstReserved(s.view, c, func(r *ledger.Reservation) bool { return s.view.MayUseReserved(c, r) }, takes)
	case c.Master && direction == index.Ascending:
		return s.waker.of(c.Partition).masterHostFor(n, takes)
	}
	return n
}

func (s *Scheduler) findNearby(c *ledger.Class, direction index.Direction, takes func(*Node) bool) *Node {
	l := s.ledger
	found := rotate(c.Placement.Nodes, &c.Cursor, direction, func(name string) *Node { return l.Nodes[name] }, takes)
	var tried *ledger.Rack
	try := func(r *ledger.Rack) {
		if r != nil && r != tried {
			found, tried = rotate(r.Nodes, &r.Cursor, direction, func(n *Node) *Node { return n }, takes), r
		}
	}
	for i := 0; found == nil && i < len(c.Placement.Racks); i++ {
		try(l.Racks[c.Placement.Racks[i]])
	}
	// With one rack, to be beside a node says nothing.
	for i := 0; found == nil && i < len(c.Placement.Nodes) && len(l.Racks) > 1 && !s.view.IsConfined(c); i++ {
		if named := l.Nodes[c.Placement.Nodes[i]]; named != nil {
			try(l.Racks[named.Rack.Value()])
		}
	}
	return found
}

// rotate goes once round a list, from where the last search ended: at the same node
// to pack, which is the ascending direction, and at the next one to spread.
func rotate[T any](list []T, cursor *int, d index.Direction, node func(T) *Node, accept func(*Node) bool) *Node {
	for i := range list {
		at := (*cursor + i) % len(list)
		if n := node(list[at]); n != nil && accept(n) {
			*cursor = at + int(d)
			return n
		}
	}
	return nil
}

// firstAvailable returns the first accepted node that the index finds for the class, or nil.
func firstAvailable(c *ledger.Class, d index.Direction, accept func(*Node) bool) *Node {
	for _, p := range c.Sources() {
		if n, found := p.Nodes.First(d, c.Query, accept); found {
			return n
		}
	}
	return nil
}

// firstReserved returns the first accepted node that has free room for the class, and one of the chosen reservations of others.
func firstReserved(v *checks.View, c *ledger.Class, chosen func(*ledger.Reservation) bool, accept func(*Node) bool) *Node {
	for _, p := range v.Partitions {
		for _, r := range p.Reservations {
			if r.Class == c || !chosen(r) {
				continue
			}
			if i := slices.IndexFunc(r.Parts, func(part *ledger.Part) bool { return c.Size.Fits(&part.Node.Free) && accept(part.Node) }); i >= 0 {
				return r.Parts[i].Node
			}
		}
	}
	return nil
}

// directionFor packs custom resources, so that whole nodes of them stay free, and masters, so that they are in the way
// on few nodes. It spreads the rest.
func (s *Scheduler) directionFor(c *ledger.Class) index.Direction {
	packs := c.Master || c.Query.NeedsCustom
	if own := c.Placement.Strategy; own != "" {
		packs = own == record.Pack
	} else if usual := s.ledger.Config.Allocation.Strategy; usual != "" {
		packs = usual == config.Pack
	}
	if packs {
		return index.Ascending
	}
	return index.Descending
}
