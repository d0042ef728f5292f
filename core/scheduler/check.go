package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/resource"
)

// Check recounts every total from the allocations, asks and reservations, and reports those that differ.
// It takes time in proportion to the whole cluster.
func (s *Scheduler) Check() error {
	k := &checker{ledgers: map[*account]*ledger{}, tags: map[*tagCount]*tagCount{}}
	for _, p := range s.pools {
		k.pool(p)
	}
	counts := map[*queue]appCount{}
	for a := range s.apps {
		k.app(a)
		for q := range a.queue.upwards {
			counts[q] = appCount{counts[q].live + 1, counts[q].running + a.runningCount()}
		}
	}
	for _, tag := range s.tags {
		k.tag(tag)
	}
	for q := range s.root.all {
		equal(k, q.path, "applications", q.apps, counts[q])
		for _, a := range q.accounts {
			k.account(q.path, a)
			for name, user := range a.users {
				k.account(q.path+" user "+name, user)
			}
		}
	}
	return errors.Join(k.faults...)
}

type ledger struct {
	used, masters, leaving, won, held, promised vector
	taskCount, masterCount                      int
}

type checker struct {
	ledgers map[*account]*ledger
	tags    map[*tagCount]*tagCount
	faults  []error
}

func equal[T comparable](k *checker, owner, what string, kept, counted T) {
	if kept != counted {
		k.faults = append(k.faults, fmt.Errorf("%s: %s is kept as %v but adds up to %v", owner, what, kept, counted))
	}
}

func (k *checker) ledger(a *account) *ledger {
	if k.ledgers[a] == nil {
		k.ledgers[a] = new(ledger)
	}
	return k.ledgers[a]
}

func (l *ledger) add(al *Allocation) {
	l.used.Add(al.size)
	if al.won {
		l.won.Add(al.size)
	}
	if al.leaving {
		l.leaving.Add(al.size)
	}
	if al.class.master {
		l.masters.Add(al.size)
		l.masterCount++
	} else {
		l.taskCount++
	}
}

func (k *checker) pool(p *pool) {
	p.line()
	var size, free vector
	for _, n := range p.nodes {
		k.node(n)
		own := n.size()
		size.Add(&own)
		free.Add(&n.free)
	}
	size.Add(&p.drained)
	equal(k, "partition "+p.name, "total", p.total, size)
	equal(k, "partition "+p.name, "free room", p.free, free)
	reserving := 0
	for _, r := range p.reservations {
		c := r.class
		equal(k, c.app.id.String(), "its reservation", c.reservation == r && r.count > 0 && r.count <= c.waiting, true)
		for a := c.account.parent; a != nil; a = a.parent {
			if r.isChargedTo(a) {
				k.ledger(a).held.AddTimes(&c.size, r.count)
			}
			if r.forced {
				k.ledger(a).promised.AddTimes(&c.size, r.count)
			}
		}
		if !r.forced && r.claimOn == nil {
			reserving++
		}
	}
	equal(k, "partition "+p.name, "reservations", p.reserving, reserving)
}

func (k *checker) node(n *Node) {
	var sum ledger
	timed, warned, onCard := 0, 0, map[string]int64{}
	for _, al := range n.running {
		sum.add(al)
		for a := al.class.account; a != nil; a = a.parent {
			k.ledger(a).add(al)
		}
		for _, id := range al.gpus {
			onCard[id] += perCard(al.size)
		}
		for _, tag := range al.class.tags {
			k.countTag(tag, n)
			k.countTag(tag.all, n)
		}
		timed += int(min(al.endsAt, 1))
		warned += int(min(al.deadline, 1))
	}
	equal(k, n.name, "use", [...]vector{n.used, n.masters, n.leaving}, [...]vector{sum.used, sum.masters, sum.leaving})
	equal(k, n.name, "timed and warned containers", [...]int{n.timed, int(n.warned)}, [...]int{timed, warned})
	for _, c := range n.cards {
		equal(k, n.name, "GPU "+c.id, c.used, min(onCard[c.id], resource.Unit))
	}
	available := n.free
	for _, h := range n.holds {
		available = available.Beyond(&h.room)
		equal(k, n.name, "a hold", h.reservation.class.reservation == h.reservation && slices.Contains(h.reservation.holds, h), true)
	}
	equal(k, n.name, "available room", n.available, available)
}

func (k *checker) countTag(tag *tagCount, n *Node) {
	if k.tags[tag] == nil {
		k.tags[tag] = newTagCount(nil)
	}
	counted := k.tags[tag]
	counted.total++
	counted.onNode[n]++
	counted.inRack[n.rack]++
}

func (k *checker) tag(tag *tagCount) {
	counted := k.tags[tag]
	if counted == nil {
		counted = new(tagCount)
	}
	equal(k, "a tag", "its count", tag.total == counted.total && maps.Equal(tag.onNode, counted.onNode) && maps.Equal(tag.inRack, counted.inRack), true)
}

func (k *checker) app(a *App) {
	name := a.id.String()
	for _, account := range a.accounts {
		k.account(name, account)
	}
	for _, tag := range a.tags {
		k.tag(tag)
	}
	for _, c := range a.waitingClasses() {
		waiting := 0
		for ask := c.first; ask != nil; ask = ask.next {
			waiting += ask.waiting
		}
		equal(k, name, "waiting containers", c.waiting, waiting)
	}
}

func (k *checker) account(name string, a *account) {
	equal(k, name, "use", ledger{a.used, a.masters, a.leaving, a.won, a.held, a.promised, a.taskCount, a.masterCount}, *k.ledger(a))
	if a.parent == nil || a.pool.outdated || a.pool.unsorted {
		return
	}
	equal(k, name, "what waits", a.item.Mask(), a.mask())
	if a.mask() != 0 {
		equal(k, name, "its place in line", *a.item.Key(), a.key(a.nextApp()))
	}
}
