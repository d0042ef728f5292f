// Package pretend is a node that makes the agent's own heartbeats and runs nothing.
//
// A node costs two goroutines and a connection, and a container at most one timer, so one process can be thousands of nodes.
package pretend

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/heartbeat"
)

const stoppedExitCode = 128 + 15 // as by SIGTERM

var healthy = api.Health{Healthy: true}

// streams lets nodes have half of the process's descriptors. Any further ones make plain calls, on shared connections.
var streams = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(descriptorLimit() / 2) })

// redials lets nodes that were cut off have another quarter. Each dials for itself until a shared connection is back.
var redials = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(descriptorLimit() / 4) })

// Node is a pretend node in a cluster. It is safe for concurrent use.
type Node struct {
	joining      *client.Client
	client       *client.Client // has the node's own token
	line         *client.Line[api.Heartbeat, api.HeartbeatReply]
	registration api.NodeRegistration
	fate         func(api.StartOrder) Fate
	ctx          context.Context
	stop         context.CancelFunc
	calls        sync.WaitGroup
	heard        func() // at each reply
	isCutOff     atomic.Bool

	mu         sync.Mutex
	beats      *heartbeat.Sender
	containers map[api.ContainerID]container
	lastStart  time.Time
	err        error
}

type container struct {
	isRunning bool
	end       *time.Timer // nil for one that runs forever
}

func (c container) stopTimer() {
	if c.end != nil {
		c.end.Stop()
	}
}

// Join registers a node, returns once it has reported, and keeps it in the cluster until ctx ends. Any number of
// nodes may share c, whose token must be a join token. The node calls fate once for each container that it starts.
func Join(ctx context.Context, c *client.Client, registration api.NodeRegistration, fate func(api.StartOrder) Fate) (*Node, error) {
	registration.Secret = cmp.Or(registration.Secret, rand.Text())
	if registration.Features == nil {
		registration.Features = api.AllFeatures()
	}
	n := &Node{joining: c, client: c.As(""), registration: registration, fate: fate, containers: map[api.ContainerID]container{}}
	reply, err := n.register(ctx)
	if err != nil {
		return nil, fmt.Errorf("registering %s: %w", registration.Name, err)
	}
	n.ctx, n.stop = context.WithCancel(ctx)
	n.line = n.client.Heartbeats(n.ctx, registration.Name)
	if streams().TryAcquire(1) {
		context.AfterFunc(n.ctx, func() { streams().Release(1) })
	} else {
		n.line.StayPlain(client.Forever)
	}
	reported, heard := context.WithCancel(n.ctx)
	n.heard = heard
	n.beats = heartbeat.New(n.ctx, heartbeat.Node{
		Log: slog.New(slog.DiscardHandler), Go: n.calls.Go, Post: n.post, Register: n.register, Call: n.call,
		Containers: maps.Keys(n.containers), Forget: func(id api.ContainerID) { delete(n.containers, id) },
		Obey: n.obey, Refused: n.fail, Barred: n.fail,
	})
	n.post(func() { n.beats.Registered(reply) })
	if <-reported.Done(); n.ctx.Err() != nil {
		return nil, cmp.Or(n.Close(), ctx.Err())
	}
	return n, nil
}

// Exit ends a container as if its command had exited. It reports whether the node was running it.
func (n *Node) Exit(id api.ContainerID, code int) (wasRunning bool) {
	n.post(func() {
		if wasRunning = n.containers[id].isRunning; wasRunning {
			n.complete(id, api.ContainerReportCauseEXITED, code)
		}
	})
	return wasRunning
}

// Close falls silent, as a machine does that loses power. It returns the error that had ended the node before, if any.
func (n *Node) Close() error {
	n.stop()
	defer n.calls.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.containers {
		c.stopTimer()
	}
	return n.err
}

// Leave closes the node and tells the server, which gives its containers up at once.
func (n *Node) Leave(ctx context.Context) error {
	if err := n.Close(); err != nil {
		return err
	}
	beat := n.beats.Compose(healthy)
	beat.Leaving = true
	return client.Done(n.client.Heartbeat(ctx, n.registration.Name, beat))
}

// post makes a change, unless the node has ended. Every start takes as long as a heartbeat waits for one.
func (n *Node) post(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() == nil {
		change()
		n.beats.Send(healthy, time.Since(n.lastStart) < heartbeat.Gather)
	}
}

func (n *Node) fail(err error) {
	n.err = fmt.Errorf("the pretend node %s: %w", n.registration.Name, err)
	n.stop()
}

func (n *Node) register(ctx context.Context) (api.NodeRegistered, error) {
	reply, err := client.Retry(ctx, client.Forever, func() (api.NodeRegistered, error) {
		return client.Decode[api.NodeRegistered](n.joining.RegisterNode(ctx, n.registration))
	})
	n.client.SetToken(reply.Token)
	return reply, err
}

func (n *Node) call(ctx context.Context, beat api.Heartbeat) (api.HeartbeatReply, error) {
	if n.isCutOff.Load() && redials().Acquire(ctx, 1) == nil { // else the call fails as any that is out of time
		defer redials().Release(1)
	}
	reply, err := n.line.Call(ctx, beat)
	if ctx.Err() == nil {
		n.isCutOff.Store(err != nil)
	}
	if reply.Token != "" {
		n.client.SetToken(reply.Token)
	}
	return reply, err
}

func (n *Node) obey(reply api.HeartbeatReply, handled api.Sequence) {
	n.heard()
	for _, order := range reply.Start {
		if order.Event > handled {
			n.start(order.ID, n.fate(order))
		}
	}
	if len(reply.Start) > 0 {
		n.lastStart = time.Now()
	}
	for _, id := range reply.Measure {
		if n.containers[id].isRunning {
			n.beats.Report(heartbeat.Running(id)) // there is nothing to measure
		}
	}
	for _, id := range reply.Stop {
		if c, known := n.containers[id]; c.isRunning || !known {
			n.complete(id, api.ContainerReportCauseSTOPPED, stoppedExitCode)
		}
	}
}

func (n *Node) start(id api.ContainerID, fate Fate) {
	if fate.After == 0 {
		n.complete(id, api.ContainerReportCauseEXITED, fate.ExitCode)
		return
	}
	c := container{isRunning: true}
	if fate.After > 0 {
		c.end = time.AfterFunc(fate.After, func() { n.Exit(id, fate.ExitCode) })
	}
	n.containers[id] = c
	n.beats.Report(heartbeat.Running(id))
}

func (n *Node) complete(id api.ContainerID, cause api.ContainerReportCause, code int) {
	n.containers[id].stopTimer()
	n.containers[id] = container{}
	n.beats.Report(api.ContainerReport{ID: id, State: api.ContainerReportStateCOMPLETED, Cause: cause, ExitCode: code})
}
