package service

import (
	"context"
	"errors"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

const maxFailuresRead = 1000

// ExplainApp says why an application waits, or how it ended.
func (s *Service) ExplainApp(ctx context.Context, by *Caller, id ids.App) (explain.Explanation, error) {
	live, err := call(ctx, s, by, "explainApp", func(state *cluster.State) (explain.Explanation, error) { return state.Explain(by.person(), id) })
	if err == nil && live.Verdict != explain.Ended && s.Files.IsDiskFull() {
		if len(live.Waits) == 0 {
			live.Summary = ""
		}
		live.Summary = strings.TrimSpace(live.Summary + " The server's disk is full: a task with output or results to upload cannot end until there is room, unless it is killed.")
		live.Cause = explain.Cause{Code: "disk_full", Diagnostic: "the server's disk is full"}
	}
	if !errors.Is(err, cluster.ErrNotLive) {
		return live, err
	}
	app, err := s.Engine.History().App(id)
	if err != nil {
		return explain.Explanation{}, err
	}
	var failures []record.Container
	if app.State == record.AppFinished && app.FinalStatus != record.Succeeded {
		failures, err = s.failures(id)
	}
	return explain.Ending(&app, failures, by.person().Sees(&app)), err
}

// failures returns the first containers that failed, less the tries that another has followed.
func (s *Service) failures(id ids.App) ([]record.Container, error) {
	tasks, err := s.Engine.History().Tasks(id)
	if err != nil {
		return nil, err
	}
	tries, err := s.Engine.History().Containers(id, 0, maxFailuresRead, record.ContainerFilter{Failed: true, Match: func(c *record.Container) bool {
		return !c.IsMaster && (c.Task == nil || tasks.Failed.Has(*c.Task))
	}})
	var last []record.Container
	placeOf := map[int]int{}
	for _, c := range tries {
		if c.Task != nil {
			if i, retried := placeOf[*c.Task]; retried {
				last[i] = c
				continue
			}
			placeOf[*c.Task] = len(last)
		}
		last = append(last, c)
	}
	return last, err
}

// CheckAsk tries an ask without submitting anything.
func (s *Service) CheckAsk(ctx context.Context, by *Caller, sub record.Submission, ask protocol.Ask) (cluster.AskVerdict, error) {
	return call(ctx, s, by, "checkAsk", func(state *cluster.State) (cluster.AskVerdict, error) { return state.CheckAsk(by.person(), sub, ask) })
}

// Rehearse says whether an ask would start now, if it were submitted.
func (s *Service) Rehearse(ctx context.Context, by *Caller, sub record.Submission, ask protocol.Ask) (explain.Explanation, error) {
	return call(ctx, s, by, "checkAsk", func(state *cluster.State) (explain.Explanation, error) { return state.Rehearse(by.person(), sub, ask) })
}

// GetActivities shows what the scheduler makes of each waiting ask now.
func (s *Service) GetActivities(ctx context.Context, by *Caller, focus scheduler.Focus) (explain.Tree, error) {
	return call(ctx, s, by, "getActivities", func(state *cluster.State) (explain.Tree, error) { return state.Activities(by.person(), focus) })
}

// RecordActivities begins a recording for the caller.
func (s *Service) RecordActivities(ctx context.Context, by *Caller, focus scheduler.Focus, rounds int) error {
	return s.do(ctx, by, "recordActivities", func(state *cluster.State) error { return state.Record(by.person(), focus, rounds) })
}

// GetRecording returns the caller's recording so far.
func (s *Service) GetRecording(ctx context.Context, by *Caller) (explain.Recording, error) {
	return read(ctx, s, by, "getRecording", func(state *cluster.State) explain.Recording { return state.Recording(by.person()) })
}
