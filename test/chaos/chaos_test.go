// Package chaos_test injects faults into a cluster of real processes while it runs thousands of tasks.
// The seed fixes the faults and their order. Which call or task each one meets is up to the machine.
package chaos_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/test/harness"
)

var (
	faults = flag.Int("faults", 12, "how many faults to inject")
	seed   = flag.Uint64("seed", 1, "which faults, in which order")
)

const (
	nodes          = 3
	liveJobs       = 2
	tasksPerJob    = 250
	mishapsInBurst = 10
	longestDelay   = 400 * time.Millisecond
	// A job's master may fail only so often by what looks like its own fault.
	maxMasterKills = 2
	// Losing a node takes the whole expiry, so only long runs have time for it.
	loseNodeEvery   = 40
	config          = "nodes: {expiry: 8s}\nrecovery: {wait: 2s}\nmasters: {maxAttempts: 10}"
	task            = `echo $BOBBIN_TASK_INDEX:$BOBBIN_CONTAINER_ID >> "$0"; echo $BOBBIN_CONTAINER_ID; sleep 0.0$((BOBBIN_TASK_INDEX % 10))`
	exitUnreachable = 4
)

type job struct {
	id, file    string
	masterKills int
}

type world struct {
	*harness.Cluster
	t      *testing.T
	random *rand.Rand
	proxy  *proxy
	agents []*harness.Process
	jobs   []*job
	live   []*job
	counts map[string]int
}

func TestChaos(t *testing.T) {
	w := &world{Cluster: harness.StartCluster(t, config), t: t, random: rand.New(rand.NewPCG(*seed, 0)), counts: map[string]int{}}
	w.proxy = startProxy(t, w.URL)
	for i := range nodes {
		w.agents = append(w.agents, w.StartAgent(nodeName(i), "--server", w.proxy.url))
	}
	kinds := []func(){w.killServer, w.killAgent, w.killMaster, w.mishandleCalls}
	for done := range *faults {
		w.keepBusy()
		w.pause()
		if done%len(kinds) == 0 {
			w.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kinds[done%len(kinds)]()
		if (done+1)%loseNodeEvery == 0 {
			w.loseNode()
		}
	}

	repeats := 0
	for _, job := range w.jobs {
		repeats += w.check(job)
	}
	apps, err := client.Collect(w.Admin.Apps(t.Context(), api.ListAppsParams{}), 0)
	require.NoError(t, err)
	assert.Len(t, apps, len(w.jobs), "a submission was taken twice")
	w.RequireIdle()
	for _, job := range w.jobs {
		harness.Await(t, "the last processes to end", func() bool { return len(w.ContainerProcesses("BOBBIN_APP_ID", job.id)) == 0 })
	}
	t.Logf("seed %d: %d tasks, %v, %d mishandled calls; %d tasks ran again after their node was lost",
		*seed, len(w.jobs)*tasksPerJob, w.counts, w.proxy.befallen.Load(), repeats)
}

func nodeName(i int) string { return "node-" + strconv.Itoa(i) }

// pause varies what the next fault meets. Nothing waits on it.
func (w *world) pause() { time.Sleep(w.delay()) }

func (w *world) delay() time.Duration { return time.Duration(w.random.Int64N(int64(longestDelay))) }

func (w *world) keepBusy() {
	w.live = slices.DeleteFunc(w.live, func(j *job) bool { return w.App(j.id).Settled })
	for len(w.live) < liveJobs {
		j := &job{file: fmt.Sprint("job-", len(w.jobs))}
		// `run` gives up if its first call is lost. It has then submitted nothing, which the count of applications checks.
		var result harness.Result
		harness.Await(w.t, "a submission", func() bool {
			result = w.With("BOBBIN_URL="+w.proxy.url).Run("run", "--detach", "-n", strconv.Itoa(tasksPerJob), "--", "sh", "-c", task, w.Write(j.file, ""))
			return result.Code != exitUnreachable
		})
		require.Zero(w.t, result.Code, result.Stderr)
		j.id = strings.TrimSpace(result.Stdout)
		w.jobs, w.live = append(w.jobs, j), append(w.live, j)
	}
}

func (w *world) killServer() {
	w.Server.Kill()
	w.pause()
	w.RestartServer()
	w.counts["server kills"]++
}

func (w *world) killAgent() {
	i := w.random.IntN(nodes)
	require.False(w.t, w.agents[i].Ended(), "the agent of %s ended by itself", nodeName(i))
	w.agents[i].Kill()
	w.pause()
	w.agents[i] = w.agents[i].Again()
	w.counts["agent kills"]++
}

func (w *world) killMaster() {
	harness.Await(w.t, "a master to kill", func() bool {
		w.keepBusy()
		for _, master := range w.Masters() {
			id := harness.Getenv(master, "BOBBIN_APP_ID")
			at := slices.IndexFunc(w.live, func(j *job) bool { return j.id == id && j.masterKills < maxMasterKills })
			if at >= 0 && master.Kill() == nil {
				w.live[at].masterKills++
				return true
			}
		}
		return false
	})
	w.counts["master kills"]++
}

func (w *world) mishandleCalls() {
	for range mishapsInBurst {
		w.proxy.arm(mishap{kind: mishapKind(w.random.IntN(int(mishapKinds))), delay: w.delay()})
	}
	w.counts["bursts of mishaps"]++
}

func (w *world) loseNode() {
	i := w.random.IntN(nodes)
	w.agents[i].Signal(syscall.SIGSTOP)
	harness.Await(w.t, "the node to be lost", func() bool { return w.Node(nodeName(i)).State == api.NodeStateLOST })
	w.agents[i].Signal(syscall.SIGCONT)
	w.counts["lost nodes"]++
}

// check requires that every task ran and its output is kept, that no container started twice,
// and that a task ran again only after its node was lost. It returns how many such repeats there were.
func (w *world) check(j *job) (repeats int) {
	app := w.Settled(j.id)
	require.Equal(w.t, api.FinalStatusSUCCEEDED, app.FinalStatus, "%s: %s", j.id, app.Diagnostics)
	require.Equal(w.t, api.TaskCounts{Total: tasksPerJob, Succeeded: tasksPerJob}, app.Tasks, j.id)
	unseen := map[string]api.Container{}
	for _, container := range w.Containers(j.id) {
		unseen[container.ID] = container
	}
	printed := map[string]int{}
	for id := range strings.FieldsSeq(w.MustRun("logs", j.id)) {
		printed[id]++
	}
	succeeded := map[string]string{}
	for _, line := range w.Lines(j.file) {
		index, id, _ := strings.Cut(line, ":")
		container, known := unseen[id]
		require.True(w.t, known, "%s started twice, or the server has forgotten it", id)
		delete(unseen, id)
		if container.Reason == api.ReasonNODELOST {
			repeats++
			continue
		}
		require.Equal(w.t, api.ReasonSUCCEEDED, container.Reason, "task %s ran in %s: %s", index, id, container.Diagnostics)
		require.Empty(w.t, succeeded[index], "task %s ran again in %s", index, id)
		require.Equal(w.t, 1, printed[id], "copies of the output of %s", id)
		succeeded[index] = id
	}
	require.Len(w.t, succeeded, tasksPerJob, "tasks of %s that really ran", j.id)
	return repeats
}
