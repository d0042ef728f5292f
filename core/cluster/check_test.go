package cluster

import (
	"errors"
	"fmt"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// Check recounts the state's indexes and counters from its containers and asks.
func (s *State) Check() error {
	errs := []error{s.scheduler.Check()}
	expect := func(holds bool, format string, args ...any) {
		if !holds {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	onNodes, inApps := 0, 0
	for _, n := range s.nodes.Values() {
		onNodes += len(n.containers)
		expect(n.gone() == (n.scheduled == nil), "node %s is %s, which the scheduler does not know", n.Machine.Name, n.State)
		expect(!n.gone() || len(n.containers) == 0, "node %s is gone but holds containers", n.Machine.Name)
	}
	recounted := map[string]holdings{}
	for _, a := range s.apps {
		recounted[a.User] = a.addHoldingsTo(recounted[a.User])
		inApps += len(a.containers)
		waiting, tries := 0, map[int]int{}
		for _, k := range a.asks {
			waiting += k.waiting
			expect(k.offered() == k.scheduled.Waiting(), "ask %s waits for %d here and %d in the scheduler", k.ID, k.waiting, k.scheduled.Waiting())
		}
		for _, c := range a.containers {
			expect(s.liveContainer(c.ID) == c && c.node.containers[c.ID.Seq] == c, "%s is missing from an index", c.ID)
			expect(!a.State.Ended() || c.Stopping != "" || (c.IsMaster && a.State == record.AppFinished), "%s outlives its application", c.ID)
			if c.Task != nil {
				tries[*c.Task]++
			}
		}
		running, _ := a.tasks.CountRunning()
		for task, count := range tries {
			expect(count == a.tasks.Tries(task), "%s miscounts the tries of task %d", a.ID, task)
			if !a.tasks.Succeeded.Has(task) {
				running--
			}
		}
		expect(running == 0, "%s miscounts its running tasks by %d", a.ID, running)
		expect(waiting == a.waiting, "%s counts %d waiting, and its asks %d", a.ID, a.waiting, waiting)
		expect(!a.State.Ended() || (waiting == 0 && len(a.containers) > 0), "%s has ended but not settled", a.ID)
		expect(a.Tasks.Succeeded == a.tasks.Succeeded.Len() && a.Tasks.Failed == a.tasks.Failed.Len(), "%s miscounts its outcomes", a.ID)
	}
	expect(len(recounted) == len(s.holdings), "%d users have applications, and %d have holdings", len(recounted), len(s.holdings))
	for user, h := range recounted {
		expect(h == *s.holdingsOf(user), "%s holds %+v, and is charged %+v", user, h, *s.holdingsOf(user))
	}
	expect(onNodes == s.containers && inApps == s.containers,
		"%d containers, but %d on nodes and %d in applications", s.containers, onNodes, inApps)
	return errors.Join(errs...)
}

func (a *app) addHoldingsTo(h holdings) holdings {
	h.apps++
	h.kept += footprint.Submission(&a.submission) + footprint.App(&a.App)
	for _, k := range a.asks {
		h.kept += footprint.Ask(&k.Ask)
	}
	for _, c := range a.containers {
		h.starts += footprint.Launch(c.Launch)
	}
	for _, e := range a.feed {
		h.events += e.footprint()
	}
	return h
}
