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

// Machine is what an agent says of its machine.
type Machine struct {
	Name       string            `cbor:"1,keyasint"`
	Resources  resource.Amounts  `cbor:"2,keyasint,omitzero"`
	GPUs       []string          `cbor:"3,keyasint,omitempty"` // one id for each whole card
	Rack       string            `cbor:"4,keyasint,omitzero"`
	Partition  string            `cbor:"5,keyasint,omitzero"`
	Attributes map[string]string `cbor:"6,keyasint,omitempty"`
	// OnlyUser, if set, is the one user whose containers the agent will run.
	OnlyUser    string `cbor:"7,keyasint,omitzero"`
	Address     string `cbor:"8,keyasint,omitzero"`
	Containment string `cbor:"9,keyasint,omitzero"`
	Version     string `cbor:"10,keyasint,omitzero"`
}

// Node is a machine in the cluster. Its name is its id.
type Node struct {
	Machine      Machine   `cbor:"1,keyasint"`
	State        NodeState `cbor:"2,keyasint,omitzero"`
	HealthReport string    `cbor:"3,keyasint,omitzero"` // empty while it is healthy
	Drain        *Drain    `cbor:"4,keyasint,omitempty"`
	RegisteredAt Time      `cbor:"5,keyasint,omitzero"`
	SecretHash   []byte    `cbor:"6,keyasint,omitempty"`
	// Session rises with each registration. Only the latest one's token is obeyed.
	Session int64 `cbor:"7,keyasint,omitzero"`
	// Seq is that of the last heartbeat that changed this record.
	Seq int64 `cbor:"8,keyasint,omitzero"`
	// ChangedEvent is the number under which masters hear of State.
	ChangedEvent int64 `cbor:"9,keyasint,omitzero"`
}

// Drain is an order to empty a node.
type Drain struct {
	Reason   string `cbor:"1,keyasint,omitzero"`
	Deadline Time   `cbor:"2,keyasint,omitzero"` // never, if zero
}
