package service_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/refusal"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/service"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
)

var (
	analyst = &service.Caller{Role: service.User, User: "analyst"}
	slot    = resource.Amounts{MemoryMiB: 1024, MilliCores: resource.Unit}
)

// moodyStore is a real store whose disk can be made slow or full.
type moodyStore struct {
	engine.Store
	delay  atomic.Int64
	full   atomic.Bool
	writes atomic.Int64
}

func (m *moodyStore) Save(batch *record.Batch) error {
	if batch.IsEmpty() {
		return nil
	}
	if m.full.Load() {
		return refusal.Unavailable.New("disk_full", "the disk is full")
	}
	time.Sleep(time.Duration(m.delay.Load()))
	m.writes.Add(1)
	return m.Store.Save(batch)
}

// nothingMissing stands for both stores.
type nothingMissing struct {
	service.Logs
	service.Files
}

func (nothingMissing) Missing(*record.App) (int64, error) { return 0, nil }
func (nothingMissing) Lacks(*record.App) (int, error)     { return 0, nil }

type fixture struct {
	*service.Service
	t     *testing.T
	store *moodyStore
}

// withEngine runs the test on a virtual clock, where waiting takes no time and lengths are exact.
func withEngine(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		disk, err := boltstore.Open(filepath.Join(t.TempDir(), "bobbin.db"))
		require.NoError(t, err)
		defer disk.Close()
		store := &moodyStore{Store: disk}
		e, err := engine.Start(store, engine.Options{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		defer e.Close()
		test(t, fixture{&service.Service{Engine: e, Logs: nothingMissing{}, Files: nothingMissing{}}, t, store})
	})
}

func (f fixture) submit() (ids.App, error) {
	submitted, err := f.SubmitApp(f.t.Context(), analyst, cluster.SubmitRequest{Submission: record.Submission{Name: "first"}})
	return submitted.ID, err
}

func (f fixture) master() ids.Attempt {
	id, err := f.submit()
	require.NoError(f.t, err)
	attempt := ids.Attempt{App: id, Number: 1}
	_, err = engine.Call(f.t.Context(), f.Engine, func(s *cluster.State) (protocol.Registration, error) {
		return s.RegisterMaster(attempt, "")
	})
	require.NoError(f.t, err)
	return attempt
}

func (f fixture) node() protocol.NodeSession {
	registered, err := engine.Call(f.t.Context(), f.Engine, func(s *cluster.State) (protocol.NodeRegistration, error) {
		return s.RegisterNode(record.Machine{Name: "n1", Resources: slot}, protocol.Claim{JoinToken: "join"})
	})
	require.NoError(f.t, err)
	return registered.NodeSession
}

func (f fixture) askForOne(attempt ids.Attempt) protocol.AllocateReply {
	wish := protocol.Ask{ID: "a", Count: 1, Request: record.Request{Resources: slot}, Launch: &record.Launch{Command: []string{"true"}}}
	reply, err := f.Engine.Allocate(f.t.Context(), attempt, protocol.AllocateRequest{Asks: []protocol.Ask{wish}}, 0)
	require.NoError(f.t, err)
	return reply
}

// park starts a call in the background and returns once it is waiting.
func park[T any](t *testing.T, call func() (T, error)) <-chan T {
	replies := make(chan T, 1)
	go func() {
		reply, err := call()
		assert.NoError(t, err)
		replies <- reply
	}()
	synctest.Wait()
	require.Empty(t, replies)
	return replies
}

func TestParkedHeartbeatGetsItsOrderAtOnce(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		who, attempt, start := f.node(), f.master(), time.Now()
		orders := park(t, func() (protocol.HeartbeatReply, error) {
			return f.Engine.Heartbeat(t.Context(), who, protocol.Heartbeat{}, time.Minute)
		})

		require.Equal(t, f.askForOne(attempt).Granted[0].ID, (<-orders).Start[0].ID)
		require.Zero(t, time.Since(start))
	})
}

func TestParkedCallEndsInTimeToKeepItsCallerAlive(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		attempt, start := f.master(), time.Now()
		_, err := f.Engine.Allocate(t.Context(), attempt, protocol.AllocateRequest{}, time.Hour)
		require.NoError(t, err)
		require.Equal(t, 40*time.Second, time.Since(start))
	})
}

func TestOnlyANewerCallEndsTheParkedOne(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		attempt := f.master()
		allocate := func(seq int64, wait time.Duration) (protocol.AllocateReply, error) {
			return f.Engine.Allocate(t.Context(), attempt, protocol.AllocateRequest{Poll: protocol.Poll{Seq: seq}}, wait)
		}
		parked := park(t, func() (protocol.AllocateReply, error) { return allocate(2, time.Minute) })

		_, err := allocate(1, time.Minute)
		require.NoError(t, err)
		synctest.Wait()
		require.Empty(t, parked)

		_, err = allocate(3, 0)
		require.NoError(t, err)
		synctest.Wait()
		require.Len(t, parked, 1)
	})
}

func TestAbandonedCallAcquiresNothing(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		who, attempt := f.node(), f.master()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := f.Engine.Heartbeat(ctx, who, protocol.Heartbeat{}, time.Minute)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		f.askForOne(attempt)
		view, err := f.KillApp(t.Context(), analyst, attempt.App)
		require.NoError(t, err)
		require.True(t, view.Settled, "a container that no node has heard of needs no stopping")
	})
}

func TestCallsShareASlowSaveAndWaitForIt(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		f.store.delay.Store(int64(10 * time.Millisecond))
		before := f.store.writes.Load()
		var callers sync.WaitGroup
		for range 200 {
			callers.Go(func() {
				id, err := f.submit()
				if assert.NoError(t, err) {
					_, err = f.store.App(id)
					assert.NoError(t, err, "it was answered before it was saved")
				}
			})
		}
		callers.Wait()
		require.LessOrEqual(t, f.store.writes.Load()-before, int64(2))
	})
}

func TestFullDiskRefusesWritesServesReadsAndRecovers(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		kept := f.master()
		f.store.full.Store(true)
		_, err := f.submit()
		require.True(t, refusal.Unavailable.Is(err), err)
		time.Sleep(time.Hour)
		apps, err := f.ListApps(t.Context(), analyst, ids.App{}, 10, record.AppFilter{})
		require.NoError(t, err)
		require.Len(t, apps, 1)

		f.store.full.Store(false)
		time.Sleep(time.Second)
		f.node()
		require.Len(t, f.askForOne(kept).Granted, 1)
	})
}

func TestSettledApplicationIsServedFromHistory(t *testing.T) {
	withEngine(t, func(t *testing.T, f fixture) {
		attempt, verdict := f.master(), protocol.Verdict{Status: record.Succeeded}
		settled := park(t, func() (service.App, error) { return f.GetApp(t.Context(), analyst, attempt.App, time.Minute) })
		for range 2 {
			_, err := f.FinishMaster(t.Context(), &service.Caller{Role: service.Master, Attempt: attempt}, verdict)
			require.NoError(t, err)
		}
		require.True(t, (<-settled).Settled)

		_, err := f.FinishMaster(t.Context(), &service.Caller{Role: service.Master, Attempt: attempt}, protocol.Verdict{Status: record.Failed})
		require.True(t, refusal.Conflict.Is(err), err)
		_, err = f.KillApp(t.Context(), &service.Caller{Role: service.User, User: "intern"}, attempt.App)
		require.True(t, refusal.Forbidden.Is(err), err)

		next := record.Submission{
			Name:   "next",
			After:  []ids.App{attempt.App},
			Master: &record.Master{Request: record.Request{Resources: slot}, Launch: record.Launch{Command: []string{"true"}}},
		}
		submitted, err := f.SubmitApp(t.Context(), analyst, cluster.SubmitRequest{Submission: next})
		require.NoError(t, err)
		view, err := f.GetApp(t.Context(), analyst, submitted.ID, 0)
		require.NoError(t, err)
		require.Equal(t, record.AppAccepted, view.State)

		next.After = []ids.App{{Epoch: 1, Seq: 1}}
		_, err = f.SubmitApp(t.Context(), analyst, cluster.SubmitRequest{Submission: next})
		require.True(t, refusal.NotFound.Is(err), err)
	})
}
