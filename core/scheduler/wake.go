package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// event is something that can let a class be granted that has failed.
type event uint8

const (
	// A parked class waits for one of these, each of which has a subject.
	roomFreed        event = iota // a partition: a node has gained room
	roomFreedNearby               // that node, or its rack
	maxEased                      // an account: it uses or reserves less
	masterShareEased              // a partition: a master has ended or left its queue
	reservableGrew                // a partition: a node has opened, or a reservation, a master or a long-running container has ended
	tagRose                       // the count of a tag
	tagFell                       // the same

	// These only make searches due.
	demandChanged // an ask, an application, a size or the entitlements
	classWoken
	classGranted
	releasingChanged // a container is being stopped, or no longer
	eventCount
)

// search is a look at the whole cluster, for what no waitlist can tell. It is paced, and made only when it is due.
type search uint8

const (
	resizes     search = iota // for containers that have room to grow
	offers                    // for classes that outrank a reservation
	preemptions               // for classes that are owed room
	deadlocks                 // for masters that keep each other's tasks out
	searchCount
)

// searchesAfter has a bit for each search that an event makes due.
var searchesAfter = [eventCount]uint8{
	roomFreed:        1<<resizes | 1<<offers | 1<<preemptions | 1<<deadlocks,
	demandChanged:    1<<resizes | 1<<offers | 1<<preemptions | 1<<deadlocks,
	classWoken:       1<<offers | 1<<deadlocks,
	classGranted:     1<<offers | 1<<preemptions,
	releasingChanged: 1 << offers,
}

// waker decides which classes get a turn.
//
// A class that fails gets no further turn until something happens that could help it, so a round costs only
// what has changed. In return no such event may be missed: once the rounds have settled, no class waits
// beside room that it could have. To wake a class in vain is always safe. A class waits in one of three ways:
//
//	how                          what stopped it               until
//	with all others of its shape no node has room              roomFreed, if the shape fits there
//	                             a max, the master share       maxEased, masterShareEased
//	in the backlog               its partition lacks room      roomFreed or maxEased, if it is the first that fits
//	on waitlists                 anything else: see park       the list's event, or the end of its locality delay
//
// Besides, a change to its own ask or application wakes it, and one to the entitlements wakes every class.
type waker struct {
	view       *checks.View
	partitions []*partition
	waitlists  [eventCount]map[any]*waitlist // by subject
	delayed    index.Tree[*ledger.Class]     // by when their locality delay ends
	due        uint8                         // a bit for each search
	pace       [searchCount]struct{ notBefore, againAt record.Time }
}

// waiting is the waker's part of a partition.
type waiting struct {
	shapes        shapes
	backlog       backlog
	freed         []*Node                  // have gained room since the classes that wait were last looked at
	woken         []*ledger.Reservation    // go ahead of all turns
	atMasterShare map[*ledger.Account]bool // users whose masters wait for it
}

// waitlist holds the classes that one event wakes. A class may be on several.
// Waking it voids all its entries, which are swept out later.
type waitlist []waiter

type waiter struct {
	class      *ledger.Class
	generation int64
}

func (e waiter) isVoid() bool { return e.generation != e.class.Parking.Generation }

func (w *waker) all() []*partition {
	for _, p := range w.view.Partitions[len(w.partitions):] {
		w.partitions = append(w.partitions, &partition{Partition: p, waiting: waiting{shapes: shapes{slotOf: map[shape]int{}}, atMasterShare: map[*ledger.Account]bool{}}})
	}
	return w.partitions
}

func (w *waker) of(p *ledger.Partition) *partition {
	if p.Number >= len(w.partitions) {
		w.all()
	}
	return w.partitions[p.Number]
}

func (p *partition) readyBits() uint64 { return ledger.ReadyBits &^ p.shapes.missed }

func (p *partition) hasWork() bool {
	return len(p.freed)+len(p.woken) > 0 || p.mayWakeBacklog() || p.Line().Mask()&p.readyBits() != 0
}

// nextClass returns the class that is to be tried next, or nil.
func (w *waker) nextClass(p *partition) *ledger.Class {
	if len(p.freed) > 0 {
		w.takeInFreed(p)
	}
	if len(p.woken) > 0 {
		r := p.woken[0]
		r.Due, p.woken = false, slices.Delete(p.woken, 0, 1)
		return r.Class
	}
	if p.mayWakeBacklog() {
		w.wakeBacklog(p)
	}
	c := p.Line().First(p.readyBits())
	if c != nil && c.Parking.Shown != c.Parking.Shape {
		w.reconsider(c) // it was woken alone, and others of its shape may be like it
	}
	return c
}

// setBack keeps a class that has failed, and all of its shape if that can be said, from having another turn.
func (w *waker) setBack(c *ledger.Class, o checks.Obstacle) {
	p, shape := w.of(c.Partition), c.Parking.Shape&ledger.ShapeBits
	switch user := c.Account.Parent; {
	case o.Cause == checks.MasterShare && shape != 0:
		user.AtMasterShare, p.atMasterShare[user] = user.AtMasterShare|shape, true
		user.MarkDirty()
	case o.At != nil:
		backfiller := w.firstToBackfill(c, o.At)
		if shape == 0 || backfiller == c {
			w.park(c, o, 0)
			return
		}
		o.At.AtMax |= shape
		o.At.MarkDirty()
		if backfiller != nil {
			w.wakeAlone(backfiller)
		}
	case shape != 0 && !c.Gang && !w.sizeFitsSomewhere(c):
		p.shapes.missed |= shape
	default:
		w.park(c, o, ledger.BlockedBit)
	}
}

// park takes one class out of turn, and puts it on the lists of all that could remove the obstacle.
// It shows BlockedBit if it should reserve when it is overtaken, and else 0.
func (w *waker) park(c *ledger.Class, o checks.Obstacle, shown uint64) {
	w.unpark(c, shown)
	switch {
	case o.Cause == checks.MasterShare:
		w.await(c, masterShareEased, c.Partition)
	case o.At != nil:
		w.await(c, maxEased, o.At)
	case w.view.IsConfined(c):
		w.awaitNearby(c)
	case w.belongsInBacklog(c):
		c.Parking.Shown |= ledger.BacklogBit
	default:
		w.await(c, roomFreed, c.Partition)
	}
	show(c)
	for _, count := range c.Rules.WaitsForRise {
		w.await(c, tagRose, count)
	}
	for _, count := range c.Rules.WaitsForFall {
		w.await(c, tagFell, count)
	}
}

// awaitNearby leaves out the names that are unknown, because a node that joins wakes everything.
func (w *waker) awaitNearby(c *ledger.Class) {
	for _, name := range c.Placement.Nodes {
		if n := w.view.Nodes[name]; n != nil {
			w.await(c, roomFreedNearby, n)
		}
	}
	for _, name := range c.Placement.Racks {
		if rack := w.view.Racks[name]; rack != nil {
			w.await(c, roomFreedNearby, rack.Nodes[0].Rack)
		}
	}
	if !c.Placement.Strict {
		c.Parking.Timer = &index.Item[*ledger.Class]{Value: c}
		w.delayed.Set(c.Parking.Timer, index.Key{int64(w.view.RelaxesAt(c)), c.Serial})
	}
}

func (w *waker) await(c *ledger.Class, e event, subject any) {
	if w.waitlists[e] == nil {
		w.waitlists[e] = map[any]*waitlist{}
	}
	l := w.waitlists[e][subject]
	if l == nil {
		l = new(waitlist)
		w.waitlists[e][subject] = l
	}
	if len(*l) == cap(*l) {
		*l = slices.DeleteFunc(*l, waiter.isVoid)
		*l = slices.Grow(*l, len(*l)+1)
	}
	*l = append(*l, waiter{c, c.Parking.Generation})
}

// note makes the searches due that follow an event.
func (w *waker) note(e event) { w.due |= searchesAfter[e] }

// raise wakes all that wait for an event.
func (w *waker) raise(e event, subject any) {
	if len(w.waitlists[e]) > 0 {
		w.raiseFor(e, subject, func(*ledger.Class) bool { return true })
	}
}

func (w *waker) raiseFor(e event, subject any, helps func(*ledger.Class) bool) {
	l := w.waitlists[e][subject]
	if l == nil {
		return
	}
	*l = slices.DeleteFunc(*l, func(entry waiter) bool {
		if !entry.isVoid() && helps(entry.class) {
			w.wake(entry.class)
		}
		return entry.isVoid()
	})
	if len(*l) == 0 {
		delete(w.waitlists[e], subject)
	}
}

// wake gives a class another try: in its turn, or ahead of all turns if it has a reservation.
func (w *waker) wake(c *ledger.Class) {
	w.note(classWoken)
	if c.Reservation == nil {
		w.unpark(c, c.Parking.Shape)
		show(c)
		return
	}
	w.unpark(c, 0)
	if r := c.Reservation; !r.Due {
		p := w.of(c.Partition)
		r.Due, p.woken = true, append(p.woken, r)
	}
}

// wakeAlone wakes a class that may pass where others of its shape have failed.
func (w *waker) wakeAlone(c *ledger.Class) {
	w.wake(c)
	if c.Reservation == nil {
		c.Parking.Shown = ledger.AloneBit
		show(c)
	}
}

// reconsider wakes a class, and forgets what was concluded about its shape: this class may
// outrank a reservation that kept the others back, or its bit may have meant another shape.
func (w *waker) reconsider(c *ledger.Class) {
	w.of(c.Partition).shapes.missed &^= c.Parking.Shape
	for a := c.Account.Parent; a != nil; a = a.Parent {
		a.AtMax &^= c.Parking.Shape
		a.AtMasterShare &^= c.Parking.Shape
	}
	w.wake(c)
	c.Account.Parent.MarkDirty()
	w.note(demandChanged)
}

func (w *waker) unpark(c *ledger.Class, shown uint64) {
	c.Parking.Generation++
	c.Parking.Shown = shown
	if c.Parking.Timer != nil {
		w.delayed.Remove(c.Parking.Timer)
		c.Parking.Timer = nil
	}
}

// enlist follows a class's beginning to wait, or a change in the size of a gang.
func (w *waker) enlist(c *ledger.Class) {
	shapes := &w.of(c.Partition).shapes
	shapes.release(c.Parking.Shape)
	c.Parking.Shape = shapes.acquire(c)
	w.reconsider(c)
}

// retire clears away a class that wants nothing more.
func (w *waker) retire(c *ledger.Class) {
	p := w.of(c.Partition)
	w.unpark(c, 0)
	p.shapes.release(c.Parking.Shape)
	c.Parking.Shape, c.ReservedAt, p.gangIsNext = 0, 0, p.gangIsNext && !c.Gang
	show(c)
}

func (w *waker) granted(c *ledger.Class) {
	if c.Waiting == 0 {
		w.retire(c)
	} else {
		show(c)
	}
	for _, count := range c.Rules.Carried {
		w.raise(tagRose, count)
	}
	w.note(classGranted)
}

// usageFell follows a fall in what an application's account has, or has reserved.
func (w *waker) usageFell(own *ledger.Account, ofMaster bool) {
	p := w.of(own.Partition)
	for a := own.Parent; a != nil; a = a.Parent {
		a.AtMax = 0
		if a.Limited {
			p.backlog.mayFit, p.backlog.stale = true, true
		}
		w.raise(maxEased, a)
	}
	own.MarkDirty()
	if ofMaster {
		for user := range p.atMasterShare {
			user.AtMasterShare = 0
			user.MarkDirty()
		}
		clear(p.atMasterShare)
		w.raise(masterShareEased, p.Partition)
	}
}

// roomFreed only lists the node. Classes are woken in the next round, once for any number of releases.
func (w *waker) roomFreed(n *Node) {
	if p := w.of(n.Partition); !n.Freed {
		n.Freed, p.freed = true, append(p.freed, n)
	}
	if n.Partition.Borrower != nil && !n.FreedForBorrower {
		p := w.of(n.Partition.Borrower)
		n.FreedForBorrower, p.freed = true, append(p.freed, n)
	}
	w.note(roomFreed)
}

func (w *waker) takeInFreed(p *partition) {
	const worthComparing = 16 // with more nodes than this, trying each class is quicker
	for _, n := range p.freed {
		if n.Partition == p.Partition {
			n.Freed = false
		} else {
			n.FreedForBorrower = false
		}
		p.shapes.retry(&n.Free)
		for _, part := range n.Reservations {
			w.wake(part.Reservation.Class)
		}
		if len(w.waitlists[roomFreedNearby]) > 0 {
			helps := func(c *ledger.Class) bool { return w.mightUse(c, n) }
			w.raiseFor(roomFreedNearby, n, helps)
			w.raiseFor(roomFreedNearby, n.Rack, helps)
		}
	}
	w.raiseFor(roomFreed, p.Partition, func(c *ledger.Class) bool {
		return len(p.freed) > worthComparing || slices.ContainsFunc(p.freed, func(n *Node) bool { return w.mightUse(c, n) })
	})
	p.freed, p.backlog.mayFit, p.backlog.stale = emptied(p.freed), true, true
}

// mightUse leaves a gang's constraint to its placement, because its members count for each other.
func (w *waker) mightUse(c *ledger.Class, n *Node) bool {
	return w.view.RoomOn(c, n).Passed() && (c.Gang || checks.Admits(c, n, nil))
}

func (w *waker) entitlementsChanged(p *partition) {
	p.gangIsNext, p.shapes.missed = false, 0
	for _, c := range slices.Collect(p.Line().Waiting) {
		w.wake(c)
	}
	p.Resort()
	w.note(demandChanged)
}

func (w *waker) nextLocalityDelayEnd() record.Time {
	if it := w.delayed.Min(); it != nil {
		return record.Time(it.Key()[0])
	}
	return 0
}

func (w *waker) endLocalityDelays() {
	for it := w.delayed.Min(); it != nil && record.Time(it.Key()[0]) <= w.view.Now; it = w.delayed.Min() {
		w.wake(it.Value)
	}
}

// begin reports whether a search is due, and if so counts it as made.
func (w *waker) begin(k search) bool {
	now, pace := w.view.Now, &w.pace[k]
	if now < pace.notBefore || w.due&(1<<k) == 0 && (pace.againAt == 0 || now < pace.againAt) {
		return false
	}
	w.due, pace.againAt = w.due&^(1<<k), 0
	return true
}

// next returns when a search is due, or 0.
func (w *waker) next(k search) record.Time {
	switch pace := w.pace[k]; {
	case w.due&(1<<k) != 0:
		return max(pace.notBefore, w.view.Now+1)
	case pace.againAt != 0:
		return max(pace.notBefore, w.view.Now+1, pace.againAt)
	}
	return 0
}

// pause keeps a search from being made for a while.
func (w *waker) pause(k search, d time.Duration) {
	w.pace[k].notBefore = max(w.pace[k].notBefore, w.view.Now.Add(d))
}

// repeat makes a search due again.
func (w *waker) repeat(k search) { w.due |= 1 << k }

// repeatAt makes a search due at a time, whatever happens until then. Zero is never.
func (w *waker) repeatAt(k search, at record.Time) {
	w.pace[k].againAt = record.Earlier(w.pace[k].againAt, at)
}
