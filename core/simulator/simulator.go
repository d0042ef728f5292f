// Package simulator replays a workload through the real scheduler, on a virtual clock.
//
// It stands in for the masters and the nodes: it asks for what the trace says, holds each container
// for its duration, and asks again for what is preempted. Equal inputs give equal results.
package simulator

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// OpenConfig is the default configuration, but with each queue made when a job first names it.
const OpenConfig = "root: {onDemand: {}}\nqueues: [{name: default}]\n"

const (
	// origin is when the first job arrives. To the scheduler, zero means never.
	origin record.Time = 1
	// idlePatience is how long past its configured delays the scheduler may sit on waiting jobs when no task runs.
	idlePatience = time.Minute
)

// Scenario is a cluster to replay a trace on.
type Scenario struct {
	Name   string
	Config *config.Config
	Nodes  []record.Machine
}

// Nodes returns count machines of one size.
func Nodes(count int, size resource.Amounts) []record.Machine {
	nodes := make([]record.Machine, count)
	for i := range nodes {
		nodes[i] = record.Machine{Name: "node" + strconv.Itoa(i+1), Resources: size}
	}
	return nodes
}

type simulation struct {
	scenario  Scenario
	scheduler *scheduler.Scheduler
	cluster   *cluster
	tallies   map[string]*tally // by queue path

	now        record.Time
	lastEvent  record.Time
	endedAt    record.Time // when the last job ended
	agenda     *timers.Queue
	jobs       []*job // in order of arrival, from the oldest that may be live
	arrivals   []*trace.Job
	zero       time.Duration // the submit time that origin stands for
	redirected trace.Notes
	unfinished trace.Notes
}

// Run replays the trace. Every job ends up either completed or in Result.Unfinished.
func Run(ctx context.Context, workload *trace.Trace, scenario Scenario) (*Result, error) {
	s, err := newSimulation(scenario)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", scenario.Name, err)
	}
	s.arrivals = workload.Arrivals()
	if len(s.arrivals) > 0 {
		s.zero = s.arrivals[0].Submit
	}
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		s.scheduler.Advance(s.now)
		s.runWhatIsDue()
		more = s.advance(s.schedule())
	}
	return s.result(workload), nil
}

func newSimulation(scenario Scenario) (*simulation, error) {
	core, err := scheduler.New(scenario.Config)
	if err != nil {
		return nil, err
	}
	core.Advance(origin)
	for _, machine := range scenario.Nodes {
		node, err := core.AddNode(machine)
		if err != nil {
			return nil, err
		}
		core.SetOpen(node, true)
	}
	capacity, _ := core.Totals()
	c, err := newCluster(scenario.Nodes, capacity)
	if err != nil {
		return nil, err
	}
	s := &simulation{scenario: scenario, scheduler: core, cluster: c, tallies: map[string]*tally{}, agenda: timers.NewQueue(), now: origin, endedAt: origin}
	s.addTallies()
	return s, nil
}

func (s *simulation) arrivalOf(j *trace.Job) record.Time { return origin.Add(j.Submit - s.zero) }

func (s *simulation) after(delay time.Duration, happen func()) {
	s.agenda.Set(new(timers.Timer), s.now.Add(delay), happen)
}

// runWhatIsDue ends things before it admits any, so that a job finds the place of one that ends as it arrives.
func (s *simulation) runWhatIsDue() {
	if next := s.agenda.Next(); next != 0 && next <= s.now {
		s.lastEvent = s.now
		s.agenda.FireDue(s.now)
	}
	for len(s.arrivals) > 0 && s.arrivalOf(s.arrivals[0]) <= s.now {
		s.lastEvent = s.now
		s.submit(s.arrivals[0])
		s.arrivals = s.arrivals[1:]
	}
}

// schedule runs one round, and returns when the scheduler wants its next, or 0.
func (s *simulation) schedule() record.Time {
	round := s.scheduler.Schedule()
	for granted := round.Granted; len(granted) > 0; {
		granted = granted[s.start(granted):]
	}
	for _, victim := range round.Preempted {
		s.preempt(victim.Owner.(*try))
	}
	if len(round.Granted)+len(round.Preempted) > 0 {
		s.lastEvent = s.now
	}
	if round.More || len(round.Preempted) > 0 {
		return s.now
	}
	return round.Next
}

// advance moves the clock to the next thing that happens. It reports false if nothing ever will.
func (s *simulation) advance(nextRound record.Time) bool {
	next := s.agenda.Next()
	if len(s.arrivals) > 0 {
		next = record.Earlier(next, s.arrivalOf(s.arrivals[0]))
	}
	cfg := s.scenario.Config
	patience := idlePatience + cfg.Preemption.After + cfg.Preemption.Grace + cfg.Allocation.LocalityDelay
	if next != 0 || nextRound <= s.lastEvent.Add(patience) {
		next = record.Earlier(next, nextRound)
	}
	if next == 0 {
		return s.abandonOldest()
	}
	s.now = max(s.now, next)
	return true
}

// abandonOldest gives up one job at a standstill, since what it holds may be all that the others wait for.
func (s *simulation) abandonOldest() bool {
	for ; len(s.jobs) > 0; s.jobs = s.jobs[1:] {
		if j := s.jobs[0]; !j.ended {
			s.lastEvent = s.now
			s.abandon(j, "it still waited in "+j.app.Queue()+" when nothing else ran: a limit or the masters leave it no room")
			return true
		}
	}
	return false
}
