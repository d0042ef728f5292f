package ui

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// maxRetriesFollowed bounds the walk back through retries of retries.
const maxRetriesFollowed = 10

type taskState int

// The states of a task, beginning with what most needs attention.
const (
	failed taskState = iota
	running
	stopped
	notRun
	succeeded
	succeededEarlier
	notChosen
	taskStateCount
)

var (
	taskWords = [taskStateCount]string{"failed", "running", "stopped", "not run", "succeeded", "succeeded earlier", "not chosen"}
	taskTones = [taskStateCount]string{"bad", "busy", "quiet", "idle", "good", "good earlier", "idle hollow"}
)

// taskStates has each of an application's tasks in one state. The grid and its legend both count from here.
type taskStates struct {
	total  int
	ranges [taskStateCount][]api.TaskRange // those of notRun are what the others leave
	// skipped has the tasks that were not to run. Every other one may be among them, which is too many for ranges.
	skipped map[taskState]*taskset.Set
	isLive  bool
}

func (d *appDetail) readTasks(v *visit) error {
	tasks, err := client.Decode[api.Tasks](v.api.GetTasks(v.ctx, d.ID))
	d.tasks = newTaskStates(d.App, tasks)
	switch {
	case d.Tasks.Skipped == 0:
	case d.job == nil:
		d.tasks.skipped[succeededEarlier] = successesBefore(v, d.App)
	case d.job.Only == "":
		d.tasks.skipped[succeededEarlier] = d.job.Done
	default: // the server must not expand --only: a few bytes of it can name a billion tasks, one at a time
		earlier := d.job.Done.Within(successesBefore(v, d.App))
		d.tasks.skipped[succeededEarlier], d.tasks.skipped[notChosen] = earlier, d.job.Done.Without(earlier)
	}
	return err
}

func newTaskStates(app api.App, tasks api.Tasks) taskStates {
	t := taskStates{total: app.Tasks.Total, skipped: map[taskState]*taskset.Set{}, isLive: app.EndedAt.IsZero()}
	t.ranges[failed], t.ranges[running], t.ranges[succeeded] = tasks.Failed, tasks.Running, tasks.Succeeded
	if !t.isLive { // until then they wait for another try
		t.ranges[stopped] = tasks.Stopped
	}
	// A master may use indexes without saying how many there are.
	for _, ranges := range t.ranges {
		if len(ranges) > 0 {
			t.total = max(t.total, ranges[len(ranges)-1].End)
		}
	}
	return t
}

// successesBefore works for any visitor, since what has succeeded in each application is public.
func successesBefore(v *visit, app api.App) *taskset.Set {
	earlier := new(taskset.Set)
	for hops := 0; app.RetryOf != "" && hops < maxRetriesFollowed; hops++ {
		// One that history has dropped ends the walk.
		tasks, _ := client.Decode[api.Tasks](v.api.GetTasks(v.ctx, app.RetryOf))
		app, _ = client.Decode[api.App](v.api.GetApp(v.ctx, app.RetryOf, nil))
		batch.AddRanges(earlier, tasks.Succeeded)
	}
	return earlier
}

// A tally is how many of some tasks are in one state.
type tally struct {
	count      int
	word, tone string
}

func (t tally) String() string { return count(t.count) + " " + t.word }

// tallies leaves out the states that none of the tasks is in.
func (t *taskStates) tallies(part span) (tallies []tally) {
	counts := [taskStateCount]int{notRun: part.size()}
	for state, ranges := range t.ranges {
		n := countWithin(ranges, part)
		if set := t.skipped[taskState(state)]; set != nil {
			n = part.asSet().Within(set).Len()
		}
		counts[state] += n
		counts[notRun] -= n
	}
	words := taskWords
	if t.isLive {
		words[notRun] = "waiting"
	}
	for state, n := range counts {
		if n > 0 {
			tallies = append(tallies, tally{n, words[state], taskTones[state]})
		}
	}
	return tallies
}

func (t *taskStates) cells(v *visit) (cells []cell) {
	shown := v.zoom(t.total)
	for _, part := range shown.split(shown.perCell()) {
		cells = append(cells, t.cell(v, part))
	}
	return cells
}

// cell takes the colour of what most needs attention, so that one failure in a thousand shows.
func (t *taskStates) cell(v *visit, part span) cell {
	tallies := t.tallies(part)
	c := cell{tone: tallies[0].tone}
	if part.size() == 1 {
		c.label, c.url = fmt.Sprintf("Task %d: %s", part.start, tallies[0].word), v.taskLink(part.start)
		return c
	}
	if c.tone == taskTones[notRun] && countWithin(t.ranges[succeeded], part) > 0 {
		c.tone = "good partly"
	}
	phrases := make([]string, len(tallies))
	for i, tally := range tallies {
		phrases[i] = tally.String()
	}
	c.label, c.url = fmt.Sprintf("Tasks %d–%d: %s", part.start, part.end-1, strings.Join(phrases, ", ")), v.zoomLink(part)
	return c
}

func (v *visit) taskLink(task int) string {
	return v.link("task", strconv.Itoa(task), "show", "", "page", "", "log", "") + "#output"
}

// tries returns a task's containers, oldest first.
func (v *visit) tries(app api.AppID, task int) ([]api.Container, error) {
	err := v.readTries(app, task)
	return v.triesByTask[task], err
}

// readTries asks for tasks together and only once, since each search passes over all of the job's containers.
func (v *visit) readTries(app api.AppID, tasks ...int) error {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task int) bool { return v.triesByTask[task] != nil })
	if len(tasks) == 0 {
		return nil
	}
	containers, _, err := v.containers(app, api.ListContainersParams{Tasks: &tasks}).scan(len(tasks) * rowsPerCall)
	for _, c := range containers {
		v.triesByTask[*c.Task] = append(v.triesByTask[*c.Task], c)
	}
	return err
}

func (s span) asSet() *taskset.Set {
	set := new(taskset.Set)
	set.AddRange(taskset.Range{Start: s.start, End: s.end})
	return set
}

// countWithin counts the indexes of sorted ranges that lie in a span.
func countWithin(ranges []api.TaskRange, part span) (n int) {
	for _, r := range ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].End > part.start }):] {
		if r.Start >= part.end {
			break
		}
		n += min(r.End, part.end) - max(r.Start, part.start)
	}
	return n
}
