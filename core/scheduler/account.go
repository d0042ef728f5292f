package scheduler

import (
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

type accountKind uint8

const (
	queueAccount accountKind = iota
	userAccount              // a user in one queue
	appAccount
)

// account is what one queue, user or application has in one pool.
// It is in its parent's index while some class below it waits.
type account struct {
	// What every grant and release touches comes first.
	used                    vector
	parent                  *account
	taskCount, masterCount  int
	turn                    int64 // when it arrived, or last gained or lost a container
	firstUntidy, nextUntidy *account
	kind                    accountKind
	ordering                ordering // of its children
	limited                 bool     // max says something
	untidy                  bool     // it is on its parent's list of children to file again
	listedFull              bool     // it is in pool.masterFull

	// The shapes that are known to pass max, and to pass the master share.
	atLimit, atMasterLimit uint64
	limitWait              waitlist

	children     index.Tree[*account]
	classes      index.Tree[*class] // in place of children, in an application's account
	serial       int64
	weight       float64
	pool         *pool
	queue        *queue // its own, or the one that it is in
	app          *App
	*entitlement // nil in an application's account
	item         index.Item[*account]

	masters  vector // the part of used that masters have
	leaving  vector // the part of used that is being stopped, or has been warned
	won      vector // the part of used that preemption has won
	held     vector // for reservations
	promised vector // the part of held that preemption is freeing
	lasting  vector // the part of used that a claim has waited for in vain

	user    string
	users   map[string]*account // in a queue's account
	members int                 // applications, in a user's account
}

func (q *queue) openAccount(p *pool) {
	a := &account{kind: queueAccount, serial: q.serial, turn: q.serial, pool: p, queue: q, entitlement: new(entitlement)}
	a.item.Value = a
	if q.parent != nil {
		a.parent = q.parent.accounts[p.number]
	}
	q.accounts = append(q.accounts, a)
	p.outdated = true
}

// accountIn returns the application's account in a pool, opening it if need be.
func (s *Scheduler) accountIn(app *App, p *pool) *account {
	for _, a := range app.accounts {
		if a.pool == p {
			return a
		}
	}
	a := &account{kind: appAccount, serial: app.serial, turn: app.serial, weight: 1, pool: p, app: app}
	a.item.Value = a
	app.accounts = append(app.accounts, a)
	s.link(a)
	return a
}

// link hangs an application's account, with all that it holds, under its user in its queue.
func (s *Scheduler) link(a *account) {
	a.queue = a.app.queue
	leaf, name := a.queue.accounts[a.pool.number], a.app.user
	user := s.userIn(leaf, name)
	if user.members == 0 {
		user.serial, user.turn = s.nextSerial(), a.turn
		if leaf.users == nil {
			leaf.users = map[string]*account{}
		}
		leaf.users[name] = user
	}
	user.members++
	a.parent = user
	a.addToAncestors(1)
	a.refresh()
}

// userIn returns a user's account in a queue. For one who has no application there, it is new and in no tree.
func (s *Scheduler) userIn(leaf *account, name string) *account {
	if user := leaf.users[name]; user != nil {
		return user
	}
	user := &account{kind: userAccount, parent: leaf, pool: leaf.pool, queue: leaf.queue, user: name, entitlement: new(entitlement)}
	user.item.Value = user
	s.entitleUser(user)
	return user
}

func (s *Scheduler) unlink(a *account) {
	user := a.parent
	a.addToAncestors(-1)
	for above := user; above != nil; above = above.parent {
		above.lasting = vector{}
		s.liftLimit(above)
	}
	if a.masterCount > 0 {
		s.liftMasterLimit(a.pool)
	}
	// Only now, because waking one of its classes files the account again.
	a.pool.line()
	user.children.Remove(&a.item)
	user.refresh()
	user.members--
	if user.members == 0 {
		delete(user.parent.users, user.user)
	}
}

func (a *account) addToAncestors(sign int) {
	for above := a.parent; above != nil; above = above.parent {
		above.used.AddTimes(&a.used, sign)
		above.masters.AddTimes(&a.masters, sign)
		above.leaving.AddTimes(&a.leaving, sign)
		above.won.AddTimes(&a.won, sign)
		above.taskCount += sign * a.taskCount
		above.masterCount += sign * a.masterCount
	}
}

// mask says what kinds of class wait below the account.
func (a *account) mask() uint64 {
	switch {
	case a.kind != appAccount:
		return a.children.Mask() &^ (a.atLimit | a.atMasterLimit)
	case a.app.state == appRunning:
		return a.classes.Mask()
	}
	return 0
}

// refresh notes that the account and those above it may be out of place.
// They are filed again by tidy, once for any number of changes.
func (a *account) refresh() {
	for ; a.parent != nil && !a.untidy; a = a.parent {
		a.untidy = true
		a.nextUntidy, a.parent.firstUntidy = a.parent.firstUntidy, a
	}
}

// tidy returns the account with all below it in order.
func (a *account) tidy() *account {
	for a.firstUntidy != nil {
		child := a.firstUntidy
		a.firstUntidy, child.nextUntidy, child.untidy = child.nextUntidy, nil, false
		child.tidy().refile()
	}
	return a
}

func (a *account) refile() {
	mask := a.mask()
	if mask == 0 {
		a.parent.children.Remove(&a.item)
		return
	}
	var next *account
	if a.parent.ordering.looksAtApps() {
		next = a.nextApp()
	}
	offer := a.children.Sum()
	if a.kind == appAccount {
		offer = a.classes.Sum()
	}
	offer.Mask = mask
	a.parent.children.Put(&a.item, a.key(next), offer)
}

// nextApp returns the first application that waits below the account, whatever it waits for.
func (a *account) nextApp() *account {
	for a.kind != appAccount {
		a = a.children.First(index.Ascending, index.Offer{Mask: waitingBit}).Value
	}
	return a
}

// first returns the class that is next among those with one of the wanted bits, or nil.
func (a *account) first(wanted uint64) *class { return a.find(index.Offer{Mask: wanted}) }

// find returns the class that is next among those that offer what is wanted, or nil.
func (a *account) find(want index.Offer) (best *class) {
	want.Mask &= a.mask()
	if want.Mask == 0 {
		return nil
	}
	if want.Mask == backlogBit && a.limited && a.kind == queueAccount {
		want = a.withinMax(want)
	}
	if it := a.classes.First(index.Ascending, want); it != nil {
		return it.Value
	}
	var bestKey index.Key
	for it := a.children.First(index.Ascending, want); it != nil; it = it.Next(index.Ascending, want) {
		if best != nil && !it.Key().Less(&bestKey) {
			break
		}
		c := it.Value.find(want)
		if c == nil {
			continue
		}
		if !a.ordering.looksAtApps() || it.Value.kind == appAccount {
			return c
		}
		// A child is filed under its first application, which may not be the one that was found.
		if key := it.Value.key(c.account); key == *it.Key() {
			return c
		} else if best == nil || key.Less(&bestKey) {
			best, bestKey = c, key
		}
	}
	return best
}

// waiting yields the classes that wait below the account, in order. Nothing may change meanwhile.
func (a *account) waiting(yield func(*class) bool) { a.yieldWith(waitingBit, yield) }

// yieldWith yields those with one of the wanted bits, and reports whether it came to the end.
func (a *account) yieldWith(wanted uint64, yield func(*class) bool) bool {
	want := index.Offer{Mask: wanted}
	for it := a.classes.First(index.Ascending, want); it != nil; it = it.Next(index.Ascending, want) {
		if !yield(it.Value) {
			return false
		}
	}
	for it := a.children.First(index.Ascending, want); it != nil; it = it.Next(index.Ascending, want) {
		if !it.Value.yieldWith(wanted&it.Mask(), yield) {
			return false
		}
	}
	return true
}

// isUnder reports whether the account is other, or below it.
func (a *account) isUnder(other *account) bool {
	for a != nil && a != other {
		a = a.parent
	}
	return a != nil
}

// fork returns the two siblings at which the paths to two applications part.
func fork(a, b *account) (*account, *account) {
	da, db := a.queue.depth, b.queue.depth
	for ; da > db; da-- {
		a = a.parent
	}
	for ; db > da; db-- {
		b = b.parent
	}
	for a.parent != b.parent {
		a, b = a.parent, b.parent
	}
	return a, b
}

func (a *account) settings() *config.Inherited { return &a.queue.settings }
