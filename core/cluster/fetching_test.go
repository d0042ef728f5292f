package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func TestANodeThatReportsInFullMayStillFetchAContainersFiles(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	launch := record.Launch{Command: command.Command, Files: []record.File{{Path: "data", SHA256: strings.Repeat("a", 64)}}}
	id := m.ask(wish("a", 1, nil)).Granted[0].ID
	m.call(protocol.AllocateRequest{Starts: []protocol.Start{{Container: id, Launch: launch}}})
	require.Len(t, n.report().Start, 1)

	for range 2 {
		n.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(id)}})
		held, err := w.HeldOne(n.who, id)
		require.NoError(t, err)
		require.Equal(t, launch.Uploads(), held.Launch.Uploads())
		w.restart()
	}
}
