package persistence

import (
	"bytes"
	"os"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// appliedKey is where a replica keeps its place in the log, beside the counters.
var appliedKey = []byte{1}

// EncodeBatch appends a batch to buffer, for another server to save.
func EncodeBatch(buffer *bytes.Buffer, batch *record.Batch) error {
	return encoding.MarshalToBuffer(batch, buffer)
}

// DecodeBatch reads what EncodeBatch wrote.
func DecodeBatch(encoded []byte) (*record.Batch, error) {
	batch := new(record.Batch)
	return batch, decoding.Unmarshal(encoded, batch)
}

// SaveAt saves a batch together with its place in a replicated log.
func (s *Store) SaveAt(index uint64, batch *record.Batch) error {
	return s.transact(true, func(t *txn) error {
		s.reuseBuffer()
		t.table(countersTable).put(appliedKey, index)
		return s.write(t, batch)
	})
}

// Applied returns the index of the last SaveAt, or zero.
func (s *Store) Applied() (uint64, error) {
	return read(s, func(t *txn) (index uint64, err error) {
		_, err = t.table(countersTable).get(appliedKey, &index)
		return index, err
	})
}

// Copy returns a consistent copy of the database, which vanishes when it is closed.
func (s *Store) Copy() (*os.File, error) { return s.spool() }

// Credentials returns the saved keys and tokens.
func (s *Store) Credentials() (*record.Credentials, error) {
	credentials := new(record.Credentials)
	return credentials, s.transact(false, func(t *txn) error { return loadSole(t, credentialsTable, credentials) })
}
