package engine

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
)

// Allocate applies a master's call, and waits up to wait for something to tell it.
func (e *Engine) Allocate(
	ctx context.Context, attempt ids.Attempt, req protocol.AllocateRequest, wait time.Duration,
) (protocol.AllocateReply, error) {
	var reply protocol.AllocateReply
	p := &poll{
		topic:   cluster.MasterTopic(attempt.App),
		wait:    wait,
		hasNews: func(s *cluster.State) bool { return s.MasterHasNews(attempt, req.Poll) },
		reply: func(s *cluster.State) error {
			reply = s.AllocateReply(attempt, req)
			return nil
		},
	}
	err := e.do(ctx, func(s *cluster.State) error {
		parking, err := s.Allocate(attempt, req)
		p.follow(parking)
		return err
	}, p)
	return resultUnless(err, &reply)
}

// Heartbeat applies a node's call, and waits up to wait for orders to give it.
func (e *Engine) Heartbeat(
	ctx context.Context, who protocol.NodeSession, beat protocol.Heartbeat, wait time.Duration,
) (protocol.HeartbeatReply, error) {
	var reply protocol.HeartbeatReply
	p := &poll{
		topic:   cluster.NodeTopic(who.Name),
		ofNode:  true,
		wait:    wait,
		hasNews: func(s *cluster.State) bool { return s.NodeHasNews(who) },
		reply: func(s *cluster.State) (err error) {
			reply, err = s.HeartbeatReply(who)
			return err
		},
	}
	err := e.do(ctx, func(s *cluster.State) error {
		parking, err := s.Heartbeat(who, beat)
		p.follow(parking)
		return err
	}, p)
	return resultUnless(err, &reply)
}

// AwaitApp waits up to wait for an application to settle. It returns one that is still live, or [cluster.ErrNotLive].
func (e *Engine) AwaitApp(ctx context.Context, id ids.App, wait time.Duration) (cluster.AppView, error) {
	var live cluster.AppView
	err := e.do(ctx, func(*cluster.State) error { return nil }, &poll{
		topic:   cluster.SettledTopic(id),
		wait:    wait,
		hasNews: func(s *cluster.State) bool { return !s.IsLive(id) },
		reply: func(s *cluster.State) (err error) {
			live, err = s.App(id)
			return err
		},
	})
	return resultUnless(err, &live)
}
