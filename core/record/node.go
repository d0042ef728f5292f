package record

import "github.com/bobbin-cluster/bobbin/core/resource"

// NodeState is a node's condition, in YARN's words.
type NodeState string

// The states of a node. Only a running one gets new containers.
const (
	NodeRunning         NodeState = "RUNNING"
	NodeUnhealthy       NodeState = "UNHEALTHY"
	NodeDecommissioning NodeState = "DECOMMISSIONING"
	NodeDecommissioned  NodeState = "DECOMMISSIONED"
	NodeLost            NodeState = "LOST"
	NodeShutdown        NodeState = "SHUTDOWN"
)

// Gone reports whether the cluster has given the node up.
func (s NodeState) Gone() bool { return s == NodeLost || s == NodeShutdown }

// Machine is what an agent says of its machine.
type Machine struct {
	Name       string            `msg:"1"`
	Resources  resource.Amounts  `msg:"2"`
	GPUs       []string          `msg:"3,omitempty"` // one id for each whole card
	Rack       string            `msg:"4,omitempty"`
	Partition  string            `msg:"5,omitempty"`
	Attributes map[string]string `msg:"6,omitempty"`
	// OnlyUser, if set, is the one user whose containers the agent will run.
	OnlyUser    string   `msg:"7,omitempty"`
	Address     string   `msg:"8,omitempty"`
	Containment string   `msg:"9,omitempty"`
	Version     string   `msg:"10,omitempty"`
	Features    []string `msg:"11,omitempty"` // the optional parts of a launch that its agent understands
}

// Node is a machine in the cluster. Its name is its id.
type Node struct {
	Machine      Machine   `msg:"1"`
	State        NodeState `msg:"2,omitempty"`
	HealthReport string    `msg:"3,omitempty"` // empty while it is healthy
	Drain        *Drain    `msg:"4,omitempty"`
	RegisteredAt Time      `msg:"5,omitempty"`
	SecretHash   []byte    `msg:"6,omitempty"`
	// Session rises with each registration. Only the latest one's token is obeyed.
	Session int64 `msg:"7,omitempty"`
	// Seq is that of the last heartbeat that changed this record.
	Seq int64 `msg:"8,omitempty"`
	// ChangedEvent is the number under which masters hear of State.
	ChangedEvent int64 `msg:"9,omitempty"`
	// Instance tells the registered agent from others that have its secret.
	Instance string `msg:"10,omitempty"`
	// RemovedAt, if set, means that the record only keeps the removed agent from joining again.
	RemovedAt Time `msg:"11,omitempty"`
}

// Drain is an order to empty a node.
type Drain struct {
	Reason   string `msg:"1,omitempty"`
	Deadline Time   `msg:"2,omitempty"` // never, if zero
}
