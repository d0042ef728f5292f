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
	// What its queue is guaranteed and the cluster has. Only a standing has these, and only until it has settled.
	Guarantee, Capacity resource.Amounts
}

// account adds what the stores lack. If that cannot be counted, it returns the error and all of it as missing.
func (s *Service) account(app *App) error {
	missing, err := s.Logs.Missing(&app.App)
	if err != nil {
		missing = app.Produced.OutputBytes
	}
	results, resultsErr := s.Files.Lacks(&app.App)
	app.MissingOutputBytes, app.MissingResults = missing, results
	return cmp.Or(err, resultsErr)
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
	app := App{AppView: view.For(by.person())}
	err = s.account(&app)
	app.MayChange = by.person().Sees(&view.App) || s.mayChange(ctx, by, &view.App) == nil
	return app, err
}

func (s *Service) mayChange(ctx context.Context, by *Caller, app *record.App) error {
	return s.Engine.Do(ctx, func(state *cluster.State) error { return state.MayChange(by.person(), app) })
}

// ListApps returns up to limit matching applications, newest first, from just below before.
func (s *Service) ListApps(ctx context.Context, by *Caller, before ids.App, limit int, filter record.AppFilter) ([]App, error) {
	apps, err := s.listApps(ctx, by, before, limit, filter, func(*cluster.State, *App) {})
	for i := range apps {
		if uncounted := s.account(&apps[i]); uncounted != nil { // one application must not cost the whole list
			s.Log.Error("cannot count an application's output", "app", apps[i].ID.String(), "error", uncounted)
		}
	}
	return apps, err
}

// stand gives an application its standing, in which its usage includes the containers that still run.
func stand(state *cluster.State, app *App) {
	app.Usage, app.Guarantee, app.Capacity = state.UsageSoFar(app.ID), state.Guarantee(app.Queue), state.Summary().Capacity
}

// GetStanding is GetApp with a standing.
func (s *Service) GetStanding(ctx context.Context, by *Caller, id ids.App) (App, error) {
	app, err := s.visibleApp(ctx, by, "getApp", id)
	if err != nil {
		return App{}, err
	}
	standings, err := s.joinLive(ctx, by, []record.App{app}, record.AppFilter{}, stand)
	if err != nil {
		return App{}, err
	}
	return standings[0], nil
}

// ListStandings is ListApps with standings.
func (s *Service) ListStandings(ctx context.Context, by *Caller, before ids.App, limit int, filter record.AppFilter) ([]App, error) {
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

// CountUnendedApps counts the matching applications that run, and those that wait.
func (s *Service) CountUnendedApps(ctx context.Context, by *Caller, filter record.AppFilter) (cluster.AppCounts, error) {
	return read(ctx, s, by, "listApps", func(state *cluster.State) cluster.AppCounts { return state.CountUnended(filter) })
}

func (s *Service) listApps(
	ctx context.Context, by *Caller, before ids.App, limit int, filter record.AppFilter, addLive func(*cluster.State, *App),
) ([]App, error) {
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
	ctx context.Context, by *Caller, saved []record.App, filter record.AppFilter, addLive func(*cluster.State, *App),
) ([]App, error) {
	live, err := engine.Call(ctx, s.Engine, func(state *cluster.State) (map[ids.App]*App, error) {
		live := map[ids.App]*App{}
		for i := range saved {
			if view, err := state.App(saved[i].ID); err == nil && filter.Admits(view.Heading()) {
				live[view.ID] = &App{AppView: view}
				addLive(state, live[view.ID])
			}
		}
		return live, nil
	})
	if err != nil && !refusal.IsDiskFull(err) {
		return nil, err
	}
	apps := make([]App, len(saved))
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
