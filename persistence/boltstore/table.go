package boltstore

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/tinylib/msgp/msgp"
	bolt "go.etcd.io/bbolt"
)

// fillPercent packs pages tightly, since keys arrive nearly in order.
const fillPercent = 0.95

// txn is a transaction on the tables.
type txn struct {
	tx      *bolt.Tx
	tables  [tableCount]table // opened at first use
	encoded *[]byte           // holds the values, which bbolt does not copy until it commits
	changed bool
	err     error // the first failed write, which commit reports
}

// table is a bucket of checksummed records.
type table struct {
	txn    *txn
	bucket *bolt.Bucket
	finder *bolt.Cursor // for lookups, which would each allocate another
	tally  tally
}

func createTables(tx *bolt.Tx) error {
	for _, name := range tableNames {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	t := txn{tx: tx, encoded: new([]byte)}
	t.table(formatTable).put(soleKey, number(formatVersion))
	return t.err
}

func (t *txn) table(id tableID) *table {
	tb := &t.tables[id]
	if tb.bucket == nil {
		bucket := t.tx.Bucket([]byte(tableNames[id]))
		bucket.FillPercent = fillPercent
		*tb = table{txn: t, bucket: bucket, finder: bucket.Cursor(), tally: tally(bucket.Sequence())}
	}
	return tb
}

func (t *txn) fail(err error) { t.err = cmp.Or(t.err, err) }

// commit writes nothing if nothing has changed.
func (t *txn) commit() error {
	if t.err != nil || !t.changed {
		return t.err
	}
	return t.tx.Commit()
}

func (tb *table) len() int { return tb.tally.count() }

// find returns the value under key, or nil, and leaves the finder there.
func (tb *table) find(key []byte) []byte {
	if found, value := tb.finder.Seek(key); bytes.Equal(found, key) {
		return value
	}
	return nil
}

func (tb *table) has(key []byte) bool { return tb.find(key) != nil }

// get reads the record whose key begins with prefix, and leaves into as it is when there is none.
func (tb *table) get(prefix []byte, into msgp.Unmarshaler) (found bool, err error) {
	key, value := tb.finder.Seek(prefix)
	if !bytes.HasPrefix(key, prefix) {
		return false, nil
	}
	return true, decode(key, value, into)
}

func (tb *table) put(key []byte, rec msgp.Marshaler) {
	encoded, err := appendValue(*tb.txn.encoded, key, rec)
	if err != nil {
		tb.txn.fail(err)
		return
	}
	value := encoded[len(*tb.txn.encoded):]
	*tb.txn.encoded = encoded
	if old := tb.find(key); old != nil {
		if bytes.Equal(old, value) {
			return
		}
		tb.tally.remove(old)
	}
	tb.tally.add(value)
	tb.wrote(tb.bucket.Put(key, value))
}

func (tb *table) delete(key []byte) {
	if old := tb.find(key); old != nil {
		tb.tally.remove(old)
		tb.wrote(tb.finder.Delete())
	}
}

// deleteAll takes keys in rising order. It goes backwards, so that no page's remaining keys
// have to move up.
func (tb *table) deleteAll(keys [][]byte) {
	for _, key := range slices.Backward(keys) {
		tb.delete(key)
	}
}

func (tb *table) deletePrefix(prefix []byte) {
	var keys [][]byte
	for key := range tb.withPrefix(prefix) {
		keys = append(keys, key)
	}
	tb.deleteAll(keys)
}

func (tb *table) wrote(err error) {
	tb.txn.changed = true
	tb.txn.fail(err)
	tb.txn.fail(tb.bucket.SetSequence(uint64(tb.tally)))
}

// from yields keys and values in rising order, beginning at start.
func (tb *table) from(start []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := tb.bucket.Cursor()
		for key, value := cursor.Seek(start); key != nil && yield(key, value); {
			key, value = cursor.Next()
		}
	}
}

// withPrefix yields the keys that begin with prefix, and their values, in rising order.
func (tb *table) withPrefix(prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range tb.from(prefix) {
			if !bytes.HasPrefix(key, prefix) || !yield(key, value) {
				return
			}
		}
	}
}

// below yields keys and values in falling order, from just below end. A nil end is above all keys.
func (tb *table) below(end []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := tb.bucket.Cursor()
		key, value := cursor.Last()
		if end != nil && bytes.Compare(key, end) >= 0 {
			cursor.Seek(end)
			key, value = cursor.Prev()
		}
		for key != nil && yield(key, value) {
			key, value = cursor.Prev()
		}
	}
}

// collect appends to list, until it has limit entries, the records that match. A nil match takes all.
func collect[T any, P stored[T]](list []T, values iter.Seq2[[]byte, []byte], limit int, match func(*T) bool) ([]T, error) {
	for key, value := range values {
		if len(list) >= limit {
			break
		}
		var zero T
		list = append(list, zero)
		last := &list[len(list)-1]
		if err := decode(key, value, P(last)); err != nil {
			return nil, err
		}
		if match != nil && !match(last) {
			list = list[:len(list)-1]
		}
	}
	return list, nil
}
