package protocol

import (
	"cmp"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Claim is what an agent shows to have a node's name.
type Claim struct {
	Secret string
	// Instance tells apart agents that have the same secret. One that states none takes the name over at once.
	Instance string
	// JoinToken is the id of the agent's join token. It is empty for a node's own
	// token, which is good only for a name that is still registered with that secret.
	JoinToken string
}

// NodeSession names a node and the registration that its token came from.
type NodeSession struct {
	Name    string
	Session int64
}

// NodeRegistration is the answer to an agent that registers.
type NodeRegistration struct {
	NodeSession
	Cursor int64
	Expiry time.Duration
}

// Heartbeat is all that a node can say in one call.
type Heartbeat struct {
	Poll
	Full    bool
	Reports []Report
	Health  *Health // nil leaves it as it is
	Leaving bool
}

// Health is a node's own judgement of itself.
type Health struct {
	Healthy bool
	Report  string
}

// Cause is what a node says ended a container.
type Cause string

// The causes that need the server's knowledge to become a reason. Any other is itself a [record.Reason].
const (
	CauseExited  Cause = "EXITED"
	CauseStopped Cause = "STOPPED"
)

// Report is a node's word on one container.
type Report struct {
	ID        ids.Container
	Completed bool
	Cause     Cause       // if empty, stopped where that was ordered, and otherwise exited
	Exit      record.Exit // without its reason; of one that runs, only the measurements
}

// Reason returns why a completed container ended. stopping is why it was told to, if it was.
func (r Report) Reason(stopping record.Reason) record.Reason {
	cause := r.Cause
	if cause == "" && stopping != "" {
		cause = CauseStopped
	}
	switch {
	case cause == CauseStopped:
		return cmp.Or(stopping, record.ReasonLost) // unordered, it was the node's own doing
	case cause != "" && cause != CauseExited:
		return record.Reason(cause)
	case r.Exit.Code == 0:
		return record.ReasonSucceeded
	default:
		return record.ReasonFailed
	}
}

// HeartbeatReply is a node's unconfirmed orders.
type HeartbeatReply struct {
	Cursor    int64
	Start     []StartOrder
	Stop      []ids.Container
	Resize    []Change
	Deadlines []DeadlineOrder
	Measure   []ids.Container
	Streams   []StreamOrder
	Resync    bool
}

// StartOrder is all that a node needs to run a container.
type StartOrder struct {
	Event       int64
	ID          ids.Container
	User        string
	SubmittedAt record.Time
	Resources   resource.Amounts
	GPUs        []string
	Launch      *record.Launch
	Task        *int
	TaskCount   int
	IsMaster    bool
	Attached    bool
	Stopping    bool
	TimeLeft    time.Duration // zero if it has no deadline
}

// DeadlineOrder tells a node when the server now means to stop a container, so that the node can warn it in time.
// It states a duration, because the node's clock may differ from the server's.
type DeadlineOrder struct {
	ID       ids.Container
	TimeLeft time.Duration // zero if there is no deadline any more
}

// StreamKind is what a stream reaches.
type StreamKind string

const (
	// Forward is the one kind of stream that has a port.
	Forward StreamKind = "forward"
	// Exec is the one kind that starts a process.
	Exec StreamKind = "exec"
)

// StreamOrder tells a node to dial its end of a stream. It is not stored: a caller whose server has gone calls again.
type StreamOrder struct {
	Event     int64
	ID        string
	Container ids.Container
	Kind      StreamKind
	Port      int
	// Revoked asks for no stream. The earlier one with this ID has ended with its token, and so must its command.
	Revoked bool
}
