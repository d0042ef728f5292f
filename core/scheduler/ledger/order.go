package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
	"github.com/bobbin-cluster/bobbin/core/scheduler/queues"
)

// The first word of a key.
const (
	belowGuarantee = iota
	atGuarantee
	idleRoomOnly // entitled to nothing
)

// Key returns the account's place among its siblings with this usage, if app is the next to be served in it.
// Of queues or users with equal shares, the one with less recent use is first, and then the one that has gone longer unserved.
func (a *Account) Key(u *Usage, app *Account) index.Key {
	o := a.Parent.Ordering
	if a.Kind == QueueAccount {
		return a.queueKey(o, u, app)
	}
	switch o {
	case queues.ByAge:
		if a.Kind == UserAccount && a.Guaranteed && u.Used.Share(&a.Guarantee) >= 1 {
			return index.Key{atGuarantee, 0, a.share(u), a.recentShare(), a.turn}
		}
		return index.Key{belowGuarantee, 0, app.App.rank(), app.serial, a.serial}
	case queues.ByAppShare:
		return index.Key{belowGuarantee, app.App.rank(), app.taskShare(), app.turn, app.serial}
	case queues.ByPriorityShare:
		return index.Key{belowGuarantee, app.App.rank(), a.share(u), a.recentShare(), a.turn}
	case queues.ByRecentUse:
		return index.Key{belowGuarantee, 0, a.recentShare(), a.share(u), a.turn}
	default:
		return index.Key{belowGuarantee, 0, a.share(u), a.recentShare(), a.turn}
	}
}

func (a *Account) queueKey(o queues.Ordering, u *Usage, app *Account) index.Key {
	tier, load := int64(atGuarantee), 0.0
	guaranteed := a.Guaranteed && a.asksOfItsGuarantee()
	if guaranteed {
		load = u.Used.Share(&a.Guarantee)
		if load < 1 {
			tier = belowGuarantee
		}
	}
	rank := ^int64(a.Priority)
	switch {
	case o == queues.ByAge:
		return index.Key{tier, rank, app.App.rank(), app.serial, a.serial}
	case tier == belowGuarantee || o == queues.ByGuarantee && guaranteed:
		return index.Key{tier, rank, sortable(load), sortable(a.recentUseOf(&a.Guarantee)), a.turn}
	case o == queues.ByGuarantee || a.Weight == 0:
		tier = idleRoomOnly
	}
	if o == queues.ByRecentUse {
		return index.Key{tier, rank, a.recentShare(), a.share(u), a.turn}
	}
	return index.Key{tier, rank, a.share(u), a.recentShare(), a.turn}
}

// RecentUseDecides reports whether that is what sets the account's key apart from a sibling's.
func (a *Account) RecentUseDecides(own, other *index.Key) bool {
	o, word := a.Parent.Ordering, 3
	switch {
	case o == queues.ByAppShare || o == queues.ByAge && (a.Kind != UserAccount || own[0] == belowGuarantee):
		return false
	case o == queues.ByRecentUse && (a.Kind == UserAccount || own[0] != belowGuarantee):
		word = 2
	}
	return slices.Equal(own[:word], other[:word]) && own[word] != other[word]
}

// asksOfItsGuarantee reports whether the queue's next grant would count towards its guarantee. If one
// of GPUs alone put a queue first for other work, which never fills it, that work would starve all the rest.
func (a *Account) asksOfItsGuarantee() bool {
	if a.Guarantee[resource.MemoryDim]+a.Guarantee[resource.VcoresDim] > 0 {
		return true
	}
	next := a.First(ReadyBits | BlockedBit)
	return next != nil && next.Size.Share(&a.Guarantee) > 0
}

// NextSiblingIsOwed reports whether the queue that follows this one in line is below a stated guarantee.
func (a *Account) NextSiblingIsOwed() bool {
	next := a.item.Next(index.Ascending, index.Any)
	return next != nil && next.Value.Stated && next.Key()[0] == belowGuarantee
}

// share returns the dominant share of the partition, divided by the account's weight.
func (a *Account) share(u *Usage) int64 { return a.weighted(u.Used.Share(&a.Partition.Root.Ceiling)) }

// recentShare is the same for its recent use.
func (a *Account) recentShare() int64 { return a.weighted(a.recentUseOf(&a.Partition.Root.Ceiling)) }

func (a *Account) recentUseOf(whole *vector) float64 {
	if a.recent == nil {
		return 0
	}
	return a.recent.sum.share(whole)
}

func (a *Account) weighted(share float64) int64 {
	if a.Weight != 1 && a.Weight != 0 {
		share /= a.Weight
	}
	return sortable(share)
}

// taskShare leaves out an application's master, or one with a large master would always be behind newcomers.
func (a *Account) taskShare() int64 {
	tasks := a.Used
	if a.MasterCount > 0 {
		tasks.Sub(&a.Masters)
	}
	return sortable(tasks.Share(&a.Partition.Root.Ceiling))
}

// sortable converts a number that is not negative to an integer that sorts the same way.
func sortable(f float64) int64 { return int64(math.Float64bits(f)) }

// rank sorts higher priorities first.
func (a *App) rank() int64 { return ^int64(a.priority) }

// Key puts a master first, then higher priorities. Classes of one priority take turns.
func (c *Class) Key() index.Key {
	tier := int64(1)
	if c.Master {
		tier = 0
	}
	return index.Key{tier, ^int64(c.Priority), c.turn, c.Serial}
}

// CompareAge orders applications by priority, then age.
func CompareAge(a, b *App) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Serial, b.Serial))
}
