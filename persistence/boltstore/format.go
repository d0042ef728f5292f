package boltstore

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/tinylib/msgp/msgp"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// formatVersion rises when an older release could no longer read the file correctly.
const formatVersion = 1

// A tableID names one of the file's buckets.
type tableID int

const (
	formatTable tableID = iota
	countersTable
	configTable
	credentialsTable
	appsTable
	headingsTable  // an index of appsTable
	unsettledTable // the headings of those that have not settled
	settledTable   // an index of appsTable, in order of ending
	submissionsTable
	tasksTable
	asksTable
	askCountsTable
	liveTable
	completedTable
	nodesTable
	receiptsTable
	auditTable
	tableCount
)

var tableNames = [tableCount]string{
	formatTable:      "format",
	countersTable:    "counters",
	configTable:      "config",
	credentialsTable: "credentials",
	appsTable:        "apps",
	headingsTable:    "headings",
	unsettledTable:   "unsettled",
	settledTable:     "settled",
	submissionsTable: "submissions",
	tasksTable:       "tasks",
	asksTable:        "asks",
	askCountsTable:   "askCounts",
	liveTable:        "live",
	completedTable:   "completed",
	nodesTable:       "nodes",
	receiptsTable:    "receipts",
	auditTable:       "audit",
}

// soleKey is the key of the counters, the configuration and the like. They are in
// separate tables, so that saving the counters never rewrites a large configuration.
var soleKey = []byte{0}

// recentUsePrefix begins the keys of recent use. That lies beside the counters, which change in the
// same batches, and needs no table that the first release's files lack.
var recentUsePrefix = []byte("recentUse")

func recentUseKey(r *record.RecentUse) []byte {
	return msgp.AppendString(msgp.AppendString(msgp.AppendString(slices.Clone(recentUsePrefix), r.Partition), r.Queue), r.User)
}

const numberSize = 8

// numberKey sorts as the numbers do, so new records go to the end of their table.
func numberKey(numbers ...int64) []byte {
	key := make([]byte, 0, numberSize*len(numbers))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return key
}

// numberAt returns the i-th number in a key.
func numberAt(key []byte, i int) int64 { return int64(binary.BigEndian.Uint64(key[i*numberSize:])) }

func appKey(id ids.App) []byte { return numberKey(id.Epoch, id.Seq) }

func askKey(key record.AskKey) []byte { return numberKey(key.App.Epoch, key.App.Seq, int64(key.Seq)) }

func settledKey(app *record.App) []byte {
	return numberKey(int64(app.EndedAt), app.ID.Epoch, app.ID.Seq)
}

// containerKey ends in the application, so that a scan passes over others' containers undecoded.
func containerKey(id ids.Container) []byte { return numberKey(id.Seq, id.App().Seq) }

const containerKeySize = 2 * numberSize

// completedKey adds a container's task and whether it failed, so that a scan for either decodes no others.
func completedKey(c *record.Container) []byte {
	task, failed := int64(-1), int64(0)
	if c.Task != nil {
		task = int64(*c.Task)
	}
	if c.Exit.Reason.IsFailure() {
		failed = 1
	}
	return numberKey(c.ID.Seq, c.ID.App().Seq, task<<1|failed)
}

// mayPass reports whether the container with this completedKey could pass the filter.
func mayPass(key []byte, filter *record.ContainerFilter) bool {
	mark := numberAt(key, 2)
	return !filter.Uncompleted && (!filter.Failed || mark&1 == 1) && (filter.Tasks == nil || slices.Contains(filter.Tasks, int(mark>>1)))
}

// stored is a pointer to a record of type T.
type stored[T any] interface {
	*T
	msgp.Marshaler
	msgp.Unmarshaler
}

// A value is a checksum of its key and its record, and then the record, in MessagePack.
const checksumSize = 4

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli()), castagnoli(), body)
}

func isIntact(key, value []byte) bool {
	return len(value) > checksumSize && binary.BigEndian.Uint32(value) == checksum(key, value[checksumSize:])
}

// A tally is a table's record count and the XOR of its checksums. It is kept as the bucket's
// sequence, and shows a record that has vanished or gone back to an older value.
type tally uint64

const oneRecord tally = 1 << 32

func (t *tally) add(value []byte) { *t = (*t + oneRecord) ^ tally(binary.BigEndian.Uint32(value)) }

func (t *tally) remove(value []byte) { *t = (*t - oneRecord) ^ tally(binary.BigEndian.Uint32(value)) }
func (t *tally) count() int          { return int(*t / oneRecord) }

// number is a record that is only a number.
type number uint64

func (n number) MarshalMsg(to []byte) ([]byte, error) { return msgp.AppendUint64(to, uint64(n)), nil }

func (n *number) UnmarshalMsg(from []byte) ([]byte, error) {
	value, rest, err := msgp.ReadUint64Bytes(from)
	*n = number(value)
	return rest, err
}

// appendValue appends a record's value to buffer.
func appendValue(buffer, key []byte, rec msgp.Marshaler) ([]byte, error) {
	start := len(buffer)
	buffer, err := rec.MarshalMsg(append(buffer, make([]byte, checksumSize)...))
	if err == nil {
		binary.BigEndian.PutUint32(buffer[start:], checksum(key, buffer[start+checksumSize:]))
	}
	return buffer, err
}

func decode(key, value []byte, into msgp.Unmarshaler) error {
	if !isIntact(key, value) {
		return damagef("the record with the key %x fails its checksum", key)
	}
	if _, err := into.UnmarshalMsg(value[checksumSize:]); err != nil {
		return damagef("the record with the key %x cannot be decoded: %v", key, err)
	}
	return nil
}
