package cluster

import (
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

// Census is the cluster's figures at one moment. Its maps list the states that nothing is in, too.
type Census struct {
	Summary
	Queues       []scheduler.QueueStatus
	NodesByState map[record.NodeState]int
	AppsByState  map[record.AppState]int // of those that have not ended
	SinceLoad    AppTally
}

// Census counts nodes and applications. Its cost does not grow with containers.
func (s *State) Census() *Census {
	census := &Census{
		Summary: s.Summary(), Queues: s.Queues(), SinceLoad: s.sinceLoad,
		NodesByState: map[record.NodeState]int{
			record.NodeRunning: 0, record.NodeUnhealthy: 0, record.NodeDecommissioning: 0,
			record.NodeDecommissioned: 0, record.NodeLost: 0, record.NodeShutdown: 0,
		},
		AppsByState: map[record.AppState]int{record.AppSubmitted: 0, record.AppAccepted: 0, record.AppRunning: 0},
	}
	for _, n := range s.nodes.Scan {
		census.NodesByState[n.State]++
	}
	for _, a := range s.apps {
		if !a.State.Ended() {
			census.AppsByState[a.State]++
		}
	}
	return census
}

// AppCounts divides the applications that have not ended, as the word that leads each one's views does.
type AppCounts struct{ Running, Waiting int }

// CountUnended counts those that the filter picks. Its cost does not grow with containers.
func (s *State) CountUnended(filter record.AppFilter) (counts AppCounts) {
	for _, a := range s.apps {
		hasOnlyMaster := len(a.containers) == 0 || a.Managed && len(a.containers) == 1
		switch {
		case a.State.Ended() || !filter.Admits(a.Heading()):
		case a.State != record.AppRunning || a.Held || a.waiting > 0 && hasOnlyMaster:
			counts.Waiting++
		default:
			counts.Running++
		}
	}
	return counts
}
