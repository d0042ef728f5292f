package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

// A tree has as many waiting requests as maxTreeVisits pays for, but at least maxWaits.
const (
	maxTreeRequests = 200
	maxTreeVisits   = 200_000 // nodes, over all requests
)

// Focus narrows an activity tree. Its zero value is the whole cluster.
type Focus struct {
	App  ids.App
	Node string
}

// tree builds an activity tree from its requests upwards.
type tree struct {
	*inquiry
	Focus
	queueEntries map[*queue]*explain.Activity
	appEntries   map[*App]*explain.Activity
}

// Activities shows what has just been granted, if anything, and what the checks now say of all that waits.
func (s *Scheduler) Activities(focus Focus, granted []*Allocation, asking Inquiry) explain.Tree {
	t := &tree{inquiry: s.inquire(asking), Focus: focus, queueEntries: map[*queue]*explain.Activity{}, appEntries: map[*App]*explain.Activity{}}
	root := t.queueEntry(s.root)
	t.addGrants(granted)
	left := min(maxTreeRequests, max(maxWaits, maxTreeVisits/(1+len(s.nodes))))
	for _, a := range slices.SortedFunc(maps.Keys(s.apps), compareAge) {
		classes := a.waitingClasses()
		shown := min(len(classes), left, maxWaits)
		switch {
		case len(classes) == 0 || !t.covers(a):
		case shown == 0 && t.appEntries[a] == nil:
			t.queueEntry(a.queue).Omitted++
		default:
			left -= shown
			t.appEntry(a).Omitted += len(classes) - shown
			for _, c := range classes[:shown] {
				t.addWaiting(c)
			}
		}
	}
	sumUp(root)
	return explain.Tree{At: s.now, Root: root}
}

func (t *tree) covers(a *App) bool { return t.App == ids.App{} || t.App == a.id }

func (t *tree) queueEntry(q *queue) *explain.Activity {
	if t.queueEntries[q] == nil {
		t.queueEntries[q] = &explain.Activity{Level: explain.QueueLevel, Name: q.path}
		if q.parent != nil {
			parent := t.queueEntry(q.parent)
			parent.Children = append(parent.Children, t.queueEntries[q])
		}
	}
	return t.queueEntries[q]
}

func (t *tree) appEntry(a *App) *explain.Activity {
	if t.appEntries[a] == nil {
		t.appEntries[a] = &explain.Activity{Level: explain.AppLevel, Name: a.id.String(), Priority: new(a.priority)}
		parent := t.queueEntry(a.queue)
		parent.Children = append(parent.Children, t.appEntries[a])
	}
	return t.appEntries[a]
}

func (t *tree) requestEntry(k *Ask, state explain.State, cause explain.Cause) *explain.Activity {
	entry := &explain.Activity{Level: explain.RequestLevel, Name: t.AskID(k), Priority: new(k.class.priority), State: state, Cause: cause}
	parent := t.appEntry(k.class.app)
	parent.Children = append(parent.Children, entry)
	return entry
}

func (t *tree) addGrants(granted []*Allocation) {
	type use struct {
		ask  *Ask
		node *Node
	}
	requests, seen := map[*Ask]*explain.Activity{}, map[use]bool{}
	for _, al := range granted {
		k, n := al.ask, al.node
		if !t.covers(k.class.app) || t.Node != "" && t.Node != n.name {
			continue
		}
		entry, known := requests[k]
		if !known && len(requests) >= maxTreeRequests {
			t.queueEntry(k.class.app.queue).Omitted++
		} else if !known {
			cause := explain.Because("granted", "was granted")
			entry = t.requestEntry(k, explain.Allocated, cause)
			entry.Children = []*explain.Activity{{Level: explain.NodesLevel, Name: n.name, State: explain.Allocated, Cause: cause}}
		}
		requests[k] = entry
		if entry == nil {
			continue
		}
		entry.Count++
		if !seen[use{k, n}] {
			seen[use{k, n}] = true
			nodes := entry.Children[0]
			nodes.Count++
			if len(nodes.Nodes) < maxNodesNamed {
				nodes.Nodes = append(nodes.Nodes, n.name)
			}
		}
	}
}

func (t *tree) addWaiting(c *class) {
	v := t.survey(c, nil)
	f := t.diagnose(c, v)
	state := explain.Rejected
	switch {
	case c.reservation != nil:
		state = explain.Reserved
	case f.Code == codeNextRound:
		state = explain.Accepted
	case !f.limit.passed():
		state = explain.Skipped
	}
	entry := t.requestEntry(c.first, state, f.Cause)
	entry.Count = c.waiting
	if t.Node != "" {
		v = t.survey(c, cmp.Or(t.nodes[t.Node], new(Node)))
	}
	for _, g := range v.groups {
		entry.Children = append(entry.Children, &explain.Activity{
			Level: explain.NodesLevel, Name: g.names[0], State: g.state(), Cause: t.describe(c, g), Count: g.count, Nodes: g.names,
		})
	}
}

func (g *group) state() explain.State {
	switch g.cause {
	case "":
		return explain.Accepted
	case heldForIt:
		return explain.Reserved
	case nodeClosed:
		return explain.Skipped
	default:
		return explain.Rejected
	}
}

// sumUp gives each queue and application the state of its most hopeful child.
func sumUp(entry *explain.Activity) {
	if entry.State != "" {
		return
	}
	for _, child := range entry.Children {
		sumUp(child)
	}
	has := func(state explain.State) bool {
		return slices.ContainsFunc(entry.Children, func(child *explain.Activity) bool { return child.State == state })
	}
	switch {
	case has(explain.Allocated) || has(explain.Accepted):
		entry.State, entry.Cause = explain.Accepted, explain.Because("passes", "something here passes")
	case has(explain.Reserved):
		entry.State, entry.Cause = explain.Reserved, explain.Because("reserves", "something here has room reserved")
	case has(explain.Rejected):
		entry.State, entry.Cause = explain.Rejected, explain.Because("no_node", "nothing here finds a node")
	case has(explain.Skipped):
		entry.State, entry.Cause = explain.Skipped, explain.Because("at_limit", "nothing here is tried")
	case entry.Omitted > 0:
		entry.State, entry.Cause = explain.Skipped, explain.Because("omitted", "what waits here is not shown")
	default:
		entry.State, entry.Cause = explain.Skipped, explain.Because("no_demand", "nothing waits here")
	}
}
