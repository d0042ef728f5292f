package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

func TestHistoryThatGrowsFastIsCutWithoutWaitingForTheClock(t *testing.T) {
	const count = 600
	w := newWorld(t)
	w.configure("history: {maxContainers: 10}")
	node := w.join("n1", count)
	w.unmanaged().ask(wish("a", count, command))
	var reports []protocol.Report
	for len(reports) < count {
		for _, order := range node.report().Start {
			reports = append(reports, exited(order.ID, 0))
		}
	}
	_, err := w.Kill(admin, reports[0].ID.App()) // so that no master has to confirm the ends
	require.NoError(t, err)
	node.report(reports...)

	_, err = w.store.Container(reports[0].ID)
	require.True(t, refusal.NotFound.Is(err), "the oldest is still there: %v", err)
	_, err = w.store.Container(reports[count-1].ID)
	require.NoError(t, err)
}
