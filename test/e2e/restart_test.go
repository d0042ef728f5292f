package e2e_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

func TestF1AnAcknowledgedSubmissionOutlivesTheServer(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	seen := map[string]bool{}
	for _, key := range []string{"first", "second", "third"} {
		submit := func() string {
			submitted, err := client.Decode[api.Submitted](c.Admin.SubmitApp(t.Context(), &api.SubmitAppParams{IdempotencyKey: &key}, api.Submission{Name: key}))
			require.NoError(t, err)
			return submitted.ID
		}
		id := submit()
		c.RestartServer()
		assert.Equal(t, key, c.App(id).Name)
		assert.Equal(t, id, submit(), "a repeat under the same key")
		assert.False(t, seen[id], "the id was given out twice")
		seen[id] = true
	}
}

func TestAsksGrantsAndUnconfirmedEventsOutliveTheServer(t *testing.T) {
	t.Parallel()
	c := oneNodeCluster(t, "")
	m := startPlainMaster(t, c)
	var before api.AllocateReply
	harness.Await(t, "four grants", func() bool {
		before = m.call(askFor("workers", 6))
		return len(before.Granted) == 4
	})

	c.RestartServer()
	after := m.call(api.AllocateRequest{})
	assert.Equal(t, before.Granted, after.Granted)
	assert.Equal(t, []api.AskStatus{{ID: "workers", Wanted: 6, Granted: 4, Waiting: 2}}, after.Asks)

	var starts []api.Start
	for _, grant := range after.Granted {
		starts = append(starts, api.Start{ContainerID: grant.ID, Launch: api.Launch{Command: []string{"true"}}})
	}
	m.until(api.AllocateRequest{Start: starts}, 6, 4)
	for _, completion := range m.completed {
		assert.Equal(t, api.ReasonSUCCEEDED, completion.Reason)
	}
}

func TestF2TasksOutliveAnAbsenceLongerThanTheNodeExpiry(t *testing.T) {
	t.Parallel()
	const expiry = 5 * time.Second
	c := oneNodeCluster(t, "nodes: {expiry: "+expiry.String()+"}")
	job := startHeldJob(t, c, 3)

	c.Server.Kill()
	assert.Equal(t, 4, c.Run("status", job.id).Code)
	time.Sleep(expiry + time.Second) // the absence itself
	c.RestartServer()

	app := job.succeeds()
	job.notedOnce("started")
	assert.Len(t, app.Attempts, 1)
	assert.Len(t, c.Containers(job.id), 4)
}

func TestAnAttachedRunOutlivesTheServer(t *testing.T) {
	t.Parallel()
	c := oneNodeCluster(t, "")
	run := c.Start("run", "--", "sh", "-c", "echo before; until [ -e go ]; do sleep 0.1; done; echo after")
	run.AwaitOutput("(?m)^before")
	c.Server.Kill()
	c.Write("go", "")
	c.RestartServer()
	result := run.Wait()
	assert.Zero(t, result.Code)
	assert.Equal(t, "before\nafter\n", result.Stdout)
}

func TestF3AFinishedTaskNeverRunsAgain(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "history: {maxApps: 1, maxAge: 1s}")
	agent := c.StartAgent("node")
	c.Write("ran", "")
	first := c.MustRun("run", "--detach", "--", "sh", "-c", "echo first >> ran")
	harness.Await(t, "the history to be trimmed", func() bool {
		c.MustRun("run", "--", "true")
		return client.Status(client.Done(c.Admin.GetApp(t.Context(), first, nil))) == http.StatusNotFound
	})

	agent.Kill()
	c.RestartServer()
	agent.Again()
	c.MustRun("run", "--", "sh", "-c", "echo second >> ran")
	assert.Equal(t, []string{"first", "second"}, c.Lines("ran"))
	c.RequireIdle()
}

func TestTasksOutliveTheAgent(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "")
	agent := c.StartAgent("node")
	job := startHeldJob(t, c, 3)

	agent.Kill()
	job.letGo()
	job.awaitNotes("ended", 3)
	agent.Again()

	assert.Len(t, job.succeeds().Attempts, 1)
	job.notedOnce("started")
	assert.Equal(t, "done\ndone\ndone", c.MustRun("logs", job.id))
}

func TestTasksOutliveTheirMaster(t *testing.T) {
	t.Parallel()
	c := oneNodeCluster(t, "")
	job := startHeldJob(t, c, 3)

	masters := c.Masters()
	require.Len(t, masters, 1)
	require.NoError(t, masters[0].Kill())
	harness.Await(t, "the second attempt", func() bool { return len(c.App(job.id).Attempts) == 2 })

	job.succeeds()
	job.notedOnce("started")
}

func TestTheGateHoldsGrantsUntilTheNodesHaveReported(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "recovery: {wait: 1h}")
	c.StartAgent("prompt")
	late := c.StartAgent("late")
	late.Kill()
	c.RestartServer()
	harness.Await(t, "the prompt node", func() bool { return c.Node("prompt").Reported })

	m := startPlainMaster(t, c)
	request := askFor("workers", 1)
	request.WaitMs = 300
	reply := m.call(request)
	assert.Empty(t, reply.Granted)
	assert.Equal(t, 1, c.App(m.id).Waiting)
	gate := c.Totals().Gate
	assert.False(t, gate.Open)
	assert.Equal(t, 1, gate.WaitingFor)
	assert.Contains(t, c.MustRun("top"), "waits for 1 node")

	late.Again()
	m.until(api.AllocateRequest{}, 1, 0)
	assert.True(t, c.Totals().Gate.Open)
}

func TestANodeThatHasNotReportedGetsNothingAfterTheGateOpens(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "recovery: {wait: 1s}")
	c.StartAgent("present")
	c.StartAgent("absent").Kill()
	c.RestartServer()

	nodes := c.MustRun("run", "-n", "8", "--", "sh", "-c", "echo $BOBBIN_NODE")
	assert.Equal(t, strings.Repeat("present\n", 8), nodes+"\n")
	assert.False(t, c.Node("absent").Reported)
}
