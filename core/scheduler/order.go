package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// ordering is how an account ranks its children. It is all that the policies differ in,
// besides what each queue is entitled to.
type ordering uint8

const (
	byShare         ordering = iota // the smallest dominant share for its weight
	byGuarantee                     // the least of its guarantee used
	byAge                           // the next application's priority, then its age
	byAppShare                      // the next application's priority, then its dominant share
	byPriorityShare                 // the next application's priority, then as byShare
)

func (o ordering) looksAtApps() bool { return o >= byAge }

func (q *queue) ordering() ordering {
	switch {
	case q.policy == config.Capacity:
		return byGuarantee
	case q.policy == config.FIFO:
		return byAge
	case q.policy == config.FairApps:
		return byAppShare
	case q.spec.IsLeaf() && q.preemptsFor(config.ForPriority) && !q.preemptsFor(config.ForFairShare):
		// Otherwise room would be given to the very work that is then preempted.
		return byPriorityShare
	}
	return byShare
}

// orderingInUser returns how one user's applications are ranked in a queue.
func (o ordering) orderingInUser() ordering {
	if o == byAge {
		return byAge
	}
	return byAppShare
}

// The first word of a key.
const (
	needy    = iota // below its guarantee
	content         // at or above it
	idleOnly        // entitled to nothing
)

// key returns the account's place among its siblings, if app is the next to be served in it.
// Among equals the one that has gone longest unserved is first, so not even newcomers can starve it.
func (a *account) key(app *account) index.Key {
	o := a.parent.ordering
	if a.kind == queueAccount {
		return a.queueKey(o, app)
	}
	switch o {
	case byAge:
		if a.kind == userAccount && a.guaranteed && a.used.Share(&a.guarantee) >= 1 {
			return index.Key{content, 0, a.share(), a.turn, a.serial}
		}
		return index.Key{needy, 0, app.app.rank(), app.serial, a.serial}
	case byAppShare:
		return index.Key{needy, app.app.rank(), app.taskShare(), app.turn, app.serial}
	case byPriorityShare:
		return index.Key{needy, app.app.rank(), a.share(), a.turn, a.serial}
	default:
		return index.Key{needy, 0, a.share(), a.turn, a.serial}
	}
}

func (a *account) queueKey(o ordering, app *account) index.Key {
	tier, load := int64(content), 0.0
	guaranteed := a.guaranteed && a.asksOfItsGuarantee()
	if guaranteed {
		load = a.used.Share(&a.guarantee)
		if load < 1 {
			tier = needy
		}
	}
	rank := ^int64(a.queue.spec.Priority)
	switch {
	case o == byAge:
		return index.Key{tier, rank, app.app.rank(), app.serial, a.serial}
	case tier == needy || o == byGuarantee && guaranteed:
		return index.Key{tier, rank, sortable(load), a.turn, a.serial}
	case o == byGuarantee || a.weight == 0:
		tier = idleOnly
	}
	return index.Key{tier, rank, a.share(), a.turn, a.serial}
}

// asksOfItsGuarantee reports whether the queue's next grant would count towards its guarantee. If one
// of GPUs alone put a queue first for other work, which never fills it, that work would starve all the rest.
func (a *account) asksOfItsGuarantee() bool {
	if a.guarantee[resource.MemoryDim]+a.guarantee[resource.VcoresDim] > 0 {
		return true
	}
	next := a.first(readyBits | stuckBit)
	return next != nil && next.size.Share(&a.guarantee) > 0
}

// share returns the account's dominant share of the pool, divided by its weight.
func (a *account) share() int64 {
	share := a.used.Share(&a.pool.root.ceiling)
	if a.weight != 1 && a.weight != 0 {
		share /= a.weight
	}
	return sortable(share)
}

// taskShare leaves out an application's master, or one with a large master would always be behind newcomers.
func (a *account) taskShare() int64 {
	tasks := a.used
	if a.masterCount > 0 {
		tasks.Sub(&a.masters)
	}
	return sortable(tasks.Share(&a.pool.root.ceiling))
}

// sortable converts a number that is not negative to an integer that sorts the same way.
func sortable(f float64) int64 { return int64(math.Float64bits(f)) }

// rank sorts higher priorities first.
func (a *App) rank() int64 { return ^int64(a.priority) }

// key puts a master first, then higher priorities. Classes of one priority take turns.
func (c *class) key() index.Key {
	tier := int64(1)
	if c.master {
		tier = 0
	}
	return index.Key{tier, ^int64(c.priority), c.turn, c.serial}
}

func compareAge(a, b *App) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.serial, b.serial))
}

// compareTurns orders two classes of one pool as the round would.
func compareTurns(a, b *class) int {
	mine, theirs := a.key(), b.key()
	if a.app != b.app {
		x, y := fork(a.account, b.account)
		mine, theirs = x.key(a.account), y.key(b.account)
	}
	return slices.Compare(mine[:], theirs[:])
}
