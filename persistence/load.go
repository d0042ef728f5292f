package persistence

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// Load returns everything but history, which it does not read.
func (s *Store) Load() (*record.Snapshot, error) { return s.Snapshot() }

// Snapshot is Load for any reader, at any time.
func (s *Store) Snapshot() (*record.Snapshot, error) {
	return read(s, func(t *txn) (*record.Snapshot, error) {
		var snap record.Snapshot
		err := cmp.Or(
			loadSole(t, countersTable, &snap.Counters),
			loadSole(t, configTable, &snap.Config),
			loadSole(t, credentialsTable, &snap.Credentials),
			loadUnsettled(t, appsTable, &snap.Apps),
			loadUnsettled(t, submissionsTable, &snap.Submissions),
			loadUnsettled(t, tasksTable, &snap.Tasks),
			loadAll(t, asksTable, &snap.Asks),
			loadAll(t, askCountsTable, &snap.AskCounts),
			loadAll(t, liveTable, &snap.Containers),
			loadAll(t, nodesTable, &snap.Nodes),
			loadAll(t, receiptsTable, &snap.Receipts),
		)
		if err != nil {
			return nil, err
		}
		return &snap, nil
	})
}

func loadSole(t *txn, id tableID, into any) error {
	_, err := t.table(id).get(soleKey, into)
	return err
}

func loadAll[T any](t *txn, id tableID, into *[]T) (err error) {
	tb := t.table(id)
	*into, err = collect(slices.Grow(*into, tb.len()), tb.from(nil), tb.len(), nil)
	return err
}

// loadUnsettled reads the unsettled applications' records from a table that is keyed by application.
func loadUnsettled[T any](t *txn, id tableID, into *[]T) error {
	for key := range t.table(unsettledTable).from(nil) {
		var rec T
		found, err := t.table(id).get(key, &rec)
		if err != nil {
			return err
		}
		if found {
			*into = append(*into, rec)
		}
	}
	return nil
}
