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

func withFirstAsk(first protocol.Ask) record.Submission {
	sub := managed()
	sub.Master.FirstAsk, sub.MaxAttempts, sub.KeepContainers = (*record.Wish)(&first), 2, true
	return sub
}

func TestAFirstAskStartsWithItsMasterWhoMissesNoEvent(t *testing.T) {
	for _, restartsAt := range []string{"never", "before registering", "after registering"} {
		w := newWorld(t)
		restart := func(at string) {
			if at == restartsAt {
				w.restart()
			}
		}
		node := w.join("n1", 4)
		node.call(protocol.Heartbeat{Full: true})
		app := w.submit(withFirstAsk(wish("work", 2, command)))
		starts, err := w.HeartbeatReply(node.who)
		require.NoError(t, err)
		require.Len(t, starts.Start, 3, "all in the batch that saved the submission")
		node.report(exited(starts.Start[1].ID, 0))

		restart("before registering")
		m, registration := w.register(ids.Attempt{App: app, Number: 1})
		restart("after registering")
		require.Equal(t, []protocol.AskStatus{{ID: "work", Wanted: 2, Granted: 2}}, registration.Asks)
		reply := m.ask(wish("work", 2, command))
		require.Len(t, reply.Granted, 2, restartsAt)
		requireCompletion(t, reply, record.ReasonSucceeded, 0)
	}
}

func TestAFirstAskIsNotMadeForALaterAttempt(t *testing.T) {
	w := newWorld(t)
	node := w.join("n1", 4)
	node.call(protocol.Heartbeat{Full: true})
	w.submit(withFirstAsk(wish("work", 1, command)))
	starts := node.report().Start
	require.Len(t, starts, 2)
	again := node.report(exited(starts[0].ID, 1), running(starts[1].ID)).Start
	if len(again) == 0 { // it would rather have another node
		w.pass(time.Minute / 4)
		again = node.report().Start
	}
	require.Len(t, again, 1)
	require.True(t, again[0].IsMaster)
}

func TestAFirstAskIsCheckedAndKeepsItsUploadsFromTheSubmissionOn(t *testing.T) {
	w := newWorld(t)
	_, err := w.Submit(analyst, cluster.SubmitRequest{Submission: withFirstAsk(wish("work", 1, &record.Launch{}))})
	requireRefusal(t, "bad_launch", err)

	w.submit(withFirstAsk(wish("work", 0, &record.Launch{Command: command.Command, Image: &record.Image{Layers: []string{"layer"}}})))
	require.Equal(t, map[cluster.UserFile]bool{{User: analyst.User, SHA256: "layer"}: true}, w.FilesInUse())
}

func TestAFirstAskIsGrantedNoMoreOnceItsEventsFillTheLimit(t *testing.T) {
	w := newWorld(t)
	w.configure(oneMiBEach)
	node := w.join("n1", 101)
	node.call(protocol.Heartbeat{Full: true})
	app := w.submit(withFirstAsk(wish("work", 1_000_000, command)))
	starts := node.report().Start
	require.True(t, starts[0].IsMaster)
	node.failUntilIdle(starts[1:], 500)

	m, _ := w.register(ids.Attempt{App: app, Number: 1})
	m.ask()
	m.ask() // confirms them
	require.Len(t, node.report().Start, 100)
}
