package scheduler

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// maxPlanned bounds the containers that one plan makes room for, unless they are a gang.
const maxPlanned = 10_000

// site is a node on which preemption could make room, filed by what that would cost.
type site struct {
	item index.Item[*site]
	hold hold
}

// plan makes room for as many of the class's containers as it is entitled to, each where the
// fewest and youngest victims are needed. If none would fit, or not all of a gang, nothing changes.
func (s *Scheduler) plan(c *class) {
	var sites index.Tree[*site]
	confined := s.isConfined(c)
	for _, n := range c.pool.nodes {
		if c.size.Fits(&n.capacity) && (!confined || isNamed(&c.placement, n)) {
			at := &site{hold: hold{node: n}}
			at.item.Value = at
			s.price(c, at, &sites)
		}
	}
	r := &reservation{class: c, forced: true}
	var victims []*Allocation
	for r.count < c.waiting && c.hasClaim() && (c.gang || r.count == 0 || r.count < maxPlanned && s.preemptor.visits < maxPlanVisits) {
		cheapest := sites.First(index.Ascending, index.Offer{Mask: 1})
		if cheapest == nil {
			break
		}
		at := cheapest.Value
		if chosen, ok := s.chooseVictims(c, &at.hold); ok {
			victims = append(victims, chosen...)
			if at.hold.count++; at.hold.count == 1 {
				r.holds = append(r.holds, &at.hold)
			}
			c.countTags(at.hold.node, 1)
			r.recharge(r.count + 1)
		}
		s.price(c, at, &sites)
	}
	s.conclude(r, victims)
}

// price files a site by the victims that one more container would need there, or drops it if that cannot be done.
func (s *Scheduler) price(c *class, at *site, sites *index.Tree[*site]) {
	victims, ok := s.chooseVictims(c, &at.hold)
	if !ok {
		sites.Remove(&at.item)
		return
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
	sites.Put(&at.item, index.Key{masters, int64(len(victims)), priority, -oldest, at.hold.node.serial}, index.Offer{Mask: 1})
}

// conclude puts a plan into effect, or undoes what planning has marked.
func (s *Scheduler) conclude(r *reservation, victims []*Allocation) {
	c, count := r.class, r.count
	for _, h := range r.holds {
		c.countTags(h.node, -h.count)
	}
	r.recharge(0)
	worthwhile := len(victims) > 0 || slices.ContainsFunc(r.holds, func(h *hold) bool { return h.node.leaving != vector{} })
	if count < c.batch() || !worthwhile {
		for _, al := range victims {
			al.setLeaving(false)
		}
		return
	}
	if c.reservation != nil {
		s.endReservation(c.reservation)
	}
	for _, h := range r.holds {
		for _, other := range slices.Clone(h.node.holds) {
			if !other.reservation.forced {
				s.endReservation(other.reservation)
			}
		}
	}
	s.begin(r, count, obstacle{cause: noNode})
	s.wake(c)
	// A later victim may have made an earlier one unnecessary.
	for _, al := range spare(victims, func(al *Allocation) bool {
		return !slices.ContainsFunc(al.node.holds, func(h *hold) bool { return !h.willFit() })
	}) {
		s.warn(al)
	}
}

// spare unmarks the victims without which fits still holds, the last chosen first, and returns the rest.
func spare(victims []*Allocation, fits func(without *Allocation) bool) []*Allocation {
	for _, al := range slices.Backward(victims) {
		al.setLeaving(false)
		al.setLeaving(!fits(al))
	}
	return slices.DeleteFunc(victims, func(al *Allocation) bool { return !al.leaving })
}

// deficit is what is lacking on a node, or below one account's max.
type deficit struct {
	under  *account // nil for the node
	amount vector
}

// deficits returns what would be lacking for one more container in a hold, once all that is leaving has left.
func (c *class) deficits(h *hold) (lacking []deficit) {
	note := func(under *account, need, room vector) {
		amount := need.Beyond(&room)
		for d := range amount {
			if c.size[d] == 0 {
				amount[d] = 0
			}
		}
		if amount != (vector{}) {
			lacking = append(lacking, deficit{under, amount})
		}
	}
	note(nil, footprint(c.size, h.count+1), h.node.roomOnceLeft(nil))
	for a := c.account.parent; a != nil; a = a.parent {
		if a.limited && (!c.isExemptFrom(a) || a.promised != vector{}) {
			need := a.usage()
			need.Add(&c.size)
			note(a, need, a.max)
		}
	}
	return lacking
}

// chooseVictims marks as leaving what must go for one more container in a hold. If that cannot be done, it marks nothing.
func (s *Scheduler) chooseVictims(c *class, h *hold) (victims []*Allocation, ok bool) {
	if !c.allowedOn(h.node).passed() {
		return nil, false
	}
	for lacking := c.deficits(h); len(lacking) > 0; lacking = c.deficits(h) {
		s.preemptor.visits += 1 + len(h.node.running)
		al := c.bestVictim(h.node, lacking)
		if al == nil {
			for _, al := range victims {
				al.setLeaving(false)
			}
			return nil, false
		}
		al.setLeaving(true)
		victims = append(victims, al)
	}
	if len(victims) > 1 {
		victims = spare(victims, func(*Allocation) bool { return len(c.deficits(h)) == 0 })
	}
	return victims, true
}

// merit is what makes one victim better than another.
type merit struct {
	allocation *Allocation
	gain       float64 // how much of what is lacking it frees
	overload   float64
}

// compare puts masters last. Before that come those that free the most, so that few are needed;
// then those furthest beyond their entitlement, of the lowest priority, and youngest.
func (m merit) compare(other merit) int {
	a, b := m.allocation, other.allocation
	if a.class.master != b.class.master {
		if a.class.master {
			return 1
		}
		return -1
	}
	return cmp.Or(
		cmp.Compare(other.gain, m.gain),
		cmp.Compare(other.overload, m.overload),
		cmp.Compare(a.class.app.priority, b.class.app.priority),
		cmp.Compare(b.serial, a.serial),
	)
}

func (c *class) bestVictim(n *Node, lacking []deficit) *Allocation {
	var best merit
	for _, al := range n.running {
		overload, may := c.mayTake(al)
		if !may {
			continue
		}
		m := merit{al, c.gain(al, lacking), overload}
		if m.gain > 0 && (best.allocation == nil || m.compare(best) < 0) {
			best = m
		}
	}
	return best.allocation
}

func (c *class) gain(al *Allocation, lacking []deficit) (gain float64) {
	for i := range lacking {
		if under := lacking[i].under; under != nil && !al.class.account.isUnder(under) {
			continue
		}
		for d, amount := range lacking[i].amount {
			if amount > 0 {
				gain += float64(min(amount, al.size[d])) / float64(c.size[d])
			}
		}
	}
	return gain
}
