package engine

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
)

// Allocate applies a master's call, and waits up to wait for something to tell it.
func (e *Engine) Allocate(ctx context.Context, attempt ids.Attempt, req protocol.AllocateRequest, wait time.Duration) (protocol.AllocateReply, error) {
	p := &poll{
		topic: cluster.MasterTopic(attempt.App), wait: wait,
		hasNews: func(s *cluster.State) bool { return s.MasterHasNews(attempt, req.Poll) },
	}
	return park(ctx, e, p,
		func(s *cluster.State) error { return p.follow(s.Allocate(attempt, req)) },
		func(s *cluster.State) (protocol.AllocateReply, error) { return s.AllocateReply(attempt, req), nil })
}

// Heartbeat applies a node's call, and waits up to wait for orders to give it.
func (e *Engine) Heartbeat(ctx context.Context, who protocol.NodeSession, beat protocol.Heartbeat, wait time.Duration) (protocol.HeartbeatReply, error) {
	p := &poll{
		topic: cluster.NodeTopic(who.Name), ofNode: true, wait: wait,
		hasNews: func(s *cluster.State) bool { return s.NodeHasNews(who) },
	}
	return park(ctx, e, p,
		func(s *cluster.State) error { return p.follow(s.Heartbeat(who, beat)) },
		func(s *cluster.State) (protocol.HeartbeatReply, error) { return s.HeartbeatReply(who) })
}

// AwaitApp waits up to wait for an application to settle. It returns one that is still live, or [cluster.ErrNotLive].
func (e *Engine) AwaitApp(ctx context.Context, id ids.App, wait time.Duration) (cluster.AppView, error) {
	p := &poll{
		topic: cluster.SettledTopic(id), wait: wait,
		hasNews: func(s *cluster.State) bool { return !s.IsLive(id) },
	}
	return park(ctx, e, p,
		func(*cluster.State) error { return nil },
		func(s *cluster.State) (cluster.AppView, error) { return s.App(id) })
}
