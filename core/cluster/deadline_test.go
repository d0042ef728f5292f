package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func TestANodeHearsOfEveryChangeOfADeadline(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 1), w.unmanaged()
	limited := wish("a", 1, command)
	limited.Request.TimeLimit = time.Hour
	m.ask(limited)
	start := n.report().Start[0]
	require.Equal(t, time.Hour, start.TimeLeft)
	n.report(running(start.ID))

	_, err := w.DrainNode(admin, "n1", "", new(time.Minute))
	require.NoError(t, err)
	w.commit()
	w.restart()
	require.Equal(t, []protocol.DeadlineOrder{{ID: start.ID, TimeLeft: time.Minute}}, n.report().Deadlines)

	_, err = w.ResumeNode(admin, "n1")
	require.NoError(t, err)
	require.Equal(t, []protocol.DeadlineOrder{{ID: start.ID, TimeLeft: time.Hour}}, n.report().Deadlines)
}

func TestANodeHearsOfAPreemptionAndOfAReprieve(t *testing.T) {
	w := newWorld(t)
	w.configure("preemption: {after: 1s, grace: 10s}\nqueues: [{name: a}, {name: b, guarantee: 100%}]")
	n := w.join("n1", 1)
	w.masterOf(record.Submission{Queue: "a"}).ask(wish("tasks", 1, command))
	victim := n.next()
	w.masterOf(record.Submission{Queue: "b"}).ask(wish("tasks", 1, command))
	w.pass(2 * time.Second)
	require.Equal(t, []protocol.DeadlineOrder{{ID: victim, TimeLeft: 10 * time.Second}}, n.report().Deadlines)

	w.join("n2", 1)
	w.pass(2 * time.Second)
	require.Equal(t, []protocol.DeadlineOrder{{ID: victim}}, n.report().Deadlines)
}

func TestGangsOnANodeNeverShareAPort(t *testing.T) {
	w := newWorld(t)
	n, m := w.join("n1", 4), w.unmanaged()
	seen := map[uint16]bool{}
	for _, id := range []string{"a", "b"} {
		gang := wish(id, 2, nil)
		gang.Request.Gang = true
		for _, grant := range m.ask(gang).Granted {
			require.NotZero(t, grant.Port)
			seen[grant.Port] = true
		}
		w.now = w.now.Add(6998 * time.Millisecond) // the next search begins at a port that is taken
		w.restart()
		n.report()
	}
	require.Len(t, seen, 4)
}

func TestAGraceIsHeldToTheQueuesMaximum(t *testing.T) {
	w := newWorld(t)
	w.configure("root: {maxGrace: 1m}")
	launch := &record.Launch{Command: command.Command, Grace: time.Hour}
	_, err := w.CheckAsk(admin, record.Submission{}, wish("a", 1, launch))
	requireRefusal(t, "grace_too_long", err)

	n, m := w.join("n1", 1), w.unmanaged()
	m.call(protocol.AllocateRequest{Starts: []protocol.Start{{Container: m.ask(wish("a", 1, nil)).Granted[0].ID, Launch: *launch}}})
	require.Equal(t, time.Minute, n.report().Start[0].Launch.Grace)
}
