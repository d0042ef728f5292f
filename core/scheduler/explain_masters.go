package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/explain"
)

// Masters end only when their tasks have run, so room that they hold may never come free.

const codeDeadlock = "masters_deadlock"

func (q *inquiry) behindOwnMaster(c *class, v *survey) explain.Cause {
	if c.batch() > 1 {
		return gangShortage("own_master", c, v.beside, "beside its own master")
	}
	n, o := q.nearestMiss(c, func(a *App) bool { return a == c.app })
	name := q.names[o.dimension]
	return explain.Because("own_master", "%s needs %s, and its own master leaves %s of %s, the only node that could take it",
		c.noun(), explain.Amount(name, o.need), explain.Figure(name, o.have), n.name).
		Counting(name, map[string]int64{"asked": o.need, "available": o.have})
}

// nearestMiss returns the suitable node on which the chosen masters leave the class short by least.
func (q *inquiry) nearestMiss(c *class, chosen func(*App) bool) (best *Node, miss obstacle) {
	t, least := q.probe(c), 0.0
	for n := range q.allNodes {
		if !t.suits(n).passed() {
			continue
		}
		room := n.leftByMasters(chosen)
		lacking := c.size.Beyond(&room)
		if share := lacking.Share(&c.size); share > 0 && (best == nil || share < least) {
			best, miss, least = n, shortage(nodeFull, nil, &c.size, &room), share
		}
	}
	return best, miss
}

func (q *inquiry) behindMasters(c *class) finding {
	stays := func(a *App) bool { return a == c.app || q.isStalled(a) }
	t, slots := q.probe(c), 0
	for n := range q.allNodes {
		if slots < c.batch() && t.suits(n).passed() {
			slots += c.slotsIn(new(n.leftByMasters(stays)))
		}
	}
	cause := explain.Because("", "%s needs more of the nodes than masters leave", c.noun())
	if c.batch() == 1 {
		n, o := q.nearestMiss(c, func(*App) bool { return true })
		name := q.names[o.dimension]
		cause = explain.Because("", "%s needs %s, and masters leave at most %s of a node", c.noun(), explain.Amount(name, o.need), explain.Figure(name, o.have)).
			Counting(name, map[string]int64{"asked": o.need, "available": o.have})
		cause.Details = mastersToEnd(c, n)
	}
	if slots >= c.batch() || !q.isStalled(c.app) {
		cause.Code, cause.Diagnostic = "masters_in_way", cause.Diagnostic+", so it waits for one of them to end"
		return notYet(cause)
	}
	return deadlock(cause)
}

func deadlock(cause explain.Cause) finding {
	cause.Code = codeDeadlock
	cause.Diagnostic += ", and they have nothing to run either, so the youngest are taken back as soon as that lets a task start"
	return notYet(cause)
}

// mastersToEnd names the youngest applications without whose masters the class would fit on a node.
func mastersToEnd(c *class, n *Node) string {
	masters := slices.DeleteFunc(slices.Clone(n.running), func(al *Allocation) bool { return !al.class.master || al.class.app == c.app })
	slices.SortFunc(masters, func(a, b *Allocation) int { return cmp.Compare(b.serial, a.serial) })
	room := n.capacity.Beyond(&n.masters)
	var apps []string
	for _, al := range masters {
		apps = append(apps, al.class.app.id.String())
		room.Add(al.size)
		if c.size.Fits(&room) {
			return fmt.Sprintf("It fits on %s without the masters of %s.", n.name, strings.Join(apps, " "))
		}
	}
	return ""
}

// withMastersUnder adds to a wait for a max that the room below it will not come free by itself, if that is so.
func (q *inquiry) withMastersUnder(c *class, f finding) finding {
	a, need := f.limit.at, c.size.Times(c.batch())
	room := a.max.Beyond(&a.masters)
	if need.Fits(&room) || slices.ContainsFunc(c.sources(), func(p *pool) bool { return p.total != p.present }) {
		return f // a percentage grows as nodes open
	}
	room = a.max.Beyond(&c.account.masters)
	if !need.Fits(&room) {
		f.Diagnostic += ", and would not fit even with no other container there"
		return f.forever()
	}
	for app := range q.apps {
		for _, own := range app.accounts {
			if app != c.app && own.masterCount > 0 && own.isUnder(a) && q.isStalled(app) {
				room = room.Beyond(&own.masters)
			}
		}
	}
	if need.Fits(&room) || !q.isStalled(c.app) {
		return f
	}
	f.Diagnostic += "; masters leave too little of it"
	f.Cause, f.contested = deadlock(f.Cause).Cause, false
	return f
}

func (q *inquiry) isStalled(a *App) bool {
	stalled, known := q.stalledOf[a]
	if !known {
		stalled = q.stalls.isStalled(a)
		q.stalledOf[a] = stalled
	}
	return stalled
}

func (q *inquiry) awaitsReturn() finding {
	d := &q.deadlocks
	return notYet(explain.Because(string(takenBack),
		"its master was taken back, since idle masters left no room for their tasks; they return one at a time, the next when %s ends or in %s",
		d.ahead.id, roughly(d.until.Sub(q.now))))
}
