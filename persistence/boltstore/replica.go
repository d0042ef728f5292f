package boltstore

import (
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// appliedKey is where a replica keeps its place in the log, beside the counters.
var appliedKey = []byte{1}

// How far a replica's file may be behind its log.
const (
	maxDeferral      = 200 * time.Millisecond
	maxDeferredBytes = 512 << 10
)

// deferred is the batches that a replica has taken and not yet written. Its log has them, so a crash loses none.
type deferred struct {
	sync.Mutex
	batches []*record.Batch
	index   uint64 // of the last
	bytes   int
	fail    func(error) // may be nil
}

// SaveAt takes a batch that is durable at a place in a replicated log. Many share one transaction, which
// comes before any other use of the Store, so only a crash can show that it was put off.
func (s *Store) SaveAt(index uint64, batch *record.Batch) error {
	d := &s.deferred
	d.Lock()
	defer d.Unlock()
	d.batches, d.index, d.bytes = append(d.batches, batch), index, d.bytes+batch.Msgsize()
	// A server that starts checks its peers with the credentials in its file, before it has caught up with its log.
	if d.bytes > maxDeferredBytes || batch.Credentials != nil {
		return s.writeDeferred()
	}
	if len(d.batches) == 1 {
		time.AfterFunc(maxDeferral, func() { _ = s.Flush() }) // fail hears of an error
	}
	return nil
}

// Flush writes all that SaveAt has taken.
func (s *Store) Flush() error {
	s.deferred.Lock()
	defer s.deferred.Unlock()
	return s.writeDeferred()
}

// writeDeferred needs the lock.
func (s *Store) writeDeferred() error {
	d := &s.deferred
	if len(d.batches) == 0 {
		return nil
	}
	err := s.transactOnFile(true, func(t *txn) error {
		t.table(countersTable).put(appliedKey, number(d.index))
		return s.write(t, d.batches...)
	})
	if err == nil {
		d.batches, d.bytes = nil, 0
	} else if d.fail != nil {
		d.fail(err)
	}
	return err
}

// Applied returns the index of the last SaveAt, or zero.
func (s *Store) Applied() (uint64, error) {
	m, err := s.membership()
	return uint64(m.applied), err
}

// Credentials returns the saved keys and tokens.
func (s *Store) Credentials() (*record.Credentials, error) {
	credentials := new(record.Credentials)
	return credentials, s.transact(false, func(t *txn) error { return loadSole(t, credentialsTable, credentials) })
}
