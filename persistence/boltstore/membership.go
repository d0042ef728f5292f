package boltstore

import (
	"bytes"
	"cmp"
	"os"
)

// These lie beside the counters and appliedKey.
var (
	clusterKey = []byte{2}
	foundedKey = []byte{3}
)

// A ClusterID names a cluster of several servers.
type ClusterID uint64

// NoCluster is the cluster of a database that has left its own.
const NoCluster ClusterID = 0

// membership is what a database knows of the cluster whose replica it is.
type membership struct {
	isRecorded bool // the first release recorded only applied
	cluster    number
	founded    number // the place in the log up to which it was a single server's
	applied    number
}

func (s *Store) membership() (membership, error) {
	return read(s.History, func(t *txn) (m membership, err error) {
		counters := t.table(countersTable)
		m.isRecorded, err = counters.get(clusterKey, &m.cluster)
		_, foundedErr := counters.get(foundedKey, &m.founded)
		_, appliedErr := counters.get(appliedKey, &m.applied)
		return m, cmp.Or(err, foundedErr, appliedErr)
	})
}

func (s *Store) record(m membership) error {
	return s.transact(true, func(t *txn) error {
		counters := t.table(countersTable)
		counters.put(clusterKey, m.cluster)
		counters.put(foundedKey, m.founded)
		counters.put(appliedKey, m.applied)
		return s.explainWrite(t.commit())
	})
}

// Found makes this the first database of a cluster, and returns the place at which its log begins.
// It stays a single server's until it has saved an entry of that log, so a founding that breaks off does no harm.
func (s *Store) Found(cluster ClusterID) (index uint64, err error) {
	m, err := s.membership()
	if err != nil {
		return 0, err
	}
	m.applied++
	m.cluster, m.founded = number(cluster), m.applied
	return uint64(m.applied), s.record(m)
}

// Claim reports whether the database is this cluster's. One that names no cluster yet becomes so.
func (s *Store) Claim(cluster ClusterID) (bool, error) {
	m, err := s.membership()
	if err != nil || m.isRecorded {
		return ClusterID(m.cluster) == cluster, err
	}
	m.cluster = number(cluster)
	return true, s.record(m)
}

// Leave makes the database a single server's. It keeps its place in the log, so that a later cluster's places are all greater.
func (s *Store) Leave() error {
	m, err := s.membership()
	if err != nil {
		return err
	}
	m.cluster, m.founded = number(NoCluster), m.applied
	return s.record(m)
}

// IsReplica reports whether other servers may hold the same data, so that this one must not serve alone.
// Nothing may be saving meanwhile.
func (s *Store) IsReplica() (bool, error) {
	m, err := s.membership()
	if err != nil || m.applied == m.founded {
		return false, err
	}
	if !m.isRecorded && s.wasLastSavedAlone(m.applied) {
		return false, s.Leave()
	}
	return true, nil
}

// wasLastSavedAlone tells a replica of the first release from one that was restored or recovered, and has since served
// alone. Each save of a replica moves its place in the log, and bbolt keeps the state before the last save.
func (s *Store) wasLastSavedAlone(applied number) bool {
	file, err := os.Open(s.path)
	if err != nil {
		return false
	}
	defer file.Close()
	pages, err := openPages(file)
	if err != nil || pages.previousRoot == pages.root { // as in a copy that has saved nothing yet
		return false
	}
	pages.root = pages.previousRoot
	buckets, err := pages.buckets()
	if err != nil {
		return false
	}
	var before number
	err = pages.walkBucket(buckets[tableNames[countersTable]], func(e element) error {
		if !bytes.Equal(e.key, appliedKey) {
			return nil
		}
		return decode(e.key, e.value, &before)
	})
	return err == nil && before == applied
}
