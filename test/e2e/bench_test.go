package e2e_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/load"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestBenchSparesRealNodesAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	c.StartAgent("real")

	run := c.Launch(c.Command("bench", "--nodes", "3", "--slots", "2", "--masters", "2", "--rate", "40", "--duration", "1s", "--json")).Wait()
	require.Zero(t, run.Code, run.Stderr)
	var result load.Result
	require.NoError(t, json.Unmarshal([]byte(run.Stdout), &result))

	apps, err := client.Collect(c.Admin.Apps(t.Context(), api.ListAppsParams{}), 10)
	require.NoError(t, err)
	require.Len(t, apps, 2)
	succeeded := 0
	for _, app := range apps {
		require.True(t, app.Settled)
		for _, container := range c.Containers(app.ID) {
			require.NotEqual(t, "real", container.NodeID)
			if container.Reason == api.ReasonSUCCEEDED {
				succeeded++
			}
		}
	}
	require.Positive(t, succeeded)
	require.LessOrEqual(t, result.Containers, succeeded)
	require.Equal(t, 1, c.Totals().Nodes)
	tokens, err := client.Collect(c.Admin.Tokens(t.Context(), api.ListTokensParams{User: &apps[0].User}), 10)
	require.NoError(t, err)
	require.Empty(t, tokens)
}
