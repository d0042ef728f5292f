package persistence

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"syscall"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// maxIdleBuffer is the most encoding space that is kept from one save to the next.
const maxIdleBuffer = 4 << 20

// Save returns once the batch is durable. A batch that changes nothing writes nothing.
func (s *Store) Save(batch *record.Batch) error {
	if batch.IsEmpty() {
		return nil
	}
	return s.transact(true, func(t *txn) error {
		s.reuseBuffer()
		return s.write(t, batch)
	})
}

func (s *Store) reuseBuffer() {
	if s.encoded.Reset(); s.encoded.Cap() > maxIdleBuffer {
		s.encoded = bytes.Buffer{}
	}
}

func (s *Store) write(t *txn, batch *record.Batch) error {
	t.add(batch)
	t.remove(batch)
	if batch.Trim != nil {
		if err := t.trim(*batch.Trim); err != nil {
			return err
		}
	}
	return s.explainWrite(t.commit())
}

func (s *Store) explainWrite(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return refusal.Unavailable.New("disk_full",
			"the disk that holds %s is full: make room there, and nothing that was saved is lost", s.path)
	default:
		return refusal.Unavailable.New("storage_failed", "the database %s cannot be written: %v", s.path, err)
	}
}

func (t *txn) add(b *record.Batch) {
	putSole(t, countersTable, b.Counters)
	putSole(t, configTable, b.Config)
	putSole(t, credentialsTable, b.Credentials)
	putAll(t, submissionsTable, b.Submissions, func(r *record.Submitted) []byte { return appKey(r.App) })
	putAll(t, appsTable, b.Apps, func(r *record.App) []byte { return appKey(r.ID) })
	putAll(t, tasksTable, b.Tasks, func(r *record.Tasks) []byte { return appKey(r.App) })
	putAll(t, asksTable, b.Asks, func(r *record.Ask) []byte { return askKey(r.Key) })
	putAll(t, askCountsTable, b.AskCounts, func(r *record.AskCount) []byte { return askKey(r.Key) })
	putAll(t, nodesTable, b.Nodes, func(r *record.Node) []byte { return []byte(r.Machine.Name) })
	putAll(t, receiptsTable, b.Receipts, func(r *record.Receipt) []byte { return appKey(r.App) })
	putAll(t, auditTable, b.Audit, func(r *record.AuditEntry) []byte { return numberKey(r.Seq) })
	t.putContainers(liveTable, b.Containers, func(r *record.Container) []byte { return containerKey(r.ID) })
	t.putContainers(completedTable, b.Completed, completedKey)
}

func (t *txn) remove(b *record.Batch) {
	for i := range b.Apps {
		t.indexApp(&b.Apps[i])
	}
	newestFirst := func(a, b ids.Container) int { return cmp.Compare(b.Seq, a.Seq) }
	for _, id := range slices.SortedFunc(slices.Values(b.Forgotten), newestFirst) {
		t.table(liveTable).delete(containerKey(id))
	}
	for _, name := range b.RemovedNodes {
		t.table(nodesTable).delete([]byte(name))
	}
	for _, id := range b.ExpiredReceipts {
		t.table(receiptsTable).delete(appKey(id))
	}
}

func putSole[T any](t *txn, id tableID, rec *T) {
	if rec != nil {
		t.table(id).put(soleKey, rec)
	}
}

func putAll[T any](t *txn, id tableID, records []T, key func(*T) []byte) {
	for i := range records {
		t.table(id).put(key(&records[i]), &records[i])
	}
}

// putContainers inserts in key order. bbolt splits pages only at commit, so any other
// order makes a large batch quadratic.
func (t *txn) putContainers(id tableID, containers []record.Container, key func(*record.Container) []byte) {
	order := make([]int, len(containers))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(containers[a].ID.Seq, containers[b].ID.Seq), cmp.Compare(a, b))
	})
	for _, i := range order {
		t.table(id).put(key(&containers[i]), &containers[i])
	}
}

// indexApp lists an application as live, or turns it into history.
func (t *txn) indexApp(app *record.App) {
	key, heading := appKey(app.ID), encodeHeading(app.Heading())
	t.table(headingsTable).put(key, heading)
	if !app.Settled {
		t.table(unsettledTable).put(key, heading)
		return
	}
	t.table(unsettledTable).delete(key)
	t.table(settledTable).put(settledKey(app), nil)
	t.table(asksTable).deletePrefix(key)
	t.table(askCountsTable).deletePrefix(key)
}
