package cluster

import (
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// Activities shows what the scheduler's checks now say of all that waits.
func (s *State) Activities(by record.Caller, focus scheduler.Focus) (explain.Tree, error) {
	if err := s.checkFocus(focus); err != nil {
		return explain.Tree{}, err
	}
	tree := s.inquiry(by).Activities(focus.App, focus.Node, nil)
	if !s.gate.open {
		tree.Root.State, tree.Root.Cause = explain.Skipped, s.gateCause()
	}
	return tree, nil
}

func (s *State) checkFocus(focus scheduler.Focus) (err error) {
	if focus.App != (ids.App{}) && s.apps[focus.App] == nil {
		return refusal.NotFound.New("app_not_live", "%s has ended or never existed, so it has no activities: `bobbin explain` says how one ended", focus.App)
	}
	if focus.Node != "" {
		_, err = s.namedNode(focus.Node)
	}
	return err
}

// Record keeps the activities of the next rounds in which the scheduler tries anything, in place of the caller's last recording.
func (s *State) Record(by record.Caller, focus scheduler.Focus, rounds int) error {
	if err := s.checkFocus(focus); err != nil {
		return err
	}
	s.recordings.Begin(by, rounds, func(granted []*scheduler.Allocation) explain.Tree {
		return s.inquiry(by).Activities(focus.App, focus.Node, granted)
	})
	return nil
}

// Recording returns the caller's recording so far.
func (s *State) Recording(by record.Caller) explain.Recording { return s.recordings.Of(by) }

// runRound has the scheduler decide, and shows the outcome to those who record it.
func (s *State) runRound() scheduler.Round {
	tried := len(s.recordings) > 0 && s.scheduler.HasWork()
	round := s.scheduler.Schedule()
	if tried || len(round.Granted)+len(round.Warned) > 0 {
		s.recordings.AddRound(round.Granted)
	}
	return round
}
