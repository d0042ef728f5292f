package cluster

import (
	"slices"
	"sort"
	"time"

	"github.com/bobbin-cluster/bobbin/core/cluster/footprint"
	"github.com/bobbin-cluster/bobbin/core/ids"
)

// The bounds of one reply. What does not fit follows in the next.
const (
	maxReplyEvents      = 5000
	maxReplyLaunchBytes = 8 << 20
)

// eventsPerMilli spaces the event numbers of epochs apart, and keeps them exact in a JSON number.
const eventsPerMilli = 1000

type eventKind uint8

const (
	eventGranted eventKind = iota
	eventStarted
	eventResized
	eventWarned
	eventCompleted
	orderStart
	orderStop
	orderResize
	orderDeadline
	orderMeasure
)

// An event points at a container instead of copying it. The reply is made from the
// container's present state, so an event that has been overtaken is left out.
type event struct {
	number    int64
	kind      eventKind
	container *container
}

// current reports whether the event is still worth sending.
func (e event) current() bool {
	c := e.container
	switch e.kind {
	case eventGranted, eventStarted, eventCompleted:
		return !c.forgotten
	case eventWarned:
		return c.preemptAt != 0 && !c.ended()
	case orderStart:
		return c.awaitsStart()
	case orderStop:
		return e.number == c.lastStopOrder && !c.ended()
	default:
		return !c.ended()
	}
}

// A feed holds one receiver's unconfirmed events, in rising order.
type feed []event

func (f feed) upTo(last int64) feed {
	return f[:sort.Search(len(f), func(i int) bool { return f[i].number > last })]
}

// count returns how many events of a kind are worth sending.
func (f feed) count(kind eventKind) (n int) {
	for _, e := range f {
		if e.kind == kind && e.current() {
			n++
		}
	}
	return n
}

// confirm removes and returns the events up to ack.
func (f *feed) confirm(ack int64) []event {
	confirmed := f.upTo(ack)
	*f = (*f)[len(confirmed):]
	if len(*f) == 0 {
		*f = nil
	}
	return confirmed
}

func (f feed) hasNews() bool { return slices.ContainsFunc(f, event.current) }

// tellMaster queues an event for the container's master and returns its number, or 0 if no master should hear.
func (s *State) tellMaster(kind eventKind, c *container) int64 {
	a := c.app()
	if !a.answersFor(c) {
		return 0
	}
	a.enqueue(event{s.nextEvent(), kind, c})
	s.wake(MasterTopic(a.ID))
	return s.counters.Event
}

func (a *app) enqueue(e event) {
	a.feed = append(a.feed, e)
	a.owner.events += e.footprint()
}

// orderNode queues an order for the container's node and returns its number.
func (s *State) orderNode(kind eventKind, c *container) int64 {
	c.node.feed = append(c.node.feed, event{s.nextEvent(), kind, c})
	if kind == orderStop {
		c.lastStopOrder = s.counters.Event
	}
	s.wake(NodeTopic(c.nodeName()))
	return s.counters.Event
}

// lacksCursor reports whether ack comes from a history that the Store does not
// hold, as happens when an older backup is restored.
func (s *State) lacksCursor(ack int64) bool {
	return ack > s.counters.Event || (ack > s.lastStoredEvent && ack < s.counters.Epoch*eventsPerMilli)
}

// confirmedBy returns the last event that ack can be trusted to confirm.
func (s *State) confirmedBy(ack int64) int64 {
	if ack > s.counters.Event {
		return 0
	}
	return ack
}

// A Topic is something that a parked call waits on.
type Topic struct {
	app      ids.App
	node     string
	settling bool
}

// MasterTopic is woken when there may be news for the application's master.
func MasterTopic(id ids.App) Topic { return Topic{app: id} }

// NodeTopic is woken when there may be orders for the node.
func NodeTopic(name string) Topic { return Topic{node: name} }

// SettledTopic is woken when the application settles.
func SettledTopic(id ids.App) Topic { return Topic{app: id, settling: true} }

func (s *State) wake(t Topic) { s.woken = append(s.woken, t) }

// TakeWoken passes to visit, once or more, each topic woken since the last call.
func (s *State) TakeWoken(visit func(Topic)) {
	for _, t := range s.woken {
		visit(t)
	}
	s.woken = s.woken[:0]
}

// Parking says what the driver may do with a call that has been applied.
type Parking struct {
	// Overtaken means that the call changed nothing, and must not displace the caller's parked one.
	Overtaken bool
	// Limit is how long it may be parked without its caller seeming to have fallen silent.
	Limit time.Duration
}

// pollsPerExpiry is how many parked calls fit into the silence that ends a node or a master.
const pollsPerExpiry = 3

func (e event) footprint() int64 {
	if e.kind == eventCompleted {
		return footprint.Event + int64(len(e.container.Exit.Diagnostics))
	}
	return footprint.Event
}
