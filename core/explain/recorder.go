package explain

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

const (
	maxRecordedRounds = 20
	maxRecordings     = 8 // one for each user; the oldest gives way
)

// Recording is the activities of the rounds since a user asked for them.
type Recording struct {
	Rounds    []Tree
	Remaining int

	by   record.Caller
	look func(granted []*ledger.Allocation) Tree
}

// Recorder holds the recordings, oldest first.
type Recorder []*Recording

// Begin replaces the caller's recording with one of what look shows after each of the next rounds.
func (r *Recorder) Begin(by record.Caller, rounds int, look func(granted []*ledger.Allocation) Tree) {
	others := slices.DeleteFunc(*r, func(old *Recording) bool { return old.by.User == by.User })
	others = slices.Delete(others, 0, max(0, len(others)+1-maxRecordings))
	others = append(others, &Recording{Remaining: min(rounds, maxRecordedRounds), by: by, look: look})
	*r = others
}

// Of returns the caller's recording so far. With none, it is empty and has no rounds remaining.
func (r *Recorder) Of(by record.Caller) Recording {
	for _, own := range *r {
		if own.by.User == by.User && own.by.Admin == by.Admin {
			return Recording{Rounds: slices.Clone(own.Rounds), Remaining: own.Remaining}
		}
	}
	return Recording{}
}

// AddRound follows a round in which the scheduler has tried anything.
func (r *Recorder) AddRound(granted []*ledger.Allocation) {
	for _, one := range *r {
		if one.Remaining == 0 {
			continue
		}
		if tree := one.look(granted); len(tree.Root.Children) > 0 {
			one.Rounds, one.Remaining = append(one.Rounds, tree), one.Remaining-1
		}
	}
}
