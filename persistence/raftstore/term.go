package raftstore

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
)

var errDeposed = refusal.Unavailable.New("leader_lost",
	"the leading server lost its place, or its majority, during the call, which may or may not have taken effect: send it again")

// Term is an engine's Store for as long as its server leads. After that every call fails.
type Term struct {
	boltstore.History
	// Number is the election's.
	Number uint64
	// Began is a place in the log. It is greater for each later term, even after the cluster is founded anew.
	Began uint64
	// Lasts ends when the server learns that it no longer leads.
	Lasts context.Context

	node *Node
}

// AwaitTerm returns once this server leads and its database holds every acknowledged write.
func (n *Node) AwaitTerm(ctx context.Context) (*Term, error) {
	for ctx.Err() == nil {
		leader, stays := n.Leader()
		if number := n.raft.CurrentTerm(); leader == n.options.Identity.Address {
			barrier := n.raft.Barrier(0)
			if barrier.Error() == nil && n.raft.CurrentTerm() == number {
				term := &Term{Number: number, Began: barrier.(raft.IndexFuture).Index(), Lasts: stays, node: n}
				term.History = n.replica.db.Load().Guarded(term.ifCurrent)
				return term, context.Cause(n.replica.failed)
			}
		}
		_ = pause.Until(ctx, stays.Done(), silence) // a barrier also fails during a handover that comes to nothing
	}
	return nil, ctx.Err()
}

// pause waits, and reports whether the term still lasts.
func (t *Term) pause(d time.Duration) bool {
	return pause.For(t.Lasts, d) == nil && t.node.raft.State() == raft.Leader // a server that is closed observes no change
}

// Save returns once a majority of the servers has the batch.
func (t *Term) Save(batch *record.Batch) error {
	if batch.IsEmpty() {
		return t.confirm()
	}
	entries, err := encodeEntries(t.Number, batch)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if applied := t.node.raft.Apply(entry, 0); applied.Error() != nil || applied.Response() != nil {
			return errDeposed
		}
	}
	return nil
}

// confirm checks that a majority knows of no later election. It asks afresh, where Raft's own check
// may count an answer that was sent before the call began, as when this process has been paused.
func (t *Term) confirm() error {
	voters := slices.DeleteFunc(t.node.Peers(), func(peer Member) bool { return !peer.Voter })
	ctx, cancel := context.WithCancel(t.Lasts)
	defer cancel()
	agrees := make(chan bool, len(voters))
	for _, voter := range voters {
		go func() {
			status, err := t.node.statusOf(ctx, voter)
			agrees <- err == nil && status.Term <= t.Number
		}()
	}
	lacking := (len(voters) + 1) / 2
	for asked := 0; lacking > 0 && asked < len(voters); asked++ {
		if <-agrees {
			lacking--
		}
	}
	if lacking > 0 || t.Lasts.Err() != nil || t.node.raft.CurrentTerm() != t.Number {
		return errDeposed
	}
	return nil
}

// ifCurrent reads the database, if it is still the cluster's present state.
func (t *Term) ifCurrent(read func() error) error {
	if err := t.confirm(); err != nil {
		return err
	}
	return t.node.replica.failIfDamaged(read())
}

// Load implements engine.Store.
func (t *Term) Load() (*record.Snapshot, error) {
	// An earlier Save of this term may have failed, and be applied all the same.
	if t.node.raft.Barrier(0).Error() != nil {
		return nil, errDeposed
	}
	return t.History.Load()
}
