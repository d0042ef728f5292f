package cluster

import (
	"fmt"

	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// Explain says why an application waits, as the caller may see it. One that has ended is [ErrNotLive].
func (s *State) Explain(by record.Caller, id ids.App) (explain.Explanation, error) {
	a := s.apps[id]
	switch {
	case a == nil || a.State.Ended():
		return explain.Explanation{}, ErrNotLive
	case a.State == record.AppSubmitted || a.Held:
		cause, _ := s.whyNotReady(a)
		return explain.Of(explain.NotYet, cause), nil
	case a.waiting == 0:
		return explain.Idle(&a.App, by, a.taskCount(), a.masterTimer.At().Sub(s.now)), nil
	}
	e := s.withClusterCauses(explain.OfWaits(s.inquiry(by).Waits(a.scheduled)))
	if running := a.taskCount(); running > 0 {
		e.Summary = fmt.Sprintf("It has %s running and %d waiting. %s", words.Count(running, "task"), a.waiting, e.Summary)
	}
	return e, nil
}

// taskCount counts the application's containers besides its master's.
func (a *app) taskCount() int {
	if a.containers[a.attempt().Master.Seq] != nil {
		return len(a.containers) - 1
	}
	return len(a.containers)
}

func (s *State) inquiry(by record.Caller) explain.Inquiry {
	return explain.Inquiry{
		Scheduler: s.scheduler,
		By:        by,
		AskID:     func(k *scheduler.Ask) string { return k.Owner.(*ask).ID },
		Closed: func(scheduled *scheduler.Node) explain.Cause {
			n := scheduled.Owner.(*node)
			return explain.WhyClosed(&n.Node, n.reported)
		},
	}
}

// withClusterCauses puts in what the scheduler does not know: the gate, and the nodes that are gone.
func (s *State) withClusterCauses(e explain.Explanation) explain.Explanation {
	for i := range e.Waits {
		switch w := &e.Waits[i]; {
		case !s.gate.open:
			w.Verdict, w.Cause, w.Ahead, w.WhyAhead, w.Remedy, w.StartsAt = explain.NotYet, s.gateCause(), nil, "", nil, 0
		case w.Cause.Code == explain.CodeNoNodes && s.nodes.Len() > 0:
			w.Cause = explain.Because(explain.CodeNodesGone, "every node is lost or shut down, so it waits until one is back")
		}
	}
	switch {
	case len(e.Waits) > 0:
		return explain.OfWaits(e.Waits)
	case !s.gate.open:
		return explain.Of(explain.NotYet, s.gateCause())
	}
	return e
}

func (s *State) gateCause() explain.Cause {
	return explain.RecoveryGate(s.gate.timer.At().Sub(s.now), s.gate.unreported)
}

// Rehearse says whether a submission with one ask would start now, and keeps neither.
func (s *State) Rehearse(by record.Caller, sub record.Submission, wish protocol.Ask) (explain.Explanation, error) {
	scheduled, err := s.scheduler.Draft(s.appSpec(s.nextAppID(), by, sub))
	if err != nil {
		return explain.Explanation{}, err
	}
	request, err := s.checkNewAsk(scheduled, wish)
	var master *record.Request
	if err == nil && sub.Master != nil {
		master = new(record.Request)
		*master, err = s.scheduler.Normalize(scheduled, protocol.Needing(sub.Master.Request, &sub.Master.Launch), 1, true)
	}
	if err != nil {
		return explain.Explanation{}, err
	}
	asking := s.inquiry(by)
	asking.AskID = func(*scheduler.Ask) string { return wish.ID }
	e := asking.Rehearse(scheduled, master, request, wish.Count)
	for i := range e.Waits {
		if e.Waits[i].Master {
			e.Waits[i].AskID = masterAskID
		}
	}
	return s.withClusterCauses(e), nil
}
