package e2e_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

const awaitGo = `until [ -e go ]; do sleep 0.05; done; `

func TestWhatEndsWhileNoAgentRunsIsReportedInFull(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	// No socket can have so long a path.
	agent := c.StartAgent("n1", "--data", c.Path(strings.Repeat("long", 50)))
	u := newTenant(t, c, "")
	launch := u.inWork(`echo before; ` + awaitGo + `echo after; echo file > <LOG_DIR>/log; echo result > out; echo yes > ended; exit 5`)
	launch.Collect = []string{"out"}
	ask := u.ask(oneSlot, launch)
	u.await(ask, api.ContainerStateRUNNING)

	agent.Signal(syscall.SIGTERM)
	assert.Contains(t, agent.Wait().Stderr, "containers keep running")
	agent = agent.Again()
	agent.AwaitOutput("has joined")
	agent.Kill()
	c.Write("go", "")
	awaitNote(t, c, "ended")
	agent.Again()

	ended := u.await(ask, api.ContainerStateCOMPLETED)
	assert.Equal(t, 5, *ended.ExitCode)
	assert.Equal(t, "before\nafter\n", u.log(ended, "stdout"))
	assert.Equal(t, "file\n", u.log(ended, "files/log"))
	assert.Equal(t, map[string]string{"out": "result\n"}, u.results(ended))
}

func TestAnIdleAgentLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	agent := c.StartAgent("n1")
	newTenant(t, c, "").output(shellLaunch("true"))
	awaitNoContainerFiles(t, c, "n1")
	agent.Signal(syscall.SIGTERM)
	assert.Zero(t, agent.Wait().Code)
	assert.NoDirExists(t, c.Path("n1", "work"))
	harness.Await(t, "the supervisor to end", func() bool { return len(supervisors(c)) == 0 })

	// It has joined, so it needs no token.
	c.With("BOBBIN_TOKEN_FILE=").Start("agent", "--data", c.Path("n1")).AwaitOutput("has joined.* name=n1")
}

func TestStopOnExitLeavesTheCluster(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	agent := c.StartAgent("n1", "--stop-on-exit")
	u := newTenant(t, c, "")
	ask := u.ask(oneSlot, u.inWork(`trap 'echo goodbye; exit 0' TERM; echo yes > ready; `+awaitGo))
	awaitNote(t, c, "ready")
	agent.Signal(syscall.SIGTERM)
	assert.Zero(t, agent.Wait().Code)

	assert.Empty(t, c.ContainerProcesses("BOBBIN_APP_ID", u.id))
	assert.Equal(t, api.NodeStateSHUTDOWN, c.Node("n1").State)
	ended := u.await(ask, api.ContainerStateCOMPLETED)
	assert.Equal(t, api.ReasonLOST, ended.Reason, "it exited 0, but its work is not done")
	assert.Equal(t, "goodbye\n", u.log(ended, "stdout"))
}

func TestAgentsRefuseBadInput(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	c.StartAgent("n1")
	join := c.Path("n1.token")
	for says, flags := range map[string][]string{
		"in use by another agent":   {"--data", c.Path("n1")},
		"another agent is register": {"--name", "n1"},
		"that is not a token":       {"--token-file", c.Write("bad.token", "nonsense")},
		"--vcores must be above":    {"--vcores", "0"},
		"not a memory size":         {"--memory", "4096"},
		"whole number of GPUs":      {"--gpus", "1.5"},
		"not a range of user ids":   {"--uid-range", "0-99"},
		"cannot run the health":     {"--health-script", c.Path("absent")},
		"cannot use the data":       {"--data", c.Write("file", "")},
	} {
		failsSaying(t, c.Run(append([]string{"agent", "--data", c.Path("n2"), "--name", "n2", "--token-file", join}, flags...)...), says)
	}
	nodes, err := client.Collect(c.Admin.Nodes(t.Context(), api.ListNodesParams{}), 0)
	require.NoError(t, err)
	assert.Len(t, nodes, 1)
	harness.Await(t, "only the first supervisor to be left", func() bool { return len(supervisors(c)) == 1 })
}

func TestAFailingHealthScriptKeepsWorkAway(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	verdict := c.Write("verdict", "")
	script := c.Write("check", "#!/bin/sh\ncat "+verdict+"\n")
	require.NoError(t, os.Chmod(script, 0o755))
	c.StartAgent("n1", "--health-script", script, "--health-interval", "50ms")

	c.Write("verdict", "ERROR the fan has stopped\n")
	awaitNodeState(t, c, "n1", api.NodeStateUNHEALTHY)
	assert.Contains(t, c.Node("n1").HealthReport, "the fan has stopped")
	u := newTenant(t, c, "")
	ask := u.ask(oneSlot, shellLaunch("true"))
	assert.Empty(t, c.Containers(u.id))
	c.Write("verdict", "")
	assert.Equal(t, api.ReasonSUCCEEDED, u.await(ask, api.ContainerStateCOMPLETED).Reason)
}
