package scheduler

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// backlog finds the gangs and timed classes that a pool has room for. They differ too much to fail
// by shape, and thousands may wait. So one that needs more than all the room that it may use shows
// that need in the line, and only the first that fits is woken.
type backlog struct {
	mayFit bool   // room has come free since a search last found nothing
	stale  bool   // and since it was last measured
	free   vector // in all the pool's sources
	held   []heldRoom
}

// heldRoom is the free room that one reservation holds.
type heldRoom struct {
	by   *reservation
	room vector
}

// atMost turns an amount round, since the index finds offers that are at least what is wanted.
func atMost(amount int64) int32 { return int32(math.MaxInt32 - min(amount, math.MaxInt32)) }

func backlogOffer(v *vector) index.Offer {
	return index.Offer{Mask: backlogBit, Amounts: index.Amounts{
		A: atMost(v[resource.MemoryDim]), B: atMost(v[resource.VcoresDim]), C: atMost(v[resource.GPUDim]),
	}}
}

// need returns the least free room, over all nodes, that the class's next grant takes.
func (c *class) need() vector {
	need := c.size.Times(c.batch())
	if c.size[resource.GPUDim] < resource.Unit {
		need[resource.GPUDim] = 0 // a pool's free room counts only one fraction on each node
	}
	return need
}

// shownNeed is what the class offers in the line while it is in the backlog.
func (c *class) shownNeed() index.Offer {
	offer := backlogOffer(new(c.need()))
	offer.D = c.shownTime()
	return offer
}

// shownTime is how the class's time limit stands in the line. goneWithin matches those of at most d.
func (c *class) shownTime() int32 {
	if c.timeLimit == 0 {
		return 0
	}
	return atMost(c.timeLimit.Milliseconds())
}

func goneWithin(d time.Duration) int32 { return max(1, atMost(d.Milliseconds())) }

func (b *backlog) measure(p *pool) {
	b.stale, b.free, b.held = false, freeIn(p.sources), emptied(b.held)
	for _, r := range p.reservations {
		var room vector
		for _, h := range r.holds {
			if n := h.node; n.holds[0] == h {
				room.Add(&n.free)
				room.Sub(&n.available)
			}
		}
		if room != (vector{}) {
			b.held = append(b.held, heldRoom{r, room})
		}
	}
}

// within matches the needs that fit in the free room, less what is held and not usable.
func (b *backlog) within(usable func(*reservation) bool) index.Offer {
	room := b.free
	for i := range b.held {
		if held := &b.held[i]; !usable(held.by) {
			room.Sub(&held.room)
		}
	}
	return backlogOffer(&room)
}

func (s *Scheduler) backlogHasRoom(c *class) bool {
	return c.shownNeed().Meets(c.pool.backlog.within(func(r *reservation) bool { return s.mayUseHeld(c, r) }))
}

// belongsInBacklog reports whether only more room in the pool can help a class that is being parked.
func (s *Scheduler) belongsInBacklog(c *class) bool {
	// The end of its own or a tagged container may let one that is set aside reserve.
	if !c.gang && c.timeLimit == 0 || c.reservation != nil || c.state == aside && (c.running > 0 || c.rule != nil) {
		return false
	}
	c.pool.backlog.measure(c.pool)
	return !s.backlogHasRoom(c)
}

func (p *pool) mayWakeBacklog() bool { return p.backlog.mayFit && p.line().mask()&backlogBit != 0 }

// wakeBacklog wakes the first class that fits in each kind of room: all that is free, if it has the
// right to it; what is not held; and what is not needed before each reservation starts.
func (s *Scheduler) wakeBacklog(p *pool) {
	b := &p.backlog
	b.mayFit = false
	if b.stale {
		b.measure(p)
	}
	wakeFirst := func(want index.Offer) {
		if c := p.line().find(want); c != nil && s.backlogHasRoom(c) {
			b.mayFit = true
			s.wake(c)
		}
	}
	wakeFirst(backlogOffer(&b.free))
	if b.mayFit || len(p.reservations) == 0 {
		return
	}
	wakeFirst(b.within(func(*reservation) bool { return false }))
	for _, r := range p.reservations {
		belowUserMax := r.claimOn != nil && r.claimOn.kind == userAccount // which keeps nothing in the backlog
		if r.startsBy != unknownTime && r.startsBy > s.now && !belowUserMax {
			wakeFirst(b.backfill(s.now, r.startsBy))
		}
	}
}

// backfill matches the needs that will be gone by a time, and fit in the room that is idle until then.
func (b *backlog) backfill(now, until record.Time) index.Offer {
	want := b.within(func(r *reservation) bool { return r.startsBy != unknownTime && r.startsBy >= until })
	want.D = goneWithin(until.Sub(now))
	return want
}

// withinMax narrows a search of the backlog to the needs that also fit below a queue's max.
func (a *account) withinMax(want index.Offer) index.Offer {
	room, now := a.max.Beyond(&a.used), a.pool.scheduler.now
	for _, r := range a.pool.reservations {
		if idle := r.startsBy != unknownTime && r.startsBy > now && goneWithin(r.startsBy.Sub(now)) <= want.D; !idle && r.isChargedTo(a) {
			room = room.Beyond(&r.charged)
		}
	}
	below := backlogOffer(&room)
	want.A, want.B, want.C = max(want.A, below.A), max(want.B, below.B), max(want.C, below.C)
	return want
}
