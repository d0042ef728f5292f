package simulator

import (
	"maps"
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
)

const millisPerSecond = 1000

// Result is how a trace fared in one scenario.
type Result struct {
	Config    string `json:"config"`
	Scheduler string `json:"scheduler"`
	Nodes     int    `json:"nodes"`
	// Seconds is the time from the first job's arrival to the last one's end.
	Seconds float64 `json:"seconds"`
	Figures
	Queues []Queue `json:"queues"` // parents first, without the root

	UnusableRows trace.Notes `json:"unusableRows"`
	Partial      trace.Notes `json:"partial"`
	Redirected   trace.Notes `json:"redirected"` // jobs whose queue the configuration lacks
	Unfinished   trace.Notes `json:"unfinished"`
}

// Queue is the figures of a queue and all below it. A share is of the resource of which it has the most.
type Queue struct {
	Path      string  `json:"path"`
	Leaf      bool    `json:"leaf"`
	Guarantee float64 `json:"guarantee"`
	Share     float64 `json:"share"`
	// ShareWhileWaiting is its mean share when it wanted more, or nil if it never had to wait.
	ShareWhileWaiting *float64 `json:"shareWhileWaiting"`
	Figures
}

// Figures describes the jobs of a cluster or of a queue.
type Figures struct {
	Jobs        int `json:"jobs"`
	Completed   int `json:"completed"`
	Containers  int `json:"containers"` // that completed, without masters
	Preemptions int `json:"preemptions"`

	VcoreSeconds       float64 `json:"vcoreSeconds"`     // of the completed containers
	LostVcoreSeconds   float64 `json:"lostVcoreSeconds"` // of those that were cut short
	MasterVcoreSeconds float64 `json:"masterVcoreSeconds"`

	Wait        Spread             `json:"waitSeconds"`       // for a completed job's master and first task
	Turnaround  Spread             `json:"turnaroundSeconds"` // from its arrival to its end
	Utilisation map[string]float64 `json:"utilisation"`       // the mean fraction in use, by resource
	Timeline    Timeline           `json:"-"`
}

// Spread sums up lengths of time, in seconds.
type Spread struct {
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	Worst  float64 `json:"worst"`
}

// Timeline holds means over equal steps of time. The last step may be shorter.
type Timeline struct {
	StepSeconds float64
	Share       []float64
	Waiting     []float64 // containers
}

func (s *simulation) result(workload *trace.Trace) *Result {
	for _, t := range s.tallies {
		t.advance(s.endedAt)
	}
	span := s.endedAt - origin
	listed := func(notes trace.Notes) trace.Notes { return append(trace.Notes{}, notes...) } // never null in JSON
	r := &Result{
		Config: s.scenario.Name, Scheduler: string(s.scenario.Config.Scheduler), Nodes: len(s.scenario.Nodes),
		Seconds: seconds(span), Figures: s.tallies[rootPath].figures(span), Queues: []Queue{},
		UnusableRows: listed(workload.Unusable), Partial: listed(workload.Partial),
		Redirected: listed(s.redirected), Unfinished: listed(s.unfinished),
	}
	for _, path := range slices.Sorted(maps.Keys(s.tallies)) {
		if t := s.tallies[path]; path != rootPath && t.jobs > 0 {
			q := Queue{Path: path, Leaf: t.leaf, Guarantee: t.guarantee, Share: mean(t.shareTime, span), Figures: t.figures(span)}
			if t.waitTime > 0 {
				q.ShareWhileWaiting = new(t.shareWaitTime / t.waitTime)
			}
			r.Queues = append(r.Queues, q)
		}
	}
	return r
}

func (t *tally) figures(span record.Time) Figures {
	f := Figures{
		Jobs: t.jobs, Completed: len(t.waits), Containers: t.containers, Preemptions: t.preemptions,
		VcoreSeconds: t.work / millisPerSecond, LostVcoreSeconds: t.lostWork / millisPerSecond, MasterVcoreSeconds: t.masterWork / millisPerSecond,
		Wait: spreadOf(t.waits), Turnaround: spreadOf(t.turnarounds),
		Utilisation: map[string]float64{}, Timeline: Timeline{StepSeconds: seconds(t.step)},
	}
	for d, name := range t.cluster.names {
		if total := t.cluster.capacity[d]; total > 0 {
			f.Utilisation[name] = mean(t.usedTime[d]/float64(total), span)
		}
	}
	for i, b := range t.buckets {
		length := min(t.step, span-record.Time(i)*t.step)
		f.Timeline.Share = append(f.Timeline.Share, mean(b.share, length))
		f.Timeline.Waiting = append(f.Timeline.Waiting, mean(b.waiting, length))
	}
	return f
}

// spreadOf takes percentiles by nearest rank, so each is a time that some job really had.
func spreadOf(times []record.Time) Spread {
	if len(times) == 0 {
		return Spread{}
	}
	slices.Sort(times)
	at := func(percent int) float64 {
		return seconds(times[int(math.Ceil(float64(percent*len(times))/100))-1])
	}
	return Spread{Median: at(50), P95: at(95), Worst: at(100)}
}

func seconds(millis record.Time) float64 { return float64(millis) / millisPerSecond }

func mean(integral float64, over record.Time) float64 { return integral / float64(max(1, over)) }
