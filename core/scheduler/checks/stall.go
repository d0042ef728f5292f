package checks

import (
	"math"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/scheduler/ledger"
)

// maxStallVisits bounds the nodes that one search visits in vain, to learn who is stalled.
const maxStallVisits = 50_000

// Stalls tells which applications are stalled: they only wait, and the end of no task could give them
// anything. It remembers its answers, so it is good only while nothing changes.
type Stalls struct {
	ChangesAt record.Time // when time alone may first change one of its answers

	view      *View
	stalled   map[*ledger.App]bool
	placeable map[demand]*bounds
	visits    int
}

// demand is all but a gang's size that decides whether masters are in the way of a class.
type demand struct {
	size      vector
	partition *ledger.Partition
	features  string
	user      string        // if some nodes are one user's alone
	own       *ledger.Class // if it has wishes for its place
}

// bounds are the largest count known to be placeable, and the smallest known not to be.
type bounds struct{ enough, tooMany int }

func demandOf(c *ledger.Class) demand {
	d := demand{size: c.Size, partition: c.Partition, features: strings.Join(c.Placement.Features, " ")}
	if slices.ContainsFunc(c.Sources(), func(p *ledger.Partition) bool { return p.Nodes.Private > 0 }) {
		d.user = c.App.User
	}
	if c.Local || c.Rules.Constrains() || len(c.App.Blacklist) > 0 {
		d.own = c
	}
	return d
}

// Stalls begins a search.
func (v *View) Stalls() *Stalls {
	return &Stalls{view: v, stalled: map[*ledger.App]bool{}, placeable: map[demand]*bounds{}}
}

// Has reports whether an application is stalled. One that runs a task or has room coming is not.
func (s *Stalls) Has(a *ledger.App) bool {
	if a.State != ledger.Running || slices.ContainsFunc(a.Accounts, func(own *ledger.Account) bool { return own.TaskCount > 0 }) {
		return false
	}
	classes := a.WaitingClasses()
	if len(classes) == 0 || slices.ContainsFunc(classes, func(c *ledger.Class) bool { return c.Master || c.Reservation != nil }) {
		return false
	}
	if _, known := s.stalled[a]; !known && !slices.ContainsFunc(classes, s.mayYetStart) {
		s.stalled[a] = slices.ContainsFunc(classes, s.fitsEmptyNodes) || s.waitsInVainForNodes(classes)
	}
	return s.stalled[a]
}

func (s *Stalls) fitsEmptyNodes(c *ledger.Class) bool {
	return FitsEligibleNodes(c, func(n *ledger.Node) bool { return Admits(c, n, nil) })
}

// waitsInVainForNodes is for the classes of an application that only a new node could help. It is in
// no deadlock, so its master stays: for good if it has cores to work with, else for the patience.
func (s *Stalls) waitsInVainForNodes(classes []*ledger.Class) bool {
	if classes[0].App.Used().MilliCores > 0 {
		return false
	}
	var until record.Time
	for _, c := range classes {
		until = max(until, c.First.Since.Add(s.view.Config.Allocation.Patience))
	}
	if s.view.Now < until {
		s.ChangesAt = record.Earlier(s.ChangesAt, until)
	}
	return s.view.Now >= until
}

// mayYetStart errs towards yes.
func (s *Stalls) mayYetStart(c *ledger.Class) bool {
	if s.view.IsDelayed(c) {
		s.ChangesAt = record.Earlier(s.ChangesAt, s.view.RelaxesAt(c))
		return true
	}
	for a := c.Account.Parent; a != nil; a = a.Parent {
		if a.Limited && (a.Kind != ledger.UserAccount || c.Batch() > 1) && !CouldEverFitUnder(c, a) {
			return false
		}
	}
	d := demandOf(c)
	known := s.placeable[d]
	if known == nil {
		known = &bounds{tooMany: math.MaxInt}
		s.placeable[d] = known
	}
	switch count := c.Batch(); {
	case count >= known.tooMany:
		return false
	case count <= known.enough || s.visits >= maxStallVisits:
		return true
	case s.view.CouldEverBePlaced(c):
		known.enough = count
		return true
	default:
		known.tooMany = count
		if c.Size.Fits(c.Partition.Nodes.Largest()) {
			s.visits += len(s.view.Nodes)
		}
		return false
	}
}
