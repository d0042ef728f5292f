package contain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const runaways = "setsid env -i sleep 600 & (setsid sleep 600 &); echo; wait"

func TestThePortableHostTracesRunawaysByAncestryAndMarker(t *testing.T) {
	box := start(t, Portable(), "", Limits{}, runaways)
	awaitThreeProcesses(t, box)
	pids := box.Processes()
	Kill(box.Processes)
	for _, pid := range pids {
		assert.False(t, isAlive(pid))
	}
}

func TestASweepFindsProcessesByTheirMarker(t *testing.T) {
	host := Portable()
	neighbour, box := start(t, host, "a", Limits{}, "echo; exec sleep 600"), start(t, host, "b", Limits{}, runaways)
	awaitThreeProcesses(t, box)
	require.NoError(t, Sweep(nil, []string{markerOf(t, "b")}))
	assert.Empty(t, box.Processes())
	assert.Len(t, neighbour.Processes(), 1)
}

// bareV2 returns a host without controllers, below this process's own v2 cgroup.
func bareV2(t *testing.T, prefix string) *cgroupHost {
	paths, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	require.NoError(t, err)
	own := filepath.Join(cgroupRoot, "unified", paths[""])
	if cgroups.IsCgroup2UnifiedMode() {
		own = filepath.Join(cgroupRoot, paths[""])
	}
	h, err := openV2Below(own, fmt.Sprint(prefix, os.Getpid()), nil)
	if err != nil {
		t.Skip("this account cannot make v2 cgroups here: ", err)
	}
	return &cgroupHost{hierarchy: h}
}

// This needs no controller, so it also runs on the bare v2 hierarchy of a machine that uses v1.
func TestV2HoldsEveryDescendant(t *testing.T) {
	host := bareV2(t, "bobbin-test-")
	box := start(t, host, "", Limits{}, runaways)
	awaitThreeProcesses(t, box)
	Kill(box.Processes)
	assert.Positive(t, box.Close(Usage{}).CPU)

	awaitThreeProcesses(t, start(t, host, "", Limits{}, runaways))
	require.NoError(t, Sweep(host.Cgroups(), nil))
	assert.NoDirExists(t, host.Cgroups()[0])
	assert.Empty(t, marked([]string{markerOf(t, "")}))
	assertOutlivesItsCgroups(t, host, Limits{})
}

func TestAHostOutlivesItsEmptyCgroups(t *testing.T) {
	host, err := newCgroupHost()
	if err != nil {
		t.Skip("this account cannot make cgroups here: ", err)
	}
	assertOutlivesItsCgroups(t, host, Limits{MemoryMiB: 64, Processes: 99})
}

// When a unit stops, systemd removes the empty cgroups below it.
func assertOutlivesItsCgroups(t *testing.T, host Host, limits Limits) {
	require.NoError(t, removeCgroups(host.Cgroups()))
	box := start(t, host, "", limits, runaways)
	awaitThreeProcesses(t, box)
	Kill(box.Processes)
	box.Close(Usage{})
	require.NoError(t, host.Close())
}

// fakeCgroup is a plain directory that stands in for one with the v2 controllers.
func fakeCgroup(t *testing.T, files map[string]string) string {
	cgroups.TestMode = true
	t.Cleanup(func() { cgroups.TestMode = false })
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestV2ControlFiles(t *testing.T) {
	dir := fakeCgroup(t, map[string]string{
		"memory.stat": "anon 1000\nfile 700\nshmem 200\n", "memory.peak": "5000\n", "cpu.max": "150000 100000\n",
		"memory.events": "low 0\nhigh 0\nmax 9\noom 1\noom_kill 2\n",
	})
	g := &v2Group{dir: dir, memoryPeak: openGauge(dir, "memory.peak"), memoryEvents: openGauge(dir, "memory.events")}
	require.NoError(t, g.setLimits(Limits{MemoryMiB: 2, MilliCores: 2500, Processes: 9}))
	for file, want := range map[string]string{"memory.max": "2097152", "memory.swap.max": "0", "memory.oom.group": "1", "cpu.weight": "250", "pids.max": "9"} {
		assert.Equal(t, want, readText(dir, file), file)
	}
	held, cached := g.memory()
	assert.Equal(t, []int64{1200, 500, 5000, 2, 2, 1500}, []int64{held, cached, g.peak(), g.oomKills(), v2MemoryMiB(dir), v2MilliCores(dir)})
	require.NoError(t, g.setLimits(Limits{Processes: 9}))
	assert.Equal(t, "max", readText(dir, "memory.max"))
	assert.Zero(t, v2MemoryMiB(dir))
}

func TestV2MovesNoProcessButItsOwn(t *testing.T) {
	own := fakeCgroup(t, map[string]string{"cgroup.procs": fmt.Sprintf("%d\n%d\n", os.Getpid(), 1<<30)})
	_, err := delegate(own, []string{"cpu", "memory"})
	require.ErrorContains(t, err, "other processes share")
	assert.NoDirExists(t, filepath.Join(own, daemonsGroup))

	own = fakeCgroup(t, map[string]string{"cgroup.procs": fmt.Sprintln(os.Getpid()), "cgroup.subtree_control": "cpu\n"})
	_, err = delegate(own, []string{"cpu", "memory", "pids"})
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(os.Getpid()), readText(filepath.Join(own, daemonsGroup), "cgroup.procs"))
	assert.Equal(t, "+memory +pids", readText(own, "cgroup.subtree_control"))
}

func TestV2TakesNoLeftOverWorkerForAStranger(t *testing.T) {
	child := func(name string) *os.Process {
		cmd := exec.Command("sh", "-c", "echo; read line")
		cmd.Args[0] = name
		_, err := cmd.StdinPipe()
		require.NoError(t, err)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		_, err = out.Read([]byte{0})
		require.NoError(t, err)
		return cmd.Process
	}
	assert.False(t, isStranger(child(WorkerName).Pid))
	other := child("sh")
	assert.True(t, isStranger(other.Pid))
	require.NoError(t, other.Kill())
	assert.Eventually(t, func() bool { return !isStranger(other.Pid) }, time.Minute, time.Millisecond)
}
