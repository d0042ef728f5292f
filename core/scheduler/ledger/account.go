package ledger

import (
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
	"github.com/bobbin-cluster/bobbin/core/scheduler/queues"
)

// AccountKind says whose an account is.
type AccountKind uint8

// The kinds, from the top of the tree down.
const (
	QueueAccount AccountKind = iota
	UserAccount              // a user in one queue
	AppAccount
)

// Account is what one queue, user or application has in one partition.
//
// Its usage is the sum of the allocations below it, and of the reservations that are charged to it.
// An allocation counts in the partition that was asked for, even on a node that is borrowed from another.
type Account struct {
	// What every grant and release touches comes first, in as few cache lines as it fits in.
	Parent                *Account
	turn                  int64 // when it arrived, or last gained or lost a container
	firstDirty, nextDirty *Account
	Kind                  AccountKind
	dirty                 bool // it is on its parent's list of children to file again
	// The shapes that are known to pass its max, and the master share. The line leaves them out here.
	AtMax, AtMasterShare uint64
	queues.Terms                    // a copy of its entitlement's
	recent               *recentUse // of a queue or a user, once it has held anything
	Partition            *Partition
	App                  *App
	serial               int64

	Children index.Tree[*Account] // those below which a class waits, in order
	Classes  index.Tree[*Class]   // in place of Children, in an application's account
	item     index.Item[*Account]
	Usage

	*queues.Entitlement
	Queue       *queues.Queue       // its own, or the one that it is in
	LongRunning vector              // the part of Used that a reservation has waited for in vain
	Users       map[string]*Account // in a queue's account
	user        string              // in a user's account
	members     int                 // applications, in a user's account
}

func (a *Account) entitle(e *queues.Entitlement) { a.Entitlement, a.Terms = e, e.Terms }

// Usage is an account's totals.
type Usage struct {
	TaskCount, MasterCount int
	Used                   vector
	Masters                vector // the part of Used that masters have
	Releasing              vector // the part of Used that is being stopped, or has been warned
	Reclaimed              vector // the part of Used that preemption has won
	Reserved               vector
	Reclaiming             vector // the part of Reserved that preemption is freeing
}

// Add adds the allocations of another usage, or with sign -1 takes them away.
func (u *Usage) Add(other *Usage, sign int) {
	u.TaskCount += sign * other.TaskCount
	u.MasterCount += sign * other.MasterCount
	u.Used.AddTimes(&other.Used, sign)
	u.Masters.AddTimes(&other.Masters, sign)
	u.Releasing.AddTimes(&other.Releasing, sign)
	u.Reclaimed.AddTimes(&other.Reclaimed, sign)
}

// Projected returns what will be used once preemption has run its course.
func (u *Usage) Projected() resource.Vector {
	projected := u.Used
	projected.Sub(&u.Releasing)
	projected.Add(&u.Reclaiming)
	return projected
}

// StaysWithin reports whether the projected use would be within an entitlement with this much more.
func (u *Usage) StaysWithin(entitled, more *vector) bool {
	projected := u.Projected()
	projected.Add(more)
	return Covers(entitled, more) && projected.Fits(entitled)
}

// Covers reports whether an entitlement says anything about a size. One to GPUs alone gives no right to cores.
func Covers(entitled, size *vector) bool {
	for d := range size {
		if size[d] > 0 && entitled[d] != resource.Unlimited {
			return true
		}
	}
	return false
}

// noEntitlement is that of every application.
var noEntitlement = queues.Entitlement{Terms: queues.Terms{Weight: 1}}

// accountIn returns the application's account in a partition, opening it if need be.
func (a *App) accountIn(p *Partition) *Account {
	for _, own := range a.Accounts {
		if own.Partition == p {
			return own
		}
	}
	own := &Account{Kind: AppAccount, serial: a.Serial, turn: a.Serial, Partition: p, App: a}
	own.entitle(&noEntitlement)
	own.item.Value, a.Accounts = own, append(a.Accounts, own)
	own.findParent()
	if a.State != Draft {
		own.link()
	}
	return own
}

// findParent points an application's account at its user in its queue, which does not count it yet.
func (a *Account) findParent() {
	a.Queue, a.Parent = a.App.Leaf, a.Partition.UserAccount(a.App.Leaf, a.App.User)
	if a.Parent.members == 0 {
		a.Parent.turn = a.turn
	}
}

// link counts an application's account, with all that it has, under its parent.
func (a *Account) link() {
	user, leaf := a.Parent, a.Parent.Parent
	if user.members++; user.members == 1 {
		if leaf.Users == nil {
			leaf.Users = map[string]*Account{}
		}
		leaf.Users[a.App.User], user.serial = user, a.Partition.ledger.NextSerial()
		user.attachRecent()
	}
	if a.Used != (vector{}) {
		a.accrueAbove()
	}
	for above := user; above != nil; above = above.Parent {
		above.Add(&a.Usage, 1)
	}
	a.MarkDirty()
}

func (a *Account) unlink() {
	user := a.Parent
	if a.Used != (vector{}) {
		a.accrueAbove()
	}
	for above := user; above != nil; above = above.Parent {
		above.Add(&a.Usage, -1)
		above.LongRunning = vector{}
	}
	a.Partition.Line() // or it might be filed again after it has left
	user.Children.Remove(&a.item)
	user.MarkDirty()
	if user.members--; user.members == 0 {
		delete(user.Parent.Users, a.App.User)
		if user.recent != nil {
			user.recent.account = nil
		}
	}
}

// IsUnder reports whether the account is other, or below it.
func (a *Account) IsUnder(other *Account) bool {
	for a != nil && a != other {
		a = a.Parent
	}
	return a != nil
}

// Depth is 0 for a child of the root. A queue's users are one below it, and their applications two.
func (a *Account) Depth() int { return a.Queue.Depth - 1 + int(a.Kind) }

// Fork returns the two siblings at which the paths to two applications' accounts part.
func Fork(a, b *Account) (*Account, *Account) {
	da, db := a.Queue.Depth, b.Queue.Depth
	for ; da > db; da-- {
		a = a.Parent
	}
	for ; db > da; db-- {
		b = b.Parent
	}
	for a.Parent != b.Parent {
		a, b = a.Parent, b.Parent
	}
	return a, b
}
