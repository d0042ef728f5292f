package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
)

func TestATimeLimitAboveTheQueuesLifetimeIsRefused(t *testing.T) {
	w := newWorld(t)
	w.configure("root: {maxLifetime: 8s}")
	m, ask := w.unmanaged(), wish("a", 1, command)
	ask.Request.TimeLimit = 2 * time.Hour
	_, err := w.CheckAsk(analyst, record.Submission{}, ask)
	require.ErrorContains(t, err, "2h0m0s is above the lifetime of 8s")
	requireRefusal(t, "time_limit_too_long", m.try(protocol.AllocateRequest{Asks: []protocol.Ask{ask}}))
	ask.Request.TimeLimit = 8 * time.Second
	m.ask(ask)
}

func TestWaitingForOthersUsesNoneOfTheQueuesLifetime(t *testing.T) {
	w := newWorld(t)
	w.configure("root: {maxLifetime: 8s}")
	first, sub := w.unmanaged(), managed()
	sub.After = []ids.App{first.id.App}
	second := w.submit(sub)
	sub.Lifetime = 8 * time.Second
	impatient := w.submit(sub)
	w.pass(7 * time.Second)
	_, err := w.Finish(first.id, protocol.Verdict{Status: record.Succeeded})
	require.NoError(t, err)

	w.pass(7 * time.Second)
	w.restart()
	require.Equal(t, record.AppKilled, w.saved(impatient).State)
	require.Equal(t, record.AppAccepted, w.saved(second).State)
	w.pass(time.Second)
	require.Equal(t, "killed at the end of its lifetime of 8s", w.saved(second).Diagnostics)
}
