package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func TestMeasuringIsOrderedOnceAndOnlyTheLastReportIsSaved(t *testing.T) {
	w := newWorld(t)
	node := w.join("a", 1)
	w.unmanaged().ask(wish("work", 1, &record.Launch{Command: []string{"true"}}))
	id := node.next()
	node.report(running(id))
	asked := []ids.Container{id}
	require.Empty(t, w.OrderMeasuring(asked), "an older agent would not answer")

	registered, err := w.RegisterNode(record.Machine{Name: "a", Resources: slots(1), Features: []string{"measure"}}, joining)
	require.NoError(t, err)
	node.who = registered.NodeSession
	node.call(protocol.Heartbeat{Full: true, Reports: []protocol.Report{running(id)}})
	require.Equal(t, asked, w.OrderMeasuring(asked))
	require.Equal(t, asked, w.OrderMeasuring(asked))
	require.Equal(t, asked, node.report().Measure)

	answer := running(id)
	answer.Exit.Measurements = &record.Measurements{Steps: []record.Sample{{MemoryMiB: 7}}}
	_, err = w.Heartbeat(node.who, protocol.Heartbeat{Poll: protocol.Poll{Ack: node.poll.Ack}, Reports: []protocol.Report{answer}})
	require.NoError(t, err)
	require.True(t, w.commit().IsEmpty())

	answer.Completed = true
	_, err = w.Heartbeat(node.who, protocol.Heartbeat{Reports: []protocol.Report{answer}})
	require.NoError(t, err)
	require.Equal(t, answer.Exit.Measurements, w.commit().Completed[0].Exit.Measurements)
	require.Empty(t, w.OrderMeasuring(asked))
}
