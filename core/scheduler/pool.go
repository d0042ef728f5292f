package scheduler

import (
	"iter"
	"math"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

// pool is one partition: its nodes, and all that competes for them.
type pool struct {
	name      string
	number    int
	root      *account
	scheduler *Scheduler

	nodes []*Node
	// open indexes the open nodes by available room. Those with custom resources are
	// kept apart, so that work that needs none goes there last.
	open    [2]index.Shelves[*Node]
	present vector // on all nodes, open or not
	total   vector // what entitlements are shares of
	// drained is the part of total that closed nodes have given up since they were last counted.
	drained vector
	free    vector // on open nodes
	// largest is, in each resource, the most that any node has. Zero means not yet known.
	largest vector

	// sources are the pools whose nodes this one's tasks may use: itself, then any that lend to it.
	sources  []*pool
	borrower *pool

	shapes      shapes
	freed       []*Node // have gained room since the classes that wait were last looked at
	roomWait    waitlist
	backlog     backlog
	masterWait  waitlist
	masterFull  []*account // have masters that wait for the master share
	masterHosts []*Node

	reservations []*reservation
	due          []*reservation // worth trying again
	reserving    int            // ordinary reservations that hold nodes
	reserveWait  waitlist       // classes that found nothing to reserve
	gangIsNext   bool           // a gang waits for other reservations to end, so no more are made

	hasGuarantees bool // some queue states one
	outdated      bool // entitlements must be worked out again
	unsorted      bool // they have been, so every account must be ordered again
}

// pool returns the pool of a partition, making it if need be.
func (s *Scheduler) pool(partition string) *pool {
	if p := s.findPool(partition); p != nil {
		return p
	}
	p := &pool{name: partition, number: len(s.pools), scheduler: s, outdated: true}
	p.sources = []*pool{p}
	s.pools = append(s.pools, p)
	for q := range s.root.all {
		q.openAccount(p)
	}
	p.root = s.root.accounts[p.number]
	return p
}

func (s *Scheduler) findPool(partition string) *pool {
	for _, p := range s.pools {
		if p.name == partition {
			return p
		}
	}
	return nil
}

// line returns the pool's accounts, in order.
func (p *pool) line() *account { return p.root.tidy() }

// resized notes that the pool's total has changed.
func (p *pool) resized() {
	p.outdated = true
	if p.borrower != nil {
		p.borrower.outdated = true
	}
}

func freeIn(pools []*pool) (free vector) {
	for _, p := range pools {
		free.Add(&p.free)
	}
	return free
}

func (p *pool) largestNode() *vector {
	if p.largest == (vector{}) {
		for _, n := range p.nodes {
			p.largest.RaiseTo(&n.capacity)
		}
	}
	return &p.largest
}

// plainBit is offered by every open node, and wanted by every size that has no custom resource.
const plainBit = 1

// customMask has plainBit, and a bit for each custom resource in v.
func customMask(v *vector) uint64 {
	mask := uint64(plainBit)
	for d := resource.GPUDim; d < resource.Dimensions; d++ {
		if v[d] > 0 {
			mask |= 1 << d
		}
	}
	return mask
}

// offerOf has the index sort nodes by GPUs, then cores, then memory. A search for cores and memory
// then never enters a subtree in vain, however fragmented the cluster is.
func offerOf(v *vector) index.Offer {
	of := func(d int) int32 { return int32(min(v[d], math.MaxInt32)) }
	return index.Offer{Mask: customMask(v), Amounts: index.Amounts{A: of(resource.MemoryDim), B: of(resource.VcoresDim), C: of(resource.GPUDim)}}
}

// wantFor returns what to search the index for. A node that it finds may still lack a custom resource.
func wantFor(size *vector) index.Offer {
	want := offerOf(size)
	if want.Mask != plainBit {
		want.Mask &^= plainBit
	}
	return want
}

func (c *class) needsCustom() bool { return c.want.Mask != plainBit }

// search yields the open nodes that the class could use and that offer what is wanted,
// the fullest first if the direction is ascending.
func (c *class) search(d index.Direction, want index.Offer) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, p := range c.sources() {
			shelves := p.open[:]
			if c.needsCustom() {
				shelves = shelves[1:]
			}
			for i := range shelves {
				for it := shelves[i].First(d, want); it != nil; it = it.Next(d, want) {
					if !yield(it.Value) {
						return
					}
				}
			}
		}
	}
}

// sources returns the pools whose nodes the class may use. Masters never borrow.
func (c *class) sources() []*pool {
	if c.master {
		return c.pool.sources[:1]
	}
	return c.pool.sources
}

func (s *Scheduler) allNodes(yield func(*Node) bool) {
	for _, p := range s.pools {
		for _, n := range p.nodes {
			if !yield(n) {
				return
			}
		}
	}
}
