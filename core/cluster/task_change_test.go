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

const timedQueues = patientConfig + `queues:
- {name: default, defaultTimeLimit: 1h, maxTimeLimit: 4h, max: {vcores: 6}}
- {name: short, maxTimeLimit: 30m}
- {name: open}`

func (w *world) update(id ids.App, update cluster.AppUpdate) error {
	_, err := w.UpdateApp(analyst, id, update)
	if batch := w.commit(); err != nil {
		require.Empty(w.t, batch.Apps, "a refusal changes nothing")
		require.Empty(w.t, batch.Asks)
	}
	return err
}

func timeLimit(limit time.Duration) *record.TaskChange { return &record.TaskChange{TimeLimit: limit} }

func TestATimeLimitChangesForRunningWaitingAndLaterTasks(t *testing.T) {
	w := newWorld(t)
	w.configure(timedQueues)
	n, m := w.join("n1", 1), w.masterFor("analyst")
	m.ask(wish("tasks", 2, command))
	start := n.report().Start[0]
	require.Equal(t, time.Hour, start.TimeLeft, "the queue's default")
	n.report(running(start.ID))
	w.pass(50 * time.Minute)

	requireRefusal(t, "time_limit_too_long", w.update(m.id.App, cluster.AppUpdate{TaskChange: timeLimit(5 * time.Hour)}))
	requireRefusal(t, "time_limit_passed", w.update(m.id.App, cluster.AppUpdate{TaskChange: timeLimit(10 * time.Minute)}))
	require.NoError(t, w.update(m.id.App, cluster.AppUpdate{TaskChange: timeLimit(2 * time.Hour)}))
	told := []protocol.DeadlineOrder{{ID: start.ID, TimeLeft: 70 * time.Minute}}
	require.Equal(t, told, n.peek(protocol.Heartbeat{}).Deadlines)
	w.restart()
	require.Equal(t, told, n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(start.ID)}}).Deadlines, "the node had not confirmed it")

	w.pass(69 * time.Minute)
	require.Empty(t, n.report().Stop)
	w.pass(time.Minute)
	require.Len(t, n.report().Stop, 1)
	waited := n.report(stopped(start.ID)).Start[0]
	require.Equal(t, 2*time.Hour, waited.TimeLeft)

	later := wish("later", 1, command)
	later.Request.TimeLimit = time.Minute
	m.ask(later)
	require.Equal(t, 2*time.Hour, n.report(exited(waited.ID, 0)).Start[0].TimeLeft)
}

func TestAMoveTakesOnTheTimeLimitsOfTheNewQueue(t *testing.T) {
	w := newWorld(t)
	w.configure(timedQueues)
	n, m := w.join("n1", 1), w.masterFor("analyst")
	m.ask(wish("tasks", 1, command))
	task := n.next()
	n.report(running(task))
	timeLeftAfter := func(update cluster.AppUpdate) time.Duration {
		require.NoError(t, w.update(m.id.App, update))
		return n.report().Deadlines[0].TimeLeft
	}
	require.Equal(t, 30*time.Minute, timeLeftAfter(cluster.AppUpdate{Queue: "short"}))
	require.Zero(t, timeLeftAfter(cluster.AppUpdate{Queue: "open"}))
	w.pass(2 * time.Hour)
	require.Empty(t, n.report().Stop)
	requireRefusal(t, "time_limit_passed", w.update(m.id.App, cluster.AppUpdate{Queue: "default"}))
	require.Equal(t, time.Hour, timeLeftAfter(cluster.AppUpdate{Queue: "default", TaskChange: timeLimit(3 * time.Hour)}))
	requireRefusal(t, "time_limit_too_long", w.update(m.id.App, cluster.AppUpdate{Queue: "short"}))
}

func TestASizeChangesForTheTasksThatWait(t *testing.T) {
	w := newWorld(t)
	w.configure(timedQueues)
	w.join("n1", 4)
	m, tasks := w.masterFor("analyst"), wish("tasks", 2, nil)
	cores := func(n int64) cluster.AppUpdate {
		return cluster.AppUpdate{TaskChange: &record.TaskChange{MilliCores: slots(n).MilliCores}}
	}
	requireRefusal(t, "above_queue_maximum", w.update(m.id.App, cores(7)))
	tasks.Request.Resources.MilliCores = slots(3).MilliCores
	require.Len(t, m.ask(tasks).Granted, 1)
	requireRefusal(t, "above_queue_maximum", w.update(m.id.App, cores(7)))

	require.NoError(t, w.update(m.id.App, cores(1)))
	granted := m.ask(tasks).Granted
	require.Len(t, granted, 1, "the master may repeat its ask as it stated it")
	require.Equal(t, slots(1), granted[0].Resources)
	w.restart()
	view, err := w.App(m.id.App)
	require.NoError(t, err)
	require.Equal(t, slots(4).MilliCores, view.Used.MilliCores, "the first keeps its size")

	requireRefusal(t, "size_is_masters", w.update(w.unmanaged().id.App, cores(1)))
}
