package batch

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

const (
	// FirstTriesAsk names the ask whose tasks the server starts with no round trip to the master.
	FirstTriesAsk = "first-tries"
	// maxAskRanges is the most ranges of tasks that one ask lists, which keeps it within a proxy's 1 MB.
	maxAskRanges = 10_000
	// maxUnwatched is how many tasks may start before the master, which is what notices a bad node or heeds --fail-fast.
	maxUnwatched = 16
)

// FirstTries returns that ask, with no count, for the tasks that have not begun. Not every job can have one.
func (j *Job) FirstTries(begun *taskset.Set) (ask api.Ask, possible bool) {
	// An ask cannot change its size, and tasks cannot move between asks without a race.
	if !j.Uniform() || j.Policy.MaxMemory != 0 || len(j.AfterEach) > 0 {
		return ask, false
	}
	ask = j.Ask
	ask.ID, ask.Count, ask.Launch = FirstTriesAsk, 0, new(j.Launch(0, 1, ""))
	ask.Tasks = nil
	for r := range taskset.Below(j.Tasks).Without(begun).Ranges() {
		if ask.Tasks = append(ask.Tasks, api.TaskRange{Start: r.Start, End: r.End}); len(ask.Tasks) > maxAskRanges {
			return api.Ask{}, false
		}
	}
	return ask, true
}

// FirstAsk returns what the server is to ask for before the master can. For a job whose
// master starts each task that is no container, and only has the server keep the uploads.
func (j *Job) FirstAsk() api.Ask {
	ask, possible := j.FirstTries(j.Done)
	if !possible {
		return api.Ask{ID: "uploads", Resources: j.Ask.Resources, Placement: j.Ask.Placement, Launch: j.Ask.Launch}
	}
	ask.Count = min(cmp.Or(j.MaxParallel, maxUnwatched), maxUnwatched, j.ToRun())
	return ask
}
