package scheduler

import (
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler/index"
)

type vector = resource.Vector

// Scheduler holds all that placement depends on. It is not safe for concurrent use.
type Scheduler struct {
	cfg   *config.Config
	names resource.Names
	now   record.Time
	// serial numbers things as they appear or are served. Every tie breaks by it.
	serial int64

	root   *queue
	queues map[string]*queue // by path
	pools  []*pool           // the default partition first
	nodes  map[string]*Node
	racks  map[string]*rack
	apps   map[*App]struct{}
	tags   map[string]*tagCount // over all applications

	held      heldApps
	relaxing  index.Tree[*class]   // parked classes, by when their locality delay ends
	nearby    map[string]*waitlist // classes that wait for a node or rack, by its name
	resizing  []*Allocation
	mayResize bool
	turnover  turnover
	preemptor preemptor
	deadlocks deadlocks
	offers    lookout // for classes that outrank a reservation
	// nextReview is when a reservation's progress may next be due for review; 0 if never.
	nextReview record.Time

	round      Round
	passedOver int           // nodes, by this pool in this round
	booked     []*Allocation // scratch for one grant
	keyText    []byte        // scratch for one ask
	options    []option      // scratch for one reservation
}

// New returns a scheduler with no nodes and no applications.
func New(cfg *config.Config) (*Scheduler, error) {
	s := &Scheduler{
		cfg:    cfg,
		names:  resource.NewNames(),
		queues: map[string]*queue{},
		nodes:  map[string]*Node{},
		racks:  map[string]*rack{},
		apps:   map[*App]struct{}{},
		tags:   map[string]*tagCount{},
		nearby: map[string]*waitlist{},
	}
	s.held.lineOf = map[heldKind]*heldLine{}
	s.deadlocks.masters = map[*Allocation]struct{}{}
	s.root = s.attach(newQueue(nil, config.RootQueue, &cfg.Root))
	s.pool("")
	if err := s.Configure(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Advance tells the scheduler the time. It never goes back.
func (s *Scheduler) Advance(now record.Time) { s.now = max(s.now, now) }

func (s *Scheduler) nextSerial() int64 {
	s.serial++
	return s.serial
}
