package cluster

import (
	"iter"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// AppTally counts the applications that have come and gone.
type AppTally struct{ Submitted, Finished, Failed, Killed int }

func (t *AppTally) countEnd(state record.AppState) {
	switch state {
	case record.AppFinished:
		t.Finished++
	case record.AppFailed:
		t.Failed++
	default:
		t.Killed++
	}
}

// AppsSinceLoad counts the applications that were submitted, and that ended, since the state was loaded.
func (s *State) AppsSinceLoad() AppTally { return s.sinceLoad }

// LiveApps yields the applications that have not settled, in no order. The records are the state's own: do not keep them.
func (s *State) LiveApps() iter.Seq[*record.App] {
	return func(yield func(*record.App) bool) {
		for _, a := range s.apps {
			if !yield(&a.App) {
				return
			}
		}
	}
}

// NodeRecords yields every node, by name. The records are the state's own: do not keep them.
func (s *State) NodeRecords() iter.Seq[*record.Node] {
	return func(yield func(*record.Node) bool) {
		s.nodes.Scan(func(_ string, n *node) bool { return yield(&n.Node) })
	}
}

// Guarantee returns what a queue is guaranteed, at far less cost than [State.Queues].
func (s *State) Guarantee(queue string) resource.Amounts { return s.scheduler.Guarantee(queue) }
