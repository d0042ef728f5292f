package explain

import "github.com/bobbin-cluster/bobbin/core/record"

// Level is an activity's depth in the tree.
type Level string

// The levels, from the top.
const (
	QueueLevel   Level = "QUEUE"
	AppLevel     Level = "APP"
	RequestLevel Level = "REQUEST"
	NodesLevel   Level = "NODES"
)

// State is what the scheduler makes of an activity, in YARN's words.
type State string

// The states.
const (
	Accepted  State = "ACCEPTED" // it passes, or something below it does
	Skipped   State = "SKIPPED"  // a limit keeps it from being tried
	Rejected  State = "REJECTED"
	Allocated State = "ALLOCATED"
	Reserved  State = "RESERVED"
)

// Activity is one entry of the tree of queues, applications, requests and groups of nodes.
type Activity struct {
	Level    Level
	Name     string
	Priority *int
	State    State
	Cause    Cause
	Count    int      // a request's containers, or a group's nodes
	Nodes    []string // the first of a group
	Children []*Activity
	Omitted  int // children
}

// Tree is the activities of one moment.
type Tree struct {
	At   record.Time
	Root *Activity
}
