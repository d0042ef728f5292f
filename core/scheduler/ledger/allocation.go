package ledger

import (
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Allocation is the room of one container.
//
// It comes about in two steps. Place puts it on a node, so that the next member of a gang sees it
// there, and Unplace can undo that. Grant charges it to its accounts, which makes it final.
// Between rounds every allocation that is placed is also charged.
type Allocation struct {
	Owner any

	ask         *Ask
	Class       *Class
	node        *Node
	Size        *vector // its class's, until it is resized
	gpus        []string
	Serial      int64
	EndsAt      record.Time // by its time limit; 0 if it has none
	Deadline    record.Time // of its warning; 0 if it has none
	ResizeTo    *vector
	slot        int32 // in node.Running
	Releasing   bool  // it is being stopped, or has been warned
	Resizing    bool  // the scheduler has it on its list of those to resize
	Reclaimed   bool  // its room was preempted for it
	LongRunning bool  // a reservation has waited in vain for its end
	Released    bool
}

// Ask returns the ask that the allocation was granted for.
func (al *Allocation) Ask() *Ask { return al.ask }

// Node returns the node that it is on.
func (al *Allocation) Node() *Node { return al.node }

// GPUs returns the ids of its cards.
func (al *Allocation) GPUs() []string { return al.gpus }

// Resources returns its present size.
func (al *Allocation) Resources() resource.Amounts { return al.Class.App.ledger.Names.Amounts(al.Size) }

func newAllocation(k *Ask, n *Node) *Allocation {
	al := &Allocation{ask: k, Class: k.Class, node: n, Size: &k.Class.Size}
	if limit := k.Class.TimeLimit; limit > 0 {
		al.EndsAt = n.Partition.ledger.Now.Add(limit)
	}
	return al
}

// NewAllocation returns one for the class's oldest ask, on a node that has room. It is yet to be placed.
func (c *Class) NewAllocation(n *Node) *Allocation {
	al := newAllocation(c.First, n)
	if c.Size[resource.GPUDim] > 0 {
		al.gpus = n.ChooseGPUs(al.Size)
	}
	return al
}

// Grant charges the placed allocations of the class's next grant. The class must then be shown again.
func (c *Class) Grant(placed []*Allocation) {
	for _, al := range placed {
		al.Reclaimed = c.IsPreempting()
		al.charge(1)
		al.Serial = c.turn
	}
	c.ReservedAt = 0
	c.First.SetWaiting(c.First.waiting - len(placed))
}

// Restore brings back an allocation after a load.
func (l *Ledger) Restore(k *Ask, n *Node, size resource.Amounts, gpus []string, seq int64, grantedAt record.Time) *Allocation {
	al := newAllocation(k, n)
	if al.EndsAt != 0 {
		al.EndsAt = grantedAt.Add(k.Class.TimeLimit)
	}
	if v, _ := l.Names.Vector(size); v != *al.Size {
		al.Size = new(v)
	}
	al.gpus, al.Serial, l.serial = gpus, seq, max(l.serial, seq)
	al.Place()
	al.charge(1)
	if !n.Open {
		n.Recount()
	}
	return al
}

// Release takes the allocation out of the ledger.
func (al *Allocation) Release() {
	al.SetDeadline(0)
	al.SetReleasing(false)
	al.Released, al.ResizeTo = true, nil
	al.Unplace()
	al.charge(-1)
	// Entitlements follow a draining node once, when it is empty, rather than at every release.
	if n := al.node; !n.Open && len(n.Running) == 0 {
		n.Recount()
	}
}

// Resize gives the allocation the size that it waits for.
func (al *Allocation) Resize() {
	releasing := al.Releasing
	al.SetReleasing(false)
	al.occupy(-1)
	al.charge(-1)
	al.Size, al.ResizeTo = al.ResizeTo, nil
	al.occupy(1)
	al.charge(1)
	al.SetReleasing(releasing)
}

// Place puts the allocation on its node.
func (al *Allocation) Place() {
	n := al.node
	al.slot, n.Running = int32(len(n.Running)), append(n.Running, al)
	al.occupy(1)
}

// Unplace takes it off again.
func (al *Allocation) Unplace() {
	n := al.node
	end := len(n.Running) - 1
	last := n.Running[end]
	n.Running[al.slot], last.slot = last, al.slot
	n.Running[end], n.Running = nil, n.Running[:end]
	al.occupy(-1)
}

// occupy adds the allocation to its node's totals, or with sign -1 takes it away.
func (al *Allocation) occupy(sign int) {
	n := al.node
	n.Occupy(al.Size, al.gpus, sign)
	if al.Class.Master {
		n.Masters.AddTimes(al.Size, sign)
	}
	if al.EndsAt != 0 {
		n.Timed += int32(sign)
	}
	al.Class.Rules.Count(&n.Node, sign)
	n.Refresh()
}

// charge adds the allocation to its accounts, or with sign -1 takes it away. Either way they go to the back of their equals.
func (al *Allocation) charge(sign int) {
	var amount vector
	amount.AddTimes(al.Size, sign)
	c, l := al.Class, al.Class.Partition.ledger
	c.Running, c.turn = c.Running+sign, l.NextSerial()
	if c.Master && sign > 0 {
		l.Masters = append(l.Masters, al)
	} else if c.Master {
		l.Masters = Without(l.Masters, al)
	}
	c.Account.accrueAbove()
	for a := c.Account; a != nil; a = a.Parent {
		a.turn = c.turn
		a.Used.Add(&amount)
		if al.Reclaimed {
			a.Reclaimed.Add(&amount)
		}
		if c.Master {
			a.Masters.Add(&amount)
			a.MasterCount += sign
		} else {
			a.TaskCount += sign
		}
	}
}

// usage returns what the allocation adds to each of its accounts.
func (al *Allocation) usage() *Usage {
	u := &Usage{TaskCount: 1, Used: *al.Size}
	if al.Class.Master {
		u.TaskCount, u.MasterCount, u.Masters = 0, 1, u.Used
	}
	if al.Releasing {
		u.Releasing = u.Used
	}
	if al.Reclaimed {
		u.Reclaimed = u.Used
	}
	return u
}

// SetReleasing says whether the allocation's room is on its way to coming free.
func (al *Allocation) SetReleasing(releasing bool) {
	if al.Releasing == releasing {
		return
	}
	sign := -1
	al.Releasing = releasing
	if releasing {
		sign = 1
	}
	al.node.CountReleasing(al.Size, al.gpus, sign)
	for a := al.Class.Account; a != nil; a = a.Parent {
		a.Releasing.AddTimes(al.Size, sign)
	}
}

// SetEnd says when the allocation's time limit now ends, or with 0 that it has none.
func (al *Allocation) SetEnd(at record.Time) {
	al.node.Timed += int32(min(at, 1) - min(al.EndsAt, 1))
	al.EndsAt = at
}

// SetDeadline says when the allocation will be preempted, or with 0 that it is not warned.
func (al *Allocation) SetDeadline(at record.Time) {
	if at != al.Deadline {
		al.node.Warned += int32(min(at, 1) - min(al.Deadline, 1))
		al.Deadline = at
	}
}
