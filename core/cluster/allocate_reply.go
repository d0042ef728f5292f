package cluster

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
)

// maxIdleAskStatuses bounds how many asks a reply lists only because they wait.
const maxIdleAskStatuses = 100

// MasterHasNews reports whether a reply to the call would say anything that cannot wait.
func (s *State) MasterHasNews(id ids.Attempt, poll protocol.Poll) bool {
	a, err := s.liveAttempt(id)
	if err != nil {
		return true
	}
	return a.feed.hasNews() || a.urgentNodeEvent > a.seenNodeEvent || s.lacksCursor(poll.Ack)
}

// AllocateReply answers an applied call. The containers that it names count as acquired from now on.
func (s *State) AllocateReply(id ids.Attempt, req protocol.AllocateRequest) protocol.AllocateReply {
	a, err := s.liveAttempt(id)
	if err != nil {
		return protocol.AllocateReply{Cursor: s.counters.Event, Shutdown: s.shutdownReason(id)}
	}
	reply := protocol.AllocateReply{
		Cursor:   s.masterCursor(a),
		Headroom: s.scheduler.Headroom(a.scheduled),
		Resync:   s.lacksCursor(req.Ack),
	}
	due := a.feed.upTo(reply.Cursor)
	reply.Granted = slices.Grow(reply.Granted, due.count(eventGranted))
	reply.Completed = slices.Grow(reply.Completed, due.count(eventCompleted))
	for _, e := range due {
		if e.current() {
			e.addTo(&reply)
		}
	}
	s.nodeChanges.Ascend(a.seenNodeEvent+1, func(number int64, n *node) bool {
		if number <= reply.Cursor {
			reply.Nodes = append(reply.Nodes, protocol.NodeChange{Event: number, Name: n.Machine.Name, State: n.State})
		}
		return number < reply.Cursor
	})
	reply.Asks = a.askStatuses(req.Asks, reply.Granted)
	return reply
}

// masterCursor returns the last event that fits into one reply.
func (s *State) masterCursor(a *app) int64 {
	const each = maxReplyEvents / 2 // of container events, and of node changes
	cursor := s.counters.Event
	if len(a.feed) > each {
		cursor = a.feed[each-1].number
	}
	changes := 0
	s.nodeChanges.Ascend(a.seenNodeEvent+1, func(number int64, _ *node) bool {
		if changes++; changes == each {
			cursor = min(cursor, number)
		}
		return changes < each
	})
	return cursor
}

func (e event) addTo(r *protocol.AllocateReply) {
	c := e.container
	change := protocol.Change{Event: e.number, ID: c.ID, Resources: c.Resources, Deadline: c.preemptAt}
	switch e.kind {
	case eventGranted:
		c.grantSent = true
		r.Granted = append(r.Granted, protocol.Grant{
			Event: e.number, ID: c.ID, AskID: c.ask.ID, Node: c.nodeName(), NodeAddress: c.node.address(),
			Resources: c.Resources, GPUs: c.GPUs, Task: c.Task, Port: c.Port,
		})
	case eventStarted:
		r.Started = append(r.Started, change)
	case eventResized:
		r.Resized = append(r.Resized, change)
	case eventWarned:
		r.Warned = append(r.Warned, change)
	case eventCompleted:
		r.Completed = append(r.Completed, protocol.Completion{
			Event: e.number, ID: c.ID, AskID: c.ask.ID, Node: c.nodeName(), Task: c.Task, Exit: *c.Exit,
		})
	}
}

func (a *app) askStatuses(named []protocol.Ask, granted []protocol.Grant) []protocol.AskStatus {
	var statuses []protocol.AskStatus
	listed := map[string]bool{}
	list := func(id string) {
		if k := a.asksByID[id]; k != nil && !listed[id] {
			listed[id] = true
			statuses = append(statuses, k.status())
		}
	}
	for _, wish := range named {
		list(wish.ID)
	}
	for _, grant := range granted {
		list(grant.AskID)
	}
	limit := len(statuses) + maxIdleAskStatuses
	a.waitingAsks.Scan(func(_ int, k *ask) bool {
		list(k.ID)
		return len(statuses) < limit
	})
	return statuses
}

func (s *State) shutdownReason(id ids.Attempt) string {
	const ended = "the attempt has ended"
	if a := s.apps[id.App]; a != nil {
		for _, attempt := range a.Attempts {
			if attempt.Number == id.Number {
				return cmp.Or(attempt.Diagnostics, ended)
			}
		}
	}
	return ended
}
