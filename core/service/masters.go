package service

import (
	"cmp"
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// RegisterMaster announces that a master is running, and where its clients can reach it.
func (s *Service) RegisterMaster(ctx context.Context, by *Caller, trackingURL, host string, port int) (protocol.Registration, error) {
	return call(ctx, s, by, "registerMaster", func(state *cluster.State) (protocol.Registration, error) {
		registration, err := state.RegisterMaster(by.Attempt, trackingURL)
		return registration, cmp.Or(err, state.SetMasterAddress(by.Attempt, host, port))
	})
}

// Allocate takes a master's wishes, and waits up to wait for news.
func (s *Service) Allocate(ctx context.Context, by *Caller, req protocol.AllocateRequest, wait time.Duration) (protocol.AllocateReply, error) {
	if err := by.may("allocate"); err != nil {
		return protocol.AllocateReply{}, err
	}
	return s.Engine.Allocate(ctx, by.Attempt, req, wait)
}

// StreamAllocations says whether a master may open a stream for its calls of [Service.Allocate].
func (s *Service) StreamAllocations(ctx context.Context, by *Caller) error {
	return s.mayStill(ctx, by, "streamAllocations")
}

// StartContainer starts one granted container.
func (s *Service) StartContainer(ctx context.Context, by *Caller, start protocol.Start) (record.Container, error) {
	if err := s.do(ctx, by, "startContainer", func(state *cluster.State) error { return state.StartContainer(by.Attempt, start) }); err != nil {
		return record.Container{}, err
	}
	return s.Engine.History().Container(start.Container)
}

// StopContainer stops one container.
func (s *Service) StopContainer(ctx context.Context, by *Caller, id ids.Container) (record.Container, error) {
	if err := s.do(ctx, by, "stopContainer", func(state *cluster.State) error { return state.StopContainer(by.Attempt, id) }); err != nil {
		return record.Container{}, err
	}
	return s.Engine.History().Container(id)
}

// FinishMaster ends an application with its master's verdict. An attempt that has
// finished may repeat the call for as long as history keeps the application.
func (s *Service) FinishMaster(ctx context.Context, by *Caller, verdict protocol.Verdict) (App, error) {
	view, err := call(ctx, s, by, "finishMaster", func(state *cluster.State) (cluster.AppView, error) { return state.Finish(by.Attempt, verdict) })
	if !refusal.Unauthenticated.Is(err) {
		return App{AppView: view}, err
	}
	app, lookupErr := s.Engine.History().App(by.Attempt.App)
	switch {
	case lookupErr != nil || app.State != record.AppFinished || app.Attempts[len(app.Attempts)-1].Number != by.Attempt.Number:
		return App{}, err
	case app.FinalStatus != verdict.Status:
		return App{}, cluster.AlreadyEnded(&app)
	default:
		return App{AppView: cluster.AppView{App: app}}, nil
	}
}
