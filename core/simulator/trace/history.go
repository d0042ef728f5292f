package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// Recorded is an application as a cluster's history has it.
type Recorded struct {
	App        record.App
	Containers []record.Container // in the order of granting
}

// AddRecorded adds what an application did between two moments. It changes r.Containers.
func (t *Trace) AddRecorded(r Recorded, from, to record.Time) error {
	name, completed := r.App.ID.String(), 0
	for i := range r.Containers {
		if r.Containers[i].EndedAt != 0 {
			completed++
		}
	}
	trimmed := completed < r.App.Usage.Containers
	containers := within(withoutPreempted(r.Containers), from, to)
	const gone = "its containers have left history (history.maxContainers)"
	switch {
	case len(containers) == 0 && trimmed:
		t.Unusable.Add(gone, name)
		return nil
	case len(containers) == 0:
		t.Unusable.Add("it had no container in the period, so its work is not known", name)
		return nil
	case trimmed:
		t.Partial.Add("some of "+gone, name)
	case !r.App.State.Ended():
		t.Partial.Add("it has not ended, so only its work up to now is known", name)
	}
	job := replay(containers)
	job.Name, job.User, job.Queue, job.Priority, job.Trusted = name, r.App.User, r.App.Queue, new(r.App.Priority), true
	job.Submit = containers[0].WantedAt.Sub(from)
	return t.Add(job)
}

// withoutPreempted drops each try that was preempted, and has the try that replaced it wanted in its stead.
// Whether it is preempted is for the simulation to decide.
func withoutPreempted(containers []record.Container) []record.Container {
	type work struct {
		task   int
		master bool
		size   string
	}
	unreplaced, replaced := map[work][]*record.Container{}, map[*record.Container]bool{}
	for i := range containers {
		c := &containers[i]
		preempted := c.Exit.Reason == record.ReasonPreempted
		if c.Gang || len(unreplaced) == 0 && !preempted {
			continue
		}
		key := work{*cmp.Or(c.Task, new(-1)), c.IsMaster, c.Resources.String()}
		if tries := unreplaced[key]; len(tries) > 0 && tries[0].EndedAt <= c.WantedAt {
			c.WantedAt, replaced[tries[0]], unreplaced[key] = tries[0].WantedAt, true, tries[1:]
		}
		if preempted {
			unreplaced[key] = append(unreplaced[key], c)
		}
	}
	kept := containers[:0]
	for i := range containers {
		if !replaced[&containers[i]] {
			kept = append(kept, containers[i])
		}
	}
	return kept
}

// within cuts containers to a period, and sorts them by when they were wanted.
func within(containers []record.Container, from, to record.Time) []record.Container {
	containers = slices.DeleteFunc(containers, func(c record.Container) bool {
		return c.GrantedAt > to || c.EndedAt != 0 && c.EndedAt < from
	})
	for i := range containers {
		c := &containers[i]
		c.WantedAt, c.GrantedAt, c.EndedAt = max(c.WantedAt, from), max(c.GrantedAt, from), min(cmp.Or(c.EndedAt, to), to)
	}
	slices.SortStableFunc(containers, func(a, b record.Container) int { return cmp.Compare(a.WantedAt, b.WantedAt) })
	return containers
}

// replay makes each container wait for as many of the job's own to complete as it really did.
// That keeps stages, retries and limits on parallelism in step, however the waits change.
func replay(containers []record.Container) (job Job) {
	began, ended := containers[0].WantedAt, record.Time(0)
	var tasks []*record.Container
	var ends []record.Time
	for i := range containers {
		c := &containers[i]
		ended = max(ended, c.EndedAt)
		if !c.IsMaster {
			tasks, ends = append(tasks, c), append(ends, c.EndedAt)
		} else if job.Master == nil {
			job.Master, began = new(requestOf(c)), c.GrantedAt
		}
	}
	slices.Sort(ends)
	milestones := append([]record.Time{began}, ends...)
	job.Tail = max(0, ended.Sub(milestones[len(ends)]))

	for first, completed := 0, 0; first < len(tasks); {
		members := gangAt(tasks[first:])
		c := members[0]
		for completed < first && ends[completed] <= c.WantedAt {
			completed++
		}
		var work time.Duration
		for _, member := range members {
			work += max(0, member.EndedAt.Sub(member.GrantedAt)) / time.Duration(len(members))
		}
		job.Asks = append(job.Asks, Ask{
			Request: requestOf(c), Count: len(members), Duration: work.Round(time.Millisecond),
			After: completed, Delay: max(0, c.WantedAt.Sub(milestones[completed])),
		})
		first += len(members)
	}
	return job
}

// gangAt returns the first container, with those that were granted as one with it.
func gangAt(tasks []*record.Container) []*record.Container {
	first, size := tasks[0], 1
	for first.Gang && size < len(tasks) && tasks[size].AskID == first.AskID && tasks[size].GrantedAt == first.GrantedAt {
		size++
	}
	return tasks[:size]
}

func requestOf(c *record.Container) record.Request {
	r := record.Request{Resources: c.Resources, Gang: c.Gang, Placement: record.Placement{Partition: c.Partition}}
	if c.TimeLimit > 0 {
		r.TimeLimit = max(c.TimeLimit, c.EndedAt.Sub(c.GrantedAt)) // stopping takes a moment
	}
	return r
}
