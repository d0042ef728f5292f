package cluster

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Allocate applies a master's call, whole or not at all. [State.AllocateReply] makes its answer.
func (s *State) Allocate(id ids.Attempt, req protocol.AllocateRequest) (Parking, error) {
	a, err := s.registeredAttempt(id)
	if err != nil {
		return Parking{}, err
	}
	if req.OlderThan(a.attempt().Seq) {
		return Parking{Overtaken: true}, nil
	}
	requests, err := s.checkAsks(a, req.Asks)
	if err != nil {
		return Parking{}, err
	}
	sizes, err := s.checkCommands(a, req)
	if err != nil {
		return Parking{}, err
	}
	if err := s.checkRoomForCall(a, req); err != nil {
		s.watchMaster(a) // one that is told to wait is not silent
		return Parking{}, err
	}

	a.attempt().Seq = max(a.attempt().Seq, req.Seq)
	s.watchMaster(a)
	s.confirmMasterEvents(a, s.confirmedBy(req.Ack))
	s.applyAsks(a, req.Asks, requests)
	s.applyCommands(a, req, sizes)
	s.applySettings(a, req)
	if len(req.Asks)+len(req.Resizes) > 0 {
		s.changes.apps.add(a) // saves Seq: an older call could undo these, even after a restart
	}
	return Parking{Limit: s.config.Masters.Expiry / pollsPerExpiry}, nil
}

func (s *State) confirmMasterEvents(a *app, ack int64) {
	a.seenNodeEvent = max(a.seenNodeEvent, ack)
	for _, e := range a.feed.confirm(ack) {
		a.owner.events -= e.footprint()
		e.container.grantSent = true
		if e.kind == eventCompleted {
			s.forget(e.container)
		}
	}
	s.throttle(a)
}

// checkCommands checks the call's starts, releases and resizes, and returns the rounded size of each resize.
func (s *State) checkCommands(a *app, req protocol.AllocateRequest) ([]resource.Amounts, error) {
	for i := range req.Starts {
		start := &req.Starts[i]
		if _, err := s.commanded(a, start.Container); err != nil {
			return nil, err
		}
		if err := protocol.CheckLaunch(&start.Launch, start.Container.String()); err != nil {
			return nil, err
		}
	}
	for _, id := range req.Releases {
		if _, err := s.commanded(a, id); err != nil {
			return nil, err
		}
	}
	sizes := make([]resource.Amounts, len(req.Resizes))
	for i, resize := range req.Resizes {
		c, err := s.commanded(a, resize.Container)
		if c != nil {
			sizes[i], err = s.scheduler.CheckResize(c.allocation, resize.Resources)
		}
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func (s *State) applyCommands(a *app, req protocol.AllocateRequest, sizes []resource.Amounts) {
	for _, id := range req.Releases {
		if c := s.liveContainer(id); c != nil {
			s.stop(c, record.ReasonReleased)
		}
	}
	for _, start := range req.Starts {
		c := s.liveContainer(start.Container)
		if c == nil || c.State != record.ContainerAllocated {
			continue
		}
		if start.Task != nil {
			a.tasks.EndTry(c.Task)
			c.Task = start.Task
			a.tasks.BeginTry(c.Task)
		}
		c.grantSent = true
		if feature, unknown := c.node.unknownFeature(&start.Launch); unknown {
			s.complete(c, record.Exit{Reason: record.ReasonLaunchFailed, Diagnostics: fmt.Sprintf(
				"the agent of %s does not understand %s: upgrade it, or name that in the ask's placement.features", c.nodeName(), feature)})
			continue
		}
		c.setLaunch(new(start.Launch))
		s.orderStart(c)
		s.stopIfKilled(c)
	}
	for i, resize := range req.Resizes {
		if c := s.liveContainer(resize.Container); c != nil && c.Stopping == "" {
			s.resize(c, sizes[i])
		}
	}
}

func (s *State) resize(c *container, to resource.Amounts) {
	c.GrowTo = &to
	if to.Equal(c.Resources) {
		c.GrowTo = nil
	}
	s.scheduler.Resize(c.allocation, to)
	s.changes.containers.add(c)
}

func (s *State) applySettings(a *app, req protocol.AllocateRequest) {
	if req.Blacklist != nil && !slices.Equal(*req.Blacklist, a.Blacklist) {
		s.setPlaces(a, *req.Blacklist, a.Avoid)
	}
	if req.Avoid != nil && !slices.Equal(*req.Avoid, a.Avoid) {
		s.setPlaces(a, a.Blacklist, *req.Avoid)
	}
	if req.Progress != nil && *req.Progress != a.Progress {
		a.Progress = *req.Progress
		s.changes.apps.add(a)
	}
}
