package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// A containerSet holds live containers by sequence number.
type containerSet map[int64]*container

// sorted returns a copy in the order of granting, so that acting on each is repeatable and safe.
func (set containerSet) sorted() []*container {
	return slices.SortedFunc(maps.Values(set), func(a, b *container) int { return cmp.Compare(a.ID.Seq, b.ID.Seq) })
}

func (c *container) app() *app { return c.ask.app }

func (c *container) nodeName() string { return c.node.Machine.Name }

func (c *container) ended() bool { return c.State == record.ContainerCompleted }

func (c *container) awaitsStart() bool {
	return c.State == record.ContainerStarting && c.Stopping == ""
}

func (c *container) launch() *record.Launch { return cmp.Or(c.Launch, c.ask.launch()) }

func (s *State) liveContainer(id ids.Container) *container {
	if a := s.apps[id.App()]; a != nil {
		if c := a.containers[id.Seq]; c != nil && c.ID == id {
			return c
		}
	}
	return nil
}

// grant makes a container of the room that the scheduler has found.
func (s *State) grant(allocation *scheduler.Allocation) {
	k, n := allocation.Ask().Owner.(*ask), allocation.Node().Owner.(*node)
	a := k.app
	s.counters.Container++
	id := ids.Container{Attempt: a.attemptID(), Epoch: a.ID.ContainerEpoch(s.counters.Epoch), Seq: s.counters.Container}
	c := &container{
		ID: id, ask: k, node: n, IsMaster: k.ForMaster,
		Resources: allocation.Resources(), GPUs: allocation.GPUs(),
		State: record.ContainerAllocated, WantedAt: s.wantedSince(k), GrantedAt: s.now,
	}
	c.Task = s.consume(k)
	if k.Request.Gang {
		c.Port = s.freePort(n)
	}
	s.hold(c, allocation)
	s.changes.containers.add(c)

	a.noteGrant(c)
	s.changes.apps.add(a)

	c.Events.Granted = s.tellMaster(eventGranted, c)
	if k.launch() != nil {
		s.orderStart(c)
	} else {
		s.watchContainer(c)
	}
	if c.IsMaster {
		s.masterGranted(c)
	}
	s.stopIfKilled(c)
}

func (s *State) hold(c *container, allocation *scheduler.Allocation) {
	c.allocation, allocation.Owner = allocation, c
	c.app().containers[c.ID.Seq], c.node.containers[c.ID.Seq] = c, c
	s.containers++
	c.app().tasks.BeginTry(c.Task)
}

// letGo ends the container and frees its room.
func (s *State) letGo(c *container) {
	c.State, c.EndedAt, c.GrowTo = record.ContainerCompleted, s.now, nil
	c.setLaunch(nil)
	s.unwatch(c)
	s.scheduler.Release(c.allocation)
	c.allocation = nil
	s.containers--
	delete(c.app().containers, c.ID.Seq)
	delete(c.node.containers, c.ID.Seq)
	c.app().tasks.EndTry(c.Task)
	if c.node.Drain != nil {
		s.refreshNode(c.node)
	}
}

// watchContainer sets the nearer of the container's deadlines: to be started, and to have ended.
func (s *State) watchContainer(c *container) {
	var startBy record.Time
	if c.State == record.ContainerAllocated {
		startBy = s.now.Add(s.config.Allocation.StartWithin)
	}
	endBy := c.timeLimitAt()
	s.unwatch(c)
	at, reason := record.Earlier(startBy, endBy), record.ReasonExpired
	if at == 0 {
		return
	}
	if at == endBy {
		reason = record.ReasonTimeLimit
	}
	c.timer = new(timers.Timer)
	s.timers.Set(c.timer, at, func() { s.stop(c, reason) })
}

func (s *State) unwatch(c *container) {
	if c.timer != nil {
		s.timers.Stop(c.timer)
		c.timer = nil
	}
}

func (s *State) orderStart(c *container) {
	c.State = record.ContainerStarting
	c.Events.StartOrder = s.orderNode(orderStart, c)
	s.changes.containers.add(c)
	s.watchContainer(c)
}

// started notes a node's word that the container's process is running.
func (s *State) started(c *container) {
	if c.State != record.ContainerStarting {
		return
	}
	c.State, c.StartedAt, c.startSent = record.ContainerRunning, s.now, true
	c.setLaunch(nil)
	c.Events.Started = s.tellMaster(eventStarted, c)
	s.changes.containers.add(c)
	if a := c.app(); a.attempt().Master == c.ID && a.attempt().State == record.AttemptLaunched {
		if a.isPlain() {
			a.State = record.AppRunning
			s.changes.apps.add(a)
		}
		s.watchMaster(a)
	}
}

// stop ends a container. One that may have processes keeps its room until its node says that they are gone.
func (s *State) stop(c *container, reason record.Reason) {
	if c.ended() || c.Stopping != "" {
		return
	}
	c.Stopping = reason
	if !c.startSent {
		s.takeBack(c, record.Exit{Reason: reason})
		return
	}
	s.unwatch(c)
	s.scheduler.MarkLeaving(c.allocation)
	s.orderNode(orderStop, c)
	s.changes.containers.add(c)
}

// takeBack ends a container that has no processes, or whose node is out of reach.
func (s *State) takeBack(c *container, exit record.Exit) {
	if !c.vanishesOn(exit.Reason) {
		s.complete(c, exit)
		return
	}
	s.letGo(c)
	s.forget(c)
	s.restore(c.ask, c.Task)
}

// vanishesOn reports whether the container can be undone as if it had never been granted.
// A member of a gang cannot: its master would see the others arrive without it.
func (c *container) vanishesOn(reason record.Reason) bool {
	attempt := c.app().attempt()
	acquired := c.grantSent || c.startSent
	return !acquired && reason.AskAgain() && reason != record.ReasonExpired && !c.ask.Request.Gang && !c.IsMaster &&
		c.ask.Attempt == attempt.Number && !attempt.State.Ended()
}

// complete ends a container, puts it into history and tells its master.
func (s *State) complete(c *container, exit record.Exit) {
	a := c.app()
	exit.Code = exit.Reason.ExitCode(exit.Code)
	if why := s.explainExit(c, exit.Reason); why != "" {
		exit.Diagnostics = why
	}
	if c.wasKilled(exit.Reason) {
		exit.Code, exit.Diagnostics = cmp.Or(exit.Code, killedExitCode), killedOnRequest
	}
	c.Exit = &exit
	s.letGo(c)
	a.progressed = a.progressed || exit.Reason == record.ReasonSucceeded || exit.Reason.IsFailure()
	s.recordOutcome(c)
	s.chargeTime(c)
	a.chargeExit(c)
	a.noteProduced(c)

	if c.Events.Completed = s.tellMaster(eventCompleted, c); c.Events.Completed == 0 {
		s.forget(c)
	}
	s.throttle(a)
	s.changes.completed = append(s.changes.completed, c)
	s.trimSoon()

	if c.IsMaster {
		s.masterExited(c)
	}
	s.settleIfDone(a)
}

// explainExit words the endings that only the server can explain.
func (s *State) explainExit(c *container, reason record.Reason) string {
	switch reason {
	case record.ReasonExpired:
		return fmt.Sprintf("not started within %s (allocation.startWithin)", s.config.Allocation.StartWithin)
	case record.ReasonTimeLimit:
		return fmt.Sprintf("stopped at its time limit of %s", c.ask.Request.TimeLimit)
	case record.ReasonNodeLost:
		return fmt.Sprintf("node %s was lost", c.nodeName())
	case record.ReasonNodeDrained:
		return fmt.Sprintf("node %s was drained", c.nodeName())
	case record.ReasonPreempted:
		if c.IsMaster && c.app().scheduled.TakenBack() {
			return "stopped until other jobs have run, because the masters of waiting jobs left no room for any of their tasks"
		}
		return "preempted for work with a better claim to the room"
	default:
		return ""
	}
}

func (s *State) forget(c *container) {
	c.forgotten = true
	s.changes.batch.Forgotten = append(s.changes.batch.Forgotten, c.ID)
}
