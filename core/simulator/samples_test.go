package simulator_test

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/simulator"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
)

// openSample opens a public trace. They are not ours to ship, so they lie beside the repository or are absent.
func openSample(t testing.TB, name string) *os.File {
	file, err := os.Open(filepath.Join("..", "..", "..", "shared", "samples", "traces", name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("%s is not in ../shared/samples/traces, beside the repository", name)
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func readSample(t testing.TB, name string) *trace.Trace {
	workload, err := trace.Read(openSample(t, name))
	require.NoError(t, err)
	require.Empty(t, workload.Unusable)
	return workload
}

const nasaTrace = "NASA-iPSC-1993-3.1-cln.swf.gz"

func replayNASA(t testing.TB, workload *trace.Trace, policy string) {
	r := run(t, workload, "scheduler: "+policy, simulator.Nodes(128, slot))
	require.Empty(t, r.Unfinished)
	require.Equal(t, 18_239, r.Completed)
	require.InDelta(t, 474_238_015, r.VcoreSeconds, 0)
	require.InEpsilon(t, r.VcoreSeconds/128/r.Seconds, r.Utilisation[resource.Vcores], 1e-9)
}

func TestNASATraceReplaysWithAllItsWork(t *testing.T) {
	replayNASA(t, readSample(t, nasaTrace), "fair")
}

func BenchmarkNASATrace(b *testing.B) {
	workload := readSample(b, nasaTrace)
	for _, policy := range []string{"fifo", "capacity", "fair"} {
		b.Run(policy, func(b *testing.B) {
			for b.Loop() {
				replayNASA(b, workload, policy)
			}
		})
	}
}

func TestHadoopsOwnSLSTraceReplays(t *testing.T) {
	r := run(t, readSample(t, "sls-inputsls.json"), simulator.OpenConfig, simulator.Nodes(4, slot))
	assert.Equal(t, 2, r.Completed)
	assert.InDelta(t, 17.043+14.928+17.843+22.163+19.589, r.VcoreSeconds, 1e-9)
	assert.Equal(t, 1, queue(t, r, "root.sls_queue_2").Completed)
}

// sampleRows returns a function for each row of a CSV file that gives its number in a column.
func sampleRows(t *testing.T, name string) (rows []func(column int) int64) {
	records, err := csv.NewReader(openSample(t, name)).ReadAll()
	require.NoError(t, err)
	for _, fields := range records[1:] {
		rows = append(rows, func(column int) int64 {
			value, err := strconv.ParseInt(fields[column], 10, 64)
			require.NoError(t, err)
			return value
		})
	}
	return rows
}

func TestAlibabaGPUTracePlacesOnItsNodes(t *testing.T) {
	size := func(row func(int) int64, milliGPUs int64) resource.Amounts {
		return resource.FromCounts(row(2), resource.Count(row(1)), map[string]float64{resource.GPU: resource.Count(milliGPUs)})
	}
	var nodes []record.Machine
	for i, row := range sampleRows(t, "openb_node_list_all_node.csv") {
		nodes = append(nodes, record.Machine{Name: strconv.Itoa(i), Resources: size(row, row(3)*resource.Unit)})
	}
	require.Len(t, nodes, 1523)

	var workload trace.Trace
	var vcoreSeconds, gpuSeconds, gpus float64
	for i, row := range sampleRows(t, "openb_pod_list_default.csv") {
		asked, lasts := size(row, row(3)*row(4)), time.Duration(row(9)-row(8))*time.Second
		require.NoError(t, workload.Add(trace.Job{
			Name: strconv.Itoa(i), User: "tenant", Submit: time.Duration(row(8)) * time.Second,
			Asks: []trace.Ask{{Request: record.Request{Resources: asked}, Count: 1, Duration: lasts}},
		}))
		vcoreSeconds += resource.Count(asked.MilliCores) * lasts.Seconds()
		gpuSeconds += resource.Count(asked.Custom[resource.GPU]) * lasts.Seconds()
	}
	for _, node := range nodes {
		gpus += resource.Count(node.Resources.Custom[resource.GPU])
	}

	r := run(t, &workload, "allocation: {increment: {memory: 1Mi, vcores: 0.001}}", nodes)
	assert.Empty(t, r.Unfinished)
	assert.Equal(t, 8152, r.Completed)
	assert.InEpsilon(t, vcoreSeconds, r.VcoreSeconds, 1e-9)
	assert.InEpsilon(t, gpuSeconds, r.Utilisation[resource.GPU]*gpus*r.Seconds, 1e-9)
}
