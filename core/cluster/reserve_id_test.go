package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func (w *world) submitUnder(id ids.App, by record.Caller, queue string) error {
	sub := managed()
	sub.Queue = queue
	submitted, err := w.Submit(by, cluster.SubmitRequest{Submission: sub, Reserved: id, Digest: queue})
	if w.commit(); err == nil {
		require.Equal(w.t, id, submitted.ID)
	}
	return err
}

func TestReservedIDServesItsCallerOnce(t *testing.T) {
	w := newWorld(t)
	id := w.ReserveID(analyst)
	later := w.submit(managed())
	requireRefusal(t, "id_not_reserved", w.submitUnder(id, admin, ""))
	requireRefusal(t, "id_not_reserved", w.submitUnder(later, analyst, ""))
	requireRefusal(t, "unknown_queue", w.submitUnder(id, analyst, "nowhere"))
	require.NoError(t, w.submitUnder(id, analyst, ""))
	require.Equal(t, later.Seq+1, w.submit(managed()).Seq, "the counter does not go back")

	w.restart()
	_, err := w.Kill(analyst, id)
	require.NoError(t, err)
	require.NoError(t, w.submitUnder(id, analyst, ""))
	requireRefusal(t, "id_used", w.submitUnder(id, analyst, "default"))
	w.pass(25 * time.Hour)
	requireRefusal(t, "id_not_reserved", w.submitUnder(id, analyst, ""))
	require.Equal(t, record.AppKilled, w.saved(id).State)
}

func TestReservedIDLapses(t *testing.T) {
	for name, lapse := range map[string]func(*world){
		"in an hour":   func(w *world) { w.pass(time.Hour) },
		"at a restart": (*world).restart,
		"behind 10,000 newer ones": func(w *world) {
			for range 10_000 {
				w.ReserveID(analyst)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := w.ReserveID(analyst)
			w.commit()
			lapse(w)
			requireRefusal(t, "id_not_reserved", w.submitUnder(id, analyst, ""))
			next := w.ReserveID(analyst)
			require.Greater(t, next.Seq, id.Seq)
			require.NoError(t, w.submitUnder(next, analyst, ""))
		})
	}
}
