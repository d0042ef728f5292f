package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

const maxNodesNamed = 10 // in one group

// The causes that a round has no need to tell apart.
const (
	notNamed      cause = "not_named"
	lacksLabel    cause = "attribute"
	nodeTooSmall  cause = "node_too_small"
	localityDelay cause = "locality_delay"
	heldForIt     cause = "reserved"
)

// group is the nodes that have one answer for a class.
type group struct {
	obstacle // of the node that comes nearest
	closed   explain.Cause
	count    int
	names    []string
}

// survey is what the nodes say to a class. Its counts are of containers, and stop at the class's next grant.
type survey struct {
	groups []*group
	ever   int // on the nodes that suit it, were they empty and open
	beside int // the same, beside its own master
	open   int // the same, on those that are open
	freed  int // on those, beside all masters
}

// probe is a class with what it takes to test many nodes quickly.
type probe struct {
	*class
	named    map[*Node]bool
	confined bool
}

func (q *inquiry) probe(c *class) probe {
	t := probe{class: c, confined: q.isConfined(c)}
	if t.confined {
		t.named = map[*Node]bool{}
		for _, n := range q.namedNodes(c) {
			t.named[n] = true
		}
	}
	return t
}

// suits checks what no waiting can change.
func (t probe) suits(n *Node) obstacle {
	switch {
	case !slices.Contains(t.sources(), n.pool):
		return obstacle{cause: otherPartition}
	case t.confined && t.placement.Strict && !t.named[n]:
		return obstacle{cause: notNamed}
	case t.impossible || !attributesAllow(t.placement.Constraint, n):
		return obstacle{cause: lacksLabel}
	}
	if o := n.serves(t.app); !o.passed() {
		return o
	}
	return shortage(nodeTooSmall, nil, &t.size, &n.capacity)
}

// admits checks all but room, as findNode does.
func (t probe) admits(n *Node) obstacle {
	o := t.allowedOn(n)
	if o.passed() && t.confined && !t.named[n] {
		o.cause = localityDelay
	}
	return o
}

// survey asks every node, or only one.
func (q *inquiry) survey(c *class, only *Node) *survey {
	v, t := new(survey), q.probe(c)
	for n := range q.allNodes {
		o := t.suits(n)
		if o.passed() {
			v.count(c, n)
			if o = t.admits(n); o.passed() {
				o = q.roomOn(c, n)
			}
			if o.need > 0 && slices.ContainsFunc(n.holds, func(h *hold) bool { return h.reservation.class == c }) {
				o.cause = heldForIt
			}
		}
		if only == nil || n == only {
			q.note(v, n, o)
		}
	}
	slices.SortStableFunc(v.groups, func(a, b *group) int { return cmp.Compare(b.count, a.count) })
	return v
}

func (s *Scheduler) allNodes(yield func(*Node) bool) {
	for _, p := range s.pools {
		for _, n := range p.nodes {
			if !yield(n) {
				return
			}
		}
	}
}

func (v *survey) count(c *class, n *Node) {
	want := c.batch()
	if v.freed >= want {
		return
	}
	beside, freed := n.capacity, n.capacity
	if !c.master {
		beside, freed = n.besideMasters(func(a *App) bool { return a == c.app }), n.capacity.Beyond(&n.masters)
	}
	v.ever += c.slotsIn(&n.capacity)
	if v.beside += c.slotsIn(&beside); n.open {
		v.open += c.slotsIn(&beside)
		v.freed += c.slotsIn(&freed)
	}
}

// besideMasters returns what the chosen applications' masters leave of the node.
func (n *Node) besideMasters(chosen func(*App) bool) vector {
	room := n.capacity
	if n.masters != (vector{}) {
		for _, al := range n.running {
			if al.class.master && chosen(al.class.app) {
				room = room.Beyond(al.size)
			}
		}
	}
	return room
}

// slotsIn returns how many containers of the class's next grant fit in some room on one node.
func (c *class) slotsIn(room *vector) int {
	slots := int64(c.batch())
	for d, size := range c.size {
		switch have := max(0, room[d]); {
		case size == 0:
		case d == resource.GPUDim && size < resource.Unit:
			slots = min(slots, have/resource.Unit*(resource.Unit/size)+have%resource.Unit/size)
		default:
			slots = min(slots, have/size)
		}
	}
	return int(slots)
}

// slotsNow returns how much of the class's next grant the usable nodes have room for.
func (q *inquiry) slotsNow(c *class, usable func(*Node) bool) (slots int) {
	t := q.probe(c)
	for _, n := range q.nodesWithFree(c.size) {
		if !q.roomOn(c, n).passed() || !t.admits(n).passed() || !usable(n) {
			continue
		}
		room := q.roomFor(c, n)
		if slots += c.slotsIn(&room); slots >= c.batch() {
			break
		}
	}
	return slots
}

// nodesWithFree spares each remedy that is tried a visit to every node.
func (q *inquiry) nodesWithFree(size vector) []*Node {
	nodes, known := q.roomy[size]
	if !known {
		for n := range q.allNodes {
			if size.Fits(&n.free) {
				nodes = append(nodes, n)
			}
		}
		q.roomy[size] = nodes
	}
	return nodes
}

// roomFor returns what is free on a node and not held against the class.
func (q *inquiry) roomFor(c *class, n *Node) vector {
	room := n.free
	for _, h := range n.holds {
		if !q.mayUseHeld(c, h.reservation) {
			room = room.Beyond(&h.room)
		}
	}
	return room
}

func (q *inquiry) note(v *survey, n *Node, o obstacle) {
	var closed explain.Cause
	if o.cause == nodeClosed {
		closed = q.Closed(n)
	}
	var g *group
	for _, other := range v.groups {
		if other.dimension == o.dimension && other.cause == o.cause && other.closed.Code == closed.Code {
			g = other
			break
		}
	}
	if g == nil {
		g = &group{obstacle: o, closed: closed}
		v.groups = append(v.groups, g)
	}
	if g.count, g.have = g.count+1, max(g.have, o.have); len(g.names) < maxNodesNamed {
		g.names = append(g.names, n.name)
	}
}

// first returns the largest group with the first of these causes that any has, or nil.
func (v *survey) first(causes ...cause) *group {
	for _, why := range causes {
		if i := slices.IndexFunc(v.groups, func(g *group) bool { return g.cause == why }); i >= 0 {
			return v.groups[i]
		}
	}
	return nil
}

// describe says what is true of each node of a group.
func (q *inquiry) describe(c *class, g *group) explain.Cause {
	name := q.names[g.dimension]
	short := func(format string) explain.Cause {
		return explain.Because(string(g.cause), format, explain.Amount(name, g.need), explain.Figure(name, g.have)).
			Counting(name, map[string]int64{"asked": g.need, "available": g.have})
	}
	switch g.cause {
	case "":
		return explain.Because("has_room", "has room")
	case nodeClosed:
		return g.closed
	case nodeTooSmall:
		return short("is too small: %s asked, at most %s in all")
	case nodeFull:
		return short("is too full: %s asked, at most %s free")
	case nodeReserved:
		return short("is reserved for another ask: %s asked, at most %s not held")
	}
	return explain.Because(string(g.cause), "%s", map[cause]string{
		otherPartition:  "is not in " + partitionName(c.pool),
		otherUser:       "runs only another user's containers",
		blacklisted:     "is on the application's blacklist",
		notNamed:        "is not among the nodes and racks that the ask insists on",
		lacksLabel:      "does not have " + q.labels(c),
		unmetConstraint: "does not meet the ask's constraint on tags",
		localityDelay:   "is not among the nodes and racks that the ask still waits for",
		heldForIt:       "is reserved for this ask as room comes free",
	}[g.cause])
}

func partitionName(p *pool) string {
	if p.name == "" {
		return "the default partition"
	}
	return "partition " + p.name
}

// labels words the attributes that the class asks for, which only its owner may learn.
func (q *inquiry) labels(c *class) string {
	words := attributeWords(c.placement.Constraint)
	if !q.sees(c.app) || words == "" {
		return "what the ask requires"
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
