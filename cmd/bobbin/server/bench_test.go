package server_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/server"
)

func start(b *testing.B) *server.Server {
	s, err := server.Start(b.Context(), server.Options{DataDir: b.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(b, err)
	return s
}

func BenchmarkFirstStart(b *testing.B) {
	for b.Loop() {
		require.NoError(b, start(b).Close())
	}
}

// BenchmarkContainerLifecycle takes containers from ask to confirmed completion over HTTP, on nodes that run nothing.
func BenchmarkContainerLifecycle(b *testing.B) {
	const nodes, slots, masters = 100, 16, 10
	s := start(b)
	defer s.Close()
	connect := func(token string) *client.Client {
		c, err := client.New(client.Config{URL: s.URL, Token: token})
		require.NoError(b, err)
		return c
	}
	ctx, stopNodes := context.WithCancel(b.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stopNodes()
	join, err := s.JoinToken(ctx)
	require.NoError(b, err)
	for i := range nodes {
		c := connect(join)
		node, err := client.Decode[api.NodeRegistered](c.RegisterNode(ctx, api.NodeRegistration{
			Name: fmt.Sprint("n", i), Resources: api.Resources{MemoryMiB: slots << 10, Vcores: slots},
		}))
		require.NoError(b, err)
		c.SetToken(node.Token)
		running.Go(func() { completeAtOnce(ctx, c, node.ID) })
	}

	b.ResetTimer()
	var jobs errgroup.Group
	for i := range masters {
		c := connect(s.AdminToken)
		jobs.Go(func() error { return runContainers(ctx, c, (b.N+i)/masters) })
	}
	require.NoError(b, jobs.Wait())
	b.StopTimer()
}

func completeAtOnce(ctx context.Context, c *client.Client, node string) {
	beat := api.Heartbeat{WaitMs: 30_000}
	for {
		reply, err := client.Decode[api.HeartbeatReply](c.Heartbeat(ctx, node, beat))
		if err != nil {
			return
		}
		beat.Ack, beat.Containers = reply.Cursor, nil
		for _, order := range reply.Start {
			beat.Containers = append(beat.Containers, api.ContainerReport{ID: order.ID, State: api.ContainerReportStateCOMPLETED})
		}
	}
}

func runContainers(ctx context.Context, c *client.Client, count int) error {
	app, err := client.Decode[api.Submitted](c.SubmitApp(ctx, nil, api.Submission{Name: "bench"}))
	if err != nil {
		return err
	}
	c.SetToken(app.MasterToken)
	if err := client.Done(c.RegisterMaster(ctx, api.MasterRegistration{})); err != nil {
		return err
	}
	ask := api.Ask{ID: "a", Count: count, Resources: api.Resources{MemoryMiB: 1024, Vcores: 1}, Launch: &api.Launch{Command: []string{"true"}}}
	for request := (api.AllocateRequest{Asks: []api.Ask{ask}}); count > 0; {
		reply, err := client.Decode[api.AllocateReply](c.Allocate(ctx, request))
		if err != nil {
			return err
		}
		count -= len(reply.Completed)
		request = api.AllocateRequest{Ack: reply.Cursor, WaitMs: 30_000}
	}
	return nil
}
