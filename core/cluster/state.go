// Package cluster is the state machine that owns applications, containers and nodes.
//
// It has no locks, I/O, goroutines or clock. Its driver repeats four steps: [State.Advance]
// to the present, call any commands, [State.Schedule], then save [State.TakeChanges] before
// showing anyone a result. A command that returns an error has changed nothing, and no
// result shares memory that the state will modify.
package cluster

import (
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/bobbin-cluster/bobbin/core/cluster/claims"
	"github.com/bobbin-cluster/bobbin/core/cluster/keyring"
	"github.com/bobbin-cluster/bobbin/core/cluster/receipts"
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// State is a cluster's live state.
type State struct {
	now       record.Time
	loadedAt  record.Time
	counters  record.Counters
	lastSaved record.Counters
	// lastStoredEvent is the last event of earlier epochs that the Store knew of.
	lastStoredEvent int64

	config      *config.Config
	configTexts record.Config
	credentials keyring.Keyring
	scheduler   *scheduler.Scheduler

	apps        map[ids.App]*app
	holdings    map[string]*holdings // by user
	avoiding    map[ids.App]*app     // those that have nodes to avoid
	toReview    map[ids.App]*app     // those of them for which the asks or the open nodes have changed
	containers  int                  // that hold room
	nodes       btree.Map[string, *node]
	removals    claims.Removals
	nodeChanges btree.Map[int64, *node] // each node under its last change's event
	receipts    *receipts.Book
	sinceLoad   AppTally

	gate      gate
	timers    *timers.Queue
	trimTimer timers.Timer
	untrimmed int         // records that have entered history since the last trim
	nextRound record.Time // when the scheduler wants to run again, if ever

	recordings explain.Recorder

	changes       changes
	woken         []Topic
	intakeChanged bool // of some node, since avoidance was last reviewed
}

// Advance moves the clock, which never goes back, and does what has come due.
func (s *State) Advance(now record.Time) {
	s.now = max(s.now, now)
	s.scheduler.Advance(s.now)
	s.timers.FireDue(s.now)
}

// NextDeadline returns when the driver must next call Advance and Schedule, even if no command arrives.
func (s *State) NextDeadline() record.Time {
	return record.Earlier(s.timers.Next(), s.nextRound)
}

// Pardon gives every node, master and lease its full time again. The driver calls it,
// before Advance, when the server itself was the one that stood still.
func (s *State) Pardon(now record.Time) {
	s.now = max(s.now, now)
	for _, n := range s.nodes.Scan {
		s.watchNode(n)
	}
	for _, a := range s.sortedApps() {
		s.watchMaster(a)
		s.watchLease(a)
	}
}

func (s *State) nextEvent() int64 {
	s.counters.Event++
	return s.counters.Event
}

func (s *State) sortedApps() []*app {
	return slices.SortedFunc(maps.Values(s.apps), func(a, b *app) int { return a.ID.Compare(b.ID) })
}
