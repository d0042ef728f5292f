package record

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// AskKey identifies an ask. Seq counts an application's asks from 0, over all its attempts.
type AskKey struct {
	_   struct{} `cbor:",toarray"`
	App ids.App
	Seq int
}

// Ask is the part of an ask that never changes.
type Ask struct {
	Key       AskKey          `cbor:"1,keyasint"`
	Attempt   int             `cbor:"2,keyasint"`
	ID        string          `cbor:"3,keyasint,omitzero"`
	Request   Request         `cbor:"4,keyasint,omitzero"`
	Launch    *Launch         `cbor:"5,keyasint,omitempty"`
	Tasks     []taskset.Range `cbor:"6,keyasint,omitempty"`
	ForMaster bool            `cbor:"7,keyasint,omitzero"`
	// Stated is Request as the master wrote it, before rounding. Repeats are compared with it.
	Stated Request `cbor:"8,keyasint,omitzero"`
}

// AskCount is how much of an ask has been met.
type AskCount struct {
	Key     AskKey `cbor:"1,keyasint"`
	Wanted  int    `cbor:"2,keyasint,omitzero"`
	Granted int    `cbor:"3,keyasint,omitzero"`
	// ReturnedTasks were on grants that vanished unseen. They are given out again first.
	ReturnedTasks []int `cbor:"4,keyasint,omitempty"`
	// Raises says since when each container that still waits has been wanted, oldest first.
	Raises []Raise `cbor:"5,keyasint,omitempty"`
}

// Raise is the moment at which an ask's count rose above From.
type Raise struct {
	_    struct{} `cbor:",toarray"`
	From int
	At   Time
}

// Request is all that the scheduler needs to know to place a container.
type Request struct {
	Resources resource.Amounts `cbor:"1,keyasint,omitzero"`
	Priority  int              `cbor:"2,keyasint,omitzero"` // higher goes first
	Gang      bool             `cbor:"3,keyasint,omitzero"`
	TimeLimit time.Duration    `cbor:"4,keyasint,omitzero"` // counted from the grant
	Placement Placement        `cbor:"5,keyasint,omitzero"`
}

// Strategy chooses among the nodes that fit.
type Strategy string

// The strategies. The empty one leaves the choice to the configuration.
const (
	Pack   Strategy = "PACK"
	Spread Strategy = "SPREAD"
)

// Placement says where a container may and should go.
type Placement struct {
	Nodes      []string       `cbor:"1,keyasint,omitempty"`
	Racks      []string       `cbor:"2,keyasint,omitempty"`
	Strict     bool           `cbor:"3,keyasint,omitzero"`  // never leave Nodes and Racks
	RelaxAfter *time.Duration `cbor:"4,keyasint,omitempty"` // nil takes the configured delay
	Partition  string         `cbor:"5,keyasint,omitzero"`
	Strategy   Strategy       `cbor:"6,keyasint,omitzero"`
	Tags       []string       `cbor:"7,keyasint,omitempty"`
	Constraint *Constraint    `cbor:"8,keyasint,omitempty"`
}

// Constraint is a hard rule on placement. Exactly one field is set.
type Constraint struct {
	And          []Constraint   `cbor:"1,keyasint,omitempty"`
	Or           []Constraint   `cbor:"2,keyasint,omitempty"`
	Affinity     *TagRule       `cbor:"3,keyasint,omitempty"`
	AntiAffinity *TagRule       `cbor:"4,keyasint,omitempty"`
	Cardinality  *TagRule       `cbor:"5,keyasint,omitempty"`
	Attribute    *AttributeRule `cbor:"6,keyasint,omitempty"`
}

// Scope is the area over which tags are counted.
type Scope string

// The scopes. The empty one means NodeScope.
const (
	NodeScope Scope = "NODE"
	RackScope Scope = "RACK"
)

// Namespace says whose containers' tags are counted.
type Namespace string

// The namespaces. The empty one means OwnApp.
const (
	OwnApp    Namespace = "SELF"
	OtherApps Namespace = "OTHERS"
	AllApps   Namespace = "ALL"
)

// TagRule counts the containers that carry each of Tags. Every tag must pass.
type TagRule struct {
	Tags      []string  `cbor:"1,keyasint,omitempty"`
	Scope     Scope     `cbor:"2,keyasint,omitzero"`
	Namespace Namespace `cbor:"3,keyasint,omitzero"`
	Min       int       `cbor:"4,keyasint,omitzero"`  // for cardinality: already there
	Max       *int      `cbor:"5,keyasint,omitempty"` // for cardinality: with the new container
}

// AttributeRule tests a node's attribute. With neither list, the node only has to have it.
type AttributeRule struct {
	Name  string   `cbor:"1,keyasint,omitzero"`
	In    []string `cbor:"2,keyasint,omitempty"`
	NotIn []string `cbor:"3,keyasint,omitempty"`
}
