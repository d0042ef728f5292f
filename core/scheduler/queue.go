package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// queue is a queue's settings and applications. What it uses is in its accounts.
type queue struct {
	name, path string
	depth      int
	serial     int64
	parent     *queue
	children   []*queue
	accounts   []*account // by pool number; empty until it is attached

	spec     *config.Queue
	settings config.Inherited
	policy   config.Policy
	origin   origin

	apps    appCount // in it and below it
	perUser map[string]appCount
}

type origin uint8

const (
	configured origin = iota
	onDemand          // goes when it is empty
	removed           // no longer configured: takes nothing new, and goes when it is empty
)

type appCount struct{ live, running int }

// newQueue returns a queue that is not yet in the tree, so that a call can check it and still refuse.
func newQueue(parent *queue, name string, spec *config.Queue) *queue {
	q := &queue{name: name, path: name, parent: parent, perUser: map[string]appCount{}}
	if parent != nil {
		q.path, q.depth = parent.path+"."+name, parent.depth+1
	}
	q.adopt(spec)
	return q
}

// unlistedQueue returns a child that the configuration does not name.
func unlistedQueue(parent *queue, name string) *queue {
	q := newQueue(parent, name, &config.Queue{})
	q.adoptUnlisted()
	return q
}

func (q *queue) adopt(spec *config.Queue) {
	above := config.DefaultInherited()
	if q.parent != nil {
		above = q.parent.settings
	}
	q.spec, q.settings, q.origin = spec, spec.Under(above), configured
}

func (q *queue) adoptUnlisted() {
	if template := q.parent.spec.OnDemand; template != nil && len(q.children) == 0 {
		q.adopt(template)
		q.origin = onDemand
		return
	}
	q.adopt(&config.Queue{})
	q.origin = removed
}

func (s *Scheduler) attach(q *queue) *queue {
	if s.queues[q.path] == q {
		return q
	}
	s.queues[q.path], q.serial, q.accounts = q, s.nextSerial(), nil
	if q.parent != nil {
		q.parent.children = append(q.parent.children, q)
	}
	s.choosePolicy(q)
	for _, p := range s.pools {
		q.openAccount(p)
	}
	return q
}

func (s *Scheduler) choosePolicy(q *queue) {
	q.policy = cmp.Or(q.spec.Ordering, s.cfg.Scheduler)
	if q.policy == config.Capacity && q.spec.IsLeaf() && len(q.children) == 0 {
		q.policy = config.FIFO
	}
}

// prune drops a queue that was only kept for its applications, and any such above it.
func (s *Scheduler) prune(q *queue) {
	for ; q.origin != configured && q.apps.live == 0 && len(q.children) == 0; q = q.parent {
		q.parent.children = without(q.parent.children, q)
		delete(s.queues, q.path)
		s.outdateAll()
	}
}

// Configure changes to another configuration, or refuses and changes nothing.
// A queue that it leaves out drains: its applications run on, and it takes no more.
func (s *Scheduler) Configure(cfg *config.Config) error {
	names, err := s.names.With(cfg.Resources...)
	if err != nil {
		return refusal.Invalid.New("invalid_config", "%v", cfg.Source.Errorf("resources", "%v", err))
	}
	s.cfg, s.names = cfg, names
	for _, p := range s.pools {
		for len(p.reservations) > 0 {
			s.endReservation(p.reservations[0])
		}
	}
	s.root.adopt(&cfg.Root)
	s.configureChildren(s.root)
	for _, name := range slices.Sorted(maps.Keys(cfg.Partitions)) {
		s.pool(name)
	}
	common := s.pools[0]
	common.sources = common.sources[:1]
	for _, p := range s.pools[1:] {
		p.borrower = nil
		if cfg.Partitions[p.name].Shared {
			p.borrower, common.sources = common, append(common.sources, p)
		}
	}
	s.preemptor.wanted = cfg.Preemption.Enabled && preemptsAnywhere(&cfg.Root, config.DefaultInherited(), false)
	s.held.mayStart = true
	s.outdateAll()
	s.changed()
	return nil
}

func (s *Scheduler) configureChildren(q *queue) {
	before := q.children
	q.children = nil
	listed := map[*queue]bool{}
	for _, spec := range q.spec.Queues {
		child := s.queues[q.path+"."+spec.Name]
		if child == nil {
			child = s.attach(newQueue(q, spec.Name, spec))
		} else {
			child.adopt(spec)
			q.children = append(q.children, child)
		}
		listed[child] = true
	}
	for _, child := range before {
		switch {
		case listed[child]:
		case child.apps.live > 0:
			child.adoptUnlisted()
			q.children = append(q.children, child)
		default:
			for gone := range child.all {
				delete(s.queues, gone.path)
			}
		}
	}
	s.choosePolicy(q)
	for _, child := range q.children {
		s.configureChildren(child)
	}
}

// all yields the queue and those below it, parents first.
func (q *queue) all(yield func(*queue) bool) { q.yieldAll(yield) }

func (q *queue) yieldAll(yield func(*queue) bool) bool {
	return yield(q) && !slices.ContainsFunc(q.children, func(child *queue) bool { return !child.yieldAll(yield) })
}

// upwards yields the queue and those above it.
func (q *queue) upwards(yield func(*queue) bool) {
	for q != nil && yield(q) {
		q = q.parent
	}
}

func (q *queue) count(user string, live, running int) {
	for q := range q.upwards {
		q.apps = appCount{q.apps.live + live, q.apps.running + running}
		own := q.perUser[user]
		q.perUser[user] = (appCount{own.live + live, own.running + running})
		if own.live+live == 0 {
			delete(q.perUser, user)
		}
	}
}

func (q *queue) preemptsFor(cause config.Cause) bool {
	return slices.Contains(*q.settings.PreemptFor, cause)
}

// stoppedBy returns the queue whose state keeps new applications out of this one, or nil.
func (q *queue) stoppedBy() *queue {
	for q := range q.upwards {
		if q.origin == removed || q.spec.State == config.Stopped {
			return q
		}
	}
	return nil
}

func (q *queue) administeredBy(by record.Caller) bool {
	for q := range q.upwards {
		if q.spec.Administer.Allows(by.User, by.Groups) {
			return true
		}
	}
	return by.Admin
}
