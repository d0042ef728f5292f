package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/cluster/claims"
	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/cluster/keyring"
	"github.com/bobbin-cluster/bobbin/core/cluster/receipts"
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// Load builds the state from what was saved, in a new epoch and with every timer
// restarted. It takes the snapshot over. Its first changes must be saved before it is used.
func Load(saved *record.Snapshot, now record.Time) (*State, error) {
	cfg, err := config.Parse(saved.Config.Text)
	if err != nil {
		return nil, fmt.Errorf("the stored configuration: %w", err)
	}
	sched, err := scheduler.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("the stored configuration: %w", err)
	}
	s := &State{
		now: now, loadedAt: now, timers: timers.NewQueue(),
		counters: nextEpoch(saved.Counters, now), lastSaved: saved.Counters, lastStoredEvent: saved.Counters.Event,
		config: cfg, configTexts: saved.Config, credentials: keyring.Keyring(saved.Credentials), scheduler: sched,
		apps: map[ids.App]*app{}, holdings: map[string]*holdings{},
		avoiding: map[ids.App]*app{}, toReview: map[ids.App]*app{},
		removals: claims.Removals{}, receipts: receipts.NewBook(saved.Receipts),
	}
	sched.Advance(now)
	s.trimLater()
	for _, load := range []func(*record.Snapshot) error{s.loadNodes, s.loadRecentUse, s.loadApps, s.loadAsks, s.loadContainers} {
		if err := load(saved); refusal.Unavailable.Is(err) { // the Store could not read its containers
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("the stored records do not agree: %w", err)
		}
	}
	s.resume()
	return s, nil
}

func nextEpoch(c record.Counters, now record.Time) record.Counters {
	c.Epoch = max(c.Epoch+1, c.Event/eventsPerMilli+1, int64(now))
	c.Event = c.Epoch * eventsPerMilli
	return c
}

func (s *State) loadNodes(saved *record.Snapshot) error {
	for _, rec := range saved.Nodes {
		if rec.RemovedAt != 0 {
			s.removals[rec.Machine.Name] = rec
			continue
		}
		n := newNode(rec)
		n.wantsFull = true
		s.nodes.Set(rec.Machine.Name, n)
		s.nodeChanges.Set(n.ChangedEvent, n)
		if n.gone() {
			continue
		}
		if err := s.enterScheduler(n, rec.Machine); err != nil {
			return fmt.Errorf("node %s: %w", rec.Machine.Name, err)
		}
		// A drained machine is often switched off, and has nothing to report.
		if n.State != record.NodeDecommissioned {
			n.awaited = true
			s.gate.unreported++
		}
	}
	return nil
}

func (s *State) loadRecentUse(saved *record.Snapshot) error {
	s.scheduler.RestoreRecentUse(saved.RecentUse)
	return nil
}

func (s *State) loadApps(saved *record.Snapshot) error {
	submissions := make(map[ids.App]record.Submission, len(saved.Submissions))
	for _, submitted := range saved.Submissions {
		submissions[submitted.App] = submitted.Submission
	}
	for _, rec := range saved.Apps {
		submission, found := submissions[rec.ID]
		if !found {
			return fmt.Errorf("%s has no submission", rec.ID)
		}
		a := s.addApp(rec, submission, s.scheduler.Readmit(scheduler.AppSpec{
			ID: rec.ID, Name: rec.Name, User: rec.User, Groups: rec.Groups, Queue: rec.Queue, Priority: &rec.Priority,
		}))
		s.applyPlaces(a)
	}
	for _, outcomes := range saved.Tasks {
		a := s.apps[outcomes.App]
		if a == nil {
			return fmt.Errorf("the tasks of %s have no application", outcomes.App)
		}
		a.tasks.Tasks = outcomes
	}
	return nil
}

func (s *State) loadAsks(saved *record.Snapshot) error {
	for _, rec := range saved.Asks {
		a := s.apps[rec.Key.App]
		if a == nil || a.attempt() == nil || rec.Key.Seq != len(a.asks) {
			return fmt.Errorf("ask %d of %s is out of place", rec.Key.Seq, rec.Key.App)
		}
		s.addAsk(a, rec)
	}
	for _, count := range saved.AskCounts {
		k, err := s.storedAsk(count.Key)
		if err != nil {
			return err
		}
		k.count = count
		s.reschedule(k)
	}
	return nil
}

func (s *State) storedAsk(key record.AskKey) (*ask, error) {
	if a := s.apps[key.App]; a != nil && key.Seq < len(a.asks) {
		return a.asks[key.Seq], nil
	}
	return nil, fmt.Errorf("ask %d of %s is missing", key.Seq, key.App)
}

func (s *State) loadContainers(saved *record.Snapshot) error {
	// A map finds a node in a fraction of the tree's time, and here it is done for every container.
	nodes := make(map[string]*node, s.nodes.Len())
	for _, n := range s.nodes.Values() {
		nodes[n.Machine.Name] = n
	}
	for rec, err := range saved.Containers {
		if err != nil {
			return err
		}
		k, err := s.storedAsk(record.AskKey{App: rec.ID.App(), Seq: rec.AskSeq})
		if err != nil {
			return err
		}
		c := storedContainer(rec, k, nodes[rec.Node])
		switch {
		case c.ended() && c.node == nil:
			c.node = newNode(record.Node{Machine: record.Machine{Name: rec.Node}})
		case c.ended():
		case c.node == nil || c.node.gone():
			return fmt.Errorf("%s is on node %s, which is gone", rec.ID, rec.Node)
		default:
			s.reoccupy(c)
		}
		c.requeueEvents()
	}
	return nil
}

func (s *State) reoccupy(c *container) {
	s.hold(c, s.scheduler.Restore(c.ask.scheduled, c.node.scheduled, c.Resources, c.GPUs, c.ID.Seq, c.GrantedAt))
	c.app().urgentNodeEvent = max(c.app().urgentNodeEvent, c.node.ChangedEvent)
	c.app().owner.starts += footprint.Launch(c.Launch)
	if c.Stopping != "" {
		s.scheduler.MarkLeaving(c.allocation)
		return
	}
	if c.GrowTo != nil {
		s.scheduler.Resize(c.allocation, *c.GrowTo)
	}
	s.watchContainer(c)
}

// requeueEvents puts all the container's stored events back into their feeds.
// The receivers' next acks take out again those that they have had.
func (c *container) requeueEvents() {
	if c.awaitsStart() {
		c.node.feed = append(c.node.feed, event{c.Events.StartOrder, orderStart, c})
	}
	a := c.app()
	if !a.answersFor(c) {
		return
	}
	// An attempt inherits completions. It learns of other earlier events when it registers. The first has only its own.
	since, isFirst := a.attempt().RegisteredEvent, a.attempt().Number == 1
	for _, e := range [...]event{
		{c.Events.Granted, eventGranted, c},
		{c.Events.Started, eventStarted, c},
		{c.Events.Resized, eventResized, c},
		{c.Events.Completed, eventCompleted, c},
	} {
		if (since != 0 && e.number > since) || ((isFirst || e.kind == eventCompleted) && e.number != 0) {
			a.enqueue(e)
		}
	}
}

// resume sets the loaded records in motion.
func (s *State) resume() {
	byNumber := func(a, b event) int { return cmp.Compare(a.number, b.number) }
	for _, n := range s.nodes.Scan {
		slices.SortFunc(n.feed, byNumber)
		s.repeatOrders(n)
		s.watchDrain(n)
	}
	for _, a := range s.sortedApps() {
		slices.SortFunc(a.feed, byNumber)
		s.watchLifetime(a)
		if a.State != record.AppSubmitted {
			a.seenNodeEvent = a.attempt().RegisteredEvent
			s.scheduler.Activate(a.scheduled)
			continue
		}
		s.startWhenReady(a, nil) // had one that it needs settled and not succeeded, it would have ended with it
	}
	s.Pardon(s.now)
	s.shutGate()
}
