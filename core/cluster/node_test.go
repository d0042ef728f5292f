package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func (a *agent) state() record.NodeState {
	view, err := a.w.Node(a.who.Name)
	require.NoError(a.w.t, err)
	return view.State
}

func TestQuietCallsWriteNothing(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()

	_, err := w.Heartbeat(n.who, protocol.Heartbeat{Poll: protocol.Poll{Seq: 5}, Full: true, Health: &protocol.Health{Healthy: true}})
	require.NoError(t, err)
	_, err = w.Allocate(m.id, protocol.AllocateRequest{Poll: protocol.Poll{Seq: 5}, Progress: new(0.0)})
	require.NoError(t, err)
	require.True(t, w.commit().IsEmpty())
}

func TestFullReportSparesStartsThatItsAckDoesNotCover(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	m.ask(wish("a", 1, command))
	unheard := n.peek(protocol.Heartbeat{}).Start

	require.Equal(t, unheard, n.call(protocol.Heartbeat{Full: true}).Start)
}

func TestRestartedAgentIsReconciledBothWays(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 2), w.unmanaged()
	m.ask(wish("a", 2, command))
	start := n.report().Start
	released, vanished := start[0].ID, start[1].ID
	n.report(running(released), running(vanished))
	m.call(protocol.AllocateRequest{Releases: []ids.Container{released}})
	n.report()

	again := w.join("n1", 2)
	_, err := w.Heartbeat(n.who, protocol.Heartbeat{})
	requireRefusal(t, "node_replaced", err)
	require.Equal(t, []ids.Container{released}, again.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(released)}}).Stop)
	requireCompletion(t, m.ask(), record.ReasonLost, -100)
}

func TestNameBelongsToItsSecret(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 1)
	claim := func(secret, joinToken string) error {
		_, err := w.RegisterNode(record.Machine{Name: "n1", Resources: slots(1)}, protocol.Claim{Secret: secret, JoinToken: joinToken})
		return err
	}
	w.pass(time.Hour)
	requireRefusal(t, "name_taken", claim("another agent's secret", "join"))
	requireRefusal(t, "name_taken", claim("", "join"))

	require.NoError(t, w.RemoveNode(admin, "n1"))
	requireRefusal(t, "node_removed", claim(nodeSecret, ""))
	require.NoError(t, claim("another agent's secret", "join"))
	w.commit()
	w.restart()
	require.Equal(t, record.NodeRunning, n.state())
}

func TestLostNodeReturnsOnlyAfterKillingWhatWasGivenUp(t *testing.T) {
	w := newWorld(t)
	w.configure("nodes: {expiry: 30s}")
	n, m := w.join("n1", 1), w.unmanaged()
	m.ask(wish("a", 2, command))
	givenUp := n.next()
	w.pass(30 * time.Second)

	require.True(t, n.report().Resync)
	require.Equal(t, record.NodeLost, n.state())
	reply := n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(givenUp)}})
	require.Equal(t, []ids.Container{givenUp}, reply.Stop)
	require.Empty(t, reply.Start)
	require.Len(t, n.report(stopped(givenUp)).Start, 1)
}

func TestGateWaitsForKnownNodes(t *testing.T) {
	w := newWorld(t)
	prompt, late, m := w.join("prompt", 1), w.join("late", 1), w.unmanaged()
	w.now = w.now.Add(time.Hour) // the server was down for longer than any expiry
	w.restart()

	prompt.report()
	require.Empty(t, m.ask(wish("a", 2, nil)).Granted)
	require.Equal(t, 1, w.Summary().Unreported)
	w.pass(10 * time.Second)
	granted := m.ask().Granted
	require.Len(t, granted, 1)
	require.Equal(t, "prompt", granted[0].Node)
	late.report()
	require.Len(t, m.ask().Granted, 1)
}

func TestCursorFromAnUndoneHistoryForcesAResync(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 2), w.unmanaged()
	backup, err := w.store.Load()
	require.NoError(t, err)
	m.ask(wish("a", 1, command))
	undone := n.next()

	w.now = w.now.Add(time.Minute)
	w.store = newWorld(t).store
	require.NoError(t, w.store.Save(&record.Batch{
		Counters: &backup.Counters, Nodes: backup.Nodes, Apps: backup.Apps, Submissions: backup.Submissions,
	}))
	w.restart()

	require.True(t, m.ask(wish("a", 1, command)).Resync)
	require.True(t, n.report().Resync)
	require.Empty(t, n.report().Start)
	require.Equal(t, []ids.Container{undone}, n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(undone)}}).Stop)
	require.NotEqual(t, undone, n.report(stopped(undone)).Start[0].ID)
	require.False(t, m.ask().Resync)
}

func TestDrainStopsWhatOutlastsItsDeadline(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	m.ask(wish("a", 2, command))
	id := n.next()
	_, err := w.DrainNode(admin, "n1", "new disks", new(time.Minute))
	require.NoError(t, err)
	requireRefusal(t, "node_busy", w.RemoveNode(admin, "n1"))

	w.pass(time.Minute)
	require.Equal(t, []ids.Container{id}, n.report().Stop)
	require.Empty(t, n.report(stopped(id)).Start)
	requireCompletion(t, m.ask(), record.ReasonNodeDrained, -106)
	require.Equal(t, record.NodeDecommissioned, n.state())

	_, err = w.ResumeNode(admin, "n1")
	require.NoError(t, err)
	require.Len(t, n.report().Start, 1)
}

func TestUnhealthyNodeGetsNothingNew(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	n.call(protocol.Heartbeat{Health: &protocol.Health{Report: "the disk is full"}})
	require.Empty(t, m.ask(wish("a", 1, nil)).Granted)
	n.call(protocol.Heartbeat{Health: &protocol.Health{Healthy: true}})
	require.Len(t, m.ask().Granted, 1)
}

func TestStalledServerBlamesNobody(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 1)
	m := w.unmanaged()

	w.Pardon(w.now.Add(time.Hour))
	w.pass(time.Hour)
	require.Equal(t, record.NodeRunning, n.state())
	require.Equal(t, record.AppRunning, w.saved(m.id.App).State)
}

func TestANodesChangeWakesOnlyTheMastersThatUseIt(t *testing.T) {
	w := newWorld(t)
	w.join("n1", 1)
	user, other := w.unmanaged(), w.unmanaged()
	user.ask(wish("a", 1, nil))
	user.ask()
	w.TakeWoken(func(cluster.Topic) {})

	_, err := w.DrainNode(admin, "n1", "", nil)
	require.NoError(t, err)
	var woken []cluster.Topic
	w.TakeWoken(func(topic cluster.Topic) { woken = append(woken, topic) })
	require.Equal(t, []cluster.Topic{cluster.MasterTopic(user.id.App)}, woken)
	require.True(t, w.MasterHasNews(user.id, user.poll))
	require.False(t, w.MasterHasNews(other.id, other.poll))
	for _, m := range []*master{user, other} {
		require.Equal(t, record.NodeDecommissioning, m.ask().Nodes[0].State)
	}
}

func TestANodeThatRegistersAgainCountsUntilItReportsOtherwise(t *testing.T) {
	w := newWorld(t)
	w.configure("queues: [{name: default, guarantee: 100%}]")
	w.join("n1", 2)
	n, m := w.join("n1", 2), w.unmanaged()
	require.Empty(t, m.ask(wish("a", 1, nil)).Granted)
	require.Equal(t, slots(2), w.Queues()[1].Guarantee)

	n.call(protocol.Heartbeat{Full: true, Health: &protocol.Health{Report: "its disk is full"}})
	require.True(t, w.Queues()[1].Guarantee.IsZero())
}
