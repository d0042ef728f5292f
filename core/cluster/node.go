package cluster

import (
	"cmp"
	"slices"

	"github.com/bobbin-cluster/bobbin/core/cluster/claims"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// maxNodes is twice the largest cluster that Bobbin is built for.
const maxNodes = 100_000

type node struct {
	record.Node
	unsaved
	scheduled  *scheduler.Node // nil while the node is gone
	containers containerSet
	// strays run on the node with no grant, as after it was given up for lost.
	// Their room is unknown, so the node gets nothing until they have stopped.
	strays  map[ids.Container]*container
	feed    feed
	streams []protocol.StreamOrder // that it has yet to confirm

	heardAt    record.Time
	reported   bool // the server knows what the node holds
	distrusted bool // it has seen a history that the server lacks, so only a full report will do
	awaited    bool // the recovery gate waits for it
	wantsFull  bool // a full report is due
	toldResync bool // a reply has already asked for that report
	removed    bool
	intake     intake

	rollCall claims.RollCall

	expiryTimer, drainTimer timers.Timer
}

// intake is whether a node gets new containers.
type intake uint8

const (
	intakeClosed    intake = iota
	intakeSuspended        // only because it has yet to report
	intakeOpen
)

func (n *node) gone() bool { return n.State.Gone() }

func (n *node) address() string { return cmp.Or(n.Machine.Address, n.Machine.Name) }

func newNode(rec record.Node) *node {
	return &node{Node: rec, containers: containerSet{}, strays: map[ids.Container]*container{}}
}

// RegisterNode joins a node to the cluster, or takes back one that it knows.
func (s *State) RegisterNode(machine record.Machine, claim protocol.Claim) (protocol.NodeRegistration, error) {
	n, known := s.nodes.Get(machine.Name)
	if err := s.checkClaim(n, machine.Name, claim); err != nil {
		return protocol.NodeRegistration{}, err
	}
	if !known {
		n = newNode(record.Node{})
	}
	if err := s.enterScheduler(n, machine); err != nil {
		return protocol.NodeRegistration{}, err
	}
	if !known {
		s.nodes.Set(machine.Name, n)
		delete(s.removals, machine.Name)
		// Removals apply last, so one in this batch would delete the new record.
		removed := &s.changes.batch.RemovedNodes
		*removed = slices.DeleteFunc(*removed, func(name string) bool { return name == machine.Name })
	}

	n.Machine, n.SecretHash, n.Instance, n.RegisteredAt = machine, claims.HashSecret(claim.Secret), claim.Instance, s.now
	n.rollCall.End()
	n.Session, n.Seq, n.heardAt = s.nextEvent(), 0, s.now
	n.reported, n.wantsFull, n.toldResync = !known, known, false
	s.changes.nodes.add(n)
	s.wake(NodeTopic(machine.Name))
	s.setNodeState(n, n.condition())
	s.refreshNode(n)
	s.watchNode(n)
	s.repeatOrders(n)
	for id := range n.strays { // its full report will name them again
		n.dropStray(id)
	}

	reply := protocol.NodeRegistration{NodeSession: protocol.NodeSession{Name: machine.Name, Session: n.Session}, Expiry: s.config.Nodes.Expiry}
	for _, c := range n.containers {
		if c.State == record.ContainerRunning {
			reply.Cursor = max(reply.Cursor, c.Events.StartOrder)
		}
	}
	return reply, nil
}

// checkClaim refuses a name that is not the agent's to take. n is the node that has the name, if any.
func (s *State) checkClaim(n *node, name string, claim protocol.Claim) error {
	var holder *record.Node
	if n != nil {
		holder = &n.Node
	}
	if !claims.Proves(claim, holder) {
		err := s.removals.CheckJoin(name, claim, s.credentials.Tokens[claim.JoinToken], holder, s.config.Nodes.Expiry)
		if err == nil && n == nil && s.nodes.Len() >= maxNodes {
			return refusal.TooLarge.New("too_many_nodes", "the cluster has %d nodes, which is the limit: remove those that are gone", maxNodes)
		}
		return err
	}
	if claim.Instance == "" || claim.Instance == n.Instance || n.gone() {
		return nil
	}
	s.wake(NodeTopic(name))
	return n.rollCall.Check(name, s.now)
}

func (s *State) enterScheduler(n *node, machine record.Machine) error {
	if n.scheduled != nil {
		return s.scheduler.UpdateNode(n.scheduled, machine)
	}
	scheduled, err := s.scheduler.AddNode(machine)
	if err != nil {
		return err
	}
	n.scheduled, scheduled.Owner = scheduled, n
	return nil
}

// repeatOrders queues again the orders whose numbers are not stored, or that a new agent's cursor may skip.
func (s *State) repeatOrders(n *node) {
	for _, c := range n.containers.sorted() {
		switch {
		case c.Stopping != "":
			s.orderNode(orderStop, c)
		case c.ResizedAt != 0 && c.State != record.ContainerAllocated:
			s.orderNode(orderResize, c)
		}
		if c.stopsAt() != c.timeLimitAt() || c.ask.Retimed {
			s.announceDeadline(c)
		}
	}
}

// condition returns the state of a node that is not gone.
func (n *node) condition() record.NodeState {
	switch {
	case n.Drain != nil && len(n.containers) > 0:
		return record.NodeDecommissioning
	case n.Drain != nil:
		return record.NodeDecommissioned
	case n.HealthReport != "":
		return record.NodeUnhealthy
	default:
		return record.NodeRunning
	}
}

// refreshNode brings the node's state, and whether it takes new containers, up to date.
func (s *State) refreshNode(n *node) {
	if !n.gone() {
		s.setNodeState(n, n.condition())
	}
	intake := n.nextIntake()
	if intake == n.intake {
		return
	}
	n.intake, s.intakeChanged = intake, true
	if intake == intakeSuspended {
		s.scheduler.Suspend(n.scheduled)
	} else {
		s.scheduler.SetOpen(n.scheduled, intake == intakeOpen)
	}
}

func (n *node) nextIntake() intake {
	switch {
	case n.State != record.NodeRunning || len(n.strays) > 0:
		return intakeClosed
	case n.reported:
		return intakeOpen
	default:
		return min(n.intake, intakeSuspended)
	}
}

func (s *State) setNodeState(n *node, state record.NodeState) {
	if n.State == state {
		return
	}
	s.nodeChanges.Delete(n.ChangedEvent)
	n.State, n.ChangedEvent = state, s.nextEvent()
	s.nodeChanges.Set(n.ChangedEvent, n)
	s.changes.nodes.add(n)
	// Other masters hear with their next reply, or one node would cost a call for each application.
	for _, c := range n.containers {
		if a := c.app(); a.urgentNodeEvent != n.ChangedEvent {
			a.urgentNodeEvent = n.ChangedEvent
			s.wake(MasterTopic(a.ID))
		}
	}
}

// watchNode gives the node one more expiry period to be heard from.
func (s *State) watchNode(n *node) {
	if !n.gone() {
		s.timers.Set(&n.expiryTimer, s.now.Add(s.config.Nodes.Expiry), func() { s.loseNode(n, record.NodeLost) })
	}
}

// loseNode gives up the node and all that it holds.
func (s *State) loseNode(n *node, state record.NodeState) {
	s.setNodeState(n, state)
	s.refreshNode(n)
	s.stopAwaiting(n)
	s.timers.Stop(&n.expiryTimer)
	for _, c := range n.containers.sorted() {
		if !c.ended() { // a lost master may already have taken it along
			s.takeBack(c, record.Exit{Reason: cmp.Or(c.Stopping, record.ReasonNodeLost)})
		}
	}
	s.scheduler.RemoveNode(n.scheduled)
	n.scheduled, n.feed, n.streams = nil, nil, nil
	n.reported, n.wantsFull, n.toldResync = false, true, false
	clear(n.strays)
	s.wake(NodeTopic(n.Machine.Name))
}

// unknownFeature returns one that the launch needs and the node's agent lacks, if there is one.
func (n *node) unknownFeature(l *record.Launch) (feature string, found bool) {
	for _, feature := range l.Features {
		if !record.HasFeature(n.Machine.Features, feature) {
			return feature, true
		}
	}
	return "", false
}
