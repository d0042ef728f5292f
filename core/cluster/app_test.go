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

func TestFinishedMasterMayExitByItself(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 4)
	id := w.submit(managed())
	own := n.next()
	m, _ := w.register(own.Attempt)
	m.ask(wish("a", 1, command))
	worker := n.next()

	view, err := w.Finish(m.id, protocol.Verdict{Status: record.Failed, Diagnostics: "bad input"})
	require.NoError(t, err)
	require.Equal(t, record.AppFinished, view.State)
	require.Equal(t, []ids.Container{worker}, n.report().Stop)
	n.report(stopped(worker))
	require.False(t, w.saved(id).Settled)

	w.pass(10 * time.Second)
	require.Equal(t, []ids.Container{own}, n.report().Stop)
	n.report(stopped(own))
	require.True(t, w.saved(id).Settled)
	require.Equal(t, record.Failed, w.saved(id).FinalStatus)
}

func TestOnlyTheMastersOwnFaultsUseUpAttempts(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 4)
	id := w.submit(managed())

	diskFault := protocol.Report{ID: n.next(), Completed: true, Cause: protocol.Cause(record.ReasonDisksFailed)}
	second := n.report(diskFault).Start[0].ID
	third := n.report(exited(second, 0)).Start[0].ID
	_, err := w.RegisterMaster(second.Attempt, "")
	requireRefusal(t, "attempt_ended", err)
	n.report(exited(third, 9))

	app := w.saved(id)
	require.Equal(t, record.AppFailed, app.State)
	require.Len(t, app.Attempts, 3)
	require.Equal(t, "attempt 3 failed: the master exited before it had reported an outcome (exit code 9)", app.Diagnostics)
}

func TestSilentMasterFailsItsAttempt(t *testing.T) {
	w := newWorld(t)
	m := w.unmanaged()
	w.pass(119 * time.Second)
	m.ask()
	w.pass(119 * time.Second)
	require.Equal(t, record.AppRunning, w.saved(m.id.App).State)

	w.pass(time.Second)
	require.Equal(t, record.AppFailed, w.saved(m.id.App).State)
	require.Contains(t, w.saved(m.id.App).Diagnostics, "silent for 2m0s")
}

func TestNextAttemptKeepsStartedContainers(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 8)
	sub := managed()
	sub.KeepContainers = true
	w.submit(sub)
	own := n.next()
	first, _ := w.register(own.Attempt)
	first.ask(wish("started", 2, command), wish("idle", 1, nil))
	workers := n.report().Start
	next := n.report(exited(workers[0].ID, 0), exited(own, 1)).Start[0].ID
	w.restart()

	second, registration := w.register(next.Attempt)
	require.Len(t, registration.Containers, 1)
	require.Equal(t, workers[1].ID, registration.Containers[0].ID)
	require.Empty(t, registration.Asks)
	reply := second.ask()
	require.Empty(t, reply.Granted)
	require.Equal(t, workers[0].ID, reply.Completed[0].ID)

	n.report(exited(workers[1].ID, 0))
	requireCompletion(t, second.ask(), record.ReasonSucceeded, 0)
}

func TestKillIsForOwnersAndOrdersTheMasterToShutDown(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	m.ask(wish("a", 1, command))
	n.next()

	_, err := w.Kill(record.Caller{User: "intern"}, m.id.App)
	requireRefusal(t, "not_owner", err)
	view, err := w.Kill(admin, m.id.App)
	require.NoError(t, err)
	require.Equal(t, "killed by operator", w.AllocateReply(m.id, protocol.AllocateRequest{}).Shutdown)
	require.Empty(t, view.For(record.Caller{User: "intern"}).Attempts[0].Diagnostics)
	require.NotEmpty(t, view.Attempts[0].Diagnostics)
	require.Equal(t, "app.kill", w.commit().Audit[0].Action)
}

func TestSubmissionRepeatsUnderItsKey(t *testing.T) {
	w := newWorld(t)
	req := cluster.SubmitRequest{Submission: managed(), Key: "nightly", Digest: "one"}
	submit := func(by record.Caller) ids.App {
		submitted, err := w.Submit(by, req)
		require.NoError(t, err)
		w.commit()
		return submitted.ID
	}
	first := submit(analyst)
	w.restart()
	require.Equal(t, first, submit(analyst))
	require.NotEqual(t, first, submit(admin))

	req.Digest = "two"
	_, err := w.Submit(analyst, req)
	requireRefusal(t, "idempotency_key_reused", err)
	w.pass(25 * time.Hour)
	w.restart()
	require.NotEqual(t, first, submit(analyst))
}

func TestAfterWaitsAndPassesFailureOn(t *testing.T) {
	w := newWorld(t)
	n := w.join("n1", 4)
	good, bad := w.unmanaged(), w.unmanaged()
	after := func(other ids.App) ids.App {
		sub := managed()
		sub.After = []ids.App{other}
		return w.submit(sub)
	}
	runs, skipped := after(good.id.App), after(bad.id.App)
	alsoSkipped := after(skipped)
	w.restart()
	require.Empty(t, n.report().Start)

	_, err := w.Finish(good.id, protocol.Verdict{Status: record.Succeeded})
	require.NoError(t, err)
	_, err = w.Kill(analyst, bad.id.App)
	require.NoError(t, err)

	require.Equal(t, runs, n.next().App())
	require.Equal(t, "skipped: it waited for "+bad.id.App.String()+", which ended as KILLED", w.saved(skipped).Diagnostics)
	require.Equal(t, record.AppFailed, w.saved(alsoSkipped).State)
}

func TestLeaseAndLifetime(t *testing.T) {
	w := newWorld(t)
	leased := w.submit(record.Submission{Lease: 10 * time.Second})
	limited := w.submit(record.Submission{Lifetime: 15 * time.Second})

	w.pass(9 * time.Second)
	_, err := w.RenewLease(analyst, leased)
	require.NoError(t, err)
	w.pass(9 * time.Second)
	require.Equal(t, record.AppAccepted, w.saved(leased).State)
	require.Equal(t, record.AppKilled, w.saved(limited).State)
	w.pass(time.Second)
	require.Equal(t, record.AppKilled, w.saved(leased).State)
}

func TestLimitsOnApplicationsAndAsks(t *testing.T) {
	w := newWorld(t)
	w.configure("limits: {appsPerUser: 1, asksPerApp: 2}")
	m := w.unmanaged()

	_, err := w.Submit(analyst, cluster.SubmitRequest{})
	requireRefusal(t, "too_many_apps", err)
	m.ask(wish("a", 1, nil), wish("b", 1, nil))
	_, err = w.Allocate(m.id, protocol.AllocateRequest{Asks: []protocol.Ask{wish("c", 1, nil)}})
	requireRefusal(t, "too_many_asks", err)
}

func TestLatestConfigurationWins(t *testing.T) {
	const file, applied, edited = "scheduler: fifo", "scheduler: fair", "scheduler: capacity"
	w := newWorld(t)
	start := func(path, text string, age time.Duration) string {
		w.restart()
		require.NoError(t, w.ConfigureFromFile(cluster.ConfigFile{Path: path, Text: text, EditedAt: w.now.Add(-age)}))
		w.commit()
		return w.ConfigText()
	}
	require.Equal(t, file, start("a.yaml", file, time.Hour))
	w.configure(applied)
	require.Equal(t, applied, start("a.yaml", file, 0))
	require.Equal(t, applied, start("a.yaml", edited, time.Minute), "the edit came first")
	require.Equal(t, file, start("a.yaml", file, 0))
	require.Equal(t, edited, start("b.yaml", edited, time.Hour), "another file is chosen on purpose")

	require.Equal(t, edited, start("moved.yaml", edited, 0))
	w.configure(applied)
	require.Equal(t, applied, start("moved.yaml", file, time.Minute), "a file that has moved is still the same one")

	require.NoError(t, w.ConfigureFromFile(cluster.ConfigFile{Path: "moved.yaml", Text: file, EditedAt: w.now, Differs: true}))
	require.Equal(t, file, w.ConfigText(), "another server's new edit counts, although the same text came too late before")
}

func TestConfiguredGroupsCountInAccessLists(t *testing.T) {
	w := newWorld(t)
	w.configure(`{groups: {science: [analyst], leads: [manager]},
	  queues: [{name: lab, submit: {groups: [science]}, administer: {groups: [leads]}}]}`)

	_, err := w.Submit(record.Caller{User: "intern"}, cluster.SubmitRequest{Submission: record.Submission{Queue: "lab"}})
	require.ErrorContains(t, err, "intern")
	_, err = w.Kill(record.Caller{User: "manager"}, w.submit(record.Submission{Queue: "lab"}))
	require.NoError(t, err)
}
