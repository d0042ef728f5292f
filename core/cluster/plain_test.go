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

func startPlain(t *testing.T) (*world, *agent, ids.Container) {
	w := newWorld(t)
	w.configure("nodes: {expiry: 24h}")
	n := w.join("n1", 4)
	sub := managed()
	sub.MayBePlain = true
	id := w.submit(sub)
	own := n.next()
	require.Equal(t, record.AppAccepted, w.saved(id).State)
	return w, n, own
}

func TestPlainCommandRunsInSilenceAcrossARestart(t *testing.T) {
	w, n, own := startPlain(t)
	n.report(running(own))
	w.pass(time.Hour)
	w.restart()
	n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(own)}})
	w.pass(time.Hour)
	require.Equal(t, record.AppRunning, w.saved(own.App()).State)

	n.report(exited(own, 0))
	app := w.saved(own.App())
	require.Equal(t, record.AppFinished, app.State)
	require.Equal(t, record.Succeeded, app.FinalStatus)
	require.True(t, app.Settled)
	require.Len(t, app.Attempts, 1)
	require.Equal(t, cluster.AppTally{Finished: 1}, w.Census().SinceLoad)
}

func TestPlainCommandRunsAgainOnlyForTheSystemsFault(t *testing.T) {
	w, n, own := startPlain(t)
	n.report(running(own))
	second := n.report(protocol.Report{ID: own, Completed: true, Cause: protocol.Cause(record.ReasonDisksFailed)}).Start[0].ID
	require.Equal(t, record.AppAccepted, w.saved(own.App()).State)

	require.Empty(t, n.report(exited(second, 7)).Start)
	app := w.saved(own.App())
	require.Equal(t, record.AppFailed, app.State)
	require.Equal(t, "the command failed (exit code 7)", app.Diagnostics)
}

func TestCommandThatRegistersIsAMasterForGood(t *testing.T) {
	w, n, own := startPlain(t)
	n.report(running(own))
	w.register(own.Attempt)
	w.pass(2 * time.Minute)
	require.Contains(t, w.saved(own.App()).Attempts[0].Diagnostics, "silent")

	n.report(exited(n.next(), 0))
	require.Equal(t, record.Failed, w.saved(own.App()).FinalStatus)
}
