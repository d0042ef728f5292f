package protocol

import (
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// Ask is a master's wish for containers of one kind.
type Ask record.Wish

// Record returns what is kept of a new ask that is scheduled by request.
func (wish Ask) Record(request record.Request) record.Ask {
	return record.Ask{ID: wish.ID, Request: request, Stated: wish.Request, Launch: wish.Launch, Tasks: wish.Tasks}
}

// FirstAsk returns the ask that a submission makes in its master's name, if it has one.
func FirstAsk(sub *record.Submission) (wish Ask, found bool) {
	if sub.Master == nil || sub.Master.FirstAsk == nil {
		return Ask{}, false
	}
	return Ask(*sub.Master.FirstAsk), true
}

// Check refuses an ask that is wrong in itself.
func (wish Ask) Check() error {
	if err := CheckLaunch(wish.Launch, fmt.Sprintf("the ask %q", wish.ID)); err != nil {
		return err
	}
	tasks := 0
	for _, r := range wish.Tasks {
		if r.Len() <= 0 {
			return refusal.Invalid.New("empty_task_range", "the ask %q has the task range %d to %d: end must be above start", wish.ID, r.Start, r.End)
		}
		tasks += r.Len()
	}
	return wish.checkTaskCount(tasks)
}

// CheckRepeat refuses an ask that does more than change the count of the first with its id, which has so many tasks.
func (wish Ask) CheckRepeat(first *record.Ask, tasks int) error {
	if field := wish.differsFrom(first); field != "" {
		return refusal.Conflict.New("ask_changed",
			"the ask %q was first made with other %s: only its count can change, so use a new id", wish.ID, field)
	}
	return wish.checkTaskCount(tasks)
}

func (wish Ask) checkTaskCount(tasks int) error {
	if tasks > 0 && wish.Count > tasks {
		return refusal.Invalid.New("too_few_tasks",
			"the ask %q has count %d but only %d tasks: to run a task again, name it in a new ask or a start", wish.ID, wish.Count, tasks)
	}
	return nil
}

// differsFrom names a field that the wish states differently. Fields that it leaves out do not count.
func (wish Ask) differsFrom(first *record.Ask) string {
	was, now := first.Stated, wish.Request
	switch {
	case !now.Resources.Equal(was.Resources):
		return "resources"
	case now.Priority != 0 && now.Priority != was.Priority:
		return "priority"
	case now.Gang && !was.Gang:
		return "gang"
	case now.TimeLimit != 0 && now.TimeLimit != was.TimeLimit:
		return "timeLimitMs"
	case !now.Placement.Equal(record.Placement{}) && !now.Placement.Equal(was.Placement):
		return "placement"
	case wish.Launch != nil && !wish.Launch.Equal(first.Launch):
		return "launch"
	case len(wish.Tasks) > 0 && !slices.Equal(wish.Tasks, first.Tasks):
		return "tasks"
	default:
		return ""
	}
}
