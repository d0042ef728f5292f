package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

func (w *world) submitManaged(change func(*record.Submission)) ids.App {
	sub := managed()
	change(&sub)
	return w.submit(sub)
}

func (w *world) hold(id ids.App, held bool) {
	_, err := w.UpdateApp(analyst, id, cluster.AppUpdate{Held: &held})
	require.NoError(w.t, err)
	w.commit()
}

func TestEveryReasonToWaitOutlastsARestart(t *testing.T) {
	w := newWorld(t)
	first := w.submit(managed())
	held := w.submitManaged(func(s *record.Submission) { s.Held = true })
	late := w.submitManaged(func(s *record.Submission) { s.BeginAt = w.now.Add(time.Minute) })
	cleanup := w.submitManaged(func(s *record.Submission) { s.AfterAny = []ids.App{first} })
	follower := w.submitManaged(func(s *record.Submission) { s.AfterEach = []ids.App{first} })
	w.restart()
	for id, code := range map[ids.App]string{held: "app_held", late: "begin", cleanup: "after", follower: "after"} {
		assert.Equal(t, record.AppSubmitted, w.saved(id).State)
		assert.Equal(t, code, w.explain(id).Cause.Code)
	}

	w.hold(held, false)
	w.pass(time.Minute)
	_, err := w.Kill(analyst, first)
	require.NoError(t, err)
	w.commit()
	for _, id := range []ids.App{held, late, cleanup, follower} {
		assert.Equal(t, record.AppAccepted, w.saved(id).State)
	}
}

func TestAFailureSkipsAnApplicationThatAlsoFollowsASkippedOne(t *testing.T) {
	w := newWorld(t)
	first := w.submit(managed())
	second := w.submitManaged(func(s *record.Submission) { s.After = []ids.App{first} })
	third := w.submitManaged(func(s *record.Submission) { s.After, s.AfterAny = []ids.App{first}, []ids.App{second} })
	_, err := w.Kill(analyst, first)
	require.NoError(t, err)
	w.commit()
	assert.Equal(t, record.AppFailed, w.saved(third).State)
	assert.Empty(t, w.saved(third).Attempts)
}

func TestAnExcludedNodeGetsNothingEvenAfterARestart(t *testing.T) {
	w := newWorld(t)
	node := w.join("a", 4)
	w.submitManaged(func(s *record.Submission) { s.Exclude = []string{"a"} })
	assert.Empty(t, node.report().Start)
	w.restart()
	assert.Empty(t, node.call(protocol.Heartbeat{Full: true}).Start)
	w.join("b", 4).next()
}

func TestAHeldApplicationIsGrantedNothingAndAKilledTaskNeverStarts(t *testing.T) {
	w := newWorld(t)
	node := w.join("a", 4)
	m, _ := w.register(ids.Attempt{App: w.submit(record.Submission{Name: "job", TaskCount: 2}), Number: 1})
	w.hold(m.id.App, true)
	tasks := wish("tasks", 2, &record.Launch{Command: []string{"true"}})
	tasks.Tasks = []taskset.Range{{End: 2}}
	assert.Empty(t, m.ask(tasks).Granted)

	_, err := w.KillTask(analyst, m.id.App, 2)
	requireRefusal(t, "no_such_task", err)
	_, err = w.KillTask(analyst, m.id.App, 0)
	require.NoError(t, err)
	w.hold(m.id.App, false)
	requireCompletion(t, m.ask(), record.ReasonFailed, 143)
	node.next()
}
