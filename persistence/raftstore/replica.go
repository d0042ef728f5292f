package raftstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
	"github.com/bobbin-cluster/bobbin/persistence/disk"
)

const joinAgain = "take the server out with `bobbin servers remove`, and join it again with an empty --data directory"

// replica is Raft's state machine: this server's database.
type replica struct {
	path        string
	db          atomic.Pointer[boltstore.Store]
	credentials atomic.Pointer[record.Credentials] // as in db; every handshake reads them
	applied     uint64                             // only Raft's one goroutine uses it and arriving
	arriving    assembly
	snapshots   snapshots
	verifying   sync.Mutex
	failed      context.Context
	fail        context.CancelCauseFunc
}

func openReplica(dataDir string) (*replica, error) {
	r := &replica{path: filepath.Join(dataDir, boltstore.FileName)}
	r.failed, r.fail = context.WithCancelCause(context.Background())
	if err := r.open(); err != nil {
		return nil, err
	}
	files, err := raft.NewFileSnapshotStoreWithLogger(filepath.Join(dataDir, DirName), 1, hclog.NewNullLogger())
	if err == nil {
		r.snapshots = snapshots{files, r}
		disk.RemoveLeftovers(dataDir, DirName+"/snapshots/*.tmp") // unfinished ones, which Raft only passes over
		err = r.reachSnapshot()
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func (r *replica) open() error {
	db, err := boltstore.OpenReplica(r.path, r.fail)
	if err != nil {
		return err
	}
	if old := r.db.Swap(db); old != nil {
		_ = old.Close() // its file has been replaced
	}
	credentials, err := db.Credentials()
	if err != nil {
		return err
	}
	r.credentials.Store(credentials)
	r.arriving = nil
	r.applied, err = db.Applied()
	return err
}

func (r *replica) close() error { return r.db.Load().Close() }

// claim refuses a database that is not of the identity's cluster.
func (r *replica) claim(identity Identity) error {
	isOwn, err := r.db.Load().Claim(identity.cluster())
	if err != nil || isOwn {
		return err
	}
	return fmt.Errorf("the database %s is not of the cluster in which this server is %s: put the right one back, or %s. "+
		"Only if there is no other server, run `bobbin servers recover`", r.path, identity.ID, joinAgain)
}

// failIfDamaged takes a server whose database is damaged out of service, so that one with a sound copy answers.
// Any panic in a read looks like damage, and would end one leader after another, so the whole file is verified first.
func (r *replica) failIfDamaged(err error) error {
	if boltstore.IsDamage(err) && r.verifying.TryLock() {
		defer r.verifying.Unlock()
		if verdict := r.db.Load().Verify(); boltstore.IsDamage(verdict) {
			r.fail(verdict)
		}
	}
	return err
}

// reachSnapshot makes sure that the database holds all that the log has dropped.
func (r *replica) reachSnapshot() error {
	list, err := r.snapshots.List()
	if err != nil || len(list) == 0 || r.applied >= list[0].Index {
		return err
	}
	meta, content, err := r.snapshots.FileSnapshotStore.Open(list[0].ID)
	if err != nil {
		return err
	}
	defer content.Close()
	if meta.Size != markSize { // it was received, and a crash may have come before it was installed
		return r.Restore(content)
	}
	var mark uint64
	if err := binary.Read(content, binary.BigEndian, &mark); err != nil || r.applied >= mark {
		return err
	}
	return fmt.Errorf("the database %s is older than this server's log, so it was replaced or removed: %s", r.path, joinAgain)
}

// Apply saves one entry. After a failure it saves no more, since none may be left out.
func (r *replica) Apply(entry *raft.Log) any {
	switch {
	case r.failed.Err() != nil:
		return errDeposed
	case entry.Index <= r.applied:
		return nil
	}
	batch, err := r.batchEndingIn(entry)
	switch {
	case errors.Is(err, errDeposed):
		return errDeposed
	case err != nil:
		r.fail(lostLog(fmt.Errorf("entry %d of %s: %w", entry.Index, logPath(filepath.Dir(r.path)), err)))
		return errDeposed
	case batch == nil:
		return nil
	}
	if err := r.db.Load().SaveAt(entry.Index, batch); err != nil {
		r.fail(err)
		return errDeposed
	}
	if batch.Credentials != nil {
		r.credentials.Store(batch.Credentials)
	}
	r.applied = entry.Index
	return nil
}

// batchEndingIn returns nil if more of the batch is to come.
func (r *replica) batchEndingIn(entry *raft.Log) (*record.Batch, error) {
	part, err := decodeEntry(entry.Data)
	if err != nil {
		return nil, err
	}
	if part.term != entry.Term { // its server lost an election and won a later one, so the batch builds on a stale state
		return nil, errDeposed
	}
	return r.arriving.add(part)
}

// Snapshot copies nothing: the database, once flushed, is durable, and skips the entries that it has.
func (r *replica) Snapshot() (raft.FSMSnapshot, error) {
	if len(r.arriving) > 0 { // a restart must find all of a batch's entries after the snapshot
		return nil, raft.ErrNothingNewToSnapshot
	}
	if err := r.db.Load().Flush(); err != nil {
		return nil, err
	}
	return mark(r.applied), context.Cause(r.failed)
}

// Restore replaces the database with the leader's.
func (r *replica) Restore(database io.ReadCloser) error {
	if err := boltstore.WriteBackup(r.path, database); err != nil {
		return err
	}
	err := r.open()
	if err != nil {
		r.fail(err)
	}
	return err
}

// A mark stands for the database in a snapshot. It is the index that the database had reached.
type mark uint64

const markSize = 8

func (m mark) Persist(sink raft.SnapshotSink) error {
	if err := binary.Write(sink, binary.BigEndian, uint64(m)); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (mark) Release() {}

// snapshots opens a mark as a copy of the present database.
type snapshots struct {
	*raft.FileSnapshotStore
	replica *replica
}

func (s snapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, content, err := s.FileSnapshotStore.Open(id)
	if err != nil || meta.Size != markSize {
		return meta, content, err
	}
	_ = content.Close()
	database, err := s.replica.db.Load().Copy()
	if err != nil {
		return nil, nil, s.replica.failIfDamaged(err)
	}
	info, err := database.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, database.Close())
	}
	meta.Size = info.Size()
	return meta, database, nil
}
