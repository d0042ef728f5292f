package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/shares"
)

// entitlement is what the configuration gives a queue or a user, at the pool's present size.
type entitlement struct {
	guaranteed bool // guarantee is not zero
	stated     bool // the configuration states it, so it can be preempted for
	guarantee  vector
	max        vector // Unlimited where nothing is stated
	ceiling    vector // the most that it could have: max, its parent's ceiling and the pool's size
	// protected is the guarantee as preemption sees it: Unlimited in the resources that a stated one leaves out.
	protected vector
	steady    vector // its fair share if every queue were busy
	fairShare vector // among those that are busy; worked out on demand
}

func (s *Scheduler) outdateAll() {
	for _, p := range s.pools {
		p.outdated = true
	}
}

// entitle brings the pool's entitlements up to date. They depend on nothing but the
// configuration and the nodes, so a read may call it.
func (s *Scheduler) entitle(p *pool) {
	if !p.outdated {
		return
	}
	p.outdated, p.unsorted, p.hasGuarantees = false, true, false
	var reach vector
	for _, source := range p.sources {
		reach.Add(&source.total)
	}
	root := p.root
	s.entitleAlone(root, &reach)
	root.guarantee = p.total
	root.guarantee.LowerTo(&root.ceiling)
	root.steady, root.guaranteed = root.guarantee, true
	s.entitleChildren(root)
}

// entitleAlone works out all that a queue's account does not share with its siblings.
func (s *Scheduler) entitleAlone(a *account, above *vector) {
	stated := a.queue.spec.EntitlementIn(a.pool.name)
	a.ordering, a.weight = a.queue.ordering(), *cmp.Or(stated.Weight, new(1.0))
	s.setMax(a, stated.Max, above)
	if !a.queue.spec.MayUse(a.pool.name) {
		a.limited, a.max, a.ceiling, a.weight = true, vector{}, vector{}, 0
	}
}

func (s *Scheduler) setMax(a *account, share *config.Share, above *vector) {
	*a.entitlement = entitlement{max: resource.Everything(), ceiling: *above}
	for d, name := range s.names {
		percent, _ := share.Percent(name)
		if most, stated := share.Of(name, above[d]); stated && percent != 100 {
			a.max[d] = most
		}
	}
	a.limited = a.max != resource.Everything()
	a.ceiling.LowerTo(&a.max)
}

func (s *Scheduler) entitleChildren(parent *account) {
	children := parent.childQueues()
	for _, a := range children {
		s.entitleAlone(a, &parent.ceiling)
	}
	claims := make([]shares.Claim, len(children))
	for d, name := range s.names {
		whole := cmp.Or(parent.guarantee[d], parent.steady[d])
		for i, a := range children {
			claims[i] = shares.Claim{Max: a.ceiling[d]}
			var stated bool
			claims[i].Min, stated = a.statedGuarantee().Of(name, whole)
			if !stated && parent.ordering == byGuarantee {
				claims[i].Weight = a.weight
			}
		}
		for i, amount := range shares.Divide(whole, claims) {
			a := children[i]
			a.guarantee[d], a.protected[d] = amount, amount
			if _, stated := a.statedGuarantee().Of(name, whole); !stated && a.statedGuarantee() != nil {
				a.protected[d] = resource.Unlimited
			}
		}
		for i, amount := range divideAmong(children, d, parent.steady[d]) {
			children[i].steady[d] = amount
		}
	}
	for _, a := range children {
		a.guaranteed = a.guarantee != vector{}
		a.stated = a.guaranteed && a.statedGuarantee() != nil
		a.pool.hasGuarantees = a.pool.hasGuarantees || a.stated
		s.entitleChildren(a)
	}
	for _, user := range parent.users {
		s.entitleUser(user)
	}
}

func (a *account) statedGuarantee() *config.Share {
	return a.queue.spec.EntitlementIn(a.pool.name).Guarantee
}

func (s *Scheduler) entitleUser(user *account) {
	leaf := user.parent
	user.ordering, user.weight = leaf.queue.ordering().orderingInUser(), 1
	if weight := s.cfg.Users[user.user].Weight; weight != nil {
		user.weight = *weight
	}
	s.setMax(user, leaf.settings().UserMax, &leaf.ceiling)
	if minimum := leaf.settings().UserMinimum; minimum != nil {
		user.guaranteed = true
		for d := range s.names {
			user.guarantee[d] = max(1, (*minimum * config.Percent(user.weight)).Of(cmp.Or(leaf.guarantee[d], leaf.steady[d])))
		}
	}
}

func (a *account) childQueues() []*account {
	children := make([]*account, len(a.queue.children))
	for i, q := range a.queue.children {
		children[i] = q.accounts[a.pool.number]
	}
	return children
}

// divideAmong shares one resource among siblings. Where queues are ordered by their
// guarantees, what is spare goes in proportion to those too.
func divideAmong(siblings []*account, d int, whole int64) []int64 {
	claims := make([]shares.Claim, len(siblings))
	for i, a := range siblings {
		claims[i] = shares.Claim{Weight: a.weight, Max: a.ceiling[d]}
		if a.kind == queueAccount {
			claims[i].Min = a.guarantee[d]
			if a.parent.ordering == byGuarantee {
				claims[i].Weight = float64(a.guarantee[d])
			}
		}
	}
	return shares.Divide(whole, claims)
}

// shareFairly works out the fair share of every queue and user. Only those that hold or want something get one.
func (s *Scheduler) shareFairly(p *pool) {
	s.entitle(p)
	p.root.fairShare = p.root.steady
	s.shareBelow(p.line())
}

func (s *Scheduler) shareBelow(parent *account) {
	users := slices.SortedFunc(maps.Values(parent.users), func(a, b *account) int { return cmp.Compare(a.user, b.user) })
	children := append(parent.childQueues(), users...)
	var busy []*account
	for _, a := range children {
		a.fairShare = (vector{})
		if a.mask() != 0 || a.taskCount+a.masterCount > 0 {
			busy = append(busy, a)
		}
	}
	for d := range s.names {
		for i, amount := range divideAmong(busy, d, parent.fairShare[d]) {
			busy[i].fairShare[d] = amount
		}
	}
	for _, a := range children[:len(children)-len(users)] {
		s.shareBelow(a)
	}
}
