package agent

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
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
	root     workspace.Root
	health   health
	beats    beats

	link     *supervisor.Conn
	linkDone chan struct{}
	request  supervisor.Request // what the supervisor is about to be told
	// crashed refuses the first starts after a crash of the machine, since they may have run already.
	crashed bool

	containers map[string]*container
	starting   int    // containers that the supervisor has yet to say anything of
	executable string // as every account can run it, once that is needed
	caFile     string
	spares     []workspace.Dirs
	spareTimer *time.Timer

	ctx                           context.Context
	cancel                        context.CancelFunc
	events                        chan func()
	workers                       sync.WaitGroup
	staging, collecting, removing chan struct{} // each bounds work on files
	leaving                       bool
	err                           error // ends the agent
}

func newNode(config Config) *node {
	const eventBuffer = 256
	n := &node{
		config: config, containers: map[string]*container{}, events: make(chan func(), eventBuffer),
		staging: make(chan struct{}, maxTransfers), collecting: make(chan struct{}, maxTransfers), removing: make(chan struct{}, maxTransfers),
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.health.node = n
	n.beats = beats{node: n, unreported: map[string]bool{}, hold: time.NewTimer(0)}
	return n
}

// post hands an event to the node's goroutine.
func (n *node) post(event func()) {
	select {
	case n.events <- event:
	case <-n.ctx.Done():
	}
}

// inTurn does work once one of the slots is free. Work that takes long, as on a hung mount, goes on without its slot.
func inTurn(ctx context.Context, slots chan struct{}, work func() error) error {
	const longestTurn = 5 * time.Second
	select {
	case slots <- struct{}{}:
		release := sync.OnceFunc(func() { <-slots })
		defer release()
		defer time.AfterFunc(longestTurn, release).Stop()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *node) run(endings <-chan ending) error {
	n.workers.Go(n.health.watch)
	for n.err == nil {
		n.flush()
		n.beats.send()
		select {
		case event := <-n.events:
			n.handle(event)
		case <-n.beats.hold.C:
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

func (n *node) flush() {
	if r := n.request; r.Cursor != 0 || len(r.Start)+len(r.Resize)+len(r.Stop)+len(r.Forget) > 0 {
		n.link.Send(r)
		n.request = supervisor.Request{}
	}
}

// connect finds or starts the supervisor. Only then is it certain that no earlier one will remove the directories.
func (n *node) connect(ctx context.Context) (err error) {
	c := &n.config
	link, err := supervisor.Connect(ctx, c.DataDir, c.Executable, supervisor.Options{Ephemeral: c.Ephemeral, NoCgroups: c.NoCgroups})
	if err != nil {
		return err
	}
	done := make(chan struct{})
	n.link, n.linkDone, n.crashed = link, done, n.crashed || link.Crashed
	go func() {
		defer close(done)
		n.listen(link)
	}()
	root, err := workspace.Open(filepath.Join(c.DataDir, workDir), c.WorkDir, n.accounts.Switches())
	if err != nil {
		return err
	}
	n.root, n.executable, n.caFile = root, "", ""
	n.health.dirs = []string{c.DataDir, root.Path}
	link.Send(supervisor.Request{Scratch: root.Path})
	return nil
}

func (n *node) listen(link *supervisor.Conn) {
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	for {
		update, err := link.Receive()
		if err != nil {
			link.Close()
			n.post(n.replaceSupervisor)
			return
		}
		if len(update.Changed) > 0 {
			n.post(func() { n.update(update.Changed) })
		}
		if len(update.Output) > 0 {
			// As an event, it waits until the node is registered.
			n.post(func() { n.workers.Go(func() { n.forward(ctx, link, update.Output) }) })
		}
	}
}

func (n *node) replaceSupervisor() {
	if n.leaving {
		return
	}
	n.config.Log.Error("the supervisor has ended, so its containers are lost")
	n.request = supervisor.Request{Cursor: n.request.Cursor} // the rest was about the dead one's containers
	if n.err = n.connect(n.ctx); n.err == nil {
		n.adopt()
	}
}

// adopt brings the node into line with what a supervisor says that it has.
func (n *node) adopt() {
	listed := map[string]bool{}
	for _, status := range n.link.Containers {
		id := status.Report.ID
		if listed[id] = true; n.containers[id] == nil {
			n.track(id).phase = supervised
		}
	}
	for id, c := range n.containers {
		if c.phase == supervised && !listed[id] {
			n.complete(c, supervisor.Ended(id, api.ContainerReportCauseLOST, "the node's supervisor ended before it started"))
		}
	}
	n.update(n.link.Containers)
	if err := n.root.Sweep(func(id string) bool { return n.containers[id] != nil }); err != nil {
		n.config.Log.Warn("cannot remove what earlier containers left", "error", err)
	}
}

func (n *node) close(how ending) {
	if how == stopContainers {
		n.leave()
	}
	if n.link != nil {
		n.flush()
	}
	n.dropSpares()
	n.cancel()
	n.workers.Wait()
	if n.link != nil {
		n.link.Send(supervisor.Request{Quit: how == stopContainers})
		n.link.Leave()
		select {
		case <-n.linkDone:
		case <-time.After(supervisorFarewell):
			n.config.Log.Warn("the supervisor is still waiting for processes to die")
		}
		n.link.Close()
	}
	if n.server != nil {
		n.server.close()
	}
}

// leave stops every container, and reports them all with the node's departure, so that none is replaced here.
func (n *node) leave() {
	n.leaving = true
	n.beats.abandon()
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
	n.beats.sendLast()
	clear(n.containers)
}
