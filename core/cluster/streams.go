package cluster

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// streamsFeature is stated by the agents that answer stream orders.
const streamsFeature = "streams"

// OrderStream queues the order for a node. The container may have ended, since the node keeps a terminal's last output.
func (s *State) OrderStream(by record.Caller, nodeName string, order protocol.StreamOrder) error {
	n, known := s.nodes.Get(nodeName)
	if !known || n.gone() {
		return refusal.Conflict.New("node_gone", "%s ran on %s, which is no longer in the cluster", order.Container, nodeName)
	}
	if !slices.Contains(n.Machine.Features, streamsFeature) {
		return refusal.Conflict.New("old_agent", "the agent of %s is too old for streams: upgrade it", nodeName)
	}
	order.Event = s.nextEvent()
	n.streams = append(n.streams, order)
	s.wake(NodeTopic(nodeName))
	detail := "on " + nodeName
	if order.Kind == protocol.Forward {
		detail = fmt.Sprintf("port %d %s", order.Port, detail)
	}
	if order.Revoked {
		detail += " was ended with its token"
	}
	s.audit(by, "container."+string(order.Kind), order.Container.String(), detail)
	return nil
}

func (n *node) confirmStreams(ack int64) {
	n.streams = slices.DeleteFunc(n.streams, func(order protocol.StreamOrder) bool { return order.Event <= ack })
}

func (n *node) streamsUpTo(cursor int64) []protocol.StreamOrder {
	return slices.DeleteFunc(slices.Clone(n.streams), func(order protocol.StreamOrder) bool { return order.Event > cursor })
}
