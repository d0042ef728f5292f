package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// ReservedID is an id to submit under.
type ReservedID struct {
	ID               ids.App
	LargestContainer resource.Amounts
}

// ReserveAppID gives the caller an id to submit under.
func (s *Service) ReserveAppID(ctx context.Context, by *Caller) (ReservedID, error) {
	return read(ctx, s, by, "reserveAppId", func(state *cluster.State) ReservedID {
		return ReservedID{state.ReserveID(by.person()), state.LargestContainer()}
	})
}

// SubmitApp accepts an application. It fills in req.Outcomes.
func (s *Service) SubmitApp(ctx context.Context, by *Caller, req cluster.SubmitRequest) (submitted cluster.Submitted, err error) {
	for err = cmp.Or(by.may("submitApp"), checkSubmission(&req.Submission)); err == nil; {
		submitted, err = engine.Call(ctx, s.Engine, func(state *cluster.State) (cluster.Submitted, error) { return state.Submit(by.person(), req) })
		if !errors.Is(err, cluster.ErrOutcomeMissing) {
			break
		}
		req.Outcomes, err = s.outcomes(req.Submission.Earlier()) // each turn finds at least one more, or fails
	}
	return submitted, err
}

func (s *Service) outcomes(apps []ids.App) (map[ids.App]record.FinalStatus, error) {
	outcomes := map[ids.App]record.FinalStatus{}
	for _, id := range apps {
		app, err := s.Engine.History().App(id)
		if err != nil {
			return nil, err
		}
		if app.Settled {
			outcomes[id] = app.FinalStatus
		}
	}
	return outcomes, nil
}

// KillApp ends an application. One that has ended is returned as it is.
func (s *Service) KillApp(ctx context.Context, by *Caller, id ids.App) (App, error) {
	return s.changeApp(ctx, by, "killApp", id, (*cluster.State).Kill)
}

// KillTask makes one task of an application fail.
func (s *Service) KillTask(ctx context.Context, by *Caller, id ids.App, task int) (App, error) {
	return s.changeUnsettledApp(ctx, by, "killTask", id, func(state *cluster.State, by record.Caller, id ids.App) (cluster.AppView, error) {
		return state.KillTask(by, id, task)
	})
}

// RenewLease keeps an application that has a lease alive.
func (s *Service) RenewLease(ctx context.Context, by *Caller, id ids.App) (App, error) {
	return s.changeApp(ctx, by, "renewLease", id, (*cluster.State).RenewLease)
}

// UpdateApp moves, holds or releases an application, or changes its priority or its tasks.
func (s *Service) UpdateApp(ctx context.Context, by *Caller, id ids.App, update cluster.AppUpdate) (App, error) {
	if err := cmp.Or(by.may("updateApp"), checkUpdate(update)); err != nil {
		return App{}, err
	}
	return s.changeUnsettledApp(ctx, by, "updateApp", id, func(state *cluster.State, by record.Caller, id ids.App) (cluster.AppView, error) {
		return state.UpdateApp(by, id, update)
	})
}

type appCommand func(*cluster.State, record.Caller, ids.App) (cluster.AppView, error)

// changeUnsettledApp is changeApp for a command that comes too late for a settled application.
func (s *Service) changeUnsettledApp(ctx context.Context, by *Caller, operation string, id ids.App, command appCommand) (App, error) {
	app, err := s.changeApp(ctx, by, operation, id, command)
	if err == nil && app.Settled {
		return App{}, cluster.AlreadyEnded(&app.App)
	}
	return app, err
}

// changeApp runs the command on a live application. A settled one is returned unchanged to those who could have changed it.
func (s *Service) changeApp(ctx context.Context, by *Caller, operation string, id ids.App, command appCommand) (App, error) {
	view, err := call(ctx, s, by, operation, func(state *cluster.State) (cluster.AppView, error) { return command(state, by.person(), id) })
	if errors.Is(err, cluster.ErrNotLive) {
		if view.App, err = s.Engine.History().App(id); err == nil {
			err = s.mayChange(ctx, by, &view.App)
		}
	}
	if err != nil {
		return App{}, err
	}
	app := App{AppView: view.For(by.person())}
	err = s.account(&app)
	return app, err
}
