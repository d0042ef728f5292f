// Package tasks follows an application's tasks, so that any master can resume them.
package tasks

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/fault"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// Ledger is the stored outcomes of an application's tasks, and their tries that are live.
type Ledger struct {
	record.Tasks
	tries map[int]int // live containers, by task
}

// NewLedger returns that of an application which has run nothing.
func NewLedger(id ids.App) Ledger {
	return Ledger{Tasks: record.Tasks{App: id, Succeeded: &taskset.Set{}, Failed: &taskset.Set{}}, tries: map[int]int{}}
}

// Settled returns the ranges of an application that has settled.
func Settled(outcomes record.Tasks) protocol.TaskRanges {
	ranges := (&Ledger{Tasks: outcomes}).Ranges()
	ranges.Settled = true
	return ranges
}

// Snapshot returns a copy that shares nothing with the ledger.
func (l *Ledger) Snapshot() record.Tasks {
	tasks := record.Tasks{App: l.App, Succeeded: l.Succeeded.Clone(), Failed: l.Failed.Clone(), WithResults: l.WithResults.Clone(), Stopped: l.Stopped.Clone()}
	for _, lost := range l.Lost {
		tasks.Lost = append(tasks.Lost, lost.Clone())
	}
	return tasks
}

// BeginTry counts one more live container of a task, unless that is nil.
func (l *Ledger) BeginTry(task *int) {
	if task != nil {
		l.tries[*task]++
	}
}

// EndTry undoes BeginTry.
func (l *Ledger) EndTry(task *int) {
	if task == nil {
		return
	}
	if l.tries[*task]--; l.tries[*task] == 0 {
		delete(l.tries, *task)
	}
}

// Tries returns how many live containers a task has.
func (l *Ledger) Tries(task int) int { return l.tries[task] }

// NoteExit takes in how a try has ended, keeps the application's counts in step, and reports whether anything is to be saved.
// Only the command's own result makes a task succeed or fail, unless it keeps going down with its node.
func (l *Ledger) NoteExit(task int, exit *record.Exit, counts *record.TaskCounts) (changed bool) {
	changed = l.noteResults(task, exit.ResultsSHA256 != "")
	switch failedBefore := l.Failed.Has(task); {
	case l.Succeeded.Has(task):
		return changed
	case exit.Reason == record.ReasonSucceeded:
		l.Succeeded.Add(task)
		counts.Succeeded++
		if failedBefore {
			l.Failed.Remove(task)
			counts.Failed--
		}
	case failedBefore:
		return changed
	case exit.Reason.IsFailure() || fault.IsLoss(exit.Reason) && l.noteLoss(task) > fault.FreeLosses:
		l.Failed.Add(task)
		counts.Failed++
	default:
		l.Stopped = cmp.Or(l.Stopped, new(taskset.Set))
		l.Stopped.Add(task)
	}
	return true
}

// noteLoss returns how often a task has gone down with a node, this time included.
func (l *Ledger) noteLoss(task int) int {
	before := slices.IndexFunc(l.Lost, func(lost *taskset.Set) bool { return !lost.Has(task) })
	if before < 0 {
		before, l.Lost = len(l.Lost), append(l.Lost, new(taskset.Set))
	}
	l.Lost[before].Add(task)
	return before + 1
}

// noteResults records whether a task's latest try handed in results, and reports whether that is a change.
func (l *Ledger) noteResults(task int, handedIn bool) bool {
	switch had := l.WithResults != nil && l.WithResults.Has(task); {
	case had == handedIn:
		return false
	case had:
		l.WithResults.Remove(task)
	default:
		l.WithResults = cmp.Or(l.WithResults, new(taskset.Set))
		l.WithResults.Add(task)
	}
	return true
}

// CountRunning returns how many tasks are running, and how many of those have failed before.
func (l *Ledger) CountRunning() (running, retried int) {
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

// Ranges sorts the tasks by how they stand.
func (l *Ledger) Ranges() protocol.TaskRanges {
	running, failed := &taskset.Set{}, l.Failed.Clone()
	for task := range l.tries {
		if !l.Succeeded.Has(task) {
			running.Add(task)
			failed.Remove(task)
		}
	}
	stopped := cmp.Or(l.Stopped, new(taskset.Set)).Without(l.Succeeded).Without(l.Failed).Without(running)
	return protocol.TaskRanges{
		Stopped:     slices.Collect(stopped.Ranges()),
		WithResults: slices.Collect(cmp.Or(l.WithResults, new(taskset.Set)).Ranges()),
		Running:     slices.Collect(running.Ranges()),
		Succeeded:   slices.Collect(l.Succeeded.Ranges()),
		Failed:      slices.Collect(failed.Ranges()),
	}
}
