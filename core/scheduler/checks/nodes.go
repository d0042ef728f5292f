package checks

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/constraints"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// A node is put three questions, each only here. Is it eligible, which no waiting can change?
// Does it admit the class now? Has it room? It takes a container if it passes all three.

// Eligible checks that the node would take one of the class's containers if it were open and empty.
func Eligible(c *ledger.Class, n *ledger.Node) Obstacle {
	if why := mismatch(c, n); why != "" {
		return Obstacle{Cause: why}
	}
	return Shortage(NodeTooSmall, nil, &c.Size, &n.Capacity)
}

func mismatch(c *ledger.Class, n *ledger.Node) Cause {
	switch a := c.App; {
	case n.Partition != c.Partition && !slices.Contains(c.Sources(), n.Partition):
		return OtherPartition
	case c.Placement.Strict && c.Local && !c.Names(n):
		return NotNamed
	case c.Impossible || !c.Rules.AttributesAllow(&n.Node):
		return LacksAttribute
	case slices.ContainsFunc(c.Placement.Features, n.Lacks):
		return LacksFeature
	case n.OnlyUser != "" && n.OnlyUser != a.User:
		return OtherUser
	case len(a.Blacklist) > 0 && (a.Blacklist[n.Name] || a.Blacklist[n.Rack.Value()]):
		return Blacklisted
	}
	return ""
}

// Admits reports whether a node is open, is eligible but for its size, and meets the class's constraint on tags.
// planned counts the class's containers that are not placed yet, and may be nil.
func Admits(c *ledger.Class, n *ledger.Node, planned *constraints.Count) bool {
	return n.Open && c.Rules.TagsAllow(&n.Node, planned) && mismatch(c, n) == ""
}

// Takes reports whether a node has room for one of the class's containers, and admits it.
func (v *View) Takes(c *ledger.Class, n *ledger.Node) bool {
	return c.Size.Fits(&n.Free) && (len(n.Reservations) == 0 || v.RoomOn(c, n).Passed()) && Admits(c, n, nil)
}

// RoomOn checks that a node has room for one of the class's containers.
func (v *View) RoomOn(c *ledger.Class, n *ledger.Node) Obstacle {
	if o := Shortage(NodeFull, nil, &c.Size, &n.Free); !o.Passed() || len(n.Reservations) == 0 {
		return o
	}
	return Shortage(NodeReserved, nil, &c.Size, new(v.RoomFor(c, n)))
}

// RoomFor returns what is free on a node and not reserved against the class.
func (v *View) RoomFor(c *ledger.Class, n *ledger.Node) resource.Vector {
	room := n.Free
	for _, part := range n.Reservations {
		switch {
		case v.MayUseReserved(c, part.Reservation):
		case c.Master && !part.Reservation.Preempting && !leavesRoomFor(c, part):
			return vector{}
		default:
			room = room.Beyond(&part.Room)
		}
	}
	return room
}

// leavesRoomFor reports whether a new master, which may never end, would leave the room that is waited for on a node.
func leavesRoomFor(master *ledger.Class, part *ledger.Part) bool {
	need, room := part.Need(), Freeable(part.Reservation.Class, part.Node)
	need.RaiseTo(&part.Behind)
	room.Sub(&master.Size)
	return need.Fits(&room)
}

// RelaxesAt returns when the class's locality delay ends.
func (v *View) RelaxesAt(c *ledger.Class) record.Time {
	return c.First.Since.Add(*cmp.Or(c.Placement.RelaxAfter, &v.Config.Allocation.LocalityDelay))
}

// IsDelayed reports whether the class still waits for the nodes and racks that it prefers, and will not for ever.
func (v *View) IsDelayed(c *ledger.Class) bool {
	return c.Local && !c.Placement.Strict && v.Now < v.RelaxesAt(c)
}

// IsConfined reports whether the class may, for now, go only to the nodes and racks that it names.
func (v *View) IsConfined(c *ledger.Class) bool {
	return c.Local && c.Placement.Strict || v.IsDelayed(c)
}

// InReach reports whether the class's wishes for locality let it go to a node now.
func (v *View) InReach(c *ledger.Class, n *ledger.Node) bool { return !v.IsConfined(c) || c.Names(n) }

// NodesInReach yields those of some partitions, open or not.
func (v *View) NodesInReach(c *ledger.Class, partitions []*ledger.Partition) iter.Seq[*ledger.Node] {
	return func(yield func(*ledger.Node) bool) {
		for _, p := range partitions {
			for n := range p.Nodes.All {
				if v.InReach(c, n) && !yield(n) {
					return
				}
			}
		}
	}
}

// FitsEligibleNodes reports whether the class's next grant would fit the usable nodes that are eligible, if those were empty.
func FitsEligibleNodes(c *ledger.Class, usable func(*ledger.Node) bool) bool {
	count := c.Batch()
	for _, p := range c.Sources() {
		if !c.Size.Fits(p.Nodes.Largest()) {
			continue
		}
		for n := range p.Nodes.All {
			if usable(n) && Eligible(c, n).Passed() {
				if count -= c.SlotsIn(n.Capacity); count <= 0 {
					return true
				}
			}
		}
	}
	return false
}

// AnyNode finds every node usable.
func AnyNode(*ledger.Node) bool { return true }
