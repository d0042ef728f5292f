package protocol

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// Registration is what a master needs to begin, or to carry on from another.
type Registration struct {
	Queue             string
	LargestAllocation resource.Amounts
	Containers        []record.Container
	Asks              []AskStatus
	Tasks             TaskRanges
	Expiry            time.Duration
}

// TaskRanges sorts an application's task indexes by how they stand.
type TaskRanges struct {
	Running, Succeeded, Failed, Stopped []taskset.Range // none is in two of these
	WithResults                         []taskset.Range
	Settled                             bool
}

// AllocateRequest is all that a master can say in one call.
type AllocateRequest struct {
	Poll
	Asks      []Ask
	Starts    []Start
	Resizes   []Resize
	Releases  []ids.Container
	Blacklist *[]string // nil leaves it as it is
	Avoid     *[]string // likewise
	Progress  *float64
}

// Start says what a granted container is to run.
type Start struct {
	Container ids.Container
	Launch    record.Launch
	Task      *int // nil keeps the one that the ask gave it
}

// Resize gives a container a new size.
type Resize struct {
	Container ids.Container
	Resources resource.Amounts
}

// AllocateReply is a master's unconfirmed events.
type AllocateReply struct {
	Cursor    int64
	Granted   []Grant
	Started   []Change
	Resized   []Change
	Warned    []Change
	Completed []Completion
	Nodes     []NodeChange
	Asks      []AskStatus
	Headroom  resource.Amounts
	Shutdown  string // why the master must exit, if it must
	Resync    bool
}

// Grant announces a new container.
type Grant struct {
	Event             int64
	ID                ids.Container
	AskID             string
	Node, NodeAddress string
	Resources         resource.Amounts
	GPUs              []string
	Task              *int
	Port              uint16
}

// Change announces that a container has started, has a new size or will be preempted.
type Change struct {
	Event     int64
	ID        ids.Container
	Resources resource.Amounts
	Deadline  record.Time // of the preemption
}

// Completion announces that a container has ended.
type Completion struct {
	Event       int64
	ID          ids.Container
	AskID, Node string
	Task        *int
	Exit        record.Exit
}

// NodeChange announces a node's new state.
type NodeChange struct {
	Event int64
	Name  string
	State record.NodeState
}

// AskStatus is how much of an ask has been met.
type AskStatus struct {
	ID                       string
	Wanted, Granted, Waiting int
}

// Verdict is a master's last word.
type Verdict struct {
	Status                   record.FinalStatus
	Diagnostics, TrackingURL string
}
