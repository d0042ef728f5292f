package cluster

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// TaskRanges sorts an application's task indexes by how they stand. None is in two lists.
type TaskRanges struct {
	Running, Succeeded, Failed []taskset.Range
}

// SettledTasks returns the task ranges of an application that has settled.
func SettledTasks(tasks record.Tasks) TaskRanges { return (&taskLedger{Tasks: tasks}).ranges() }

// A taskLedger follows an application's tasks, so that any master can resume them.
type taskLedger struct {
	record.Tasks
	unsaved
	tries map[int]int // live containers, by task
}

func newTaskLedger(id ids.App) *taskLedger {
	return &taskLedger{
		Tasks: record.Tasks{App: id, Succeeded: &taskset.Set{}, Failed: &taskset.Set{}},
		tries: map[int]int{},
	}
}

func (l *taskLedger) snapshot() record.Tasks {
	return record.Tasks{App: l.App, Succeeded: l.Succeeded.Clone(), Failed: l.Failed.Clone()}
}

func (l *taskLedger) beginTry(task *int) {
	if task != nil {
		l.tries[*task]++
	}
}

func (l *taskLedger) endTry(task *int) {
	if task == nil {
		return
	}
	if l.tries[*task]--; l.tries[*task] == 0 {
		delete(l.tries, *task)
	}
}

// recordOutcome notes how a completed container's task ended. Only the command's own result counts.
func (s *State) recordOutcome(c *container) {
	a, reason := c.app(), c.Exit.Reason
	if c.Task == nil || a.tasks.Succeeded.Has(*c.Task) {
		return
	}
	failedBefore := a.tasks.Failed.Has(*c.Task)
	switch {
	case reason == record.ReasonSucceeded:
		a.tasks.Succeeded.Add(*c.Task)
		a.Tasks.Succeeded++
		if failedBefore {
			a.tasks.Failed.Remove(*c.Task)
			a.Tasks.Failed--
		}
	case reason.IsFailure() && !failedBefore:
		a.tasks.Failed.Add(*c.Task)
		a.Tasks.Failed++
	default:
		return
	}
	s.changes.tasks.add(a.tasks)
}

// countRunning returns how many tasks are running, and how many of those have failed before.
func (l *taskLedger) countRunning() (running, retried int) {
	for task := range l.tries {
		if !l.Succeeded.Has(task) {
			running++
		}
		if l.Failed.Has(task) {
			retried++
		}
	}
	return running, retried
}

func (l *taskLedger) ranges() TaskRanges {
	running, failed := &taskset.Set{}, l.Failed.Clone()
	for task := range l.tries {
		if !l.Succeeded.Has(task) {
			running.Add(task)
			failed.Remove(task)
		}
	}
	return TaskRanges{
		Running:   slices.Collect(running.Ranges()),
		Succeeded: slices.Collect(l.Succeeded.Ranges()),
		Failed:    slices.Collect(failed.Ranges()),
	}
}
