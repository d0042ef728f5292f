package cluster

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// startWhenReady starts the first attempt, now or once the application has nothing more to wait for.
// outcomes are those of the earlier applications that have settled.
func (s *State) startWhenReady(a *app, outcomes map[ids.App]record.FinalStatus) {
	sub := &a.submission
	if sub.BeginAt > s.now {
		s.timers.Set(&a.beginTimer, sub.BeginAt, func() { s.startIfReady(a) })
	}
	for _, id := range sub.Earlier() {
		if other := s.apps[id]; other != nil {
			other.followers = append(other.followers, a)
		} else if outcome, known := outcomes[id]; known {
			s.skipIfNeeded(a, id, outcome)
		}
	}
	s.startIfReady(a)
}

// skipIfNeeded ends a waiting application if it needed another to succeed that has not.
func (s *State) skipIfNeeded(a *app, other ids.App, outcome record.FinalStatus) {
	if a.State == record.AppSubmitted && outcome != record.Succeeded && slices.Contains(a.submission.After, other) {
		s.endApp(a, record.AppFailed, record.Failed, fmt.Sprintf("skipped: it waited for %s, which ended as %s", other, outcome))
	}
}

// startFollowers follows an application's first success, and its settling.
func (s *State) startFollowers(a *app) {
	for _, follower := range a.followers {
		s.startIfReady(follower)
	}
}

func (s *State) startIfReady(a *app) {
	if a.State != record.AppSubmitted {
		return
	}
	if _, waits := s.whyNotReady(a); waits {
		return
	}
	s.timers.Stop(&a.beginTimer)
	s.scheduler.Activate(a.scheduled)
	s.startLifetime(a, s.queueLifetime(a.scheduled, &a.submission))
	s.startAttempt(a)
}

// whyNotReady names the first thing that keeps an application from its first attempt.
func (s *State) whyNotReady(a *app) (cause explain.Cause, waits bool) {
	sub := &a.submission
	p := explain.Prerequisites{
		Held: a.Held, ToSucceed: s.liveAmong(sub.After), ToEnd: s.liveAmong(sub.AfterAny),
		ToSucceedInATask: slices.DeleteFunc(s.liveAmong(sub.AfterEach), func(id ids.App) bool { return s.apps[id].Tasks.Succeeded > 0 }),
	}
	if sub.BeginAt > s.now {
		p.BeginAt = sub.BeginAt
	}
	return p.Cause(a.ID)
}

func (s *State) liveAmong(apps []ids.App) []ids.App {
	return slices.DeleteFunc(slices.Clone(apps), func(id ids.App) bool { return !s.IsLive(id) })
}

func (s *State) setHeld(a *app, held bool) {
	a.Held = held
	for _, k := range a.waitingAsks.Values() {
		s.reschedule(k)
	}
	s.startIfReady(a)
}
