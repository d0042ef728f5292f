package cluster_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

const (
	seeds       = 8
	faultySteps = 400
	healedSteps = 4000
	tasksPerApp = 12
)

// A trial plays nodes and masters that follow the protocol, while replies are
// lost, old calls arrive late, and the server, nodes and masters fail.
type trial struct {
	*world
	random  *rand.Rand
	faulty  bool
	nodes   []*playedNode
	apps    []ids.App
	masters []*playedMaster
	late    []func() // calls that the network may deliver again
	started map[ids.Container]bool
}

type playedNode struct {
	*agent
	running   []ids.Container
	unsent    []protocol.Report
	wantsFull bool
}

type playedMaster struct {
	*master
	asks      []protocol.Ask
	succeeded map[int]bool
	heard     map[ids.Container]bool
}

func TestEveryTaskSucceedsDespiteFaults(t *testing.T) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			require.GreaterOrEqual(t, len(playTrial(t, seed)), tasksPerApp)
		})
	}
}

func TestSameSeedGivesTheSameHistory(t *testing.T) {
	first := playTrial(t, seeds)
	require.Equal(t, first, playTrial(t, seeds))
}

// playTrial returns every container that was started.
func playTrial(t *testing.T, seed uint64) map[ids.Container]bool {
	tr := &trial{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), faulty: true, started: map[ids.Container]bool{}}
	tr.configure(`{nodes: {expiry: 20s}, masters: {expiry: 60s, maxAttempts: 100}, preemption: {grace: 1s},
	  queues: [{name: a, guarantee: 50%}, {name: b, guarantee: 50%}]}`)
	for i := range 3 {
		tr.nodes = append(tr.nodes, &playedNode{agent: tr.join(fmt.Sprint("n", i), 3)})
	}
	for step := 0; step < faultySteps || tr.Summary().Apps > 0; step++ {
		require.Less(t, step, faultySteps+healedSteps, "the applications never settled")
		if tr.faulty = step < faultySteps; tr.faulty && step%60 == 0 {
			sub := managed()
			sub.Queue, sub.KeepContainers = pick(tr, []string{"a", "b"}), tr.chance(2)
			sub.TaskCount = tasksPerApp
			tr.apps = append(tr.apps, tr.submit(sub))
		}
		tr.step()
	}

	for _, id := range tr.apps {
		require.Equal(t, record.Succeeded, tr.saved(id).FinalStatus)
		require.Equal(t, tasksPerApp, tr.saved(id).Tasks.Succeeded)
	}
	require.True(t, tr.Summary().Used.IsZero())
	left, err := tr.store.Load()
	require.NoError(t, err)
	require.Zero(t, len(left.Apps)+len(left.Asks), "settled work must leave the live records")
	for c, err := range left.Containers {
		require.NoError(t, err)
		require.Fail(t, "a container is still stored as live", "%v", c)
	}
	return tr.started
}

func pick[T any](tr *trial, from []T) T { return from[tr.random.IntN(len(from))] }

func (tr *trial) chance(oneIn int) bool { return tr.random.IntN(oneIn) == 0 }

func (tr *trial) fault(oneIn int) bool { return tr.faulty && tr.chance(oneIn) }

func (tr *trial) step() {
	switch n := pick(tr, tr.nodes); {
	case tr.fault(30):
		tr.restart()
	case tr.fault(60):
		tr.pass(15 * time.Second)
	case tr.fault(40):
		n.agent, n.wantsFull = tr.join(n.who.Name, 3), true
	case tr.fault(15):
		tr.change(pick(tr, tr.apps))
	case tr.fault(8) && len(tr.late) > 0:
		pick(tr, tr.late)()
		tr.commit()
	case tr.chance(2) && len(tr.masters) > 0:
		tr.playMaster(pick(tr, tr.masters))
	default:
		tr.pass(100 * time.Millisecond)
		tr.playNode(n)
	}
}

// change gives an application's tasks another size and time limit, neither of which keeps them from succeeding.
func (tr *trial) change(id ids.App) {
	change := &record.TaskChange{TimeLimit: pick(tr, []time.Duration{0, time.Hour, 2 * time.Hour}), MemoryMiB: pick(tr, []int64{512, 1024})}
	if view, err := tr.App(id); err == nil && !view.State.Ended() {
		require.NoError(tr.t, tr.update(id, cluster.AppUpdate{Queue: pick(tr, []string{"", "a", "b"}), TaskChange: change}))
	}
}

func (tr *trial) playNode(n *playedNode) {
	for _, id := range slices.Clone(n.running) {
		master := slices.IndexFunc(tr.masters, func(m *playedMaster) bool { return m.id == id.Attempt })
		switch held, _ := tr.store.Container(id); {
		case !held.IsMaster && tr.chance(3):
			tr.end(n, exited(id, 0))
		case held.IsMaster && (master < 0 || tr.fault(25)):
			tr.end(n, exited(id, 1))
		}
	}
	beat := protocol.Heartbeat{Full: n.wantsFull, Reports: slices.Clone(n.unsent)}
	if beat.Full {
		for _, id := range n.running {
			beat.Reports = append(beat.Reports, running(id))
		}
	}
	reply := n.peek(beat)
	beat.Poll = n.poll
	who := n.who
	tr.late = append(tr.late, func() { _, _ = tr.Heartbeat(who, beat) })
	if tr.fault(5) {
		return
	}

	n.poll.Ack, n.wantsFull = reply.Cursor, reply.Resync
	n.unsent = nil
	for _, order := range reply.Start {
		tr.start(n, order)
	}
	for _, id := range reply.Stop {
		tr.end(n, stopped(id))
	}
}

func (tr *trial) start(n *playedNode, order protocol.StartOrder) {
	if slices.Contains(n.running, order.ID) {
		return
	}
	require.False(tr.t, tr.started[order.ID], "%s was started twice", order.ID)
	tr.started[order.ID] = true
	n.running, n.unsent = append(n.running, order.ID), append(n.unsent, running(order.ID))
	if order.IsMaster {
		tr.startMaster(order.ID.Attempt)
	}
}

func (tr *trial) end(n *playedNode, report protocol.Report) {
	n.running = slices.DeleteFunc(n.running, func(id ids.Container) bool { return id == report.ID })
	n.unsent = append(n.unsent, report)
}

// startMaster asks for every task that has not succeeded and is not in a container that it inherits.
func (tr *trial) startMaster(id ids.Attempt) {
	registered, registration := tr.register(id)
	m := &playedMaster{master: registered, succeeded: map[int]bool{}, heard: map[ids.Container]bool{}}
	for _, r := range registration.Tasks.Succeeded {
		for task := r.Start; task < r.End; task++ {
			m.succeeded[task] = true
		}
	}
	taken := maps.Clone(m.succeeded)
	for _, c := range registration.Containers {
		taken[*c.Task] = true
	}
	for task := range tasksPerApp {
		if !taken[task] {
			m.want(task)
		}
	}
	tr.masters = append(tr.masters, m)
}

func (m *playedMaster) want(task int) {
	k := wish(fmt.Sprint(len(m.asks)), 1, command)
	k.Tasks = []taskset.Range{{Start: task, End: task + 1}}
	m.asks = append(m.asks, k)
}

func (tr *trial) playMaster(m *playedMaster) {
	if _, err := tr.Owner(m.id); err != nil {
		tr.masters = slices.DeleteFunc(tr.masters, func(other *playedMaster) bool { return other == m })
		return
	}
	req := m.send(protocol.AllocateRequest{Asks: m.asks})
	reply := tr.AllocateReply(m.id, req)
	tr.late = append(tr.late, func() { _, _ = tr.Allocate(m.id, req) })
	if tr.fault(5) {
		return
	}

	m.poll.Ack = reply.Cursor
	for _, done := range reply.Completed {
		require.False(tr.t, m.heard[done.ID], "the confirmed completion of %s came again", done.ID)
		m.heard[done.ID] = true
		if done.Exit.Reason == record.ReasonSucceeded {
			m.succeeded[*done.Task] = true
		} else {
			m.want(*done.Task)
		}
	}
	if len(m.succeeded) == tasksPerApp {
		_, err := tr.Finish(m.id, protocol.Verdict{Status: record.Succeeded})
		require.NoError(tr.t, err)
		tr.commit()
	}
}
