package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

const (
	// maxPlanned bounds the containers that one plan makes room for, unless they are a gang.
	maxPlanned = 10_000
	// sitesCompared is how many nodes with victims a plan chooses among at first. Each container adds one.
	sitesCompared = 256
)

// planner finds the victims for one class.
type planner struct {
	*Scheduler
	class *class
	// stalled, in a plan that breaks a deadlock, are the only possible victims, the last one first.
	stalled []*Allocation

	room     *reservation
	victims  []*Allocation
	sites    index.Tree[*site]
	unpriced []*Node
	visits   int // to nodes and containers
}

// site is a node on which preemption could make room, filed by what that would cost.
type site struct {
	item index.Item[*site]
	hold hold
}

// plan holds room for as many of the class's containers as it is entitled to, each where the fewest and
// youngest victims are needed, and returns those. If none would fit, or not all of a gang, nothing changes.
func (p *planner) plan() []*Allocation {
	c := p.class
	p.room = &reservation{class: c, forced: true}
	p.listSites()
	p.addSites(sitesCompared)
	for p.wantsMore() {
		cheapest := p.sites.Min()
		if cheapest == nil {
			break
		}
		p.add(&cheapest.Value.hold)
		p.price(cheapest.Value)
		p.addSites(1)
	}
	if p.room.count < c.batch() && c.orderMatters() {
		p.clear()
		p.arrange()
	}
	if p.room.count < c.batch() || !slices.ContainsFunc(p.room.holds, p.waitsForRoom) {
		p.clear()
		return nil
	}
	return p.conclude()
}

func (p *planner) wantsMore() bool {
	c, planned := p.class, p.room.count
	if p.stalled != nil {
		return planned < c.batch()
	}
	return planned < c.waiting && (c.gang || planned < maxPlanned) && c.mayPreempt()
}

func (p *planner) waitsForRoom(h *hold) bool { return len(p.victims) > 0 || h.node.leaving != vector{} }

// add plans one more container in a hold, if there are victims enough.
func (p *planner) add(h *hold) bool {
	victims, ok := p.chooseVictims(h)
	if ok {
		p.victims = append(p.victims, victims...)
		h.count++
		if h.count == 1 {
			p.room.holds = append(p.room.holds, h)
		}
		p.class.countTags(h.node, 1)
		p.room.recharge(p.room.count + 1)
	}
	return ok
}

// clear undoes all that has been planned.
func (p *planner) clear() {
	for _, h := range p.room.holds {
		p.class.countTags(h.node, -h.count)
		h.count = 0
	}
	unmark(p.victims)
	p.room.recharge(0)
	p.room.holds, p.victims = nil, nil
}

func (p *planner) arrange() {
	nodes, holds, until := slices.Collect(p.nodes), map[*Node]*hold{}, p.visits+maxPlanVisits
	for _, n := range nodes {
		holds[n] = &hold{node: n}
	}
	p.class.arrange(nodes, seating{
		room:  func(n *Node) vector { return n.capacity },
		add:   func(n *Node) bool { return (p.room.count > 0 || p.visits < until) && p.wantsMore() && p.add(holds[n]) },
		clear: p.clear,
	})
}

// nodes yields those that are large enough, and that the class may go to now.
func (p *planner) nodes(yield func(*Node) bool) {
	c, pools := p.class, p.class.sources()
	if p.stalled == nil {
		pools = pools[:1] // nothing is preempted for borrowed room
	}
	confined := p.isConfined(c)
	for _, pool := range pools {
		p.visits += len(pool.nodes)
		for _, n := range pool.nodes {
			if c.size.Fits(&n.capacity) && (!confined || isNamed(&c.placement, n)) && !yield(n) {
				return
			}
		}
	}
}

// listSites prices the nodes that may need no victim, and leaves the others for addSites.
func (p *planner) listSites() {
	size := &p.class.size
	for n := range p.nodes {
		if size.Fits(&n.free) || n.leaving != (vector{}) && size.Fits(new(n.roomOnceLeft(nil))) {
			p.addSite(n)
		} else {
			p.unpriced = append(p.unpriced, n)
		}
	}
	// Each plan begins somewhere else, so that the same nodes do not give every victim.
	if start := p.preemptor.cursor % max(1, len(p.unpriced)); len(p.unpriced) > sitesCompared {
		p.unpriced = slices.Concat(p.unpriced[start:], p.unpriced[:start])
	}
}

// addSites prices nodes until it has found so many more with enough victims.
func (p *planner) addSites(count int) {
	for ; count > 0 && len(p.unpriced) > 0; p.unpriced = p.unpriced[1:] {
		p.preemptor.cursor++
		if p.addSite(p.unpriced[0]) {
			count--
		}
	}
}

func (p *planner) addSite(n *Node) bool {
	at := &site{hold: hold{node: n}}
	at.item.Value = at
	return p.price(at)
}

// price files a site by the victims that one more container would need there, or drops it if that cannot be done.
func (p *planner) price(at *site) bool {
	victims, ok := p.chooseVictims(&at.hold)
	if !ok {
		p.sites.Remove(&at.item)
		return false
	}
	var masters, priority, oldest int64
	for i, al := range victims {
		al.setLeaving(false)
		if al.class.master {
			masters++
		}
		if own := int64(al.class.app.priority); i == 0 || own > priority {
			priority = own
		}
		if i == 0 || al.serial < oldest {
			oldest = al.serial
		}
	}
	p.sites.Set(&at.item, index.Key{masters, int64(len(victims)), priority, -oldest, at.hold.node.serial})
	return true
}

// conclude puts the plan into effect, and returns its victims.
func (p *planner) conclude() []*Allocation {
	c, r, count := p.class, p.room, p.room.count
	for _, h := range r.holds {
		c.countTags(h.node, -h.count)
	}
	r.recharge(0)
	if c.reservation != nil {
		p.endReservation(c.reservation)
	}
	for _, h := range r.holds {
		for _, other := range slices.Clone(h.node.holds) {
			if !other.reservation.forced {
				p.endReservation(other.reservation)
			}
		}
	}
	p.beginReservation(r, count, obstacle{cause: noNode})
	p.wake(c)
	// A later victim may have made an earlier one unnecessary.
	return spare(p.victims, func(al *Allocation) bool {
		return r.holds[0].willFit() && !slices.ContainsFunc(al.node.holds, func(h *hold) bool { return !h.willFit() })
	})
}
