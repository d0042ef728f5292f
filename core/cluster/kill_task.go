package cluster

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	// maxKilledTasks bounds an application's record.
	maxKilledTasks = 1000
	// killedExitCode is a shell's for a process that TERM has ended.
	killedExitCode = 143
	// killedOnRequest is the diagnostics that the contract promises for a killed task.
	killedOnRequest = "killed on request"
)

// KillTask makes a task fail: the try that runs, and any that starts later. To its master that is a failure like any other.
func (s *State) KillTask(by record.Caller, id ids.App, task int) (AppView, error) {
	a, err := s.changeable(by, id)
	if err != nil {
		return AppView{}, err
	}
	at, isKilled := slices.BinarySearch(a.KilledTasks, task)
	switch {
	case isKilled:
		return a.view(), nil
	case a.State.Ended():
		return AppView{}, AlreadyEnded(&a.App)
	case task >= a.Tasks.Total && a.tasks.Tries(task) == 0:
		return AppView{}, refusal.Invalid.New("no_such_task", "%s has no task %d", id, task)
	case a.tasks.Succeeded.Has(task) && a.tasks.Tries(task) == 0:
		return AppView{}, refusal.Conflict.New("task_succeeded", "task %d of %s has already succeeded", task, id)
	case len(a.KilledTasks) == maxKilledTasks:
		return AppView{}, refusal.TooLarge.New("too_many_kills", "%d tasks of %s have been killed, which is the limit: kill the application", maxKilledTasks, id)
	}
	a.KilledTasks = slices.Insert(slices.Clone(a.KilledTasks), at, task) // records that are being saved share the list
	s.changes.apps.add(a)
	s.audit(by, "task.kill", id.String(), fmt.Sprintf("task %d", task))
	for _, c := range a.containers.sorted() {
		s.stopIfKilled(c)
	}
	return a.view(), nil
}

func (s *State) stopIfKilled(c *container) {
	if c.Task == nil {
		return
	}
	if _, isKilled := slices.BinarySearch(c.app().KilledTasks, *c.Task); isKilled {
		s.stop(c, record.ReasonFailed)
	}
}

// wasKilled reports whether the container's end is the work of [State.KillTask].
func (c *container) wasKilled(reason record.Reason) bool {
	return c.Stopping == record.ReasonFailed && reason == record.ReasonFailed
}
