package service

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// RegisterNode joins a node to the cluster. A node's own token is good only for its own name.
func (s *Service) RegisterNode(ctx context.Context, by *Caller, machine record.Machine, secret, instance string) (protocol.NodeRegistration, error) {
	if _, err := by.asNode("registerNode", machine.Name); err != nil && by.Role != Join {
		return protocol.NodeRegistration{}, err
	}
	node, err := call(ctx, s, by, "registerNode", func(state *cluster.State) (protocol.NodeRegistration, error) {
		return state.RegisterNode(machine, protocol.Claim{Secret: secret, Instance: instance, JoinToken: by.TokenID})
	})
	if refusal.Conflict.Is(err) {
		s.Log.Warn("an agent was refused a node's name", "node", machine.Name, "address", machine.Address, "cause", err)
	}
	return node, err
}

// Heartbeat takes a node's changes, and waits up to wait for orders.
func (s *Service) Heartbeat(
	ctx context.Context, by *Caller, name string, beat protocol.Heartbeat, wait time.Duration,
) (orders protocol.HeartbeatReply, err error) {
	node, err := by.asNode("heartbeat", name)
	if err == nil {
		orders, err = s.Engine.Heartbeat(ctx, node, beat, wait)
	}
	if err == nil {
		s.listeners.tell(name, beat.Reports)
	}
	return orders, err
}

// StreamHeartbeats says whether a node may open a stream for its calls of [Service.Heartbeat].
func (*Service) StreamHeartbeats(_ context.Context, by *Caller, name string) error {
	_, err := by.asNode("streamHeartbeats", name)
	return err
}

// ListNodes returns up to limit nodes whose names sort above after, and that are in a state unless it is empty.
func (s *Service) ListNodes(ctx context.Context, by *Caller, after string, limit int, in record.NodeState) ([]cluster.NodeView, error) {
	if err := s.mayStill(ctx, by, "listNodes"); err != nil {
		return nil, err
	}
	return read(ctx, s, by, "listNodes", func(state *cluster.State) []cluster.NodeView { return state.Nodes(after, limit, in) })
}

// GetNode reads a node.
func (s *Service) GetNode(ctx context.Context, by *Caller, name string) (cluster.NodeView, error) {
	return call(ctx, s, by, "getNode", func(state *cluster.State) (cluster.NodeView, error) { return state.Node(name) })
}

// DrainNode gives a node no more work. Without within, it cancels an earlier drain's deadline unless told to keep it.
func (s *Service) DrainNode(ctx context.Context, by *Caller, name, reason string, within *time.Duration, keepDeadline bool) (cluster.NodeView, error) {
	return call(ctx, s, by, "drainNode", func(state *cluster.State) (cluster.NodeView, error) {
		if keepDeadline && within == nil {
			return state.DrainNodeAgain(by.person(), name, reason)
		}
		return state.DrainNode(by.person(), name, reason, within)
	})
}

// ResumeNode brings a drained node back.
func (s *Service) ResumeNode(ctx context.Context, by *Caller, name string) (cluster.NodeView, error) {
	return call(ctx, s, by, "resumeNode", func(state *cluster.State) (cluster.NodeView, error) { return state.ResumeNode(by.person(), name) })
}

// RemoveNode forgets a node.
func (s *Service) RemoveNode(ctx context.Context, by *Caller, name string) error {
	return s.do(ctx, by, "removeNode", func(state *cluster.State) error { return state.RemoveNode(by.person(), name) })
}
