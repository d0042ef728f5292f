package bobbintest_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/master"
	"github.com/bobbin-cluster/bobbin/test/bobbintest"
)

func ask(m *master.Master, count int, command ...string) {
	m.Ask(api.Ask{ID: command[0], Count: count, Resources: api.Resources{MemoryMiB: 256, Vcores: 1}, Launch: &api.Launch{Command: command}})
}

func nextCompletion(t *testing.T, m *master.Master) api.Completion {
	t.Helper()
	for event := range m.Events() {
		if completion, ok := event.(api.Completion); ok {
			return completion
		}
	}
	require.FailNow(t, "the events have ended", m.Err())
	return api.Completion{}
}

func TestFaults(t *testing.T) {
	for kind, add := range map[string]func(*bobbintest.Cluster, api.NodeRegistration) string{
		"pretend": (*bobbintest.Cluster).AddPretendNode, "real": (*bobbintest.Cluster).AddRealNode,
	} {
		t.Run(kind, func(t *testing.T) {
			c := bobbintest.New(t)
			node, m := add(c, api.NodeRegistration{}), c.NewMaster()
			ask(m, 2, "sleep", "600")
			running := c.AwaitRunning(m.Registration().AppID, 2)

			c.Preempt(running[0].ID)
			preempted := nextCompletion(t, m)
			assert.Equal(t, running[0].ID, preempted.ID)
			assert.Equal(t, api.ReasonPREEMPTED, preempted.Reason)
			assert.Equal(t, "container_not_live", client.Code(client.Done(c.Admin.PreemptContainer(t.Context(), preempted.ID))))

			c.LoseNode(node)
			lost := nextCompletion(t, m)
			assert.Equal(t, running[1].ID, lost.ID)
			assert.True(t, lost.AskAgain, lost.Reason)
		})
	}
}

func TestPretendContainersEndAsTheirCommandsSay(t *testing.T) {
	c := bobbintest.New(t, "queues:", "- name: only")
	c.AddPretendNode(api.NodeRegistration{})
	m := c.NewMaster()
	assert.Equal(t, "root.only", m.Registration().Queue)

	ask(m, 1, "false")
	assert.Equal(t, 1, nextCompletion(t, m).ExitCode)
	ask(m, 1, "sleep", "0.01")
	assert.Equal(t, api.ReasonSUCCEEDED, nextCompletion(t, m).Reason)
	ask(m, 1, "serve")
	c.Exit(c.AwaitRunning(m.Registration().AppID, 1)[0].ID, 7)
	assert.Equal(t, 7, nextCompletion(t, m).ExitCode)

	const many = 100
	ask(m, many, "true")
	for range many {
		require.Equal(t, api.ReasonSUCCEEDED, nextCompletion(t, m).Reason)
	}
}

func TestARealNodeHasTheBobbinProgram(t *testing.T) {
	c := bobbintest.New(t)
	c.AddRealNode(api.NodeRegistration{})
	m := c.NewMaster()
	ask(m, 1, "<BOBBIN>", "--version")
	log, err := client.Stream(c.Admin.GetLog(t.Context(), nextCompletion(t, m).ID, nil))
	require.NoError(t, err)
	defer log.Close()
	text, err := io.ReadAll(log)
	require.NoError(t, err)
	assert.Regexp(t, `^bobbin \S+`, string(text))
}
