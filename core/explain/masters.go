package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// Masters end only when their tasks have run, so room that they have may never come free.

func (q *inquiry) behindOwnMaster(c *ledger.Class, v *survey) Cause {
	if c.Batch() > 1 {
		return gangShortage(CodeOwnMaster, c, v.beside, "beside its own master")
	}
	n, o := q.nearestMiss(c, func(a *ledger.App) bool { return a == c.App })
	name := q.Names[o.Dimension]
	return Because(CodeOwnMaster, "%s needs %s, and its own master leaves only %s on %s, the only node that could take it",
		noun(c), Amount(name, o.Need), resource.Figure(name, o.Have), n.Name).
		Counting(name, map[string]int64{"asked": o.Need, "available": o.Have})
}

// nearestMiss returns the suitable node on which the chosen masters leave the class short by least.
func (q *inquiry) nearestMiss(c *ledger.Class, chosen func(*ledger.App) bool) (best *ledger.Node, miss checks.Obstacle) {
	least := 0.0
	for n := range q.AllNodes {
		if !checks.Eligible(c, n).Passed() {
			continue
		}
		room := leftByMasters(n, chosen)
		lacking := c.Size.Beyond(&room)
		if share := lacking.Share(&c.Size); share > 0 && (best == nil || share < least) {
			best, miss, least = n, checks.Shortage(checks.NodeFull, nil, &c.Size, &room), share
		}
	}
	return best, miss
}

func (q *inquiry) behindMasters(c *ledger.Class) finding {
	stays := func(a *ledger.App) bool { return a == c.App || q.stalls.Has(a) }
	slots := 0
	for n := range q.AllNodes {
		if slots < c.Batch() && checks.Eligible(c, n).Passed() {
			slots += c.SlotsIn(leftByMasters(n, stays))
		}
	}
	cause := Because("", "%s needs more room than the masters of running jobs leave", noun(c))
	if c.Batch() == 1 {
		n, o := q.nearestMiss(c, func(*ledger.App) bool { return true })
		name := q.Names[o.Dimension]
		cause = Because("", "%s needs %s, and the masters of running jobs leave at most %s on any node", noun(c), Amount(name, o.Need), resource.Figure(name, o.Have)).
			Counting(name, map[string]int64{"asked": o.Need, "available": o.Have})
		cause.Details = mastersToEnd(c, n)
	}
	if slots >= c.Batch() || !q.stalls.Has(c.App) {
		cause.Code, cause.Diagnostic = CodeMastersInWay, cause.Diagnostic+", so it waits for one of them to end"
		return notYet(cause)
	}
	return deadlock(cause)
}

func deadlock(cause Cause) finding {
	cause.Code = CodeMastersDeadlock
	cause.Diagnostic += ", and those jobs are all waiting too, so the newest go back into the queue as soon as that lets a task start"
	return notYet(cause)
}

// mastersToEnd names the youngest applications without whose masters the class would fit on a node.
func mastersToEnd(c *ledger.Class, n *ledger.Node) string {
	masters := slices.DeleteFunc(slices.Clone(n.Running), func(al *ledger.Allocation) bool { return !al.Class.Master || al.Class.App == c.App })
	slices.SortFunc(masters, func(a, b *ledger.Allocation) int { return cmp.Compare(b.Serial, a.Serial) })
	room := n.Capacity.Beyond(&n.Masters)
	var apps []string
	for _, al := range masters {
		apps = append(apps, al.Class.App.ID.String())
		room.Add(al.Size)
		if c.Size.Fits(&room) {
			return fmt.Sprintf("It fits on %s without the masters of %s.", n.Name, strings.Join(apps, " "))
		}
	}
	return ""
}

// withMastersUnder adds to a wait for a max that the room below it will not come free by itself, if that is so.
func (q *inquiry) withMastersUnder(c *ledger.Class, f finding) finding {
	a, need := f.limit.At, c.Need()
	room := a.Max.Beyond(&q.Usage(a).Masters)
	if need.Fits(&room) || slices.ContainsFunc(c.Sources(), func(p *ledger.Partition) bool { return p.Nodes.Total != p.Nodes.Present }) {
		return f // a percentage grows as nodes open
	}
	room = a.Max.Beyond(&c.Account.Masters)
	if !need.Fits(&room) {
		f.Diagnostic += ", and would not fit even if nothing else ran there"
		return f.forever()
	}
	for app := range q.Apps {
		for _, own := range app.Accounts {
			if app != c.App && own.MasterCount > 0 && own.IsUnder(a) && q.stalls.Has(app) {
				room = room.Beyond(&own.Masters)
			}
		}
	}
	if need.Fits(&room) || !q.stalls.Has(c.App) {
		return f
	}
	f.Diagnostic += "; the masters of running jobs leave too little of it"
	f.Cause, f.contested = deadlock(f.Cause).Cause, false
	return f
}

// leftByMasters returns what the chosen applications' masters leave of a node.
func leftByMasters(n *ledger.Node, chosen func(*ledger.App) bool) vector {
	room := n.Capacity
	for i := 0; n.Masters != (vector{}) && i < len(n.Running); i++ {
		if al := n.Running[i]; al.Class.Master && chosen(al.Class.App) {
			room = room.Beyond(al.Size)
		}
	}
	return room
}
