package cluster

import (
	"fmt"
	"slices"

	"github.com/tidwall/btree"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/cluster/tasks"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// An app is an application that has not settled.
type app struct {
	record.App
	unsaved
	submission record.Submission
	scheduled  *scheduler.App
	owner      *holdings
	keptBytes  int64 // its part of its owner's
	throttled  bool  // it is granted nothing until its master has confirmed its events
	progressed bool  // a container has run its course in the present attempt
	heeded     int   // how many of the nodes in Avoid the scheduler keeps it off

	asks        []*ask               // of every attempt, by sequence number
	asksByID    map[string]*ask      // of the present attempt
	waitingAsks btree.Map[int, *ask] // by sequence number
	waiting     int                  // containers, over waitingAsks
	containers  containerSet
	tasks       *taskLedger

	feed            feed
	seenNodeEvent   int64 // the master has confirmed the node changes up to here
	urgentNodeEvent int64 // the last change to a node on which it had a container

	followers []*app // the applications that wait for this one in any way

	masterTimer, leaseTimer, lifetimeTimer, beginTimer timers.Timer
}

func (s *State) addApp(rec record.App, submission record.Submission, scheduled *scheduler.App) *app {
	a := &app{
		App:        rec,
		submission: submission,
		scheduled:  scheduled,
		owner:      s.holdingsOf(rec.User),
		asksByID:   map[string]*ask{},
		containers: containerSet{},
		tasks:      &taskLedger{Ledger: tasks.NewLedger(rec.ID)},
	}
	s.apps[a.ID] = a
	s.holdings[a.User] = a.owner
	a.owner.apps++
	a.keep(footprint.Submission(&submission) + footprint.App(&a.App))
	return a
}

func (a *app) snapshot() record.App {
	rec := a.App
	rec.Attempts = slices.Clone(rec.Attempts)
	return rec
}

// attempt returns the present attempt, or nil before the first.
func (a *app) attempt() *record.Attempt {
	if len(a.Attempts) == 0 {
		return nil
	}
	return &a.Attempts[len(a.Attempts)-1]
}

func (a *app) attemptID() ids.Attempt { return ids.Attempt{App: a.ID, Number: a.attempt().Number} }

// answersFor reports whether the container is the present master's to hear of and command.
func (a *app) answersFor(c *container) bool {
	if a.State.Ended() || c.IsMaster || c.Stopping == record.ReasonAppEnded {
		return false
	}
	return a.submission.KeepContainers || c.ID.Attempt.Number == a.attempt().Number
}

// watchLease gives the submitter one more lease period to show that it is still there.
func (s *State) watchLease(a *app) {
	lease := a.submission.Lease
	if lease == 0 || a.State.Ended() {
		return
	}
	s.timers.Set(&a.leaseTimer, s.now.Add(lease), func() {
		s.kill(a, fmt.Sprintf("killed because its submitter was not heard from for %s", lease))
	})
}

func (s *State) kill(a *app, why string) {
	if a.attempt() != nil {
		s.endAttempt(a, record.AttemptKilled, why)
	}
	s.endApp(a, record.AppKilled, record.Killed, why)
}

// endApp records the outcome and stops what still runs. A master that has
// finished by its own word gets a moment to exit.
func (s *State) endApp(a *app, state record.AppState, status record.FinalStatus, diagnostics string) {
	a.State, a.FinalStatus, a.Diagnostics, a.EndedAt = state, status, diagnostics, s.now
	s.sinceLoad.countEnd(state)
	s.changes.apps.add(a)
	s.timers.Stop(&a.leaseTimer)
	s.timers.Stop(&a.lifetimeTimer)
	s.timers.Stop(&a.beginTimer)
	s.dropMasterFeed(a, func(event) bool { return true })
	s.watchMaster(a)
	for _, c := range a.containers.sorted() {
		if !c.IsMaster || state != record.AppFinished {
			s.stop(c, record.ReasonAppEnded)
		}
	}
	s.settleIfDone(a)
}

// settleIfDone moves an ended application into history once its last container is gone.
func (s *State) settleIfDone(a *app) {
	if !a.State.Ended() || a.Settled || len(a.containers) > 0 {
		return
	}
	a.Settled = true
	s.changes.apps.add(a)
	s.timers.Stop(&a.masterTimer)
	s.scheduler.RemoveApp(a.scheduled)
	// While it still counts as live, no skip that this causes can start a follower that is yet to be skipped.
	for _, follower := range a.followers {
		s.skipIfNeeded(follower, a.ID, a.FinalStatus)
	}
	delete(s.apps, a.ID)
	s.stopAvoiding(a)
	a.keep(-a.keptBytes)
	if a.owner.apps--; a.owner.apps == 0 {
		delete(s.holdings, a.User)
	}
	s.wake(SettledTopic(a.ID))
	s.trimSoon()
	s.startFollowers(a)
}
