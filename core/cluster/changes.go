package cluster

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// changes collects what must be saved. A live object is copied into the batch
// only when the batch is taken, so many changes to it cost one write.
type changes struct {
	batch      record.Batch
	spare      record.Batch // empty, with the memory of one that has been saved
	apps       dirty[*app]
	tasks      dirty[*taskLedger]
	asks       dirty[*ask]
	containers dirty[*container]
	nodes      dirty[*node]
	completed  []*container
}

// unsaved is embedded in whatever a dirty list can hold.
type unsaved struct{ listed bool }

func (u *unsaved) mark() *unsaved { return u }

// dirty lists changed objects, each once, in the order of their first change.
type dirty[T interface{ mark() *unsaved }] []T

func (d *dirty[T]) add(object T) {
	if m := object.mark(); !m.listed {
		m.listed = true
		*d = append(*d, object)
	}
}

// drain empties the list into visit.
func (d *dirty[T]) drain(visit func(T)) {
	for _, object := range *d {
		object.mark().listed = false
		visit(object)
	}
	clear(*d)
	*d = (*d)[:0]
}

// TakeChanges returns all that has changed since the last call.
func (s *State) TakeChanges() *record.Batch {
	b := s.changes.batch
	s.changes.batch, s.changes.spare = s.changes.spare, record.Batch{}
	if s.counters != s.lastSaved {
		s.lastSaved = s.counters
		b.Counters = new(s.counters)
	}
	b.Apps = slices.Grow(b.Apps, len(s.changes.apps))
	s.changes.apps.drain(func(a *app) { b.Apps = append(b.Apps, a.snapshot()) })
	s.changes.tasks.drain(func(l *taskLedger) { b.Tasks = append(b.Tasks, l.Snapshot()) })
	s.changes.asks.drain(func(k *ask) {
		count := k.count
		count.ReturnedTasks, count.Raises = slices.Clone(count.ReturnedTasks), slices.Clone(count.Raises)
		b.AskCounts = append(b.AskCounts, count)
	})
	b.Containers = slices.Grow(b.Containers, len(s.changes.containers))
	s.changes.containers.drain(func(c *container) {
		if !c.forgotten {
			b.Containers = append(b.Containers, c.snapshot())
		}
	})
	b.Completed = slices.Grow(b.Completed, len(s.changes.completed))
	for _, c := range s.changes.completed {
		b.Completed = append(b.Completed, c.snapshot())
	}
	clear(s.changes.completed)
	s.changes.completed = s.changes.completed[:0]
	s.changes.nodes.drain(func(n *node) {
		if !n.removed {
			b.Nodes = append(b.Nodes, n.Node)
		}
	})
	b.RecentUse = s.scheduler.TakeRecentUse()
	return &b
}

// Recycle takes back a batch that nobody uses any more, so that a later one needs no new memory.
func (s *State) Recycle(b *record.Batch) {
	s.changes.spare = record.Batch{
		Apps: reused(b.Apps), AskCounts: reused(b.AskCounts),
		Containers: reused(b.Containers), Completed: reused(b.Completed), Forgotten: reused(b.Forgotten),
	}
}

func reused[T any](list []T) []T {
	const most = 4096 // one huge batch must not hold its memory for good
	if cap(list) > most {
		return nil
	}
	return list[:0]
}
