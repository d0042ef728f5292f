package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/explain"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/scheduler"
)

func (w *world) explain(id ids.App) explain.Explanation {
	w.t.Helper()
	e, err := w.Explain(analyst, id)
	require.NoError(w.t, err)
	require.NoError(w.t, w.Check())
	return e
}

func memoryAsk(count int, mib int64) protocol.Ask {
	return protocol.Ask{ID: "tasks", Count: count, Request: record.Request{Resources: resource.Amounts{MemoryMiB: mib, MilliCores: resource.Unit}}}
}

func managedOf(mib int64) record.Submission {
	sub := managed()
	sub.Master.Request.Resources.MemoryMiB = mib
	return sub
}

func (w *world) masterOf(sub record.Submission) *master {
	m, _ := w.register(ids.Attempt{App: w.submit(sub), Number: 1})
	return m
}

func TestW1MasterShareNamesItsNumbers(t *testing.T) {
	w := newWorld(t)
	w.configure("queues: [{name: default, masterShare: 25%}]")
	w.join("n1", 12)
	w.submit(managedOf(1536))
	e := w.explain(w.submit(managedOf(2048)))
	assert.Equal(t, "Not yet: its master (the process that starts its tasks) needs 2Gi of memory, "+
		"and the limit for all masters in queue root.default (masterShare) is 3Gi, with 1536Mi in use by masters; "+
		"to start now, ask for 1536Mi of memory.", e.Summary)
	assert.Equal(t, map[string]float64{"asked": 2048, "used": 1536, "limit": 3072, "available": 1536}, e.Cause.Numbers)
	assert.Equal(t, "masterShare", e.Cause.Setting)
}

func TestW2InheritedCapSaysWhereItWasSet(t *testing.T) {
	for _, c := range []struct{ config, setting, setAt string }{
		{"queues: [{name: team, userMax: {memory: 8Gi}, queues: [{name: default}]}]", "userMax", "root.team"},
		{"queues: [{name: team, max: {memory: 8Gi}, queues: [{name: default}]}]", "max", "root.team"},
		{"queues: [{name: team, onDemand: {max: {memory: 8Gi}}}]", "max", "root.team.onDemand"},
	} {
		w := newWorld(t)
		w.configure(c.config)
		w.join("n1", 16)
		w.join("n2", 16)
		m := w.masterOf(record.Submission{Queue: "team.default"})
		require.Len(t, m.ask(memoryAsk(6, 2048)).Granted, 4)
		e := w.explain(m.id.App)
		assert.Equal(t, 2, e.Waits[0].Waiting)
		assert.Equal(t, []string{c.setting, c.setAt}, []string{e.Cause.Setting, e.Cause.SetAt})
		assert.Contains(t, e.Summary, "It has 4 tasks running and 2 waiting. Not yet: its next task needs 2Gi of memory, and the limit ")
		assert.Contains(t, e.Summary, "("+c.setting)
		assert.Contains(t, e.Summary, c.setAt)
	}
}

func TestW3MissingLabelIsNeverAndPrivate(t *testing.T) {
	w := newWorld(t)
	w.join("n1", 4)
	m, ask := w.unmanaged(), memoryAsk(1, 1024)
	ask.Request.Placement.Constraint = &record.Constraint{Attribute: &record.AttributeRule{Name: "disk", In: []string{"ssd"}}}
	m.ask(ask)
	assert.Equal(t, "Never, as things stand: no node that it may use has the attribute disk=ssd, so it waits until such a node joins; "+
		"to start now, drop its rules on node attributes and on sharing nodes.", w.explain(m.id.App).Summary)

	stranger := record.Caller{User: "stranger"}
	e, err := w.Explain(stranger, m.id.App)
	require.NoError(t, err)
	assert.Equal(t, "Never, as things stand: no node that it may use has the attributes that it requires, so it waits until such a node joins.", e.Summary)
	tree, err := w.Activities(stranger, scheduler.Focus{})
	require.NoError(t, err)
	assert.Equal(t, "does not have the attributes that it requires", requestsOf(tree.Root)[0].Children[0].Cause.Diagnostic)
}

func TestW4EstimatesFromTimeLimits(t *testing.T) {
	for _, limited := range []bool{true, false} {
		w := newWorld(t)
		w.join("n1", 1)
		var apps []ids.App
		for _, limit := range []time.Duration{10 * time.Minute, 20 * time.Minute, time.Minute} {
			m, ask := w.unmanaged(), wish("task", 1, command)
			if limited {
				ask.Request.TimeLimit = limit
			}
			m.ask(ask)
			apps = append(apps, m.id.App)
		}
		e := w.explain(apps[2])
		assert.Equal(t, []explain.Rival{{App: apps[1], User: "analyst", Queue: "root.default", Waiting: 1}}, e.Waits[0].Ahead)
		if limited {
			assert.Equal(t, w.now.Add(30*time.Minute), e.Waits[0].StartsAt)
			assert.Contains(t, e.Summary, fmt.Sprintf("%s of analyst is ahead; it should start in about 30m.", apps[1]))
		} else {
			assert.Zero(t, e.Waits[0].StartsAt)
		}
	}
}

func TestW5OwnMasterIsInTheWay(t *testing.T) {
	w := newWorld(t)
	w.join("n1", 8)
	const want = "Never, as things stand: its next task needs 8Gi of memory, and its own master leaves only 7Gi on n1, the only node that could take it; " +
		"to start now, ask for 7Gi of memory."
	rehearsed, err := w.Rehearse(analyst, managedOf(1024), memoryAsk(1, 8192))
	require.NoError(t, err)
	assert.Equal(t, want, rehearsed.Summary)
	assert.True(t, w.commit().IsEmpty(), "a rehearsal changes nothing")

	m := w.masterOf(managedOf(1024))
	m.ask(memoryAsk(1, 8192))
	assert.Equal(t, want, w.explain(m.id.App).Summary)
	assert.Len(t, w.unmanaged().ask(wish("others", 7, nil)).Granted, 7, "it reserves nothing")
}

func TestW6EveryDiskIsFull(t *testing.T) {
	w := newWorld(t)
	w.configure("queues: [{name: default, max: 50%}]")
	for _, name := range []string{"n1", "n2"} {
		w.join(name, 4).call(protocol.Heartbeat{Health: &protocol.Health{Report: "the disk is full"}})
	}
	id := w.submit(managed())
	assert.Equal(t, "Not yet: every node is unhealthy (the disk is full).", w.explain(id).Summary)

	_, err := w.DrainNode(admin, "n2", "repair", nil)
	require.NoError(t, err)
	assert.Equal(t, "Not yet: no node that suits it is taking work: n1 is unhealthy (the disk is full); n2 is drained.", w.explain(id).Summary)
}

func TestOfMastersThatWaitForEachOtherTheYoungestIsTakenBack(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 8)
	busy := w.unmanaged()
	task := busy.ask(memoryAsk(1, 1024)).Granted[0].ID
	first, second := w.masterOf(managedOf(1024)), w.masterOf(managedOf(1024))
	first.ask(memoryAsk(1, 7168))
	assert.Equal(t, "masters_in_way", w.explain(first.id.App).Cause.Code, "the other master may yet end")

	second.ask(memoryAsk(1, 7168))
	w.pass(time.Second)
	e := w.explain(first.id.App)
	assert.Equal(t, "Not yet: its next task needs 7Gi of memory, and the masters of running jobs leave at most 6Gi on any node, "+
		"and those jobs are all waiting too, so the newest go back into the queue as soon as that lets a task start; to start now, ask for 5Gi of memory.", e.Summary)
	assert.Equal(t, fmt.Sprintf("It fits on n1 without the masters of %s.", second.id.App), e.Cause.Details)

	victim := w.saved(second.id.App).Attempts[0].Master
	n.report(running(victim))
	busy.call(protocol.AllocateRequest{Releases: []ids.Container{task}})
	w.pass(time.Second)
	assert.Equal(t, "Not yet: the masters of other waiting jobs are being stopped to make room for its next task.", w.explain(first.id.App).Summary)

	n.report(stopped(victim))
	assert.Equal(t, explain.NotWaiting, w.explain(first.id.App).Verdict)
	assert.Equal(t, "Not yet: its master was stopped, because the masters of waiting jobs left no room for any of their tasks; "+
		fmt.Sprintf("they start again one at a time, the next when %s ends or in 1m.", first.id.App), w.explain(second.id.App).Summary)
	attempt := w.saved(second.id.App).Attempts[0]
	assert.False(t, attempt.Counted)
	assert.Contains(t, attempt.Diagnostics, "stopped until other jobs have run")
}

func TestWaitsThatOnlyTheClusterKnows(t *testing.T) {
	w := newWorld(t)
	first := w.submit(managed())
	assert.Equal(t, "no_nodes", w.explain(first).Cause.Code)

	later := managed()
	later.After = []ids.App{first}
	assert.Equal(t, fmt.Sprintf("Not yet: it waits for %s to succeed.", first), w.explain(w.submit(later)).Summary)

	w.join("n1", 4)
	assert.Equal(t, "master_unregistered", w.explain(first).Cause.Code)

	w.restart()
	second := w.submit(managed())
	assert.Equal(t, "recovery_gate", w.explain(second).Cause.Code)
	w.configure("recovery: {wait: 1s}")
	w.pass(time.Second)
	assert.Equal(t, "Not yet: every node has yet to report what it runs.", w.explain(second).Summary)
	w.pass(w.Summary().Config.Nodes.Expiry)
	assert.Equal(t, "nodes_gone", w.explain(second).Cause.Code)
}

func requestsOf(entry *explain.Activity) (requests []*explain.Activity) {
	if entry.Level == explain.RequestLevel {
		return []*explain.Activity{entry}
	}
	for _, child := range entry.Children {
		requests = append(requests, requestsOf(child)...)
	}
	return requests
}

func TestRecordingKeepsOnlyRoundsThatTrySomething(t *testing.T) {
	w := newWorld(t)
	for i := range 12 {
		w.join(fmt.Sprint("n", i), 1)
	}
	m := w.unmanaged()
	require.NoError(t, w.Record(analyst, scheduler.Focus{}, 1))
	w.pass(time.Second)
	assert.Equal(t, explain.Recording{Remaining: 1}, w.Recording(analyst))

	m.ask(wish("tasks", 15, nil))
	m.ask(wish("more", 1, nil))
	recording := w.Recording(analyst)
	require.Len(t, recording.Rounds, 1)
	assert.Empty(t, w.Recording(admin).Rounds)
	var got []string
	for _, r := range requestsOf(recording.Rounds[0].Root) {
		nodes := r.Children[0]
		got = append(got, fmt.Sprintln(r.Name, r.State, r.Count, nodes.Cause.Code, nodes.Count, len(nodes.Nodes)))
	}
	assert.Equal(t, []string{"tasks ALLOCATED 12 granted 12 10\n", "tasks REJECTED 3 node_full 12 10\n"}, got)

	tree, err := w.Activities(analyst, scheduler.Focus{Node: "n3"})
	require.NoError(t, err)
	assert.Equal(t, []string{"n3"}, requestsOf(tree.Root)[0].Children[0].Nodes)
	_, err = w.Activities(analyst, scheduler.Focus{Node: "absent"})
	requireRefusal(t, "unknown_node", err)
}

func TestPreviewShowsStartsPreemptionsAndStrandings(t *testing.T) {
	w := newWorld(t)
	w.configure("queues: [{name: a}, {name: b}, {name: c}]")
	w.join("n1", 4)
	var apps []ids.App
	for _, queue := range []string{"a", "b", "c"} {
		m := w.masterOf(record.Submission{Queue: queue})
		m.ask(wish("tasks", 4, command))
		apps = append(apps, m.id.App)
	}
	saved, err := w.store.Snapshot()
	require.NoError(t, err)
	copied, err := cluster.Load(saved, w.now)
	require.NoError(t, err)
	preview, err := copied.PreviewConfig(t.Context(), "preemption: {grace: 1h}\nqueues: [{name: a}, {name: b, guarantee: 75%}]", w.UnreadyNodes())
	require.NoError(t, err)

	counts := func(effects []cluster.Effect) map[ids.App]int {
		byApp := map[ids.App]int{}
		for _, e := range effects {
			byApp[e.App.ID] = e.Containers
		}
		return byApp
	}
	assert.Equal(t, map[ids.App]int{apps[0]: 3}, counts(preview.Preempted))
	assert.Equal(t, map[ids.App]int{apps[1]: 3}, counts(preview.Started))
	assert.Equal(t, map[ids.App]int{apps[2]: 4}, counts(preview.Stranded))
}

func TestRehearsalOnABusyNodeNamesWhatStopsTheTasks(t *testing.T) {
	w := newWorld(t)
	_, err := w.RegisterNode(record.Machine{Name: "n1", Resources: resource.Amounts{MemoryMiB: 4096, MilliCores: 2000}}, joining)
	require.NoError(t, err)
	w.unmanaged().ask(wish("a", 3, nil))

	rehearsed, err := w.Rehearse(analyst, managed(), wish("a", 1, nil))
	require.NoError(t, err)
	require.Contains(t, rehearsed.Summary, "needs 1 vcore")
}
