// Package record defines what a cluster remembers: plain values with no behaviour of their own.
//
// The numbers in the struct tags are the stored format. Never change or reuse one,
// and run `make generate-go` after adding one.
// Slices, maps and pointers inside a record are shared between copies and never modified.
package record

import (
	"iter"
	"time"

	"github.com/bobbin-cluster/bobbin/core/ids"
)

//go:generate go tool msgp -io=false -tests=false -o msgp.gen.go -file .
//msgp:tuple AskKey Raise Heading
//msgp:binmarshal taskset.Set
//msgp:ignore Snapshot ContainerSeq Caller AppFilter ContainerFilter

// Time is an instant in milliseconds since 1970. Zero means never.
type Time int64

// At converts a clock reading.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Millisecond }

// Earlier returns the earlier of two times, of which zero means never.
func Earlier(a, b Time) Time {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// UTC returns the instant as a time.Time, which is zero for never.
func (t Time) UTC() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}

// Counters are the cluster's sequences, each at the last value given out.
type Counters struct {
	Epoch     int64 `msg:"1,omitempty"`
	App       int64 `msg:"2,omitempty"`
	Container int64 `msg:"3,omitempty"`
	Event     int64 `msg:"4,omitempty"`
	Audit     int64 `msg:"5,omitempty"`
}

// Config is the configuration in force.
type Config struct {
	Text string `msg:"1,omitempty"`
	// FileText is what the server's --config file held when a server last started with it,
	// so that the next can tell whether the file has been edited since.
	FileText string `msg:"2,omitempty"`
	FilePath string `msg:"3,omitempty"`
	// ChangedAt is when Text was applied by hand, or written to the file.
	ChangedAt Time `msg:"4,omitempty"`
}

// Retention bounds history. Live work is never trimmed.
type Retention struct {
	EndedBefore   Time `msg:"1,omitempty"` // drop what ended earlier
	MaxApps       int  `msg:"2,omitempty"`
	MaxContainers int  `msg:"3,omitempty"`
	MaxAudit      int  `msg:"4,omitempty"`
}

// Batch is the changes that a Store saves together or not at all.
// Within a batch, removals apply after additions.
type Batch struct {
	Counters    *Counters    `msg:"1,omitempty"`
	Config      *Config      `msg:"2,omitempty"`
	Credentials *Credentials `msg:"3,omitempty"`

	Submissions []Submitted `msg:"4,omitempty"`
	Apps        []App       `msg:"5,omitempty"` // a settled one takes its asks away with it
	Tasks       []Tasks     `msg:"6,omitempty"`
	Asks        []Ask       `msg:"7,omitempty"`
	AskCounts   []AskCount  `msg:"8,omitempty"`

	Containers []Container     `msg:"9,omitempty"`  // enter the live set, or change in it
	Completed  []Container     `msg:"10,omitempty"` // enter history, each once, and stand for what the live set has of them
	Forgotten  []ids.Container `msg:"11,omitempty"` // leave the live set, if they are in it

	Nodes        []Node   `msg:"12,omitempty"`
	RemovedNodes []string `msg:"13,omitempty"`

	Receipts        []Receipt `msg:"14,omitempty"`
	ExpiredReceipts []ids.App `msg:"15,omitempty"`

	Audit []AuditEntry `msg:"16,omitempty"`
	Trim  *Retention   `msg:"17,omitempty"`

	RecentUse []RecentUse `msg:"30,omitempty"`
}

// IsEmpty reports whether there is nothing to save.
func (b *Batch) IsEmpty() bool {
	return b.Counters == nil && b.Config == nil && b.Credentials == nil && b.Trim == nil &&
		len(b.Submissions)+len(b.Apps)+len(b.Tasks)+len(b.Asks)+len(b.AskCounts)+
			len(b.Containers)+len(b.Completed)+len(b.Forgotten)+len(b.Nodes)+len(b.RemovedNodes)+
			len(b.Receipts)+len(b.ExpiredReceipts)+len(b.Audit)+len(b.RecentUse) == 0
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
	Containers  ContainerSeq
	Nodes       []Node
	Receipts    []Receipt
	RecentUse   []RecentUse
}

// ContainerSeq yields containers, of which there may be too many to hold twice. Each is valid until the next, and an error ends them.
type ContainerSeq iter.Seq2[*Container, error]

// ContainersIn yields those of a list.
func ContainersIn(list []Container) ContainerSeq {
	return func(yield func(*Container, error) bool) {
		for i := range list {
			if !yield(&list[i], nil) {
				return
			}
		}
	}
}
