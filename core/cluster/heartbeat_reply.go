package cluster

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// NodeHasNews reports whether a reply to the node would say anything new.
func (s *State) NodeHasNews(who protocol.NodeSession) bool {
	n, err := s.liveNode(who)
	return err != nil || n.feed.hasNews() || len(n.streams) > 0 || (n.wantsFull && !n.toldResync) || n.rollCall.AwaitsAnswer()
}

// HeartbeatReply answers an applied call. The containers that it starts count as acquired from now on.
func (s *State) HeartbeatReply(who protocol.NodeSession) (protocol.HeartbeatReply, error) {
	n, err := s.liveNode(who)
	if err != nil {
		return protocol.HeartbeatReply{}, err
	}
	reply := protocol.HeartbeatReply{Cursor: s.counters.Event, Resync: n.wantsFull}
	n.toldResync = n.wantsFull
	reply.Start = slices.Grow(reply.Start, min(n.feed.count(orderStart), maxReplyEvents))
	orders, bytes := 0, 0
	for _, e := range n.feed {
		if !e.current() {
			continue
		}
		if orders++; orders > maxReplyEvents || bytes > maxReplyLaunchBytes {
			reply.Cursor = e.number - 1
			break
		}
		switch c := e.container; e.kind {
		case orderStart:
			c.startSent = true
			bytes += protocol.LaunchBytes(c.launch())
			order := c.startOrder()
			order.TimeLeft, order.Launch = s.timeLeft(c), withGraceCapped(c.app().scheduled, order.Launch)
			reply.Start = append(reply.Start, order)
		case orderDeadline:
			reply.Deadlines = append(reply.Deadlines, protocol.DeadlineOrder{ID: c.ID, TimeLeft: s.timeLeft(c)})
		case orderMeasure:
			reply.Measure = append(reply.Measure, c.ID)
		case orderStop:
			reply.Stop = append(reply.Stop, c.ID)
		case orderResize:
			reply.Resize = append(reply.Resize, protocol.Change{Event: e.number, ID: c.ID, Resources: c.Resources})
		}
	}
	reply.Streams = n.streamsUpTo(reply.Cursor)
	return reply, nil
}

func (c *container) startOrder() protocol.StartOrder {
	a := c.app()
	return protocol.StartOrder{
		Event: c.Events.StartOrder, ID: c.ID, User: a.User, SubmittedAt: a.SubmittedAt,
		Resources: c.Resources, GPUs: c.GPUs, Launch: c.launch(),
		Task: c.Task, TaskCount: a.Tasks.Total, IsMaster: c.IsMaster, Attached: a.submission.Attached,
		Stopping: c.Stopping != "",
	}
}

// Held returns the start order of each of these containers that the node holds. Its Launch
// may be nil once the container runs. This is how a node's right to logs and files is checked.
func (s *State) Held(who protocol.NodeSession, containers []ids.Container) (map[ids.Container]protocol.StartOrder, error) {
	n, err := s.liveNode(who)
	if err != nil {
		return nil, err
	}
	held := make(map[ids.Container]protocol.StartOrder, len(containers))
	for _, id := range containers {
		if c := s.liveContainer(id); c != nil && c.node == n {
			held[id] = c.startOrder()
		}
	}
	return held, nil
}

// HeldOne is Held for one container, and refuses one that the node does not hold.
func (s *State) HeldOne(who protocol.NodeSession, id ids.Container) (protocol.StartOrder, error) {
	held, err := s.Held(who, []ids.Container{id})
	order, found := held[id]
	if err == nil && !found {
		err = refusal.Forbidden.New("foreign_container", "node %s does not hold %s", who.Name, id)
	}
	return order, err
}
