package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func TestAvoidedNodesAreUsedOnlyWhenThereIsNoOther(t *testing.T) {
	w := newWorld(t)
	worst, bad, good, m := w.join("worst", 4), w.join("bad", 4), w.join("good", 1), w.unmanaged()
	m.call(protocol.AllocateRequest{Avoid: &[]string{"worst", "bad"}, Asks: []protocol.Ask{wish("a", 3, command)}})
	w.restart()
	require.Empty(t, worst.report().Start)
	require.Empty(t, bad.report().Start)
	good.next()
	require.Empty(t, bad.report().Start, "the good node is only full")

	_, err := w.DrainNode(admin, "good", "", nil)
	require.NoError(t, err)
	require.Empty(t, worst.report().Start)
	require.Len(t, bad.report().Start, 2)
}

func TestAFailedMasterWaitsAMomentForAnotherNode(t *testing.T) {
	w := newWorld(t)
	w.configure("masters: {maxAttempts: 3}")
	first := w.join("first", 4)
	w.submit(managed())
	own := first.next()
	second := w.join("second", 1)
	require.Empty(t, first.report(exited(own, 1)).Start)
	own = second.next()

	busy := w.join("busy", 1)
	filler := wish("a", 1, command)
	filler.Request.Placement = record.Placement{Nodes: []string{"busy"}, Strict: true}
	w.unmanaged().ask(filler)
	busy.next()
	require.Empty(t, second.report(exited(own, 1)).Start)
	w.pass(10 * time.Second)
	require.Len(t, append(first.report().Start, second.report().Start...), 1)
}

func TestAMasterThatKeepsTakingItsNodeDownFails(t *testing.T) {
	w := newWorld(t)
	w.configure("nodes: {expiry: 30d}\nmasters: {expiry: 30d}")
	n := w.join("n1", 1)
	id := w.submit(managed())
	lose := func() {
		n.peek(protocol.Heartbeat{Reports: []protocol.Report{{ID: n.next(), Completed: true, Cause: protocol.Cause(record.ReasonLost)}}})
	}
	for range 6 {
		w.pass(time.Hour)
		lose()
	}
	for range 3 + 2 {
		require.False(t, w.saved(id).State.Ended())
		w.restart()
		lose()
	}
	require.Equal(t, record.AppFailed, w.saved(id).State)
	require.Contains(t, w.saved(id).Diagnostics, "gone down with its node 5 times")
}
