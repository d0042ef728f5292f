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

const patientConfig = "nodes: {expiry: 99d}\nmasters: {expiry: 99d}\n"

func (w *world) masterFor(user string) *master {
	submitted, err := w.Submit(record.Caller{User: user}, cluster.SubmitRequest{Submission: record.Submission{Name: user, TaskCount: 9}})
	require.NoError(w.t, err)
	m, _ := w.register(ids.Attempt{App: submitted.ID, Number: 1})
	return m
}

func (w *world) recentUse() map[string]float64 {
	seconds := map[string]float64{}
	for _, user := range w.Queues()[1].Partitions[""].Users {
		seconds[user.Name] = user.RecentUse
	}
	return seconds
}

func TestRecentUseOutlastsARestartAndIsExplained(t *testing.T) {
	w := newWorld(t)
	w.configure(patientConfig + "recentUse: {halfLife: 1h}")
	n, heavy, light := w.join("n1", 1), w.masterFor("analyst"), w.masterFor("ci")
	heavy.ask(wish("first", 1, command))
	task := n.next()
	w.pass(time.Hour)
	require.Empty(t, w.commit().RecentUse, "a task that only runs on writes nothing")

	w.restart()
	n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(task)}})
	const anHourFaded = 2597 // 3600 s × (1 − ½) / ln 2
	require.InEpsilon(t, anHourFaded, w.recentUse()["analyst"], 0.005)

	n.report(exited(task, 0))
	w.masterFor("web").ask(wish("blocker", 1, command))
	blocker := n.next()
	heavy.ask(wish("more", 1, command))
	light.ask(wish("late", 1, command))
	w.pass(time.Hour)
	w.restart()
	n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(blocker)}})
	require.InEpsilon(t, anHourFaded/2, w.recentUse()["analyst"], 0.005)

	why, err := w.Explain(analyst, heavy.id.App)
	require.NoError(t, err)
	require.Contains(t, why.Summary, "of ci is ahead, since the recent use of ci is 0.0s and that of analyst is 21m")
	start := n.report(exited(blocker, 0)).Start
	require.Len(t, start, 1)
	require.Equal(t, light.id.App, start[0].ID.App())

	light.ask(wish("late", 2, command))
	why, err = w.Explain(analyst, heavy.id.App)
	require.NoError(t, err)
	require.Contains(t, why.Summary, "when a task of "+light.id.App.String()+" ends, its next goes first, since the recent use of ci is 0.0s")

	w.pass(11 * time.Hour)
	saved, err := w.store.Load()
	require.NoError(t, err)
	require.Len(t, saved.RecentUse, 1, "those who have long had nothing are forgotten")
}

func TestANewHalfLifeLeavesThePastAsItHasFaded(t *testing.T) {
	w := newWorld(t)
	w.configure(patientConfig + "recentUse: {halfLife: 1h}")
	n := w.join("n1", 1)
	w.masterFor("analyst").ask(wish("first", 1, command))
	task := n.next()
	w.pass(time.Hour)
	n.report(exited(task, 0))
	w.pass(5 * time.Hour)
	before := w.recentUse()["analyst"]

	w.configure(patientConfig + "recentUse: {halfLife: 30d}")
	w.restart()
	n.call(protocol.Heartbeat{Full: true})
	require.InEpsilon(t, before, w.recentUse()["analyst"], 0.005)
}

func TestAUsersOwnMaximumIsNamedAsTheCause(t *testing.T) {
	w := newWorld(t)
	w.configure("users: {analyst: {maxPerQueue: {vcores: 2}}}\nroot: {userMax: {vcores: 3}}")
	w.join("n1", 8)
	m := w.masterFor("analyst")
	require.Len(t, m.ask(wish("tasks", 5, command)).Granted, 2)
	why, err := w.Explain(analyst, m.id.App)
	require.NoError(t, err)
	require.Contains(t, why.Summary, "this user's own limit in queue root.default (maxPerQueue) is 2, with 2 in use")
	require.Equal(t, []string{"user_max", "maxPerQueue", "users"}, []string{why.Cause.Code, why.Cause.Setting, why.Cause.SetAt})
}
