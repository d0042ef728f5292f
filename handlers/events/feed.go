package events

import (
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/core/pause"
)

const (
	// Kept is how many changes a follower may fall behind.
	Kept = 50_000
	// maxRead bounds how long a follower holds the lock that Publish needs.
	maxRead = 256

	historyNameLength = 10
)

// Cursor is a place in a feed.
type Cursor struct {
	history string
	seen    uint64
}

// ParseCursor reads what [Cursor.String] wrote. Other text gives a place that no feed has.
func ParseCursor(text string) Cursor {
	history, number, _ := strings.Cut(text, "-")
	seen, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return Cursor{}
	}
	return Cursor{history, seen}
}

func (c Cursor) String() string { return c.history + "-" + strconv.FormatUint(c.seen, 10) }

// Next returns the place one change later.
func (c Cursor) Next() Cursor { return Cursor{c.history, c.seen + 1} }

// Feed keeps the latest changes. It knows nothing of its followers, so none can hold it up.
type Feed struct {
	mu    sync.Mutex
	end   Cursor
	ring  []Change // grows to Kept
	grown pause.Signal
}

// NewFeed returns an empty feed.
func NewFeed() *Feed {
	f := &Feed{}
	f.Restart()
	return f
}

// Restart begins a new history, because changes may have been missed. It ends every cursor.
func (f *Feed) Restart() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.end, f.ring = Cursor{history: rand.Text()[:historyNameLength]}, nil
	f.grown.Raise()
}

// Publish adds changes, in place of the oldest.
func (f *Feed) Publish(changes []Change) {
	if len(changes) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range changes {
		if len(f.ring) < Kept {
			f.ring = append(f.ring, changes[i])
		} else {
			f.ring[f.end.seen%Kept] = changes[i]
		}
		f.end.seen++
	}
	f.grown.Raise()
}

// End returns the place behind the latest change.
func (f *Feed) End() Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.end
}

// Read appends some of the changes that follow a cursor. It reports false if the feed no longer has them all.
func (f *Feed) Read(after Cursor, into []Change) (changes []Change, whole bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if after.history != f.end.history || after.seen > f.end.seen || f.end.seen-after.seen > Kept {
		return into, false
	}
	for i := range min(f.end.seen-after.seen, maxRead) {
		into = append(into, f.ring[(after.seen+i)%Kept])
	}
	return into, true
}

// Passed returns a channel that is closed once the cursor is not at the end.
func (f *Feed) Passed(at Cursor) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at != f.end {
		passed := make(chan struct{})
		close(passed)
		return passed
	}
	return f.grown.Next()
}
