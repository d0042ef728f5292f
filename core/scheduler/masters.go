package scheduler

import "slices"

// A master may wait for its tasks for ever, so masters must never take room without which those cannot run.
const (
	maxMasterHosts = 64 // the latest nodes to have been given a first master
	maxProtected   = 16 // the first tasks in line, for which each new master looks out
)

// masterHostFor returns a node that already has masters, in place of one that has none, if there is one of its kind.
func (p *pool) masterHostFor(instead *Node, accept func(*Node) bool) *Node {
	if instead.masters != (vector{}) {
		return instead
	}
	for _, n := range slices.Backward(p.masterHosts) {
		if n.special == instead.special && n.masters != (vector{}) && accept(n) {
			return n
		}
	}
	return instead
}

func (p *pool) noteMasterHost(n *Node) {
	if slices.Contains(p.masterHosts, n) {
		return
	}
	if len(p.masterHosts) == maxMasterHosts {
		p.masterHosts = slices.Delete(p.masterHosts, 0, 1)
	}
	p.masterHosts = append(p.masterHosts, n)
}

// shutOut returns a waiting class that could never be placed if the master that is booked were granted, or nil.
func (s *Scheduler) shutOut(master *class) *class {
	if !master.master || len(master.pool.reservations) >= maxReservations {
		return nil
	}
	p, al := master.pool, s.booked[0]
	var tasks []*class
	p.line().yieldWith((readyBits&^p.shapes.ofMasters)|stuckBit, func(c *class) bool {
		tasks = append(tasks, c)
		return len(tasks) < maxProtected
	})
	for _, c := range tasks {
		if c.master || c.app == master.app || c.app.priority < master.app.priority || !c.losesPlaceTo(al) || s.couldEverBePlaced(c) {
			continue
		}
		al.unbook()
		possible := s.couldEverBePlaced(c)
		al.book()
		if possible {
			return c
		}
	}
	return nil
}

// losesPlaceTo is a quick test that a booked master leaves room on its node for fewer of the class's containers.
func (c *class) losesPlaceTo(master *Allocation) bool {
	room := c.freeableOn(master.node)
	with := c.slotsIn(&room)
	room.Add(master.size)
	return with < c.slotsIn(&room)
}

// letAhead gives a class the turn of a master that would shut it out. It is granted, reserves or is set aside.
func (s *Scheduler) letAhead(c *class) {
	if s.try(c).passed() {
		s.grant(c)
		return
	}
	// One that must wait for other reservations to end would be found again and again.
	s.reserveOrPark(c)
	if c.state == stuck {
		s.park(c, obstacle{cause: noNode}, aside)
		c.pool.reserveWait.add(c)
	}
}

// leavesRoomFor reports whether a new master on a hold's node would leave the room that is waited for there.
func (c *class) leavesRoomFor(h *hold) bool {
	waiting := h.reservation.class
	need, room := footprint(waiting.size, h.count), waiting.freeableOn(h.node)
	need.RaiseTo(&h.behind)
	room.Sub(&c.size)
	return need.Fits(&room)
}
