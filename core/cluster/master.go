package cluster

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// liveAttempt returns the application whose present, unended attempt this is.
func (s *State) liveAttempt(id ids.Attempt) (*app, error) {
	if a := s.apps[id.App]; a != nil {
		if attempt := a.attempt(); attempt != nil && attempt.Number == id.Number && !attempt.State.Ended() {
			return a, nil
		}
	}
	return nil, refusal.Unauthenticated.New("attempt_ended", "%s has ended, and its token with it: the master must exit", id)
}

func (s *State) registeredAttempt(id ids.Attempt) (*app, error) {
	a, err := s.liveAttempt(id)
	if err == nil && a.attempt().State != record.AttemptRunning {
		return nil, refusal.Conflict.New("not_registered", "%s has not registered: call /v1/master/register first", id)
	}
	return a, err
}

// Owner returns the user that a live attempt acts for.
func (s *State) Owner(id ids.Attempt) (string, error) {
	a, err := s.liveAttempt(id)
	if err != nil {
		return "", err
	}
	return a.User, nil
}

// RegisterMaster marks the attempt as running. A repeat lets its calls be numbered afresh.
func (s *State) RegisterMaster(id ids.Attempt, trackingURL string) (protocol.Registration, error) {
	a, err := s.liveAttempt(id)
	if err != nil {
		return protocol.Registration{}, err
	}
	attempt := a.attempt()
	if attempt.State != record.AttemptRunning {
		attempt.State, attempt.RegisteredEvent = record.AttemptRunning, s.counters.Event
		a.State, a.seenNodeEvent = record.AppRunning, s.counters.Event
	}
	attempt.Seq, a.TrackingURL = 0, cmp.Or(trackingURL, a.TrackingURL)
	s.changes.apps.add(a)
	s.watchMaster(a)

	reply := protocol.Registration{
		Queue:             a.Queue,
		LargestAllocation: s.scheduler.LargestAllocation(a.scheduled),
		Tasks:             a.tasks.Ranges(),
		Expiry:            s.config.Masters.Expiry,
	}
	for _, c := range a.containers.sorted() {
		if a.answersFor(c) {
			c.grantSent = true
			reply.Containers = append(reply.Containers, c.snapshot())
		}
	}
	for _, k := range a.asks {
		if a.asksByID[k.ID] == k {
			reply.Asks = append(reply.Asks, k.status())
		}
	}
	return reply, nil
}

// Finish ends the application with its master's verdict.
func (s *State) Finish(id ids.Attempt, verdict protocol.Verdict) (AppView, error) {
	a, err := s.registeredAttempt(id)
	if err != nil {
		return AppView{}, err
	}
	a.TrackingURL = cmp.Or(verdict.TrackingURL, a.TrackingURL)
	if verdict.Status == record.Succeeded {
		a.Progress = 1
	}
	s.endAttempt(a, record.AttemptFinished, "")
	s.endApp(a, record.AppFinished, verdict.Status, verdict.Diagnostics)
	return a.view(), nil
}

// StartContainer starts one of the master's containers, unless it is started or has ended.
func (s *State) StartContainer(id ids.Attempt, start protocol.Start) error {
	_, err := s.Allocate(id, protocol.AllocateRequest{Starts: []protocol.Start{start}})
	return err
}

// StopContainer stops one of the master's containers, unless it has ended.
func (s *State) StopContainer(id ids.Attempt, containerID ids.Container) error {
	a, err := s.registeredAttempt(id)
	if err != nil {
		return err
	}
	c, err := s.commanded(a, containerID)
	if c != nil {
		s.stop(c, record.ReasonStopped)
	}
	return err
}

// commanded returns a container that the master names. It is nil, with no
// error, if the container has ended or is already on its way out.
func (s *State) commanded(a *app, id ids.Container) (*container, error) {
	c := s.liveContainer(id)
	switch {
	case id.App() != a.ID:
		return nil, refusal.Forbidden.New("foreign_container", "%s does not belong to %s", id, a.ID)
	case c == nil && id.Epoch == a.ID.ContainerEpoch(s.counters.Epoch) && (id.Seq < a.FirstContainer || id.Seq > a.LastContainer):
		return nil, refusal.NotFound.New("unknown_container", "%s was never granted to %s", id, a.ID)
	case c == nil || c.Stopping != "":
		return nil, nil
	case c.IsMaster:
		return nil, refusal.Invalid.New("master_container", "%s is the master's own container: call /v1/master/finish to end it", id)
	default:
		return c, nil
	}
}
