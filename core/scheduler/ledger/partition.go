package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/nodes"
	"github.com/bobbin-cluster/bobbin/core/scheduler/queues"
)

// Partition is a set of nodes, and all that competes for them.
type Partition struct {
	Name   string
	Number int // its place in Ledger.Partitions
	Root   *Account
	Nodes  nodes.Pool[*Node]
	// Sources are the partitions whose nodes this one's tasks may use: itself, then any that lend to it.
	Sources      []*Partition
	Borrower     *Partition
	Reservations []*Reservation

	HasGuarantees bool // some queue states one
	outdated      bool // entitlements must be worked out again
	Unsorted      bool // they have been, so every account must be ordered again
	accounts      map[*queues.Queue]*Account
	ledger        *Ledger
}

// Partition returns a partition, making it if need be.
func (l *Ledger) Partition(name string) *Partition {
	if p := l.FindPartition(name); p != nil {
		return p
	}
	p := &Partition{Name: name, Number: len(l.Partitions), outdated: true, accounts: map[*queues.Queue]*Account{}, ledger: l}
	p.Sources, p.Root, l.Partitions = []*Partition{p}, p.AccountOf(l.Queues.Root), append(l.Partitions, p)
	return p
}

// FindPartition returns a partition, or nil.
func (l *Ledger) FindPartition(name string) *Partition {
	if i := slices.IndexFunc(l.Partitions, func(p *Partition) bool { return p.Name == name }); i >= 0 {
		return l.Partitions[i]
	}
	return nil
}

// FreeIn adds up the free room of some partitions.
func FreeIn(partitions []*Partition) (free resource.Vector) {
	for _, p := range partitions {
		free.Add(&p.Nodes.Free)
	}
	return free
}

// AccountOf returns a queue's account. That of a detached queue is detached too, with what it would be entitled to.
func (p *Partition) AccountOf(q *queues.Queue) *Account {
	if a := p.accounts[q]; a != nil {
		return a
	}
	a := &Account{Kind: QueueAccount, serial: q.Serial, turn: q.Serial, Partition: p, Queue: q, Entitlement: new(queues.Entitlement)}
	a.item.Value = a
	if q.Parent != nil {
		a.Parent = p.AccountOf(q.Parent)
	}
	a.recall("")
	if p.ledger.Queues.Has(q) {
		p.accounts[q] = a
		a.attachRecent()
		return a
	}
	p.Entitle()
	siblings := p.divider().Children(a.Parent.Entitlement, append(slices.Clip(q.Parent.Children), q))
	a.entitle(siblings[len(siblings)-1])
	a.serial, a.turn = p.ledger.serial+1, p.ledger.serial+1
	return a
}

// UserAccount returns a user's account in a queue. For one who has no application there, it is detached.
func (p *Partition) UserAccount(q *queues.Queue, name string) *Account {
	leaf := p.AccountOf(q)
	if user := leaf.Users[name]; user != nil {
		return user
	}
	user := &Account{Kind: UserAccount, Parent: leaf, Partition: p, Queue: q, serial: p.ledger.serial + 1}
	user.item.Value = user
	user.entitle(p.divider().User(q, leaf.Entitlement, p.ledger.Config.Users[name]))
	user.recall(name)
	return user
}

func (p *Partition) divider() queues.Divider {
	return queues.Divider{Partition: p.Name, Names: p.ledger.Names}
}

// Outdate has all entitlements worked out again before they are next used.
func (l *Ledger) Outdate() {
	for _, p := range l.Partitions {
		p.outdated = true
	}
}

// resized notes that the partition's total has changed.
func (p *Partition) resized() {
	p.outdated = true
	if p.Borrower != nil {
		p.Borrower.outdated = true
	}
}

// Entitle brings the entitlements up to date. That decides nothing, so a read may call it.
func (p *Partition) Entitle() {
	if !p.outdated {
		return
	}
	p.outdated, p.Unsorted, p.HasGuarantees = false, true, false
	maps.DeleteFunc(p.accounts, func(q *queues.Queue, _ *Account) bool { return !p.ledger.Queues.Has(q) })
	var reach vector
	for _, source := range p.Sources {
		reach.Add(&source.Nodes.Total)
	}
	p.Root.entitle(p.divider().Root(p.Root.Queue, p.Nodes.Total, reach))
	p.entitleBelow(p.Root)
}

func (p *Partition) entitleBelow(parent *Account) {
	for i, e := range p.divider().Children(parent.Entitlement, parent.Queue.Children) {
		a := p.AccountOf(parent.Queue.Children[i])
		a.entitle(e)
		p.HasGuarantees = p.HasGuarantees || e.Stated
		p.entitleBelow(a)
	}
	for name, user := range parent.Users {
		user.entitle(p.divider().User(parent.Queue, parent.Entitlement, p.ledger.Config.Users[name]))
	}
}

// ShareFairly works out the fair share of every queue and user. Only those that have or want something get one.
func (p *Partition) ShareFairly() {
	p.Entitle()
	p.Root.FairShare = p.Root.Steady
	p.shareBelow(p.Line())
}

func (p *Partition) shareBelow(parent *Account) {
	var children []*Account
	for _, q := range parent.Queue.Children {
		children = append(children, p.AccountOf(q))
	}
	users := slices.SortedFunc(maps.Values(parent.Users), func(a, b *Account) int { return cmp.Compare(a.serial, b.serial) })
	var busy []*queues.Entitlement
	for _, a := range slices.Concat(children, users) {
		a.FairShare = vector{}
		if a.Mask() != 0 || a.TaskCount+a.MasterCount > 0 {
			busy = append(busy, a.Entitlement)
		}
	}
	p.divider().ShareFairly(parent.Entitlement, busy)
	for _, a := range children {
		p.shareBelow(a)
	}
}
