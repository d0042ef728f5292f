package trace_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
)

const periodStart, periodEnd = 100, 1000

func ran(wanted, granted, ended record.Time) record.Container {
	return record.Container{WantedAt: wanted, GrantedAt: granted, EndedAt: ended}
}

func addRecorded(t *testing.T, app record.App, containers ...record.Container) *trace.Trace {
	t.Helper()
	var workload trace.Trace
	require.NoError(t, workload.AddRecorded(trace.Recorded{App: app, Containers: containers}, periodStart, periodEnd))
	for _, job := range workload.Jobs {
		requireReplayable(t, job)
	}
	return &workload
}

// outline returns each ask's count, duration, after and delay, with times in milliseconds.
func outline(t *testing.T, containers ...record.Container) (job trace.Job, asks [][4]int) {
	t.Helper()
	job = addRecorded(t, record.App{State: record.AppFinished}, containers...).Jobs[0]
	for _, ask := range job.Asks {
		asks = append(asks, [4]int{ask.Count, int(ask.Duration.Milliseconds()), ask.After, int(ask.Delay.Milliseconds())})
	}
	return job, asks
}

func TestHistoryKeepsWorkAndOrderButNotWaits(t *testing.T) {
	master := ran(110, 150, 520)
	master.IsMaster = true
	job, asks := outline(t, master, ran(160, 200, 300), ran(160, 300, 450), ran(305, 450, 500))
	assert.Equal(t, [][4]int{{1, 100, 0, 10}, {1, 150, 0, 10}, {1, 50, 1, 5}}, asks)
	assert.NotNil(t, job.Master)
	assert.Equal(t, 10*time.Millisecond, job.Submit)
	assert.Equal(t, 20*time.Millisecond, job.Tail)
}

func TestHistoryIsCutToThePeriod(t *testing.T) {
	_, asks := outline(t, ran(10, 20, 50), ran(10, 50, 300), ran(400, 900, 0))
	assert.Equal(t, [][4]int{{1, 200, 0, 0}, {1, 100, 1, 100}}, asks)
}

func TestInstantContainerDoesNotWaitForItself(t *testing.T) {
	_, asks := outline(t, ran(200, 200, 200))
	assert.Equal(t, [][4]int{{1, 0, 0, 0}}, asks)
}

func TestPreemptedTryIsNotWorkOfItsOwn(t *testing.T) {
	first := ran(200, 200, 250)
	first.Exit.Reason = record.ReasonPreempted
	job, asks := outline(t, first, ran(251, 600, 900))
	assert.Equal(t, [][4]int{{1, 300, 0, 0}}, asks)
	assert.Equal(t, 100*time.Millisecond, job.Submit)
}

func TestGangIsOneAskWithAllItsWork(t *testing.T) {
	a, b := ran(200, 300, 400), ran(200, 300, 500)
	a.Gang, b.Gang = true, true
	_, asks := outline(t, a, b)
	assert.Equal(t, [][4]int{{2, 150, 0, 0}}, asks)
}

func TestWorkThatHistoryLacksIsNamed(t *testing.T) {
	trimmed := record.App{State: record.AppFinished, Usage: record.Usage{Containers: 2}}
	assert.Contains(t, addRecorded(t, record.App{}).Unusable[0].Reason, "no container")
	assert.Contains(t, addRecorded(t, trimmed).Unusable[0].Reason, "left history")
	assert.Contains(t, addRecorded(t, trimmed, ran(200, 200, 300)).Partial[0].Reason, "left history")
	assert.Contains(t, addRecorded(t, record.App{State: record.AppRunning}, ran(200, 200, 0)).Partial[0].Reason, "not ended")
}
