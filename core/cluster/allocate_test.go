package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

func TestRepeatedAskAllocatesOnce(t *testing.T) {
	w := newWorld(t)
	w.join("n1", 8)
	m := w.unmanaged()

	require.Len(t, m.ask(wish("a", 3, nil)).Granted, 3)
	again := m.ask(wish("a", 3, nil))
	require.Empty(t, again.Granted)
	require.Equal(t, []protocol.AskStatus{{ID: "a", Wanted: 3, Granted: 3}}, again.Asks)
}

func TestUnconfirmedEventsComeAgainAfterARestart(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 8), w.unmanaged()
	confirmed := m.ask(wish("a", 1, command)).Granted[0]
	n.report(exited(n.next(), 3))
	unconfirmed := m.peek(protocol.AllocateRequest{Asks: []protocol.Ask{wish("b", 1, command)}})
	require.Equal(t, confirmed.ID, unconfirmed.Completed[0].ID)

	w.restart()

	again := m.ask()
	require.Equal(t, unconfirmed.Granted, again.Granted)
	require.Equal(t, unconfirmed.Completed, again.Completed)
	require.False(t, again.Resync)
	require.Equal(t, unconfirmed.Granted[0].ID, n.next())
	require.Empty(t, m.ask().Completed)
}

func TestOlderCallChangesNothing(t *testing.T) {
	w := newWorld(t)
	m := w.unmanaged()
	older := m.send(protocol.AllocateRequest{Asks: []protocol.Ask{wish("a", 5, nil)}})
	m.ask(wish("a", 1, nil))
	w.restart()

	parking, err := w.Allocate(m.id, older)
	require.NoError(t, err)
	require.True(t, parking.Overtaken)
	w.join("n1", 8)
	require.Len(t, m.ask().Granted, 1)
}

func TestRefusedCallChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.join("n1", 8)
	m, other := w.unmanaged(), w.unmanaged()
	m.ask(wish("made", 0, nil))
	foreign := other.ask(wish("a", 1, nil)).Granted[0].ID
	with := func(change func(*protocol.Ask)) protocol.AllocateRequest {
		bad := wish("bad", 2, nil)
		change(&bad)
		return protocol.AllocateRequest{Asks: []protocol.Ask{bad}}
	}

	for code, req := range map[string]protocol.AllocateRequest{
		"duplicate_ask":     with(func(k *protocol.Ask) { k.ID = "good" }),
		"ask_changed":       with(func(k *protocol.Ask) { k.ID, k.Request.Resources = "made", slots(2) }),
		"too_few_tasks":     with(func(k *protocol.Ask) { k.Tasks = []taskset.Range{{End: 1}} }),
		"empty_task_range":  with(func(k *protocol.Ask) { k.Tasks = []taskset.Range{{Start: 4, End: 4}} }),
		"bad_launch":        with(func(k *protocol.Ask) { k.Launch = &record.Launch{Command: []string{"a\x00"}} }),
		"foreign_container": {Releases: []ids.Container{foreign}},
		"unknown_container": {Releases: []ids.Container{{Attempt: m.id, Seq: 99}}},
	} {
		req.Asks = append([]protocol.Ask{wish("good", 1, nil)}, req.Asks...)
		_, err := w.Allocate(m.id, req)
		requireRefusal(t, code, err)
		require.True(t, w.commit().IsEmpty(), code)
	}
}

func TestS11CountsAreTotals(t *testing.T) {
	w := newWorld(t)
	w.join("n1", 6)
	m := w.unmanaged()
	granted := m.ask(wish("a", 7, nil)).Granted
	require.Len(t, granted, 6)

	m.call(protocol.AllocateRequest{Asks: []protocol.Ask{wish("a", 6, nil)}, Releases: []ids.Container{granted[0].ID, granted[1].ID}})
	require.Equal(t, 4, w.Summary().Containers)
	m.ask(wish("a", 8, nil))
	require.Equal(t, 6, w.Summary().Containers)
}

func TestS12RoomIsFreedOnce(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 2), w.unmanaged()
	release := protocol.AllocateRequest{Releases: []ids.Container{m.ask(wish("a", 1, nil)).Granted[0].ID}}
	requireCompletion(t, m.call(release), record.ReasonReleased, -100)
	require.Empty(t, m.call(release).Completed)

	m.ask(wish("b", 1, command))
	n.report(running(n.next()))
	n.call(protocol.Heartbeat{Full: true})
	requireCompletion(t, m.ask(), record.ReasonLost, -100)
	require.True(t, w.Summary().Used.IsZero())
}

func TestStoppedContainerKeepsItsRoomUntilItIsGone(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	m.ask(wish("a", 2, command))
	first := n.next()

	require.NoError(t, w.StopContainer(m.id, first))
	require.Empty(t, m.ask().Granted)
	require.Equal(t, []ids.Container{first}, n.report().Stop)

	require.Len(t, n.report(stopped(first)).Start, 1)
	requireCompletion(t, m.ask(), record.ReasonStopped, -105)
}

func TestGrantThatIsNeverStartedExpires(t *testing.T) {
	w := newWorld(t)
	w.configure("allocation: {startWithin: 30s}")
	w.join("n1", 1)
	m := w.unmanaged()
	m.ask(wish("a", 1, nil))

	w.pass(29 * time.Second)
	require.Empty(t, m.ask().Completed)
	w.pass(time.Second)
	requireCompletion(t, m.ask(), record.ReasonExpired, -100)
}

func TestTimeLimitCountsFromTheGrantAcrossARestart(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	limited := wish("a", 1, command)
	limited.Request.TimeLimit = time.Minute
	m.ask(limited)
	id := n.next()
	w.pass(59 * time.Second)
	w.restart()

	w.pass(time.Second)
	require.Equal(t, []ids.Container{id}, n.report().Stop)
	n.report(stopped(id))
	requireCompletion(t, m.ask(), record.ReasonTimeLimit, -105)
}

func TestUnacquiredContainerVanishesWithItsTask(t *testing.T) {
	w := newWorld(t)
	lost, m := w.join("lost", 1), w.unmanaged()
	tasks := wish("a", 1, command)
	tasks.Tasks = []taskset.Range{{Start: 7, End: 9}}
	m.send(protocol.AllocateRequest{Asks: []protocol.Ask{tasks}})
	require.Equal(t, 1, w.Summary().Containers)

	lost.call(protocol.Heartbeat{Leaving: true})
	w.join("spare", 1)

	reply := m.ask()
	require.Empty(t, reply.Completed)
	require.Len(t, reply.Granted, 1)
	require.Equal(t, "spare", reply.Granted[0].Node)
	require.Equal(t, 7, *reply.Granted[0].Task)
}

func TestAcquiredContainerCompletesWhenItsNodeIsLost(t *testing.T) {
	w := newWorld(t)
	w.configure("nodes: {expiry: 30s}")
	w.join("n1", 1)
	m := w.unmanaged()
	m.ask(wish("a", 1, nil))

	w.pass(30 * time.Second)
	reply := m.ask()
	requireCompletion(t, reply, record.ReasonNodeLost, -100)
	require.Equal(t, record.NodeLost, reply.Nodes[0].State)
	require.Empty(t, m.ask().Nodes)
}

func TestTasksAreCountedNotTries(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	try := func(id string, task int) ids.Container {
		k := wish(id, 1, command)
		k.Tasks = []taskset.Range{{Start: task, End: task + 1}}
		m.ask(k)
		return n.next()
	}
	n.report(exited(try("first", 0), 1))
	n.report(exited(try("second", 1), 1))
	retry := try("retry", 0)

	view, err := w.App(m.id.App)
	require.NoError(t, err)
	require.Equal(t, 1, view.RunningTasks)
	require.Equal(t, 1, view.Tasks.Failed)

	n.report(exited(retry, 0))
	w.restart()
	tasks, err := w.Tasks(m.id.App)
	require.NoError(t, err)
	require.Equal(t, protocol.TaskRanges{Succeeded: []taskset.Range{{End: 1}}, Failed: []taskset.Range{{Start: 1, End: 2}}}, tasks)
}

func TestGrowingWaitsForRoomAndReachesBothSides(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 2), w.unmanaged()
	m.ask(wish("a", 2, command))
	start := n.report().Start
	require.Empty(t, m.call(protocol.AllocateRequest{Resizes: []protocol.Resize{{Container: start[0].ID, Resources: slots(2)}}}).Resized)
	w.restart()

	require.Equal(t, slots(2), n.report(exited(start[1].ID, 0)).Resize[0].Resources)
	require.Equal(t, slots(2), m.ask().Resized[0].Resources)
}

func TestLargeGrantArrivesInBoundedReplies(t *testing.T) {
	const count = 6000
	w := newWorld(t)
	w.join("n1", count)
	m := w.unmanaged()

	seen := map[ids.Container]bool{}
	for replies := 0; len(seen) < count; replies++ {
		require.Less(t, replies, 20)
		granted := m.ask(wish("a", count, nil)).Granted
		require.LessOrEqual(t, len(granted), 5000)
		for _, grant := range granted {
			require.False(t, seen[grant.ID])
			seen[grant.ID] = true
		}
	}
}

func TestContainerRemembersSinceWhenItWasWanted(t *testing.T) {
	w := newWorld(t)
	m, first := w.unmanaged(), w.now
	m.ask(wish("a", 2, nil))
	w.pass(time.Second)
	m.ask(wish("a", 3, nil))
	w.pass(time.Second)
	w.restart()
	w.join("n1", 3)

	var since []time.Duration
	for _, grant := range m.ask().Granted {
		c, err := w.store.Container(grant.ID)
		require.NoError(t, err)
		since = append(since, c.WantedAt.Sub(first))
	}
	require.Equal(t, []time.Duration{0, 0, time.Second}, since)
}

func TestPreemptedContainerIsToBeAskedForAgain(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	m.ask(wish("a", 1, command))
	id := n.next()

	require.NoError(t, w.Preempt(admin, id))
	n.report(stopped(id))
	requireCompletion(t, m.ask(), record.ReasonPreempted, -102)
	requireRefusal(t, "container_not_live", w.Preempt(admin, id))
}
