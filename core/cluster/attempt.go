package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/fault"
	"github.com/bobbin-cluster/bobbin/core/record"
)

const (
	// masterAskID names the server's own ask for a managed master's container.
	masterAskID = "master"
	// masterExitGrace is how long a master may run on after it has finished.
	masterExitGrace = 10 * time.Second
	// maxAttemptsKept bounds an application's record. Preemption and drains are retried without limit.
	maxAttemptsKept = 200
	// A master may go down with its node fault.FreeLosses times in a row before it is taken for the cause.
	// It is not to blame once it has run for innocentAfter, or has seen a container run its course.
	innocentAfter = time.Hour
	// otherNodePatience is how long a master waits for another node than those where it has failed.
	otherNodePatience = 10 * time.Second
)

func (s *State) startAttempt(a *app) {
	number := 1
	if last := a.attempt(); last != nil {
		number = last.Number + 1
	}
	if len(a.Attempts) >= maxAttemptsKept {
		if i := slices.IndexFunc(a.Attempts, func(t record.Attempt) bool { return !s.stillCounts(a, &t) }); i >= 0 {
			a.keep(-footprint.Attempt(&a.Attempts[i]))
			a.Attempts = slices.Delete(a.Attempts, i, i+1)
		}
	}
	a.Attempts = append(a.Attempts, record.Attempt{Number: number, State: record.AttemptLaunched, StartedAt: s.now})
	a.keep(footprint.Attempt(a.attempt()))
	a.State, a.progressed = record.AppAccepted, false
	s.changes.apps.add(a)

	if master := a.submission.Master; master != nil {
		a.attempt().State = record.AttemptScheduled
		s.setPlaces(a, a.Blacklist, a.nodesOfFailedMasters())
		s.setWanted(s.createAsk(a, record.Ask{ID: masterAskID, Request: master.Request, ForMaster: true}), 1)
	}
	s.watchMaster(a)
}

// masterGranted notes the container that the present attempt's master will run in.
func (s *State) masterGranted(c *container) {
	attempt := c.app().attempt()
	attempt.State, attempt.Master, attempt.Node = record.AttemptLaunched, c.ID, c.nodeName()
	s.setPlaces(c.app(), c.app().Blacklist, nil)
	s.watchMaster(c.app())
}

// masterContainer returns the present attempt's master container while it lives.
func (s *State) masterContainer(a *app) *container { return s.liveContainer(a.attempt().Master) }

// watchMaster sets the master's next deadline, counted from now.
func (s *State) watchMaster(a *app) {
	attempt := a.attempt()
	if attempt == nil {
		return
	}
	master := s.masterContainer(a)
	switch {
	case attempt.State == record.AttemptFinished && master != nil:
		s.timers.Set(&a.masterTimer, s.now.Add(masterExitGrace), func() { s.stop(master, record.ReasonAppEnded) })
	case attempt.State == record.AttemptScheduled && len(a.Avoid) > 0:
		s.timers.Set(&a.masterTimer, s.now.Add(otherNodePatience), func() { s.setPlaces(a, a.Blacklist, nil) })
	case attempt.State.Ended() || attempt.State == record.AttemptScheduled || a.State == record.AppRunning && a.isPlain():
		s.timers.Stop(&a.masterTimer)
	default:
		patience := s.config.Masters.Expiry
		if attempt.State == record.AttemptLaunched && master != nil && master.State == record.ContainerStarting {
			patience = max(patience, s.config.Allocation.StartWithin) // its files may still be on their way
		}
		s.timers.Set(&a.masterTimer, s.now.Add(patience), func() { s.masterFellSilent(a, patience) })
	}
}

func (s *State) masterFellSilent(a *app, silence time.Duration) {
	master := s.masterContainer(a)
	reason := record.ReasonFailed
	if master != nil && s.now.Sub(max(master.node.heardAt, s.loadedAt)) > s.config.Nodes.Expiry/2 {
		reason = record.ReasonNodeLost
	}
	s.failAttempt(a, reason, fmt.Sprintf("the master was silent for %s (masters.expiry)", silence))
}

// masterExited fails the attempt of a master that has gone without finishing.
func (s *State) masterExited(c *container) {
	a, exit := c.app(), *c.Exit
	if attempt := a.attempt(); attempt.Master != c.ID || attempt.State.Ended() {
		return
	}
	if a.isPlain() && !exit.Reason.AskAgain() {
		s.endPlain(a, exit)
		return
	}
	s.failAttempt(a, exit.Reason, "the master exited before it had reported an outcome "+describeExit(exit))
}

// describeExit gives the reason in place of YARN's negative codes, which no process has exited with.
func describeExit(exit record.Exit) string {
	text := fmt.Sprintf("(exit code %d)", exit.Code)
	if exit.Code < 0 {
		text = "(" + strings.ToLower(strings.ReplaceAll(string(exit.Reason), "_", " ")) + ")"
	}
	if exit.Diagnostics != "" {
		text += ": " + exit.Diagnostics
	}
	return text
}

// failAttempt ends the present attempt, and starts another if the application has any left.
func (s *State) failAttempt(a *app, reason record.Reason, why string) {
	attempt := a.attempt()
	attempt.Lost = fault.IsLoss(reason) && !a.progressed && s.now.Sub(attempt.StartedAt) < innocentAfter
	attempt.Counted = !reason.AskAgain()
	if losses := a.lossesInARow(); losses > fault.FreeLosses {
		attempt.Counted = true
		why += fmt.Sprintf("; it has gone down with its node %d times, and may be the cause", losses)
	}
	s.endAttempt(a, record.AttemptFailed, why)
	if !a.Managed || s.failures(a) >= cmp.Or(a.submission.MaxAttempts, s.config.Masters.MaxAttempts) {
		s.endApp(a, record.AppFailed, record.Failed, fmt.Sprintf("attempt %d failed: %s", a.attempt().Number, why))
		return
	}

	keep := a.submission.KeepContainers
	s.dropMasterFeed(a, func(e event) bool { return !keep || e.kind != eventCompleted })
	for _, c := range a.containers.sorted() {
		if !keep || c.IsMaster || c.State == record.ContainerAllocated {
			s.stop(c, record.ReasonAppEnded)
		}
	}
	s.startAttempt(a)
}

// stillCounts reports whether an attempt is one of those that the application's maxAttempts limits.
func (s *State) stillCounts(a *app, attempt *record.Attempt) bool {
	window := a.submission.FailureWindow
	return attempt.Counted && (window == 0 || s.now.Sub(attempt.EndedAt) < window)
}

func (s *State) failures(a *app) (n int) {
	for i := range a.Attempts {
		if s.stillCounts(a, &a.Attempts[i]) {
			n++
		}
	}
	return n
}

func (a *app) lossesInARow() (n int) {
	for n < len(a.Attempts) && a.Attempts[len(a.Attempts)-1-n].Lost {
		n++
	}
	return n
}

// nodesOfFailedMasters lists the latest first.
func (a *app) nodesOfFailedMasters() (nodes []string) {
	for _, attempt := range slices.Backward(a.Attempts) {
		if attempt.Counted && !slices.Contains(nodes, attempt.Node) {
			nodes = append(nodes, attempt.Node)
		}
	}
	return nodes
}

// endAttempt closes the present attempt's record and withdraws its asks.
func (s *State) endAttempt(a *app, state record.AttemptState, diagnostics string) {
	attempt := a.attempt()
	attempt.State, attempt.Diagnostics, attempt.EndedAt = state, diagnostics, s.now
	a.keep(int64(len(diagnostics)))
	for _, k := range a.waitingAsks.Values() {
		s.setWanted(k, k.count.Granted)
	}
	clear(a.asksByID)
	a.throttled = false
	s.changes.apps.add(a)
	s.wake(MasterTopic(a.ID))
}

// dropMasterFeed removes the events that no master will be sent any more.
func (s *State) dropMasterFeed(a *app, drop func(event) bool) {
	a.feed = slices.DeleteFunc(a.feed, func(e event) bool {
		if !drop(e) {
			return false
		}
		if a.owner.events -= e.footprint(); e.kind == eventCompleted {
			s.forget(e.container)
		}
		return true
	})
}
