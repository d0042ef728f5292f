package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/cluster/tasks"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// App is an application as one caller may see it, with what the stores lack of its output and results.
type App struct {
	cluster.AppView
	MissingOutputBytes int64
	MissingResults     int
	MayChange          bool // only GetApp finds this out
}

// accounted adds what the stores lack. If that cannot be counted, it returns the error and all of it as missing.
func (s *Service) accounted(view cluster.AppView) (App, error) {
	missing, err := s.Logs.Missing(&view.App)
	if err != nil {
		missing = view.Produced.OutputBytes
	}
	results, resultsErr := s.Files.Lacks(&view.App)
	return App{AppView: view, MissingOutputBytes: missing, MissingResults: results}, cmp.Or(err, resultsErr)
}

// GetApp reads an application, after waiting up to wait for it to settle.
func (s *Service) GetApp(ctx context.Context, by *Caller, id ids.App, wait time.Duration) (App, error) {
	if err := by.may("getApp"); err != nil {
		return App{}, err
	}
	view, err := s.Engine.AwaitApp(ctx, id, wait)
	if errors.Is(err, cluster.ErrNotLive) || wait == 0 && refusal.IsDiskFull(err) {
		view.App, err = s.Engine.History().App(id)
	}
	if err != nil {
		return App{}, err
	}
	app, err := s.accounted(view.For(by.person()))
	app.MayChange = by.person().Sees(&view.App) || s.mayChange(ctx, by, &view.App) == nil
	return app, err
}

func (s *Service) mayChange(ctx context.Context, by *Caller, app *record.App) error {
	return s.Engine.Do(ctx, func(state *cluster.State) error { return state.MayChange(by.person(), app) })
}

// ListApps returns up to limit matching applications, newest first, from just below before.
func (s *Service) ListApps(ctx context.Context, by *Caller, before ids.App, limit int, filter record.AppFilter) ([]App, error) {
	standings, err := s.listApps(ctx, by, before, limit, filter, func(*cluster.State, *Standing) {})
	apps := make([]App, len(standings))
	for i := range standings {
		app, uncounted := s.accounted(standings[i].AppView)
		if apps[i] = app; uncounted != nil { // one application must not cost the whole list
			s.Log.Error("cannot count an application's output", "app", app.ID.String(), "error", uncounted)
		}
	}
	return apps, err
}

// Standing is an application beside what its queue is guaranteed and the cluster has. Its usage includes the containers that still run.
type Standing struct {
	cluster.AppView
	Guarantee, Capacity resource.Amounts // zero once it has settled
}

func stand(state *cluster.State, app *Standing) {
	app.Usage, app.Guarantee, app.Capacity = state.UsageSoFar(app.ID), state.Guarantee(app.Queue), state.Summary().Capacity
}

// GetStanding is GetApp with a standing.
func (s *Service) GetStanding(ctx context.Context, by *Caller, id ids.App) (Standing, error) {
	app, err := s.visibleApp(ctx, by, "getApp", id)
	if err != nil {
		return Standing{}, err
	}
	standings, err := s.joinLive(ctx, by, []record.App{app}, record.AppFilter{}, stand)
	if err != nil {
		return Standing{}, err
	}
	return standings[0], nil
}

// ListStandings is ListApps with standings.
func (s *Service) ListStandings(ctx context.Context, by *Caller, before ids.App, limit int, filter record.AppFilter) ([]Standing, error) {
	return s.listApps(ctx, by, before, limit, filter, stand)
}

// CountApps counts the matching applications by state.
func (s *Service) CountApps(ctx context.Context, by *Caller, filter record.AppFilter) (map[record.AppState]int, error) {
	counts := map[record.AppState]int{}
	_, err := s.ListApps(ctx, by, ids.App{}, 1, record.AppFilter{Unsettled: filter.Unsettled, Match: func(app record.Heading) bool {
		if filter.Admits(app) {
			counts[app.State]++
		}
		return false // the heading is enough
	}})
	return counts, err
}

func (s *Service) listApps(
	ctx context.Context, by *Caller, before ids.App, limit int, filter record.AppFilter, addLive func(*cluster.State, *Standing),
) ([]Standing, error) {
	if err := by.may("listApps"); err != nil {
		return nil, err
	}
	saved, err := s.Engine.History().Apps(before, limit, filter)
	if err != nil {
		return nil, err
	}
	return s.joinLive(ctx, by, saved, filter, addLive)
}

// joinLive brings saved applications up to date, if they still match. While the disk is full nothing can change, so they are.
func (s *Service) joinLive(
	ctx context.Context, by *Caller, saved []record.App, filter record.AppFilter, addLive func(*cluster.State, *Standing),
) ([]Standing, error) {
	live, err := engine.Call(ctx, s.Engine, func(state *cluster.State) (map[ids.App]*Standing, error) {
		live := map[ids.App]*Standing{}
		for i := range saved {
			if view, err := state.App(saved[i].ID); err == nil && filter.Admits(view.Heading()) {
				live[view.ID] = &Standing{AppView: view}
				addLive(state, live[view.ID])
			}
		}
		return live, nil
	})
	if err != nil && !refusal.IsDiskFull(err) {
		return nil, err
	}
	apps := make([]Standing, len(saved))
	for i := range saved {
		if apps[i].App = saved[i]; live[saved[i].ID] != nil {
			apps[i] = *live[saved[i].ID]
		}
		apps[i].AppView = apps[i].For(by.person())
	}
	return apps, nil
}

// GetSubmission returns what was submitted.
func (s *Service) GetSubmission(ctx context.Context, by *Caller, id ids.App) (record.Submission, error) {
	if _, err := s.privateApp(ctx, by, "getSubmission", id); err != nil {
		return record.Submission{}, err
	}
	return s.Engine.History().Submission(id)
}

// GetTasks returns how an application's tasks stand.
func (s *Service) GetTasks(ctx context.Context, by *Caller, id ids.App) (protocol.TaskRanges, error) {
	if err := s.mayStill(ctx, by, "getTasks"); err != nil {
		return protocol.TaskRanges{}, err
	}
	ranges, err := engine.Call(ctx, s.Engine, func(state *cluster.State) (protocol.TaskRanges, error) { return state.Tasks(id) })
	if !errors.Is(err, cluster.ErrNotLive) {
		return ranges, err
	}
	outcomes, err := s.Engine.History().Tasks(id)
	if err != nil {
		return protocol.TaskRanges{}, err
	}
	return tasks.Settled(outcomes), nil
}
