package boltstore

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// containersAhead is how many containers a load decodes while its caller takes in as many.
const containersAhead = 1024

// Load returns everything but history. It reads the containers only as they are asked for.
func (h History) Load() (*record.Snapshot, error) {
	return h.snapshot(func(*txn) (record.ContainerSeq, error) { return h.store.streamContainers, nil })
}

// Snapshot is Load for any reader, at any time.
func (h History) Snapshot() (*record.Snapshot, error) {
	return h.snapshot(func(t *txn) (record.ContainerSeq, error) {
		count := t.table(liveTable).len()
		list, err := collect(make([]record.Container, 0, count), t.liveContainers, count, nil)
		return record.ContainersIn(list), err
	})
}

func (h History) snapshot(containers func(*txn) (record.ContainerSeq, error)) (*record.Snapshot, error) {
	return read(h, func(t *txn) (*record.Snapshot, error) {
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
			loadAll(t, nodesTable, &snap.Nodes),
			loadAll(t, receiptsTable, &snap.Receipts),
			loadRecentUse(t, &snap.RecentUse),
		)
		if err != nil {
			return nil, err
		}
		snap.Containers, err = containers(t)
		return &snap, err
	})
}

func loadSole(t *txn, id tableID, into msgp.Unmarshaler) error {
	_, err := t.table(id).get(soleKey, into)
	return err
}

func loadAll[T any, P stored[T]](t *txn, id tableID, into *[]T) (err error) {
	tb := t.table(id)
	*into, err = collect[T, P](slices.Grow(*into, tb.len()), tb.from(nil), tb.len(), nil)
	return err
}

func loadRecentUse(t *txn, into *[]record.RecentUse) (err error) {
	tb := t.table(countersTable)
	*into, err = collect(*into, tb.withPrefix(recentUsePrefix), tb.len(), nil)
	return err
}

// streamContainers decodes on another goroutine, which on a large cluster is half of the work of a start.
func (s *Store) streamContainers(yield func(*record.Container, error) bool) {
	pages, enough := make(chan []record.Container), make(chan struct{})
	var err error
	go func() {
		defer close(pages)
		err = s.transact(false, func(t *txn) error { return t.sendContainers(pages, enough) })
	}()
	defer close(enough)
	for page := range pages {
		for i := range page {
			if !yield(&page[i], nil) {
				return
			}
		}
	}
	if err != nil {
		yield(nil, err)
	}
}

// sendContainers fills two pages by turns. Once the receiver takes one, it is done with the other.
func (t *txn) sendContainers(pages chan<- []record.Container, enough <-chan struct{}) error {
	var page, other []record.Container
	send := func() bool {
		select {
		case pages <- page:
			page, other = other[:0], page
			return true
		case <-enough:
			return false
		}
	}
	for key, value := range t.liveContainers {
		page = append(page, record.Container{})
		if err := decode(key, value, &page[len(page)-1]); err != nil {
			return err
		}
		if len(page) == containersAhead && !send() {
			return nil
		}
	}
	send()
	return nil
}

// liveContainers yields the live set. A completion is written only to history, which therefore has the final word.
func (t *txn) liveContainers(yield func(key, value []byte) bool) {
	history := t.table(completedTable).bucket.Cursor()
	doneKey, doneValue := history.First()
	for key, value := range t.table(liveTable).from(nil) {
		if doneKey != nil && bytes.Compare(doneKey, key) < 0 {
			doneKey, doneValue = history.Seek(key)
		}
		if bytes.HasPrefix(doneKey, key) {
			key, value = doneKey, doneValue
		}
		if !yield(key, value) {
			return
		}
	}
}

// loadUnsettled reads the unsettled applications' records from a table that is keyed by application.
func loadUnsettled[T any, P stored[T]](t *txn, id tableID, into *[]T) error {
	for key := range t.table(unsettledTable).from(nil) {
		var rec T
		found, err := t.table(id).get(key, P(&rec))
		if err != nil {
			return err
		}
		if found {
			*into = append(*into, rec)
		}
	}
	return nil
}
