package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// planningTime is what a preview allows beyond preemption's own delays.
const planningTime = 5 * time.Second

// Preview is what a configuration would do to the applications that there are.
type Preview struct {
	Queues                       []scheduler.QueueStatus // once all that has happened
	Started, Preempted, Stranded []Effect
}

// Effect is what happens to one application.
type Effect struct {
	App        record.App
	Containers int
	Reason     string
}

// UnreadyNodes returns the nodes that take no containers for reasons that are not saved.
func (s *State) UnreadyNodes() map[string]bool {
	unready := map[string]bool{}
	for name, n := range s.nodes.Scan {
		if !n.reported || len(n.strays) > 0 {
			unready[name] = true
		}
	}
	return unready
}

// PreviewConfig tries a configuration on a state that has just been loaded, and leaves that state fit for nothing else.
// Only the scheduler's clock runs, for as long as preemption takes, so nothing expires or ends by itself.
func (s *State) PreviewConfig(ctx context.Context, text string, unready map[string]bool) (Preview, error) {
	for name, n := range s.nodes.Scan {
		n.reported = !n.gone() && !unready[name]
		s.refreshNode(n)
	}
	if err := s.configure(record.Config{Text: text}); err != nil {
		return Preview{}, err
	}
	started, preempted := map[*app]int{}, map[*app][]*container{}
	rules := s.config.Preemption
	horizon := s.now.Add(max(rules.After, s.config.Allocation.LocalityDelay) + rules.Grace + planningTime)
	for next := s.now; next != 0 && next <= horizon; {
		if err := ctx.Err(); err != nil {
			return Preview{}, err
		}
		s.scheduler.Advance(next)
		round := s.scheduler.Schedule()
		for _, allocation := range round.Granted {
			started[allocation.Ask().Owner.(*ask).app]++
		}
		for _, allocation := range round.Preempted {
			a := allocation.Ask().Owner.(*ask).app
			if c, runs := allocation.Owner.(*container); runs {
				preempted[a] = append(preempted[a], c)
			} else {
				started[a]--
			}
			s.scheduler.Release(allocation)
		}
		if !round.More && len(round.Preempted) == 0 {
			next = round.Next
		}
	}
	return s.effects(started, preempted), nil
}

func (s *State) effects(started map[*app]int, preempted map[*app][]*container) Preview {
	preview := Preview{Queues: s.Queues()}
	for _, a := range s.sortedApps() {
		if started[a] > 0 {
			preview.Started = append(preview.Started, Effect{App: a.App, Containers: started[a]})
		}
		if lost := preempted[a]; len(lost) > 0 {
			effect := Effect{App: a.App, Containers: len(lost)}
			if slices.ContainsFunc(lost, func(c *container) bool { return c.IsMaster }) {
				effect.Reason = "its master is among them"
			}
			preview.Preempted = append(preview.Preempted, effect)
		}
		if why := explain.Stranded(s.scheduler.View(), a.scheduled); why != "" && !a.State.Ended() {
			preview.Stranded = append(preview.Stranded, Effect{App: a.App, Containers: a.waiting - started[a], Reason: why})
		}
	}
	return preview
}
