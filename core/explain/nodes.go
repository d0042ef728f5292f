package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/checks"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

const maxNodesNamed = 10 // in one group

// reservedForIt is the lack of room on a node that the class itself has reserved.
const reservedForIt checks.Cause = "reserved"

// group is the nodes that have one answer for a class.
type group struct {
	checks.Obstacle // of the node that comes nearest
	closed          Cause
	count           int
	names           []string
}

// survey is what the nodes say to a class. Its counts are of containers, and stop at the class's next grant.
type survey struct {
	groups []*group
	ever   int // on the nodes that suit it, were they empty and open
	beside int // the same, beside its own master
	open   int // the same, on those that are open
	freed  int // on those, beside all masters
}

// admission puts the first two questions to a node, as the round does: all but room.
func (q *inquiry) admission(c *ledger.Class, n *ledger.Node) checks.Cause {
	switch {
	case !n.Open:
		return checks.NodeClosed
	case !checks.Admits(c, n, nil):
		return checks.UnmetConstraint
	case !q.InReach(c, n):
		return checks.LocalityDelay
	}
	return ""
}

// survey asks every node, or only the one with this name.
func (q *inquiry) survey(c *ledger.Class, only string) *survey {
	v := new(survey)
	for n := range q.AllNodes {
		o := checks.Eligible(c, n)
		if o.Passed() {
			v.count(c, n)
			o.Cause = q.admission(c, n)
			if o.Passed() {
				o = q.RoomOn(c, n)
			}
			if o.Need > 0 && slices.ContainsFunc(n.Reservations, func(part *ledger.Part) bool { return part.Reservation.Class == c }) {
				o.Cause = reservedForIt
			}
		}
		if only == "" || n.Name == only {
			q.note(v, n, o)
		}
	}
	slices.SortStableFunc(v.groups, func(a, b *group) int { return cmp.Compare(b.count, a.count) })
	return v
}

func (v *survey) count(c *ledger.Class, n *ledger.Node) {
	want := c.Batch()
	if v.freed >= want {
		return
	}
	beside, freed := n.Capacity, n.Capacity
	if !c.Master {
		beside, freed = leftByMasters(n, func(a *ledger.App) bool { return a == c.App }), n.Capacity.Beyond(&n.Masters)
	}
	v.ever += c.SlotsIn(n.Capacity)
	v.beside += c.SlotsIn(beside)
	if n.Open {
		v.open += c.SlotsIn(beside)
		v.freed += c.SlotsIn(freed)
	}
}

// slotsNow returns how much of the class's next grant the usable nodes have room for.
func (q *inquiry) slotsNow(c *ledger.Class, usable func(*ledger.Node) bool) (slots int) {
	for _, n := range q.nodesWithFree(c.Size) {
		if slots < c.Batch() && q.Takes(c, n) && q.InReach(c, n) && usable(n) {
			slots += c.SlotsIn(q.RoomFor(c, n))
		}
	}
	return slots
}

// nodesWithFree spares each remedy that is tried a visit to every node.
func (q *inquiry) nodesWithFree(size vector) []*ledger.Node {
	nodes, known := q.roomy[size]
	if !known {
		for n := range q.AllNodes {
			if size.Fits(&n.Free) {
				nodes = append(nodes, n)
			}
		}
		q.roomy[size] = nodes
	}
	return nodes
}

func (q *inquiry) note(v *survey, n *ledger.Node, o checks.Obstacle) {
	var closed Cause
	if o.Cause == checks.NodeClosed {
		closed = q.Closed(n)
	}
	i := slices.IndexFunc(v.groups, func(g *group) bool {
		return g.Dimension == o.Dimension && g.Cause == o.Cause && g.closed.Code == closed.Code
	})
	if i < 0 {
		i, v.groups = len(v.groups), append(v.groups, &group{Obstacle: o, closed: closed})
	}
	g := v.groups[i]
	g.count, g.Have = g.count+1, max(g.Have, o.Have)
	if len(g.names) < maxNodesNamed {
		g.names = append(g.names, n.Name)
	}
}

// first returns the largest group with the first of these causes that any has, or nil.
func (v *survey) first(causes ...checks.Cause) *group {
	for _, why := range causes {
		if i := slices.IndexFunc(v.groups, func(g *group) bool { return g.Cause == why }); i >= 0 {
			return v.groups[i]
		}
	}
	return nil
}

// describe says what is true of each node of a group.
func (q *inquiry) describe(c *ledger.Class, g *group) Cause {
	name := q.Names[g.Dimension]
	short := func(format string) Cause {
		return Because(string(g.Cause), format, Amount(name, g.Need), resource.Figure(name, g.Have)).
			Counting(name, map[string]int64{"asked": g.Need, "available": g.Have})
	}
	switch g.Cause {
	case "":
		return Because("has_room", "has room")
	case checks.NodeClosed:
		return g.closed
	case checks.LacksFeature:
		return lackOfFeatures(c, q.Nodes[g.names[0]])
	case checks.NodeTooSmall:
		return short("is too small: %s asked, at most %s in all")
	case checks.NodeFull:
		return short("is too full: %s asked, at most %s free")
	case checks.NodeReserved:
		return short("is reserved for other work: %s asked, at most %s not reserved")
	}
	return Because(string(g.Cause), "%s", map[checks.Cause]string{
		checks.OtherPartition:  "is not in " + partitionName(c.Partition),
		checks.OtherUser:       "runs only another user's tasks",
		checks.Blacklisted:     "is excluded by the job",
		checks.NotNamed:        "is not among the nodes and racks that it is restricted to",
		checks.LacksAttribute:  "does not have " + q.askedAttributes(c),
		checks.UnmetConstraint: "would break the rules on which tasks may share a node or rack",
		checks.LocalityDelay:   "is not among the nodes and racks that it prefers and still waits for",
		reservedForIt:          "is reserved for it as room comes free",
	}[g.Cause])
}

func lackOfFeatures(c *ledger.Class, n *ledger.Node) Cause {
	lacking := slices.DeleteFunc(slices.Clone(c.Placement.Features), func(f string) bool { return !n.Lacks(f) })
	if slices.Contains(lacking, "image") {
		return Because(CodeNoImageRuntime, "cannot run images (its agent needs runc or crun, and its log says what is missing)")
	}
	if i := slices.IndexFunc(lacking, func(f string) bool { return strings.HasPrefix(f, "image/") }); i >= 0 {
		return Because(CodeNoImageRuntime, "cannot run images for %.60s", strings.TrimPrefix(lacking[i], "image/"))
	}
	if slices.ContainsFunc(lacking, func(f string) bool { return strings.HasPrefix(f, "mount/") }) {
		return Because(CodeMountNotAllowed, "does not let images mount every path that the job names (see its agent's --allow-mount)")
	}
	return Because(string(checks.LacksFeature), "has an agent that does not understand %.200s (upgrade it)", strings.Join(lacking, " or "))
}

func partitionName(p *ledger.Partition) string {
	if p.Name == "" {
		return "the default partition"
	}
	return "partition " + p.Name
}

// askedAttributes words the attributes that the class asks for, which only its owner may learn.
func (q *inquiry) askedAttributes(c *ledger.Class) string {
	words := attributeWords(c.Placement.Constraint)
	if !q.sees(c.App) || words == "" {
		return "the attributes that it requires"
	}
	return fmt.Sprintf("the attribute %.200s", words)
}

func attributeWords(k *record.Constraint) string {
	if k == nil {
		return ""
	}
	if a := k.Attribute; a != nil {
		words := a.Name
		if len(a.In) > 0 {
			words += "=" + strings.Join(a.In, "|")
		}
		if len(a.NotIn) > 0 {
			words += " other than " + strings.Join(a.NotIn, "|")
		}
		return words
	}
	var parts []string
	for _, part := range slices.Concat(k.And, k.Or) {
		if words := attributeWords(&part); words != "" {
			parts = append(parts, words)
		}
	}
	if len(k.Or) > 0 {
		return strings.Join(parts, " or ")
	}
	return strings.Join(parts, " and ")
}

// noun names the class's next grant in a sentence.
func noun(c *ledger.Class) string {
	switch {
	case c.Master:
		return "its master (the process that starts its tasks)"
	case c.Batch() > 1:
		return fmt.Sprintf("its gang of %d tasks", c.Waiting)
	}
	return "its next task"
}

// roughly writes a duration as "45s", "30m" or "2h5m".
func roughly(d time.Duration) string {
	if d < time.Minute {
		return max(time.Second, d.Round(time.Second)).String()
	}
	return strings.Replace(strings.TrimSuffix(d.Round(time.Minute).String(), "0s"), "h0m", "h", 1)
}
