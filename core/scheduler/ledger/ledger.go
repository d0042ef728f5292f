// Package ledger is what the scheduler knows: who has what on which node, and who waits in which order.
// Its methods keep the totals right, and decide nothing. Only package scheduler changes it for good.
//
//   - A partition is a set of nodes, with a tree of accounts that share them out.
//   - An account is what a queue, a user in it, or an application has in one partition.
//   - Recent use is what a queue or a user has had, fading with time.
//   - A class is an application's equal asks. The line is the classes that wait, in the order of the accounts.
//   - An allocation is the room of one container. It is releasing while it is being stopped, or has been warned.
//   - A reservation keeps room for a class as it comes free.
package ledger

import (
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/constraints"
	"github.com/bobbin-cluster/bobbin/core/scheduler/queues"
)

type vector = resource.Vector

// Ledger holds all that placement depends on.
type Ledger struct {
	Config *config.Config
	Names  resource.Names
	Now    record.Time

	Queues     *queues.Tree
	Partitions []*Partition // the default one first
	Nodes      map[string]*Node
	Racks      map[string]*Rack
	Apps       map[*App]struct{}
	Masters    []*Allocation
	Tags       constraints.Tags
	Pending    PendingApps

	recent  recentUses
	serial  int64
	keyText []byte // scratch for one ask
}

// New returns an empty ledger, which is yet to be configured.
func New(cfg *config.Config) *Ledger {
	l := &Ledger{
		Config: cfg, Names: resource.NewNames(), Nodes: map[string]*Node{}, Racks: map[string]*Rack{},
		Apps: map[*App]struct{}{},
	}
	l.Pending.groupOf = map[pendingKind]*PendingGroup{}
	l.recent.byKey = map[useKey]*recentUse{}
	l.Queues = queues.NewTree(cfg, l.NextSerial, l.Outdate)
	l.Partition("")
	return l
}

// Configure changes to another configuration, or refuses and changes nothing.
func (l *Ledger) Configure(cfg *config.Config) error {
	names, err := l.Names.With(cfg.Resources...)
	if err != nil {
		return refusal.Invalid.New("invalid_config", "%v", cfg.Source.Errorf("resources", "%v", err))
	}
	if cfg.RecentUse.HalfLife != l.Config.RecentUse.HalfLife {
		l.closeHalfLife()
	}
	l.Config, l.Names = cfg, names
	l.Queues.Configure(cfg)
	for _, name := range slices.Sorted(maps.Keys(cfg.Partitions)) {
		l.Partition(name)
	}
	common := l.Partitions[0]
	common.Sources = common.Sources[:1]
	for _, p := range l.Partitions[1:] {
		p.Borrower = nil
		if cfg.Partitions[p.Name].Shared {
			p.Borrower, common.Sources = common, append(common.Sources, p)
		}
	}
	return nil
}

// NextSerial numbers things as they appear or are served. Every tie breaks by it, so no decision depends on a map's order.
func (l *Ledger) NextSerial() int64 {
	l.serial++
	return l.serial
}

// Learn gives a dimension to each resource in a size, or to none if there are too many.
func (l *Ledger) Learn(size resource.Amounts) error {
	names, err := l.Names.With(size.CustomNames()...)
	if err != nil {
		return refusal.Invalid.New("too_many_resources", "%v", err)
	}
	if len(names) > len(l.Names) {
		l.Names = names
		l.Outdate()
	}
	return nil
}

// Without removes the first v from list, keeping the order.
func Without[T comparable](list []T, v T) []T {
	if i := slices.Index(list, v); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
