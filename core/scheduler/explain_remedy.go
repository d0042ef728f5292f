package scheduler

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

const maxQueuesTried = 16

// remedy returns the smallest change with which the class would be granted in the next round, or nil.
func (q *inquiry) remedy(c *class) *explain.Remedy {
	if _, complete := q.inLine(); !complete || c.impossible || c.countsTags() || c.isPreempting() {
		return nil
	}
	for _, try := range [...]func(*class) *explain.Remedy{q.anywhere, q.briefly, q.sooner, q.elsewhere, q.fewer, q.smaller, q.unconstrained} {
		if remedy := try(c); remedy != nil {
			return remedy
		}
	}
	return nil
}

// instead tries a changed ask in the place of the class.
func (q *inquiry) instead(c *class, r record.Request, count int, summary string) *explain.Remedy {
	// The room that the class gives up could complete another reservation, and so change the order of the line.
	if c.reservation != nil && len(c.pool.reservations) > 1 {
		return nil
	}
	normal, err := q.Normalize(c.app, r, count, c.master)
	if err != nil || !normal.Resources.Equal(r.Resources) || normal.Placement.Partition != c.pool.name {
		return nil
	}
	ghost := *c
	ghost.size, _ = q.names.Vector(r.Resources)
	ghost.waiting, ghost.timeLimit, ghost.placement = count, r.TimeLimit, r.Placement
	ghost.local = len(r.Placement.Nodes)+len(r.Placement.Racks) > 0
	ghost.first, ghost.turn = &Ask{since: q.now}, q.serial+1
	if r.Placement.Constraint == nil {
		ghost.rule = nil
	}
	if !q.wouldStart(&ghost, c, nil) {
		return nil
	}
	return &explain.Remedy{Summary: summary, Request: &r, Count: count}
}

func (q *inquiry) anywhere(c *class) *explain.Remedy {
	if !q.isConfined(c) {
		return nil
	}
	r := q.request(c)
	r.Placement.Strict, r.Placement.RelaxAfter = false, new(time.Duration)
	return q.instead(c, r, c.waiting, "let it run on any node")
}

func (q *inquiry) unconstrained(c *class) *explain.Remedy {
	if c.rule == nil {
		return nil
	}
	r := q.request(c)
	r.Placement.Constraint = nil
	return q.instead(c, r, c.waiting, "drop its constraint")
}

// briefly looks for a time limit with which the class could use reserved room and be gone in time.
func (q *inquiry) briefly(c *class) *explain.Remedy {
	var latest record.Time
	for _, r := range c.pool.reservations {
		if r.class != c && r.startsBy != unknownTime {
			latest = max(latest, r.startsBy)
		}
	}
	// The minute that is left over is for the user to act in.
	r := q.request(c)
	r.TimeLimit = (latest.Sub(q.now) - time.Minute).Truncate(time.Minute)
	if latest == 0 || r.TimeLimit <= 0 {
		return nil
	}
	return q.instead(c, r, c.waiting, "give it a time limit of "+roughly(r.TimeLimit))
}

func (q *inquiry) fewer(c *class) *explain.Remedy {
	if c.batch() == 1 {
		return nil
	}
	count := min(q.slotsNow(c, anyNode), c.slotsIn(new(q.roomBelowLimits(c))))
	if count == 0 || count == c.waiting {
		return nil
	}
	return q.instead(c, q.request(c), count, fmt.Sprintf("ask for a gang of %d", count))
}

// smaller cuts the class's size down to the limits, and to the node that has the most of it.
func (q *inquiry) smaller(c *class) *explain.Remedy {
	if c.batch() > 1 {
		return nil
	}
	allowed, t := q.roomBelowLimits(c), q.probe(c)
	allowed.LowerTo(&c.size)
	var best vector
	least := 1.0
	for n := range q.allNodes {
		room := q.roomFor(c, n)
		room.LowerTo(&allowed)
		lacking := c.size.Beyond(&room)
		if share := lacking.Share(&c.size); share < least && t.admits(n).passed() {
			best, least = room, share
		}
	}
	if least == 0 || least == 1 {
		return nil
	}
	var amounts []string
	for d, name := range q.names {
		if best[d] == c.size[d] {
			continue
		}
		step := max(1, q.cfg.Allocation.Increment[name])
		if d >= resource.GPUDim && c.size[d] >= resource.Unit {
			step = resource.Unit
		}
		best[d] -= best[d] % step
		if best[d] == 0 {
			return nil
		}
		amounts = append(amounts, explain.Amount(name, best[d]))
	}
	r := q.request(c)
	r.Resources = q.names.Amounts(&best)
	return q.instead(c, r, c.waiting, "ask for "+strings.Join(amounts, " and "))
}

// roomBelowLimits lowers the class's next grant until the limits pass it.
func (q *inquiry) roomBelowLimits(c *class) vector {
	room := c.size.Times(c.batch())
	ghost := *c
	for ghost.gang = false; ; {
		ghost.size = room
		o := q.limits(&ghost)
		if o.passed() {
			return room
		}
		room[o.dimension] = o.have
	}
}

// sooner looks for a priority with which the class could take room that is held for others.
func (q *inquiry) sooner(c *class) *explain.Remedy {
	a, priority := c.app, c.app.priority
	for _, r := range c.pool.reservations {
		if other := r.class.app; other != a {
			priority = max(priority, other.priority+1)
		}
	}
	if priority == a.priority || a.queue.checkPriority(priority, q.By) != nil || !q.wouldStartIn(c, a.queue, priority) {
		return nil
	}
	return &explain.Remedy{Summary: fmt.Sprintf("raise its priority to %d", priority), Priority: &priority}
}

func (q *inquiry) elsewhere(c *class) *explain.Remedy {
	a, tried := c.app, 0
	if len(q.nodesWithFree(c.size)) == 0 {
		return nil
	}
	for to := range q.root.all {
		if to == a.queue || to.origin != configured || !to.takesApps() || *to.settings.DefaultPartition != *a.queue.settings.DefaultPartition ||
			q.checkMove(a, to, q.By) != nil || to.checkPriority(a.priority, q.By) != nil {
			continue
		}
		if q.wouldStartIn(c, to, a.priority) {
			return &explain.Remedy{Summary: "move it to " + to.path, Queue: to.path}
		}
		tried++
		if tried == maxQueuesTried {
			break
		}
	}
	return nil
}
