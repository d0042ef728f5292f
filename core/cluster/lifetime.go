package cluster

import (
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// A lifetime that a submission asks for counts from the submission. One that the queue sets
// counts from the first attempt, so that waiting for other applications uses none of it.

// queueLifetime returns the lifetime that the queue sets for the submission, or 0 if it sets none.
func (s *State) queueLifetime(scheduled *scheduler.App, sub *record.Submission) time.Duration {
	if sub.Lifetime != 0 {
		return 0
	}
	lifetime, _ := s.scheduler.Lifetime(scheduled, 0) // only one that is asked for can be refused
	return lifetime
}

// checkTimeLimit refuses a time limit that the queue's lifetime would cut short.
func (s *State) checkTimeLimit(scheduled *scheduler.App, sub *record.Submission, limit time.Duration) error {
	if lifetime := s.queueLifetime(scheduled, sub); lifetime > 0 && limit > lifetime {
		return refusal.TooLarge.New("time_limit_too_long",
			"a time limit of %v is above the lifetime of %v that %s gives an application (its defaultLifetime or maxLifetime): ask for less, or use another queue",
			limit, lifetime, scheduled.Queue())
	}
	return nil
}

// startLifetime sets the deadline, unless there is one or the lifetime is 0.
func (s *State) startLifetime(a *app, lifetime time.Duration) {
	if a.Deadline == 0 && lifetime > 0 {
		a.Deadline = s.now.Add(lifetime)
		s.watchLifetime(a)
	}
}

func (s *State) watchLifetime(a *app) {
	if a.Deadline == 0 || a.State.Ended() {
		return
	}
	s.timers.Set(&a.lifetimeTimer, a.Deadline, func() {
		since := a.SubmittedAt
		if a.submission.Lifetime == 0 && len(a.Attempts) > 0 && a.Attempts[0].Number == 1 {
			since = a.Attempts[0].StartedAt
		}
		s.kill(a, fmt.Sprintf("killed at the end of its lifetime of %s", a.Deadline.Sub(since)))
	})
}
