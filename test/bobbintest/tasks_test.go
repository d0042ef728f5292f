package bobbintest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/master"
	"github.com/bobbin-cluster/bobbin/test/bobbintest"
)

func task(command string, memoryMiB int64) master.Task {
	return master.Task{Launch: api.Launch{Command: []string{command}}, Resources: api.Resources{MemoryMiB: memoryMiB, Vcores: 0.1}}
}

func runOneTask(ctx context.Context, m *master.Master) {
	tasks := master.NewTasks(m)
	tasks.Add(task("work", 256))
	for end, err := range tasks.Completions() {
		if err == nil && end.Reason == api.ReasonSUCCEEDED {
			_ = m.Finish(ctx, api.Finish{FinalStatus: api.FinishFinalStatusSUCCEEDED}) // the test looks at the verdict
		}
	}
}

func TestSurvivesPreemption(t *testing.T) {
	c := bobbintest.New(t)
	c.AddPretendNode(api.NodeRegistration{})
	m := c.NewMaster()
	app := m.Registration().AppID
	go runOneTask(t.Context(), m) // your master

	c.Preempt(c.AwaitRunning(app, 1)[0].ID)
	c.Exit(c.AwaitRunning(app, 1)[0].ID, 0)

	assert.Equal(t, api.FinalStatusSUCCEEDED, c.AwaitSettled(app).FinalStatus)
}

func TestTasksEndOnceEachAndMayAddMore(t *testing.T) {
	const count, failing = 200, 7
	c := bobbintest.New(t)
	c.AddPretendNode(api.NodeRegistration{})
	tasks := master.NewTasks(c.NewMaster())
	want := map[int]int{failing: 1, count: 0}
	for index := range count {
		if index == failing {
			tasks.Add(task("false", 96))
		} else {
			want[tasks.Add(task("true", 32<<(index%2)))] = 0
		}
	}

	codes := map[int]int{}
	for end, err := range tasks.Completions() {
		require.NoError(t, err)
		require.NotContains(t, codes, *end.Task)
		if codes[*end.Task] = end.ExitCode; end.ExitCode != 0 {
			tasks.Add(task("true", 32))
		}
	}
	assert.Equal(t, want, codes)
}
