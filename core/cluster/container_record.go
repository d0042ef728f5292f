package cluster

import (
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
	"github.com/bobbin-cluster/bobbin/core/timers"
)

// A container is one that holds room, or whose completion its master has yet to confirm.
//
// The exported fields are those of [record.Container]. There may be millions, so what
// its ask and its node can tell is left out, and what few of them need is a pointer.
type container struct {
	ID        ids.Container
	Resources resource.Amounts
	GPUs      []string
	Task      *int
	State     record.ContainerState
	Launch    *record.Launch
	Stopping  record.Reason
	GrowTo    *resource.Amounts
	Exit      *record.Exit // nil until it is complete
	Events    record.Events

	WantedAt, GrantedAt, StartedAt, ResizedAt, EndedAt record.Time

	ask           *ask
	node          *node
	allocation    *scheduler.Allocation
	timer         *timers.Timer // nil while it has no deadline
	preemptAt     record.Time
	lastStopOrder int64

	Port uint16
	unsaved
	IsMaster  bool
	grantSent bool // its master may have heard of it
	startSent bool // its node may have heard of it
	forgotten bool // it has left the stored live set
}

func (c *container) snapshot() record.Container {
	k := c.ask
	rec := record.Container{
		ID: c.ID, Resources: c.Resources, GPUs: c.GPUs, Task: c.Task, State: c.State, Launch: c.Launch,
		Stopping: c.Stopping, GrowTo: c.GrowTo, Events: c.Events, IsMaster: c.IsMaster, Port: c.Port,
		WantedAt: c.WantedAt, GrantedAt: c.GrantedAt, StartedAt: c.StartedAt, ResizedAt: c.ResizedAt, EndedAt: c.EndedAt,
		Node: c.nodeName(), AskSeq: k.Key.Seq, AskID: k.ID,
		Gang: k.Request.Gang, TimeLimit: k.Request.TimeLimit, Partition: k.Request.Placement.Partition,
	}
	if c.Exit != nil {
		rec.Exit = *c.Exit
	}
	return rec
}

// storedContainer is the inverse of snapshot. Whatever could have been sent counts as sent.
func storedContainer(rec *record.Container, k *ask, n *node) *container {
	c := &container{
		ID: rec.ID, Resources: rec.Resources, GPUs: rec.GPUs, Task: rec.Task, State: rec.State, Launch: rec.Launch,
		Stopping: rec.Stopping, GrowTo: rec.GrowTo, Events: rec.Events, IsMaster: rec.IsMaster, Port: rec.Port,
		WantedAt: rec.WantedAt, GrantedAt: rec.GrantedAt, StartedAt: rec.StartedAt, ResizedAt: rec.ResizedAt, EndedAt: rec.EndedAt,
		ask: k, node: n, grantSent: true, startSent: rec.State != record.ContainerAllocated,
	}
	if c.ended() {
		c.Exit = new(rec.Exit)
	}
	return c
}
