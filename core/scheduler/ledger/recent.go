package ledger

import (
	"math"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Recent use is each amount that a queue or a user has held, times for how long, halving with each half-life.
//
// It changes with every moment, but a place in line must not. So a key reads a sum that changes only where its
// account is filed again: when what the account holds changes, and when all sums fade together, at fixed steps.

const (
	fadesPerHalfLife = 256 // each takes away 0.3%
	halfLivesKept    = 10  // after the last use, by when 0.1% is left
)

// useKey names a queue in a partition, or with a user, that user in it.
type useKey struct{ partition, queue, user string }

// recentUse is the past of one queue or user. It outlives the account.
type recentUse struct {
	upTo    record.Time // the sum has all that was held until then
	usedAt  record.Time // when it last held anything, or began to
	unsaved bool
	sum     useSum
	account *Account // nil while there is none
	useKey
}

// useSum is amounts times seconds.
type useSum [resource.Dimensions]float64

func (s *useSum) add(amounts *vector, seconds float64) {
	for d := range s {
		s[d] += float64(amounts[d]) * seconds
	}
}

// share returns the sum as seconds of a whole, in the resource of which that is most.
func (s *useSum) share(whole *vector) (seconds float64) {
	for d := range s {
		if whole[d] > 0 && s[d] > seconds*float64(whole[d]) {
			seconds = s[d] / float64(whole[d])
		}
	}
	return seconds
}

// recentUses holds the recent use of every queue and user that has any.
type recentUses struct {
	all     []*recentUse
	byKey   map[useKey]*recentUse
	unsaved []*recentUse // of users: a queue's is the sum of theirs
	fadedAt record.Time
}

func (u *recentUses) open(key useKey) *recentUse {
	if u.byKey[key] == nil {
		r := &recentUse{useKey: key}
		u.byKey[key], u.all = r, append(u.all, r)
	}
	return u.byKey[key]
}

func (u *recentUses) markUnsaved(r *recentUse) {
	if !r.unsaved && r.user != "" {
		r.unsaved, u.unsaved = true, append(u.unsaved, r)
	}
}

// recall gives the account of a queue or user its past, if it has one.
func (a *Account) recall(user string) {
	a.user, a.recent = user, a.Partition.ledger.recent.byKey[useKey{a.Partition.Name, a.Queue.Path, user}]
}

// attachRecent follows an account's entering the tree.
func (a *Account) attachRecent() {
	if a.recent != nil {
		a.recent.account = a
	}
}

// accrueAbove comes before any change to what an application's account holds, or to where it counts.
// The accounts above it must then be marked dirty.
func (a *Account) accrueAbove() {
	l := a.Partition.ledger
	for a := a.Parent; a.Parent != nil; a = a.Parent {
		if a.recent == nil {
			a.recent = l.recent.open(useKey{a.Partition.Name, a.Queue.Path, a.user})
			a.attachRecent()
		}
		r := a.recent
		if r.upTo != l.Now {
			r.sum.add(&a.Used, float64(l.Now-r.upTo)/1000)
		}
		r.upTo, r.usedAt = l.Now, l.Now
		l.recent.markUnsaved(r)
	}
}

// left returns the part of a use at that time that still counts.
func (l *Ledger) left(since record.Time) float64 {
	return math.Exp2(-float64(l.Now-since) / float64(l.Config.RecentUse.HalfLife.Milliseconds()))
}

// fadedSeconds returns what the seconds since that time still count for, all together.
func (l *Ledger) fadedSeconds(since record.Time) float64 {
	return (1 - l.left(since)) * l.Config.RecentUse.HalfLife.Seconds() / math.Ln2
}

// holding returns what the account holds, or nil if that is nothing.
func (r *recentUse) holding() *vector {
	if a := r.account; a != nil && a.TaskCount+a.MasterCount > 0 {
		return &a.Used
	}
	return nil
}

// sumNow returns what a recent use comes to at present, if this much is left since the last fading.
func (l *Ledger) sumNow(r *recentUse, left float64) (sum useSum) {
	for d := range sum {
		sum[d] = r.sum[d] * left
	}
	if held := r.holding(); held != nil {
		sum.add(held, l.fadedSeconds(r.upTo))
	}
	return sum
}

// Advance moves the clock, which never goes back.
func (l *Ledger) Advance(now record.Time) {
	l.Now = max(l.Now, now)
	if l.Now >= l.recent.fadedAt.Add(l.Config.RecentUse.HalfLife/fadesPerHalfLife) {
		l.fade()
	}
}

// fade brings every sum up to the present, and forgets those that have long had nothing added.
func (l *Ledger) fade() {
	u := &l.recent
	left, forgetBefore := l.left(u.fadedAt), l.Now.Add(-halfLivesKept*l.Config.RecentUse.HalfLife)
	u.fadedAt = l.Now
	u.all = slices.DeleteFunc(u.all, func(r *recentUse) bool {
		r.sum, r.upTo = l.sumNow(r, left), l.Now
		if r.account != nil {
			r.account.MarkDirty()
		}
		if r.holding() != nil {
			r.usedAt = l.Now
		} else if r.usedAt < forgetBefore {
			u.forget(r)
			return true
		}
		return false
	})
}

// closeHalfLife comes before a change of the half-life, which must not reach into the past, even after a load.
func (l *Ledger) closeHalfLife() {
	l.fade()
	for _, r := range l.recent.all {
		l.recent.markUnsaved(r)
	}
}

func (u *recentUses) forget(r *recentUse) {
	if r.account != nil {
		r.account.recent = nil
	}
	delete(u.byKey, r.useKey)
	r.account, r.usedAt = nil, 0
	u.markUnsaved(r)
}

// RecentUse returns what a queue or a user has had lately, as seconds of the whole partition.
func (a *Account) RecentUse() float64 {
	if a.recent == nil {
		return 0
	}
	l := a.Partition.ledger
	return new(l.sumNow(a.recent, l.left(l.recent.fadedAt))).share(&a.Partition.Root.Ceiling)
}

// UsersByQueue names, for each leaf's account, those who have an application there or have used it recently. They are sorted.
func (l *Ledger) UsersByQueue() map[*Account][]string {
	users := map[*Account][]string{}
	for _, r := range l.recent.all {
		if p, q := l.FindPartition(r.partition), l.Queues.At(r.queue); r.user != "" && p != nil && q != nil {
			leaf := p.AccountOf(q)
			users[leaf] = append(users[leaf], r.user)
		}
	}
	for _, p := range l.Partitions {
		for _, a := range p.accounts {
			for name, user := range a.Users {
				if user.recent == nil {
					users[a] = append(users[a], name)
				}
			}
			slices.Sort(users[a])
		}
	}
	return users
}

// TakeRecentUse returns the records that have changed since the last call.
func (l *Ledger) TakeRecentUse() []record.RecentUse {
	u := &l.recent
	if len(u.unsaved) == 0 {
		return nil
	}
	records, left := make([]record.RecentUse, len(u.unsaved)), l.left(u.fadedAt)
	for i, r := range u.unsaved {
		rec := &records[i]
		r.unsaved, rec.Partition, rec.Queue, rec.User = false, r.partition, r.queue, r.user
		if r.usedAt == 0 {
			continue
		}
		var seconds vector
		for d, sum := range l.sumNow(r, left) {
			seconds[d] = int64(math.Round(sum))
		}
		rec.At, rec.Seconds = l.Now, l.Names.Amounts(&seconds)
		if held := r.holding(); held != nil {
			rec.Held = l.Names.Amounts(held)
		}
	}
	clear(u.unsaved)
	u.unsaved = u.unsaved[:0]
	return records
}

// RestoreRecentUse brings back a record after a load, before any queue or user has an account.
// What it has of a resource that the cluster no longer knows is left out.
func (l *Ledger) RestoreRecentUse(rec *record.RecentUse) {
	at := min(rec.At, l.Now) // another server's clock may have been ahead
	seconds, _ := l.Names.Vector(rec.Seconds)
	held, _ := l.Names.Vector(rec.Held)
	restore := func(queue, user string) {
		r := l.recent.open(useKey{rec.Partition, queue, user})
		r.sum.add(&seconds, l.left(at))
		r.sum.add(&held, l.fadedSeconds(at))
		r.upTo, r.usedAt = l.Now, max(r.usedAt, at)
	}
	restore(rec.Queue, rec.User)
	for path := rec.Queue; strings.Contains(path, "."); path = path[:strings.LastIndex(path, ".")] {
		restore(path, "")
	}
}
