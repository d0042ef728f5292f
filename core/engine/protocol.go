package engine

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Allocate applies a master's call, and waits up to wait for something to tell it.
func (e *Engine) Allocate(
	ctx context.Context, attempt ids.Attempt, req cluster.AllocateRequest, wait time.Duration,
) (cluster.AllocateReply, error) {
	var reply cluster.AllocateReply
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
	ctx context.Context, who cluster.NodeSession, beat cluster.Heartbeat, wait time.Duration,
) (cluster.HeartbeatReply, error) {
	var reply cluster.HeartbeatReply
	p := &poll{
		topic:   cluster.NodeTopic(who.Name),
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

// Finish ends an application with its master's verdict. An attempt that has
// finished may repeat the call for as long as history keeps the application.
func (e *Engine) Finish(ctx context.Context, attempt ids.Attempt, verdict cluster.Verdict) (cluster.AppView, error) {
	view, err := Call(ctx, e, func(s *cluster.State) (cluster.AppView, error) { return s.Finish(attempt, verdict) })
	if !refusal.Unauthenticated.Is(err) {
		return view, err
	}
	app, lookupErr := e.store.App(attempt.App)
	switch {
	case lookupErr != nil || app.State != record.AppFinished || app.Attempts[len(app.Attempts)-1].Number != attempt.Number:
		return cluster.AppView{}, err
	case app.FinalStatus != verdict.Status:
		return cluster.AppView{}, cluster.AlreadyEnded(&app)
	default:
		return cluster.AppView{App: app}, nil
	}
}
