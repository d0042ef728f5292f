package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestPlacementOverHTTP(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "partitions: {big: {}}")
	for _, node := range []api.NodeRegistration{
		{Name: "a1", Rack: "a", Attributes: map[string]string{"os": "linux"}},
		{Name: "a2", Rack: "a", Attributes: map[string]string{"os": "darwin"}},
		{Name: "b1", Rack: "b"},
		{Name: "p1", Partition: "big"},
	} {
		node.Resources = slots(2)
		addPlainNode(t, c, node)
	}
	db := []string{"db"}
	os := func(in, notIn []string) api.Constraint {
		return api.Constraint{Attribute: &api.AttributeRule{Name: "os", In: in, NotIn: notIn}}
	}
	for name, test := range map[string]struct {
		count     int
		gang      bool
		placement api.Placement
		blacklist []string
		nodes     string // a pattern for the sorted nodes of the grants
	}{
		"a strict node":    {count: 3, placement: api.Placement{Nodes: []string{"a2"}, Strict: true}, nodes: "a2a2"},
		"a strict rack":    {count: 3, placement: api.Placement{Racks: []string{"b"}, Strict: true}, nodes: "b1b1"},
		"holding out":      {count: 3, placement: api.Placement{Nodes: []string{"b1"}, RelaxAfterMs: new(int64(3_600_000))}, nodes: "b1b1"},
		"relaxing":         {count: 3, placement: api.Placement{Nodes: []string{"b1"}, RelaxAfterMs: new(int64(0))}, nodes: "a.b1b1"},
		"a blacklist":      {count: 3, blacklist: []string{"a"}, nodes: "b1b1"},
		"a partition":      {count: 3, placement: api.Placement{Partition: "big"}, nodes: "p1p1"},
		"no partition":     {count: 8, nodes: "a1a1a2a2b1b1"},
		"spreading":        {count: 3, placement: api.Placement{Strategy: api.StrategySPREAD}, nodes: "a1a2b1"},
		"packing":          {count: 2, placement: api.Placement{Strategy: api.StrategyPACK}, nodes: "a1a1|a2a2|b1b1"},
		"a gang":           {count: 6, gang: true, nodes: "a1a1a2a2b1b1"},
		"too large a gang": {count: 7, gang: true},
		"anti-affinity":    {count: 4, placement: api.Placement{Tags: db, Constraint: &api.Constraint{AntiAffinity: &api.TagRule{Tags: db}}}, nodes: "a1a2b1"},
		"affinity":         {count: 3, placement: api.Placement{Tags: db, Constraint: &api.Constraint{Affinity: &api.TagRule{Tags: db}}}, nodes: "a1a1|a2a2|b1b1"},
		"cardinality": {count: 6, nodes: "a.a.a.b1b1", placement: api.Placement{
			Tags: db, Constraint: &api.Constraint{Cardinality: &api.TagRule{Tags: db, Scope: api.TagRuleScopeRACK, Max: new(3)}},
		}},
		"or": {count: 6, nodes: "a1a1a2a2", placement: api.Placement{
			Constraint: &api.Constraint{Or: []api.Constraint{os([]string{"linux"}, nil), os([]string{"darwin"}, nil)}},
		}},
		"and": {count: 6, nodes: "a1a1", placement: api.Placement{
			Constraint: &api.Constraint{And: []api.Constraint{os(nil, nil), os(nil, []string{"darwin"})}},
		}},
	} {
		m := startPlainMaster(t, c)
		reply := m.call(api.AllocateRequest{
			Asks:      []api.Ask{{ID: "a", Count: test.count, Resources: oneSlot, Gang: test.gang, Placement: test.placement}},
			Blacklist: new(append([]string{}, test.blacklist...)),
		})
		assert.Regexp(t, "^("+test.nodes+")$", nodesOf(reply.Granted), name)
		answer[api.App](t)(c.Admin.KillApp(t.Context(), m.id))
	}
	c.RequireIdle()
}

func nodesOf(grants []api.Grant) string {
	nodes := make([]string, len(grants))
	for i, grant := range grants {
		nodes[i] = grant.NodeID
	}
	slices.Sort(nodes)
	return strings.Join(nodes, "")
}

func TestGPUsPrioritiesResizingAndTimeLimitsOverHTTP(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	with := func(size api.Resources, gpus float64) api.Resources {
		size.Custom = map[string]float64{"gpu": gpus}
		return size
	}
	node := addPlainNode(t, c, api.NodeRegistration{Name: "n", Resources: with(slots(4), 1), Gpus: []string{"card"}})
	m := startPlainMaster(t, c)
	m.until(api.AllocateRequest{Asks: []api.Ask{
		{ID: "low", Count: 1, Resources: with(oneSlot, 1)},
		{ID: "high", Count: 2, Resources: with(oneSlot, 0.5), Priority: 1},
	}}, 2, 0)
	for _, grant := range m.granted {
		assert.Equal(t, []any{"high", []string{"card"}}, []any{grant.AskID, grant.Gpus})
	}

	id := m.granted[0].ID
	started := answer[api.Container](t)(m.StartContainer(t.Context(), id, api.ContainerStart{Launch: api.Launch{Command: []string{"true"}}, Task: new(7)}))
	assert.Equal(t, []any{api.ContainerStateSTARTING, new(7)}, []any{started.State, started.Task})
	assert.Equal(t, []string{"card"}, node.beat(api.Heartbeat{}).Start[0].Gpus)
	larger := with(slots(2), 0.5)
	assert.Equal(t, larger, m.call(api.AllocateRequest{Resize: []api.Resize{{ContainerID: id, Resources: larger}}}).Resized[0].Resources)
	assert.Equal(t, larger, node.beat(api.Heartbeat{}).Resize[0].Resources)
	assert.True(t, answer[api.Container](t)(m.StopContainer(t.Context(), id)).Stopping)

	brief := startPlainMaster(t, c)
	brief.until(api.AllocateRequest{Asks: []api.Ask{{ID: "brief", Count: 1, Resources: oneSlot, TimeLimitMs: 500}}}, 1, 1)
	assert.Equal(t, api.ReasonTIMELIMIT, brief.completed[0].Reason)

	verdict := answer[api.AskVerdict](t)(c.Admin.CheckAsk(t.Context(), api.AskCheck{Ask: api.Ask{ID: "a", Count: 1, Resources: api.Resources{MemoryMiB: 2000, Vcores: 1}}}))
	assert.Equal(t, api.AskVerdict{Queue: "root.default", Resources: api.Resources{MemoryMiB: 2016, Vcores: 1}, LargestAllocation: api.Total(with(slots(4), 1))}, verdict)
}

func TestASubmissionIsReadBackWholeAndRepeatedSafely(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	rule := &api.TagRule{Tags: []string{"db"}, Scope: api.TagRuleScopeRACK, Namespace: api.TagRuleNamespaceALL, Min: 1, Max: new(2)}
	submission := api.Submission{
		Name: "Report", Type: "batch", Tags: []string{"nightly"}, Queue: "default", Priority: new(0), MaxAttempts: 3, KeepContainers: true,
		LifetimeMs: 86_400_000, LeaseMs: 3_600_000, After: []string{startPlainMaster(t, c).id}, TaskCount: 2_000_000, Attached: true,
		Master: &api.MasterSpec{
			Resources: oneSlot,
			Launch: api.Launch{
				Command: []string{"a", "é\n"}, Literal: true, Env: map[string]string{"A": "b"},
				Dir: "/data", Collect: []string{"*.csv"}, CollectAfter: time.UnixMilli(1_767_225_600_123).UTC(),
			},
			Placement: api.Placement{
				Nodes: []string{"n"}, Racks: []string{"r"}, RelaxAfterMs: new(int64(0)), Strategy: api.StrategyPACK, Tags: []string{"web"},
				Constraint: &api.Constraint{Or: []api.Constraint{{Cardinality: rule}, {Attribute: &api.AttributeRule{Name: "os", In: []string{"linux"}}}}},
			},
		},
	}
	key := &api.SubmitAppParams{IdempotencyKey: new("once")}
	first := answer[api.Submitted](t)(c.Admin.SubmitApp(t.Context(), key, submission))
	assert.Empty(t, first.MasterToken)
	assert.Equal(t, first, answer[api.Submitted](t)(c.Admin.SubmitApp(t.Context(), key, submission)))
	assert.Equal(t, submission, answer[api.Submission](t)(c.Admin.GetSubmission(t.Context(), first.ID)))
	refusedAs(t, "idempotency_key_reused")(c.Admin.SubmitApp(t.Context(), key, api.Submission{Name: "other"}))

	for want, filter := range map[int]api.ListAppsParams{0: {User: new("ci")}, 1: {Name: new("rePO")}, 2: {Limit: new(1)}} {
		apps, err := client.Collect(c.Admin.Apps(t.Context(), filter), 0)
		require.NoError(t, err)
		assert.Len(t, apps, want)
	}
}
