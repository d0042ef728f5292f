package raftstore

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
)

var errDeposed = refusal.Unavailable.New("leader_lost",
	"the leading server lost its place, or its majority, during the call, which may or may not have taken effect: send it again")

// Term is an engine's Store for as long as its server leads. After that every call fails.
type Term struct {
	// Number is the election's.
	Number uint64
	// Began is a place in the log. It is greater for each later term, even after the cluster is founded anew.
	Began uint64
	// Lasts ends when the server learns that it no longer leads.
	Lasts context.Context

	node *Node
	db   *boltstore.Store
}

// AwaitTerm returns once this server leads and its database holds every acknowledged write.
func (n *Node) AwaitTerm(ctx context.Context) (*Term, error) {
	for ctx.Err() == nil {
		leader, stays := n.Leader()
		if number := n.raft.CurrentTerm(); leader == n.options.Identity.Address {
			barrier := n.raft.Barrier(0)
			if barrier.Error() == nil && n.raft.CurrentTerm() == number {
				term := &Term{Number: number, Began: barrier.(raft.IndexFuture).Index(), Lasts: stays, node: n, db: n.replica.db.Load()}
				return term, context.Cause(n.replica.failed)
			}
		}
		select {
		case <-stays.Done():
		case <-time.After(silence): // a barrier also fails during a handover that comes to nothing
		case <-ctx.Done():
		}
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

// current reads the database, if it is still the cluster's present state.
func current[T any](t *Term, read func() (T, error)) (T, error) {
	if err := t.confirm(); err != nil {
		var zero T
		return zero, err
	}
	value, err := read()
	return value, t.node.replica.failIfDamaged(err)
}

// Load implements engine.Store.
func (t *Term) Load() (*record.Snapshot, error) {
	// An earlier Save of this term may have failed, and be applied all the same.
	if t.node.raft.Barrier(0).Error() != nil {
		return nil, errDeposed
	}
	return current(t, t.db.Load)
}

// Backup writes a consistent copy of the database.
func (t *Term) Backup(w io.Writer) error {
	_, err := current(t, func() (any, error) { return nil, t.db.Backup(w) })
	return err
}

// BackupTo is Backup for a Receiver.
func (t *Term) BackupTo(to boltstore.Receiver) error {
	_, err := current(t, func() (any, error) { return nil, t.db.BackupTo(to) })
	return err
}

// Snapshot implements engine.History.
func (t *Term) Snapshot() (*record.Snapshot, error) { return current(t, t.db.Snapshot) }

// App implements engine.History.
func (t *Term) App(id ids.App) (record.App, error) {
	return current(t, func() (record.App, error) { return t.db.App(id) })
}

// Submission implements engine.History.
func (t *Term) Submission(id ids.App) (record.Submission, error) {
	return current(t, func() (record.Submission, error) { return t.db.Submission(id) })
}

// Tasks implements engine.History.
func (t *Term) Tasks(id ids.App) (record.Tasks, error) {
	return current(t, func() (record.Tasks, error) { return t.db.Tasks(id) })
}

// Container implements engine.History.
func (t *Term) Container(id ids.Container) (record.Container, error) {
	return current(t, func() (record.Container, error) { return t.db.Container(id) })
}

// Apps implements engine.History.
func (t *Term) Apps(before ids.App, limit int, filter record.AppFilter) ([]record.App, error) {
	return current(t, func() ([]record.App, error) { return t.db.Apps(before, limit, filter) })
}

// Containers implements engine.History.
func (t *Term) Containers(app ids.App, afterSeq int64, limit int, filter record.ContainerFilter) ([]record.Container, error) {
	return current(t, func() ([]record.Container, error) { return t.db.Containers(app, afterSeq, limit, filter) })
}

// Audit implements engine.History.
func (t *Term) Audit(beforeSeq int64, limit int) ([]record.AuditEntry, error) {
	return current(t, func() ([]record.AuditEntry, error) { return t.db.Audit(beforeSeq, limit) })
}
