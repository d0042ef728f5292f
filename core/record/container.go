package record

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// ContainerState is where a container is in its life.
type ContainerState string

// The states of a container. It holds its room until it is completed.
const (
	ContainerAllocated ContainerState = "ALLOCATED" // waits for its master to start it
	ContainerStarting  ContainerState = "STARTING"  // its node has an order to start it
	ContainerRunning   ContainerState = "RUNNING"
	ContainerCompleted ContainerState = "COMPLETED"
)

// Container is a share of one node, granted to one application.
type Container struct {
	ID        ids.Container    `cbor:"1,keyasint"`
	AskSeq    int              `cbor:"2,keyasint,omitzero"`
	AskID     string           `cbor:"3,keyasint,omitzero"`
	Node      string           `cbor:"4,keyasint,omitzero"`
	Resources resource.Amounts `cbor:"5,keyasint,omitzero"`
	GPUs      []string         `cbor:"6,keyasint,omitempty"`
	IsMaster  bool             `cbor:"7,keyasint,omitzero"`
	Task      *int             `cbor:"8,keyasint,omitempty"`
	State     ContainerState   `cbor:"9,keyasint,omitzero"`
	GrantedAt Time             `cbor:"10,keyasint,omitzero"`
	StartedAt Time             `cbor:"11,keyasint,omitzero"`
	EndedAt   Time             `cbor:"12,keyasint,omitzero"`
	// Launch is the master's own for this container, kept only until the node has started it.
	Launch *Launch `cbor:"13,keyasint,omitempty"`
	// Stopping is why its node has been told to stop it.
	Stopping  Reason            `cbor:"14,keyasint,omitzero"`
	GrowTo    *resource.Amounts `cbor:"15,keyasint,omitempty"` // a larger size that waits for room
	Exit      Exit              `cbor:"16,keyasint,omitzero"`
	Events    Events            `cbor:"17,keyasint,omitzero"`
	ResizedAt Time              `cbor:"18,keyasint,omitzero"`
	// These outlive its ask, so that history can be replayed.
	WantedAt  Time          `cbor:"19,keyasint,omitzero"`
	Gang      bool          `cbor:"20,keyasint,omitzero"`
	TimeLimit time.Duration `cbor:"21,keyasint,omitzero"`
	Partition string        `cbor:"22,keyasint,omitzero"`
}

// Events holds the numbers under which a container's changes are announced,
// so that whatever is unconfirmed can be sent again after a restart.
type Events struct {
	Granted    int64 `cbor:"1,keyasint,omitzero"`
	StartOrder int64 `cbor:"2,keyasint,omitzero"`
	Started    int64 `cbor:"3,keyasint,omitzero"`
	Resized    int64 `cbor:"4,keyasint,omitzero"`
	Completed  int64 `cbor:"5,keyasint,omitzero"`
}

// Exit is how a container ended.
type Exit struct {
	Reason        Reason  `cbor:"1,keyasint,omitzero"`
	Code          int     `cbor:"2,keyasint,omitzero"`
	Diagnostics   string  `cbor:"3,keyasint,omitzero"`
	PeakMemoryMiB int64   `cbor:"4,keyasint,omitzero"`
	CPUSeconds    float64 `cbor:"5,keyasint,omitzero"`
}

// Launch says what a container runs.
type Launch struct {
	Command []string          `cbor:"1,keyasint,omitempty"`
	Env     map[string]string `cbor:"2,keyasint,omitempty"`
	Dir     string            `cbor:"3,keyasint,omitzero"`
	Files   []File            `cbor:"4,keyasint,omitempty"`
	Collect []string          `cbor:"5,keyasint,omitempty"`
	Literal bool              `cbor:"6,keyasint,omitzero"`

	CollectAfter Time `cbor:"7,keyasint,omitzero"`
}

// File is an uploaded file that is put into a container's directory.
type File struct {
	Path   string `cbor:"1,keyasint,omitzero"`
	SHA256 string `cbor:"2,keyasint,omitzero"`
	Mode   int    `cbor:"3,keyasint,omitzero"`
	Unpack bool   `cbor:"4,keyasint,omitzero"`
}
