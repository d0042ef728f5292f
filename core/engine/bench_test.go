//go:build unix

package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
)

// BenchmarkLifecycle takes containers from ask to confirmed completion through the engine and a real Store.
// The fewer that each master has under way, the smaller the commits.
func BenchmarkLifecycle(b *testing.B) {
	for _, shape := range []struct{ masters, underWay int }{{4, 1}, {100, 1}, {100, 10}, {100, 80}} {
		b.Run(fmt.Sprintf("masters=%d/each=%d", shape.masters, shape.underWay), func(b *testing.B) {
			var commits atomic.Int64
			e := startWithNodes(b, 4000, engine.Options{Observe: func(*record.Batch) { commits.Add(1) }})
			commits.Store(0)
			b.ReportAllocs()
			b.ResetTimer()
			began := cpuTime(b)
			var masters errgroup.Group
			for i := range shape.masters {
				masters.Go(func() error { return runContainers(b.Context(), e, (b.N+i)/shape.masters, shape.underWay) })
			}
			require.NoError(b, masters.Wait())
			b.StopTimer()
			b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N), "CPU-ns/op")
			b.ReportMetric(float64(b.N)/float64(commits.Load()), "ops/commit")
		})
	}
}

// BenchmarkRestart opens and loads a database of 500,000 running containers.
func BenchmarkRestart(b *testing.B) {
	const nodes, slotsEach, apps = 5000, 100, 1000
	path := filepath.Join(b.TempDir(), boltstore.FileName)
	serve := func(use func(*engine.Engine)) {
		store, err := boltstore.Open(path)
		require.NoError(b, err)
		e, err := engine.Start(store, engine.Options{})
		require.NoError(b, err)
		use(e)
		e.Close()
		require.NoError(b, store.Close())
	}
	serve(func(e *engine.Engine) {
		require.NoError(b, e.Do(b.Context(), func(s *cluster.State) error {
			for range apps {
				attempt, err := registerMaster(s)
				require.NoError(b, err)
				_, err = s.Allocate(attempt, askFor(nodes*slotsEach/apps))
				require.NoError(b, err)
			}
			return nil
		}))
		for i := range nodes {
			require.NoError(b, e.Do(b.Context(), func(s *cluster.State) error {
				node, err := registerNode(s, i, slotsEach)
				s.Schedule()
				orders, _ := s.HeartbeatReply(node)
				beat := protocol.Heartbeat{Poll: protocol.Poll{Ack: orders.Cursor}}
				for _, order := range orders.Start {
					beat.Reports = append(beat.Reports, protocol.Report{ID: order.ID})
				}
				_, beatErr := s.Heartbeat(node, beat)
				return cmp.Or(err, beatErr)
			}))
		}
	})
	b.ReportAllocs()
	began := cpuTime(b)
	for b.Loop() {
		serve(func(e *engine.Engine) {
			summary, err := engine.Call(b.Context(), e, func(s *cluster.State) (cluster.Summary, error) { return s.Summary(), nil })
			require.NoError(b, err)
			require.Equal(b, nodes*slotsEach, summary.Containers)
		})
	}
	b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N), "CPU-ns/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func slots(n int64) resource.Amounts {
	return resource.Amounts{MemoryMiB: 1024 * n, MilliCores: resource.Unit * n}
}

// startWithNodes returns an engine whose nodes have two slots each.
func startWithNodes(b *testing.B, count int, options engine.Options) *engine.Engine {
	store, err := boltstore.Open(filepath.Join(b.TempDir(), boltstore.FileName))
	require.NoError(b, err)
	e, err := engine.Start(store, options)
	require.NoError(b, err)
	var nodes sync.WaitGroup
	b.Cleanup(func() {
		e.Close()
		nodes.Wait()
		require.NoError(b, store.Close())
	})
	require.NoError(b, e.Do(b.Context(), func(s *cluster.State) error {
		for i := range count {
			node, err := registerNode(s, i, 2)
			if err != nil {
				return err
			}
			nodes.Go(func() { runEachForOneCall(b.Context(), e, node) })
		}
		return nil
	}))
	return e
}

// runEachForOneCall reports a container as running, and in the next call as completed.
func runEachForOneCall(ctx context.Context, e *engine.Engine, node protocol.NodeSession) {
	var beat protocol.Heartbeat
	var running []protocol.StartOrder
	for {
		wait := engine.MaxWait
		if len(running) > 0 {
			wait = 0
		}
		reply, err := e.Heartbeat(ctx, node, beat, wait)
		if err != nil {
			return
		}
		beat.Ack, beat.Reports = reply.Cursor, beat.Reports[:0]
		for _, order := range running {
			beat.Reports = append(beat.Reports, protocol.Report{ID: order.ID, Completed: true})
		}
		for _, order := range reply.Start {
			beat.Reports = append(beat.Reports, protocol.Report{ID: order.ID})
		}
		running = reply.Start
	}
}

func runContainers(ctx context.Context, e *engine.Engine, count, underWay int) error {
	attempt, err := engine.Call(ctx, e, registerMaster)
	request := askFor(0)
	for completed := 0; err == nil && completed < count; {
		var reply protocol.AllocateReply
		request.Asks[0].Count = min(count, completed+underWay)
		reply, err = e.Allocate(ctx, attempt, request, engine.MaxWait)
		request.Ack, completed = reply.Cursor, completed+len(reply.Completed)
	}
	return err
}

func registerNode(s *cluster.State, number int, size int64) (protocol.NodeSession, error) {
	node, err := s.RegisterNode(record.Machine{Name: fmt.Sprint("node-", number), Resources: slots(size)}, protocol.Claim{JoinToken: "join"})
	return node.NodeSession, err
}

func registerMaster(s *cluster.State) (ids.Attempt, error) {
	app, err := s.Submit(record.Caller{User: "ci"}, cluster.SubmitRequest{Submission: record.Submission{Name: "bench"}})
	attempt := ids.Attempt{App: app.ID, Number: 1}
	if err == nil {
		_, err = s.RegisterMaster(attempt, "")
	}
	return attempt, err
}

func askFor(count int) protocol.AllocateRequest {
	return protocol.AllocateRequest{Asks: []protocol.Ask{{
		ID: "tasks", Count: count, Request: record.Request{Resources: slots(1)}, Launch: &record.Launch{Command: []string{"true"}},
	}}}
}
