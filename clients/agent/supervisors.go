package agent

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/quota"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

var errOtherVersion = errors.New("the bobbin executable is no longer of this agent's version: start the agent again")

// link is the connection to a supervisor.
//
// A supervisor outlives upgrades, and one of another version would drop what it does not know of a launch. So
// only one of this version starts containers. Any other is retiring: it sees its own to their end, and is then dismissed.
type link struct {
	*supervisor.Conn
	done      chan struct{} // closed once it has hung up
	adopted   bool          // the node knows of its containers
	dismissed bool
}

func (n *node) links() []*link {
	if n.link == nil {
		return n.retiring
	}
	return append(slices.Clip(n.retiring), n.link)
}

// dial finds or starts the supervisor of a home.
func (n *node) dial(ctx context.Context, home string) (*link, error) {
	c := &n.config
	conn, err := supervisor.Connect(ctx, home, c.Executable, supervisor.Options{Ephemeral: c.Ephemeral, NoCgroups: c.NoCgroups})
	if err != nil {
		return nil, err
	}
	return &link{Conn: conn, done: make(chan struct{})}, nil
}

// connect finds every supervisor, and starts one if none is of this version.
// Only then is it certain that no earlier one will remove the directories.
func (n *node) connect(ctx context.Context) error {
	homes, err := supervisor.Homes(n.config.DataDir)
	if err != nil {
		return err
	}
	for _, home := range homes {
		if err := n.join(ctx, home); err != nil {
			return err
		}
	}
	if n.link == nil {
		home, err := supervisor.NewHome(n.config.DataDir)
		if err == nil {
			err = n.join(ctx, home)
		}
		if err != nil {
			return err
		}
	}
	if n.link == nil {
		return errOtherVersion
	}
	if n.link.WhyShared != "" && n.accounts.Switches() {
		n.config.Log.Warn("containers share the host's /dev/shm, and can see each other's commands", "cause", n.link.WhyShared)
	}
	var kept []string
	for _, l := range n.links() {
		n.link.Cursor = max(n.link.Cursor, l.Cursor)
		for _, status := range l.Containers {
			kept = append(kept, status.Report.ID)
		}
	}
	if n.site, err = n.openSite(); err != nil {
		return err
	}
	if err := n.site.root.Sweep(kept); err != nil {
		n.config.Log.Warn("cannot remove what earlier containers left", "error", err)
	}
	n.brief()
	n.flush()
	return nil
}

func (n *node) join(ctx context.Context, home string) error {
	l, err := n.dial(ctx, home)
	if err != nil {
		return err
	}
	if n.link == nil && l.Version == supervisor.Version {
		n.link = l
	} else {
		n.config.Log.Info("an earlier supervisor finishes its containers, and gets no new ones", "containers", len(l.Containers))
		n.retiring = append(n.retiring, l)
		l.Retire()
	}
	n.crashed = n.crashed || l.Crashed
	go n.listen(l)
	return nil
}

func (n *node) openSite() (*site, error) {
	root, err := workspace.Open(filepath.Join(n.config.DataDir, workDir), n.config.WorkDir, n.accounts.Switches())
	return &site{root: root}, err
}

// brief tells the supervisor of the containers' directories. They are its to remove once no other uses them.
func (n *node) brief() {
	c := &n.config
	if !c.Ephemeral { // its one user has the machine's disk as any of their programs does
		n.request.Disk = &quota.Policy{Root: n.site.root.Path, UserBytes: c.UserDiskMiB * contain.MiB, MinFreeBytes: c.MinFreeDiskMiB * contain.MiB}
	}
	if len(n.retiring) == 0 {
		n.request.Scratch = n.site.root.Path
	}
}

func (n *node) listen(l *link) {
	defer close(l.done)
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	for {
		update, err := l.Receive()
		if err != nil {
			l.Close()
			n.post(func() { n.hungUp(l) })
			return
		}
		if len(update.Changed) > 0 {
			n.post(func() { n.together(func() { n.update(update.Changed) }) })
		}
		if len(update.Output) > 0 {
			// As an event, it waits until the node is registered.
			n.post(func() { n.workers.Go(func() { n.forward(ctx, l.Conn, update.Output) }) })
		}
	}
}

// flush sends the request, unless the last is still on its way to a supervisor that waits for its disk.
func (n *node) flush() {
	if n.holds > 0 || n.request.IsEmpty() && !slices.ContainsFunc(n.retiring, n.canDismiss) {
		return
	}
	n.holds++
	n.onDisk(n.takeRequest(false), func() { n.holds-- })
}

// takeRequest returns the work of sending it. Every supervisor hears of every container, and ignores those that are not its own.
func (n *node) takeRequest(quit bool) (send func()) {
	r := n.request
	r.Quit, n.request = quit, supervisor.Request{}
	for i, task := range r.Start {
		if c := n.containers[task.ID]; c != nil {
			c.link, r.Start[i].Deadline = n.link, c.deadline
		}
	}
	requests := map[*link]supervisor.Request{}
	for _, l := range n.retiring {
		l.dismissed = l.dismissed || n.canDismiss(l)
		requests[l] = supervisor.Request{Resize: r.Resize, Deadlines: r.Deadlines, Stop: r.Stop, Forget: r.Forget, Quit: quit || l.dismissed}
	}
	if n.link != nil {
		requests[n.link] = r
	}
	return func() {
		for l, request := range requests {
			l.Send(request)
		}
	}
}

func (n *node) canDismiss(l *link) bool {
	remains := func(status supervisor.Status) bool { return n.containers[status.Report.ID] != nil }
	return l.adopted && !l.dismissed && !slices.ContainsFunc(l.Containers, remains)
}

func (n *node) hungUp(l *link) {
	switch {
	case n.leaving:
	case l.dismissed:
		n.retiring = slices.DeleteFunc(slices.Clone(n.retiring), func(other *link) bool { return other == l })
		n.brief()
		n.onDisk(func() { _ = supervisor.RemoveHome(n.config.DataDir, l.Home) }, func() {}) // the next agent tries again
	default:
		n.config.Log.Error("the supervisor has ended, so its containers are lost")
		n.replace(l)
	}
}

// replace starts a supervisor in a dead one's home, where it accounts for that one's containers.
func (n *node) replace(dead *link) {
	var l *link
	var place *site
	var err error
	n.holds++
	n.onDisk(func() {
		if l, err = n.dial(n.ctx, dead.Home); err == nil {
			if place, err = n.openSite(); err != nil {
				l.Close()
			}
		}
	}, func() {
		n.holds--
		if err == nil && dead == n.link && l.Version != supervisor.Version {
			l.Close()
			err = errOtherVersion
		}
		if err != nil {
			n.err = err
			return
		}
		if n.site, n.crashed = place, n.crashed || l.Crashed; dead == n.link {
			n.link = l
		} else {
			n.retiring[slices.Index(n.retiring, dead)] = l
		}
		go n.listen(l)
		n.brief()
		n.adoptFrom(l)
		for id, c := range n.containers {
			if c.phase == supervised && c.link == dead {
				n.complete(c, supervisor.Ended(id, api.ContainerReportCauseLOST, "the node's supervisor ended before it started"))
			}
		}
	})
}

func (n *node) adoptFrom(l *link) {
	for _, status := range l.Containers {
		id := status.Report.ID
		if n.containers[id] == nil {
			n.track(id).phase = supervised
			n.request.Forget = slices.DeleteFunc(n.request.Forget, func(other string) bool { return other == id }) // it is reported anew
		}
		n.containers[id].link = l
	}
	l.adopted = true
	n.update(l.Containers)
}

// disconnect leaves the supervisors, and gives those that end the time to clean up.
func (n *node) disconnect(quit bool) {
	links := n.links()
	send := n.takeRequest(quit)
	done := inBackground(func() {
		send()
		for _, l := range links {
			l.Leave()
			<-l.done
		}
	})
	if !closesWithin(done, supervisorFarewell) {
		n.config.Log.Warn("the supervisor is still waiting for processes to die")
	}
	for _, l := range links {
		l.Close()
	}
}
