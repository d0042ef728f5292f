package claims

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const (
	// rollCallWait is how long a registered agent has to show that it is still there.
	rollCallWait = 3 * time.Second
	// rollCallLapse is when an agent that caused a roll call is taken to have gone away.
	rollCallLapse = 10 * time.Second
)

// RollCall tells an agent whose machine has restarted from one on a copy of that machine. Both have the secret, but only the
// copy's predecessor still answers: its parked heartbeat is ended, and the next one is the answer. It is not saved.
type RollCall struct {
	RefusedAt record.Time // when a copy was last turned away
	at        record.Time // zero if there is none
	answered  bool
}

// AwaitsAnswer reports whether the registered agent's heartbeat must not stay parked.
func (r *RollCall) AwaitsAnswer() bool { return r.at != 0 && !r.answered }

// Answer notes a heartbeat of the registered agent.
func (r *RollCall) Answer() { r.answered = true }

// End follows a registration.
func (r *RollCall) End() { r.at = 0 }

// Check refuses a new instance of a node's agent until the old one has failed to answer. It begins a roll call if there is none.
func (r *RollCall) Check(name string, now record.Time) error {
	if r.at == 0 || now.Sub(r.at) > rollCallLapse {
		r.at, r.answered = now, false
	}
	switch {
	case r.answered:
		r.at, r.RefusedAt = 0, now
		return refusal.Conflict.New("node_in_use",
			"another agent with the same identity is running as %s, as happens when a machine or its data directory is copied: "+
				"on the copy, delete node.json and start the agent with a join token and a name of its own", name)
	case now.Sub(r.at) < rollCallWait:
		return refusal.Busy.New("checking_node", "checking whether the last agent of %s is still running: call again in a moment", name)
	default:
		return nil
	}
}
