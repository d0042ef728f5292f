//go:build unix

package engine_test

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/core/cluster"
	"github.com/bobbin-cluster/bobbin/core/engine"
	"github.com/bobbin-cluster/bobbin/core/protocol"
	"github.com/bobbin-cluster/bobbin/persistence/boltstore"
)

func TestEveryNodeOfACrowdGetsItsOrder(t *testing.T) {
	const nodes = 3000
	store, err := boltstore.Open(filepath.Join(t.TempDir(), boltstore.FileName))
	require.NoError(t, err)
	defer store.Close()
	e, err := engine.Start(store, engine.Options{})
	require.NoError(t, err)
	defer e.Close()

	var calls errgroup.Group
	var registered sync.WaitGroup
	registered.Add(nodes)
	for i := range nodes {
		calls.Go(func() error {
			node, err := engine.Call(t.Context(), e, func(s *cluster.State) (protocol.NodeSession, error) { return registerNode(s, i, 1) })
			if registered.Done(); err != nil {
				return err
			}
			reply, err := e.Heartbeat(t.Context(), node, protocol.Heartbeat{}, engine.MaxWait)
			if err == nil && len(reply.Start) != 1 {
				err = fmt.Errorf("%s got %d orders", node.Name, len(reply.Start))
			}
			return err
		})
	}
	registered.Wait()
	attempt, err := engine.Call(t.Context(), e, registerMaster)
	require.NoError(t, err)
	_, err = e.Allocate(t.Context(), attempt, askFor(nodes), 0)
	require.NoError(t, err)
	require.NoError(t, calls.Wait())
}
