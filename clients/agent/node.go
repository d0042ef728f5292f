package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/errand"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/heartbeat"
)

const (
	// maxTransfers bounds the containers whose files are staged, collected or removed at one time.
	maxTransfers = 8
	// farewell is how long an ending agent waits for the server, and for the supervisor to clean up.
	farewell           = 2 * time.Second
	supervisorFarewell = 10 * time.Second
)

// node is the agent's state. One goroutine owns it. Whatever is slow runs beside it, and
// comes back as a function on the events channel.
type node struct {
	config   Config
	server   *server
	accounts *account.Directory
	cache    *workspace.Cache
	shared   *workspace.Shared
	errands  *errand.Pool
	images   images
	cards    cards
	site     *site
	disk     diskWork
	health   health
	beats    *heartbeat.Sender

	link     *link // to the supervisor that starts containers
	retiring []*link
	holds    int                // the request waits until there are none
	request  supervisor.Request // what the supervisor is about to be told
	// crashed refuses the first starts after a crash of the machine, since they may have run already.
	crashed bool

	containers map[string]*container
	starting   int // containers that the supervisor has yet to say anything of
	spares     []workspace.Dirs
	spareTimer *time.Timer

	ctx                          context.Context
	cancel                       context.CancelFunc
	events                       chan func()
	workers                      sync.WaitGroup
	staging, viewing, collecting turns
	removing                     chan struct{} // bounds the removal of directories
	leaving                      bool
	err                          error // ends the agent
}

func newNode(config Config) *node {
	const eventBuffer = 256
	n := &node{
		config: config, containers: map[string]*container{}, events: make(chan func(), eventBuffer),
		staging: newTurns(transferTurn), viewing: newTurns(viewTurn), collecting: newTurns(transferTurn), removing: make(chan struct{}, maxTransfers),
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.health.node, n.shared = n, workspace.NewShared(config.CacheMiB*contain.MiB)
	n.beats, n.errands = n.newHeartbeats(), errand.NewPool(n.ctx, supervisor.Subcommand)
	return n
}

// post hands an event to the node's goroutine.
func (n *node) post(event func()) {
	select {
	case n.events <- event:
	case <-n.ctx.Done():
	}
}

func (n *node) run(endings <-chan ending) error {
	n.workers.Go(n.health.watch)
	for n.err == nil {
		n.flush()
		n.beats.Send(n.health.current, n.starting > 0)
		select {
		case event := <-n.events:
			n.handle(event)
		case how := <-endings:
			n.close(how)
			return nil
		}
	}
	n.close(leaveContainers)
	return n.err
}

// handle takes all the events that are waiting, so that what follows from them is batched.
func (n *node) handle(first func()) {
	first()
	for range len(n.events) {
		(<-n.events)()
	}
}

func (n *node) close(how ending) {
	if how == stopContainers {
		n.leave()
	}
	n.flush()
	n.dropSpares()
	n.cancel()
	if !closesWithin(inBackground(n.workers.Wait), hangTime) {
		n.config.Log.Warn("ending without waiting for work on the disk")
	}
	n.disconnect(how == stopContainers)
	if n.server != nil {
		n.server.close()
	}
}

// leave stops every container, and reports them all with the node's departure, so that none is replaced here.
func (n *node) leave() {
	n.leaving = true
	n.beats.Stop()
	for id := range n.containers {
		n.stop(id)
	}
	active := func(c *container) bool { return c.phase != completed }
	deadline := time.After(n.config.StopGrace + farewell)
	for expired := false; !expired && slices.ContainsFunc(slices.Collect(maps.Values(n.containers)), active); {
		n.flush()
		select {
		case event := <-n.events:
			n.handle(event)
		case <-deadline:
			expired = true
		}
	}
	n.sendLastHeartbeat()
	clear(n.containers)
}
