package scheduler

import (
	"iter"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// AppSpec describes an application that wants to enter a queue.
type AppSpec struct {
	ID         ids.App
	Name, User string
	Groups     []string
	Admin      bool
	Queue      string // a path, or its last parts; empty leaves it to the placement rules
	Priority   *int   // nil takes the queue's default
}

// Admit puts a new application in its queue, or refuses it. Age counts from here.
func (s *Scheduler) Admit(spec AppSpec) (*App, error) {
	by := record.Caller{User: spec.User, Groups: spec.Groups, Admin: spec.Admin}
	q, err := s.chooseQueue(by, spec.Queue)
	if err != nil {
		return nil, err
	}
	if err := q.checkEntry(by, spec.User, nil); err != nil {
		return nil, err
	}
	if spec.Priority != nil {
		if err := q.checkPriority(*spec.Priority, by); err != nil {
			return nil, err
		}
	}
	return s.addApp(spec, s.attach(q)), nil
}

// Readmit brings back an application after a load, oldest first. spec.Queue is its full path.
// If that queue is gone, it is made again, to drain.
func (s *Scheduler) Readmit(spec AppSpec) *App {
	q := s.root
	for _, name := range strings.Split(spec.Queue, ".")[1:] {
		child := s.queues[q.path+"."+name]
		if child == nil {
			child = s.attach(unlistedQueue(q, name))
		}
		if q.origin == onDemand {
			q.adoptUnlisted()
			child.adoptUnlisted()
		}
		q = child
	}
	return s.addApp(spec, q)
}

// MayAdminister reports whether the caller is an admin, or on the administer list of the queue or one above it.
func (s *Scheduler) MayAdminister(queuePath string, by record.Caller) bool {
	q := s.root
	for _, name := range strings.Split(queuePath, ".")[1:] {
		child := s.queues[q.path+"."+name]
		if child == nil {
			return unlistedQueue(q, name).administeredBy(by)
		}
		q = child
	}
	return q.administeredBy(by)
}

func (q *queue) takesApps() bool { return q.spec.IsLeaf() && q.origin != removed }

// checkEntry says whether the caller may put one more of a user's applications in the queue.
// from is the queue that it is in now, if any.
func (q *queue) checkEntry(by record.Caller, user string, from *queue) error {
	if acl := q.settings.Submit; acl != nil && !acl.Allows(by.User, by.Groups) && !q.administeredBy(by) {
		return refusal.Forbidden.New("queue_forbidden", "%s may not submit to %s: choose another queue, or ask to be put on its submit list", by.User, q.path)
	}
	switch stopped := q.stoppedBy(); {
	case stopped == nil:
	case stopped.origin == removed:
		return refusal.Conflict.New("queue_draining", "%s has been removed and is draining: choose another queue", stopped.path)
	default:
		return refusal.Conflict.New("queue_stopped", "%s is stopped and takes no new applications: choose another queue", stopped.path)
	}
	for q := range q.entered(from) {
		if reached(q.apps.live, q.spec.MaxApps) {
			return refusal.Busy.New("queue_full", "%s has %d applications, and its maxApps is %d: wait for one to end",
				q.path, q.apps.live, *q.spec.MaxApps)
		}
		if own := q.perUser[user].live; reached(own, q.spec.MaxAppsPerUser) {
			return refusal.Busy.New("queue_full", "%s has %d applications in %s, and its maxAppsPerUser is %d: wait for one to end",
				user, own, q.path, *q.spec.MaxAppsPerUser)
		}
	}
	return nil
}

// entered returns the queues that something newly counts against when it comes to q from another queue, or from nil.
func (q *queue) entered(from *queue) iter.Seq[*queue] {
	return func(yield func(*queue) bool) {
		for q := range q.upwards {
			if from != nil && strings.HasPrefix(from.path+".", q.path+".") || !yield(q) {
				return
			}
		}
	}
}

func reached(count int, limit *int) bool { return limit != nil && count >= *limit }

func (q *queue) checkPriority(priority int, by record.Caller) error {
	if most := q.settings.MaxPriority; most != nil && priority > *most && !q.administeredBy(by) {
		return refusal.Forbidden.New("priority_too_high", "priority %d is above the maxPriority of %s, %d: ask for that or less", priority, q.path, *most)
	}
	return nil
}
