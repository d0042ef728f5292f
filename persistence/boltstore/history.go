package boltstore

import (
	"bytes"
	"iter"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// History reads a Store's saved records, one by one or as a backup.
type History struct {
	store *Store
	guard func(look func() error) error
}

// Guarded returns a History that leaves each read to guard, which may refuse it.
func (s *Store) Guarded(guard func(look func() error) error) History { return History{s, guard} }

// read returns what get finds in a read-only transaction.
func read[T any](h History, get func(*txn) (T, error)) (result T, err error) {
	look := func(t *txn) (err error) {
		result, err = get(t)
		return err
	}
	err = h.guard(func() error { return h.store.transact(false, look) })
	return result, err
}

// App returns an application, live or settled.
func (h History) App(id ids.App) (record.App, error) {
	return read(h, func(t *txn) (record.App, error) { return ofApp[record.App](t, appsTable, id) })
}

// Submission returns what was submitted as an application.
func (h History) Submission(id ids.App) (record.Submission, error) {
	return read(h, func(t *txn) (record.Submission, error) {
		submitted, err := ofApp[record.Submitted](t, submissionsTable, id)
		return submitted.Submission, err
	})
}

// Tasks returns the outcomes of an application's tasks.
func (h History) Tasks(id ids.App) (record.Tasks, error) {
	return read(h, func(t *txn) (record.Tasks, error) {
		if !t.table(tasksTable).has(appKey(id)) && t.table(appsTable).has(appKey(id)) {
			return record.Tasks{App: id, Succeeded: new(taskset.Set), Failed: new(taskset.Set)}, nil
		}
		return ofApp[record.Tasks](t, tasksTable, id)
	})
}

func ofApp[T any, P stored[T]](t *txn, table tableID, id ids.App) (T, error) {
	var rec T
	found, err := t.table(table).get(appKey(id), P(&rec))
	if !found {
		err = refusal.NotFound.New("unknown_app", "there is no %s", id)
	}
	return rec, err
}

// Container returns a container, live or completed. It leaves history with its application.
func (h History) Container(id ids.Container) (record.Container, error) {
	return read(h, func(t *txn) (record.Container, error) {
		var c record.Container
		found, err := t.table(completedTable).get(containerKey(id), &c)
		if !found {
			found, err = t.table(liveTable).get(containerKey(id), &c)
		}
		if err == nil && (!found || c.ID != id || !t.table(appsTable).has(appKey(id.App()))) {
			return record.Container{}, refusal.NotFound.New("unknown_container", "there is no %s", id)
		}
		return c, err
	})
}

// Apps returns up to limit matching applications, newest first, from just below before.
func (h History) Apps(before ids.App, limit int, filter record.AppFilter) ([]record.App, error) {
	var end []byte
	if before != (ids.App{}) {
		end = appKey(before)
	}
	index := headingsTable
	if filter.Unsettled {
		index = unsettledTable
	}
	oldest := appKey(filter.NewerThan)
	return read(h, func(t *txn) ([]record.App, error) {
		var heading record.Heading
		var keys [][]byte // so that the large records are made once, in their places
		for key, value := range t.table(index).below(end) {
			if len(keys) >= limit || bytes.Compare(key, oldest) <= 0 {
				break
			}
			if err := decode(key, value, &heading); err != nil {
				return nil, err
			}
			if filter.Admits(heading) {
				keys = append(keys, key)
			}
		}
		apps := make([]record.App, len(keys))
		for i, key := range keys {
			if err := decode(key, t.table(appsTable).find(key), &apps[i]); err != nil {
				return nil, err
			}
		}
		return apps, nil
	})
}

// Audit returns up to limit entries, newest first, from just below beforeSeq.
func (h History) Audit(beforeSeq int64, limit int) ([]record.AuditEntry, error) {
	var end []byte
	if beforeSeq != 0 {
		end = numberKey(beforeSeq)
	}
	return read(h, func(t *txn) ([]record.AuditEntry, error) {
		return collect[record.AuditEntry](nil, t.table(auditTable).below(end), limit, nil)
	})
}

// Containers returns up to limit of an application's matching containers, oldest first,
// whose sequence numbers are above afterSeq.
func (h History) Containers(id ids.App, afterSeq int64, limit int, filter record.ContainerFilter) ([]record.Container, error) {
	return read(h, func(t *txn) ([]record.Container, error) {
		app, err := ofApp[record.App](t, appsTable, id)
		if err != nil || afterSeq >= app.LastContainer {
			return nil, err
		}
		return collect(nil, t.containersOf(id, max(afterSeq+1, app.FirstContainer), app.LastContainer, &filter), limit, filter.Admits)
	})
}

// containersOf merges an application's live and completed containers from first to last, less history that
// cannot pass the filter. For one that is in both tables, the completed record is the final word.
func (t *txn) containersOf(app ids.App, first, last int64, filter *record.ContainerFilter) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		live, completed := t.table(liveTable).bucket.Cursor(), t.table(completedTable).bucket.Cursor()
		liveKey, liveValue := live.Seek(numberKey(first))
		doneKey, doneValue := completed.Seek(numberKey(first))
		for liveKey != nil || doneKey != nil {
			key, value := doneKey, doneValue
			isLive := key == nil || liveKey != nil && numberAt(liveKey, 0) < numberAt(key, 0)
			if isLive {
				key, value = liveKey, liveValue
			}
			if numberAt(key, 0) > last {
				return
			}
			isWanted := numberAt(key, 1) == app.Seq && (isLive || mayPass(key, filter))
			if isWanted && !yield(key, value) {
				return
			}
			if liveKey != nil && numberAt(liveKey, 0) == numberAt(key, 0) {
				liveKey, liveValue = live.Next()
			}
			if !isLive {
				doneKey, doneValue = completed.Next()
			}
		}
	}
}
