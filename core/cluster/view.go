package cluster

import (
	"iter"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// AppView is an application's record with the figures that only the live state has.
type AppView struct {
	record.App
	Used         resource.Amounts
	Containers   int
	Waiting      int
	RunningTasks int // Tasks.Failed leaves these out
}

func (a *app) view() AppView {
	view := AppView{App: a.snapshot()}
	if a.Settled {
		return view
	}
	running, retried := a.tasks.CountRunning()
	view.Used, view.Containers, view.Waiting = a.scheduled.Used(), len(a.containers), a.waiting
	view.RunningTasks, view.Tasks.Failed = running, a.Tasks.Failed-retried
	return view
}

// For returns the view without what the caller may not see.
func (v AppView) For(by record.Caller) AppView {
	if by.Sees(&v.App) {
		return v
	}
	v.Diagnostics, v.TrackingURL, v.Warnings, v.Attempts = "", "", nil, slices.Clone(v.Attempts)
	for i := range v.Attempts {
		v.Attempts[i].Diagnostics, v.Attempts[i].Host, v.Attempts[i].Port = "", "", 0
	}
	return v
}

// App returns a live application, or [ErrNotLive].
func (s *State) App(id ids.App) (AppView, error) {
	a := s.apps[id]
	if a == nil {
		return AppView{}, ErrNotLive
	}
	return a.view(), nil
}

// IsLive reports whether the application exists and has not settled.
func (s *State) IsLive(id ids.App) bool { return s.apps[id] != nil }

// Tasks returns a live application's tasks, or [ErrNotLive].
func (s *State) Tasks(id ids.App) (protocol.TaskRanges, error) {
	a := s.apps[id]
	if a == nil {
		return protocol.TaskRanges{}, ErrNotLive
	}
	return a.tasks.Ranges(), nil
}

// UserFile names an uploaded file.
type UserFile struct{ User, SHA256 string }

// FilesInUse returns the uploaded files that live applications may still launch with.
func (s *State) FilesInUse() map[UserFile]bool {
	inUse := map[UserFile]bool{}
	for _, a := range s.apps {
		note := func(l *record.Launch) {
			for _, hash := range l.Uploads() {
				inUse[UserFile{a.User, hash}] = true
			}
		}
		if master := a.submission.Master; master != nil {
			note(&master.Launch)
		}
		if wish, found := protocol.FirstAsk(&a.submission); found {
			note(wish.Launch)
		}
		for _, k := range a.asks {
			note(k.Launch)
		}
		for _, c := range a.containers {
			note(c.Launch)
		}
	}
	return inUse
}

// NodeView is a node's record with the figures that only the live state has.
type NodeView struct {
	record.Node
	Used       resource.Amounts
	Containers int
	HeardAt    record.Time
	Reported   bool
	// DuplicateRefusedAt is when a second agent with its secret was last turned away.
	DuplicateRefusedAt record.Time
}

func (n *node) view() NodeView {
	view := NodeView{Node: n.Node, Containers: len(n.containers), HeardAt: n.heardAt, Reported: n.reported, DuplicateRefusedAt: n.rollCall.RefusedAt}
	if n.scheduled != nil {
		view.Used = n.scheduled.Used()
	}
	return view
}

// Node returns a node.
func (s *State) Node(name string) (NodeView, error) {
	n, err := s.namedNode(name)
	if err != nil {
		return NodeView{}, err
	}
	return n.view(), nil
}

// Nodes returns up to limit nodes whose names sort above after, and that are in the state unless it is empty.
func (s *State) Nodes(after string, limit int, state record.NodeState) []NodeView {
	views := make([]NodeView, 0, min(limit, s.nodes.Len()))
	s.nodes.Ascend(after, func(name string, n *node) bool {
		if name != after && (state == "" || n.State == state) {
			views = append(views, n.view())
		}
		return len(views) < limit
	})
	return views
}

// Queues returns the queue tree, parents first.
func (s *State) Queues() []scheduler.QueueStatus { return s.scheduler.Queues() }

// Summary is the cluster at a glance.
type Summary struct {
	Config                  *config.Config // never modified
	LoadedAt                record.Time
	Capacity, Used          resource.Amounts
	Nodes, Apps, Containers int
	GateOpen                bool
	GateOpensBy             record.Time
	Unreported              int
}

// Summary returns the cluster's totals.
func (s *State) Summary() Summary {
	summary := Summary{
		Config: s.config, LoadedAt: s.loadedAt,
		Nodes: s.nodes.Len(), Apps: len(s.apps), Containers: s.containers,
		GateOpen: s.gate.open, Unreported: s.gate.unreported,
	}
	summary.Capacity, summary.Used = s.scheduler.Totals()
	if !s.gate.open {
		summary.GateOpensBy = s.gate.timer.At()
	}
	return summary
}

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

// LargestContainer returns, for each resource, the configured maximum or else the most that a node has.
func (s *State) LargestContainer() resource.Amounts { return s.scheduler.LargestAllocation(nil) }

// Guarantee returns what a queue is guaranteed, at far less cost than [State.Queues].
func (s *State) Guarantee(queue string) resource.Amounts { return s.scheduler.Guarantee(queue) }
