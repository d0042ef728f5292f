// Package record defines what a cluster remembers: plain values with no behaviour of their own.
//
// The numbers in the struct tags are the stored format. Never change or reuse one.
// Slices, maps and pointers inside a record are shared between copies and never modified.
package record

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
)

// Time is an instant in milliseconds since 1970. Zero means never.
type Time int64

// At converts a clock reading.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Millisecond }

// UTC returns the instant as a time.Time, which is zero for never.
func (t Time) UTC() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}

// Counters are the cluster's sequences, each at the last value given out.
type Counters struct {
	Epoch     int64 `cbor:"1,keyasint,omitzero"`
	App       int64 `cbor:"2,keyasint,omitzero"`
	Container int64 `cbor:"3,keyasint,omitzero"`
	Event     int64 `cbor:"4,keyasint,omitzero"`
	Audit     int64 `cbor:"5,keyasint,omitzero"`
}

// Config is the configuration in force.
type Config struct {
	Text string `cbor:"1,keyasint,omitzero"`
	// FileText is what the server's --config file held when a server last started with it,
	// so that the next can tell whether the file has been edited since.
	FileText string `cbor:"2,keyasint,omitzero"`
	FilePath string `cbor:"3,keyasint,omitzero"`
	// ChangedAt is when Text was applied by hand, or written to the file.
	ChangedAt Time `cbor:"4,keyasint,omitzero"`
}

// Retention bounds history. Live work is never trimmed.
type Retention struct {
	EndedBefore   Time `cbor:"1,keyasint,omitzero"` // drop what ended earlier
	MaxApps       int  `cbor:"2,keyasint,omitzero"`
	MaxContainers int  `cbor:"3,keyasint,omitzero"`
	MaxAudit      int  `cbor:"4,keyasint,omitzero"`
}

// Batch is the changes that a Store saves together or not at all.
// Within a batch, removals apply after additions.
type Batch struct {
	Counters    *Counters    `cbor:"1,keyasint,omitempty"`
	Config      *Config      `cbor:"2,keyasint,omitempty"`
	Credentials *Credentials `cbor:"3,keyasint,omitempty"`

	Submissions []Submitted `cbor:"4,keyasint,omitempty"`
	Apps        []App       `cbor:"5,keyasint,omitempty"` // a settled one takes its asks away with it
	Tasks       []Tasks     `cbor:"6,keyasint,omitempty"`
	Asks        []Ask       `cbor:"7,keyasint,omitempty"`
	AskCounts   []AskCount  `cbor:"8,keyasint,omitempty"`

	Containers []Container     `cbor:"9,keyasint,omitempty"`  // live, or completed but not yet confirmed
	Completed  []Container     `cbor:"10,keyasint,omitempty"` // enter history; each appears here once
	Forgotten  []ids.Container `cbor:"11,keyasint,omitempty"` // leave the live set, if they are in it

	Nodes        []Node   `cbor:"12,keyasint,omitempty"`
	RemovedNodes []string `cbor:"13,keyasint,omitempty"`

	Receipts        []Receipt `cbor:"14,keyasint,omitempty"`
	ExpiredReceipts []ids.App `cbor:"15,keyasint,omitempty"`

	Audit []AuditEntry `cbor:"16,keyasint,omitempty"`
	Trim  *Retention   `cbor:"17,keyasint,omitempty"`
}

// IsEmpty reports whether there is nothing to save.
func (b *Batch) IsEmpty() bool {
	return b.Counters == nil && b.Config == nil && b.Credentials == nil && b.Trim == nil &&
		len(b.Submissions)+len(b.Apps)+len(b.Tasks)+len(b.Asks)+len(b.AskCounts)+
			len(b.Containers)+len(b.Completed)+len(b.Forgotten)+len(b.Nodes)+len(b.RemovedNodes)+
			len(b.Receipts)+len(b.ExpiredReceipts)+len(b.Audit) == 0
}

// Snapshot is everything but history: the applications that have not settled, and all that
// belongs to them. Each list is in the order of its ids. A new Store's snapshot is zero.
type Snapshot struct {
	Counters    Counters
	Config      Config
	Credentials Credentials
	Submissions []Submitted
	Apps        []App
	Tasks       []Tasks
	Asks        []Ask
	AskCounts   []AskCount
	Containers  []Container
	Nodes       []Node
	Receipts    []Receipt
}
