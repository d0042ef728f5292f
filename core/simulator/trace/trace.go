// Package trace describes a workload, and reads one from a file or from a cluster's history.
package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// The limits on one trace. Together they keep the virtual clock far from overflowing.
const (
	MaxJobs       = 2_000_000
	MaxContainers = 100_000_000
	MaxNodes      = 200_000
	maxDuration   = 366 * 24 * time.Hour
	maxSubmit     = 100 * maxDuration // some traces count from 1970
)

// Trace is a workload.
type Trace struct {
	Jobs     []Job
	Unusable Notes // rows that gave no job
	Partial  Notes // jobs of which some work is not known
	// Nodes and NodeSize describe the cluster that the trace was made for. Nodes is 0 if it does not say.
	Nodes    int
	NodeSize resource.Amounts

	containers int
}

// Job is one application.
type Job struct {
	Name, User string
	Groups     []string
	Queue      string // empty leaves it to the placement rules
	Priority   *int
	Trusted    bool // it passes every access list
	Submit     time.Duration
	// Master, if there is one, is granted before anything is asked for and is held to the end.
	Master *record.Request
	Asks   []Ask         // in rising order of After
	Tail   time.Duration // from the end of its last container to its own
}

// Ask is containers that are alike. They are wanted Delay after the job's first After containers have completed.
type Ask struct {
	Request  record.Request
	Count    int
	Duration time.Duration
	After    int
	Delay    time.Duration
}

// Add appends a job, unless that would pass a limit.
func (t *Trace) Add(job Job) error {
	for i := range job.Asks {
		t.containers += job.Asks[i].Count
	}
	switch {
	case len(t.Jobs) == MaxJobs:
		return fmt.Errorf("the trace is above the limit of %d jobs: replay a part of it", MaxJobs)
	case t.containers > MaxContainers:
		return fmt.Errorf("the trace is above the limit of %d containers: replay a part of it", MaxContainers)
	}
	t.Jobs = append(t.Jobs, job)
	return nil
}

// Arrivals returns the jobs in the order of their submission.
func (t *Trace) Arrivals() []*Job {
	jobs := make([]*Job, len(t.Jobs))
	for i := range jobs {
		jobs[i] = &t.Jobs[i]
	}
	slices.SortStableFunc(jobs, func(a, b *Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return jobs
}
