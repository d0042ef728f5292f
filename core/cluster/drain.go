package cluster

import (
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

func (s *State) namedNode(name string) (*node, error) {
	n, known := s.nodes.Get(name)
	if !known {
		return nil, refusal.NotFound.New("unknown_node", "there is no node %q: `bobbin nodes` lists them", name)
	}
	return n, nil
}

// DrainNode gives the node no more work, and stops what still runs after within, unless that is nil.
func (s *State) DrainNode(by record.Caller, name, reason string, within *time.Duration) (NodeView, error) {
	drain := &record.Drain{Reason: reason}
	if within != nil {
		drain.Deadline = s.now.Add(*within)
	}
	return s.setDrain(by, name, drain, "node.drain")
}

// DrainNodeAgain is DrainNode with whatever deadline the node has.
func (s *State) DrainNodeAgain(by record.Caller, name, reason string) (NodeView, error) {
	drain := &record.Drain{Reason: reason}
	if n, known := s.nodes.Get(name); known && n.Drain != nil {
		drain.Deadline = n.Drain.Deadline
	}
	return s.setDrain(by, name, drain, "node.drain")
}

// ResumeNode undoes DrainNode.
func (s *State) ResumeNode(by record.Caller, name string) (NodeView, error) {
	return s.setDrain(by, name, nil, "node.resume")
}

func (s *State) setDrain(by record.Caller, name string, drain *record.Drain, action string) (NodeView, error) {
	n, err := s.namedNode(name)
	if err != nil {
		return NodeView{}, err
	}
	s.audit(by, action, name, describeDrain(n.Drain, drain))
	n.Drain = drain
	s.changes.nodes.add(n)
	s.refreshNode(n)
	s.watchDrain(n)
	for _, c := range n.containers.sorted() {
		s.announceDeadline(c)
	}
	return n.view(), nil
}

// describeDrain gives the audit log the reason, and what became of the deadline.
func describeDrain(before, drain *record.Drain) string {
	switch {
	case drain == nil:
		return ""
	case drain.Deadline != 0:
		return strings.TrimSpace(drain.Reason + " (deadline " + drain.Deadline.UTC().Format(time.RFC3339) + ")")
	case before != nil && before.Deadline != 0:
		return strings.TrimSpace(drain.Reason + " (deadline cancelled)")
	}
	return drain.Reason
}

func (s *State) watchDrain(n *node) {
	if n.Drain == nil || n.Drain.Deadline == 0 {
		s.timers.Stop(&n.drainTimer)
		return
	}
	s.timers.Set(&n.drainTimer, n.Drain.Deadline, func() {
		for _, c := range n.containers.sorted() {
			s.stop(c, record.ReasonNodeDrained)
		}
	})
}

// RemoveNode forgets an empty node, which frees its name and shuts its agent out.
func (s *State) RemoveNode(by record.Caller, name string) error {
	n, err := s.namedNode(name)
	if err != nil {
		return err
	}
	if len(n.containers) > 0 {
		return refusal.Conflict.New("node_busy",
			"node %s holds %d containers: drain it first, or wait until it is lost", name, len(n.containers))
	}
	if !n.gone() {
		s.loseNode(n, record.NodeShutdown)
	}
	n.removed = true
	s.timers.Stop(&n.drainTimer)
	s.nodes.Delete(name)
	s.nodeChanges.Delete(n.ChangedEvent)
	s.wake(NodeTopic(name))
	s.changes.batch.Nodes = append(s.changes.batch.Nodes, s.removals.Add(&n.Node, s.now))
	s.audit(by, "node.remove", name, "")
	return nil
}
