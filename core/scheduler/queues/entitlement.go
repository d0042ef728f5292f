package queues

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/shares"
)

// Entitlement is what the configuration gives a queue or a user in one partition, at its present size.
//
// Siblings' guarantees never add up to more than their parent has, and no ceiling is above its parent's.
// All but FairShare follow from the configuration and the nodes alone, so working them out decides nothing.
type Entitlement struct {
	Terms
	Guarantee resource.Vector
	Max       resource.Vector  // Unlimited where nothing is stated
	OwnMax    *resource.Vector // what a user's maxPerQueue adds to Max, if there is one
	Ceiling   resource.Vector  // the most that it could have: Max, its parent's ceiling and the partition's size
	Protected resource.Vector  // the guarantee as preemption sees it: Unlimited in what a stated one leaves out
	Steady    resource.Vector  // its fair share if every queue were busy
	FairShare resource.Vector  // among those that are busy
}

// Terms is the part of an entitlement that every grant reads.
type Terms struct {
	Ordering   Ordering // of its children
	Limited    bool     // Max says something
	Guaranteed bool     // Guarantee is not zero
	Stated     bool     // the configuration states it, so it can be preempted for
	ofUser     bool
	Weight     float64
	Priority   int // of a queue
}

// Ordering is how a queue or a user ranks its children. It is all that the policies differ in, besides entitlements.
type Ordering uint8

// The orderings.
const (
	ByShare         Ordering = iota // the smallest dominant share for its weight
	ByGuarantee                     // the least of its guarantee used
	ByRecentUse                     // the least recent use for its weight
	ByAge                           // the next application's priority, then its age
	ByAppShare                      // the next application's priority, then its dominant share
	ByPriorityShare                 // the next application's priority, then as ByShare
)

// LooksAtApps reports whether a child's place depends on its next application.
func (o Ordering) LooksAtApps() bool { return o >= ByAge }

func (q *Queue) ordering() Ordering {
	switch {
	case q.Policy == config.Capacity:
		return ByGuarantee
	case q.Policy == config.RecentUse:
		return ByRecentUse
	case q.Policy == config.FIFO:
		return ByAge
	case q.Policy == config.FairApps:
		return ByAppShare
	case q.Spec.IsLeaf() && q.PreemptsFor(config.ForPriority) && !q.PreemptsFor(config.ForFairShare):
		return ByPriorityShare // or room would be given to the very work that is then preempted
	}
	return ByShare
}

// Divider works out the entitlements in one partition, from the root down.
type Divider struct {
	Partition string
	Names     resource.Names
}

// Root returns the root's entitlement. reach is the partition's total with that of those that lend to it.
func (v Divider) Root(root *Queue, total, reach resource.Vector) *Entitlement {
	e := v.alone(root, &reach)
	total.LowerTo(&e.Ceiling)
	e.Guarantee, e.Steady, e.Guaranteed = total, total, true
	return e
}

// Children returns the entitlements of siblings.
func (v Divider) Children(parent *Entitlement, siblings []*Queue) []*Entitlement {
	children, claims := make([]*Entitlement, len(siblings)), make([]shares.Claim, len(siblings))
	for i, q := range siblings {
		children[i] = v.alone(q, &parent.Ceiling)
	}
	for d, name := range v.Names {
		whole := cmp.Or(parent.Guarantee[d], parent.Steady[d])
		for i, e := range children {
			share := siblings[i].Spec.EntitlementIn(v.Partition).Guarantee
			amount, stated := share.Of(name, whole)
			claims[i] = shares.Claim{Min: amount, Max: e.Ceiling[d]}
			if !stated && parent.Ordering == ByGuarantee {
				claims[i].Weight = e.Weight
			}
			if !stated && share != nil {
				e.Protected[d] = resource.Unlimited
			}
		}
		for i, amount := range shares.Divide(whole, claims) {
			children[i].Guarantee[d], children[i].Protected[d] = amount, max(amount, children[i].Protected[d])
		}
		for i, amount := range parent.divide(parent.Steady[d], d, children) {
			children[i].Steady[d] = amount
		}
	}
	for i, e := range children {
		e.Guaranteed = e.Guarantee != resource.Vector{}
		e.Stated = e.Guaranteed && siblings[i].Spec.EntitlementIn(v.Partition).Guarantee != nil
	}
	return children
}

// User returns the entitlement of a user in a leaf.
func (v Divider) User(q *Queue, leaf *Entitlement, user config.User) *Entitlement {
	e := v.limitedTo(q.Settings.UserMax, &leaf.Ceiling)
	if user.MaxPerQueue != nil {
		own := v.limitedTo(user.MaxPerQueue, &leaf.Ceiling)
		e.Max.LowerTo(&own.Max)
		e.Ceiling.LowerTo(&own.Max)
		e.Limited, e.OwnMax = e.Limited || own.Limited, &own.Max
	}
	e.ofUser, e.Ordering, e.Weight = true, ByAppShare, *cmp.Or(user.Weight, new(1.0))
	if q.ordering() == ByAge {
		e.Ordering = ByAge
	}
	if minimum := q.Settings.UserMinimum; minimum != nil {
		e.Guaranteed = true
		for d := range v.Names {
			e.Guarantee[d] = max(1, (*minimum * config.Percent(e.Weight)).Of(cmp.Or(leaf.Guarantee[d], leaf.Steady[d])))
		}
	}
	return e
}

// ShareFairly divides a parent's fair share among those of its children that are busy.
func (v Divider) ShareFairly(parent *Entitlement, busy []*Entitlement) {
	for d := range v.Names {
		for i, amount := range parent.divide(parent.FairShare[d], d, busy) {
			busy[i].FairShare[d] = amount
		}
	}
}

// alone works out all that a queue does not share with its siblings.
func (v Divider) alone(q *Queue, above *resource.Vector) *Entitlement {
	if !q.Spec.MayUse(v.Partition) {
		return &Entitlement{Terms: Terms{Ordering: q.ordering(), Limited: true, Priority: q.Spec.Priority}}
	}
	stated := q.Spec.EntitlementIn(v.Partition)
	e := v.limitedTo(stated.Max, above)
	e.Ordering, e.Weight, e.Priority = q.ordering(), *cmp.Or(stated.Weight, new(1.0)), q.Spec.Priority
	return e
}

func (v Divider) limitedTo(share *config.Share, above *resource.Vector) *Entitlement {
	e := &Entitlement{Max: resource.Everything(), Ceiling: *above}
	for d, name := range v.Names {
		percent, _ := share.Percent(name)
		if most, stated := share.Of(name, above[d]); stated && percent != 100 {
			e.Max[d], e.Limited = most, true
		}
	}
	e.Ceiling.LowerTo(&e.Max)
	return e
}

// divide shares an amount of one resource among children. Where queues are ordered by their
// guarantees, what is spare goes in proportion to those too.
func (e *Entitlement) divide(whole int64, d int, children []*Entitlement) []int64 {
	claims := make([]shares.Claim, len(children))
	for i, child := range children {
		claims[i] = shares.Claim{Weight: child.Weight, Max: child.Ceiling[d]}
		if !child.ofUser {
			claims[i].Min = child.Guarantee[d]
			if e.Ordering == ByGuarantee {
				claims[i].Weight = float64(child.Guarantee[d])
			}
		}
	}
	return shares.Divide(whole, claims)
}
