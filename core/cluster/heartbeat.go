package cluster

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// maxStrays bounds what a confused node can make the server remember.
const maxStrays = 50_000

func (s *State) liveNode(who protocol.NodeSession) (*node, error) {
	n, known := s.nodes.Get(who.Name)
	if !known || n.Session != who.Session {
		return nil, refusal.Unauthenticated.New("node_replaced",
			"node %s was removed or has registered again since this token was issued: register again", who.Name)
	}
	return n, nil
}

// Heartbeat applies a node's call. [State.HeartbeatReply] makes its answer.
func (s *State) Heartbeat(who protocol.NodeSession, beat protocol.Heartbeat) (Parking, error) {
	n, err := s.liveNode(who)
	if err != nil {
		return Parking{}, err
	}
	if beat.OlderThan(n.Seq) {
		return Parking{Overtaken: true}, nil
	}
	if n.gone() && beat.Full && !beat.Leaving {
		if err := s.enterScheduler(n, n.Machine); err != nil {
			return Parking{}, err
		}
		s.setNodeState(n, n.condition())
	}
	n.Seq, n.heardAt = max(n.Seq, beat.Seq), s.now
	n.rollCall.Answer()
	if !n.gone() {
		s.applyHeartbeat(n, beat)
	}
	return Parking{Limit: s.config.Nodes.Expiry / pollsPerExpiry}, nil
}

func (s *State) applyHeartbeat(n *node, beat protocol.Heartbeat) {
	ack := s.confirmedBy(beat.Ack)
	n.confirmStreams(ack)
	for _, e := range n.feed.confirm(ack) {
		if e.kind == orderStart {
			e.container.startSent = true
		}
	}
	for _, report := range beat.Reports {
		s.applyReport(n, report, beat.Full)
	}
	switch {
	case beat.Full:
		s.dropUnlisted(n, beat.Reports, ack)
		n.reported, n.wantsFull, n.distrusted = true, false, false
	case s.lacksCursor(beat.Ack):
		n.reported, n.wantsFull, n.distrusted = false, true, true
	default:
		n.reported = !n.distrusted
	}
	if n.reported {
		s.stopAwaiting(n)
	}
	s.applyHealth(n, beat.Health)
	if beat.Leaving {
		s.loseNode(n, record.NodeShutdown)
		return
	}
	s.refreshNode(n)
	s.watchNode(n)
}

func (s *State) applyHealth(n *node, health *protocol.Health) {
	if health == nil {
		return
	}
	report := ""
	if !health.Healthy {
		report = cmp.Or(health.Report, "the agent gave no reason")
	}
	if report != n.HealthReport {
		n.HealthReport = report
		s.changes.nodes.add(n)
	}
}

func (s *State) applyReport(n *node, report protocol.Report, isFull bool) {
	c := n.containers[report.ID.Seq]
	switch {
	case c == nil || c.ID != report.ID:
		s.applyStrayReport(n, report)
	case !report.Completed && c.State == record.ContainerAllocated:
		// It was started in a history that a restore has undone, so its task and launch are unknown.
		c.startSent = true
		c.State = record.ContainerRunning
		s.stop(c, record.ReasonLost)
	case !report.Completed:
		launch := c.Launch
		s.started(c)
		if isFull && len(launch.Uploads()) > 0 { // it also lists those that have yet to fetch the files that only this entitles them to
			c.setLaunch(launch)
		}
	default:
		exit := report.Exit
		exit.Reason = report.Reason(c.Stopping)
		s.complete(c, exit)
	}
}

func (s *State) applyStrayReport(n *node, report protocol.Report) {
	switch {
	case report.Completed:
		n.dropStray(report.ID)
	case n.strays[report.ID] == nil && len(n.strays) < maxStrays:
		stray := &container{ID: report.ID, State: record.ContainerRunning, node: n}
		n.strays[report.ID] = stray
		s.orderNode(orderStop, stray)
	}
}

func (n *node) dropStray(id ids.Container) {
	if stray := n.strays[id]; stray != nil {
		stray.State = record.ContainerCompleted
		delete(n.strays, id)
	}
}

// dropUnlisted ends what a full report leaves out, provided that the node had its start order.
func (s *State) dropUnlisted(n *node, reports []protocol.Report, ack int64) {
	listed := make(map[ids.Container]bool, len(reports))
	for _, report := range reports {
		listed[report.ID] = true
	}
	for id := range n.strays {
		if !listed[id] {
			n.dropStray(id)
		}
	}
	for _, c := range n.containers.sorted() {
		if !listed[c.ID] && !c.ended() && c.State != record.ContainerAllocated && c.Events.StartOrder <= ack {
			s.complete(c, record.Exit{
				Reason:      cmp.Or(c.Stopping, record.ReasonLost),
				Diagnostics: "node " + c.nodeName() + " no longer has it",
			})
		}
	}
}
