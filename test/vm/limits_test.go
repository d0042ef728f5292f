package vm_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

func TestMemoryIsLimitedAndDoubled(t *testing.T) {
	g := newGuest(t)
	tasks := g.tasks(g.submit("--memory 32Mi --max-memory 256Mi", hog(100)+"; echo x >>survivors"))
	require.Len(t, tasks, 3)
	for i, limit := range []string{"32", "64"} {
		assert.Equal(t, api.ReasonOUTOFMEMORY, tasks[i].Reason)
		assert.Contains(t, tasks[i].Diagnostics, "its limit is "+limit+" MiB and its peak was "+limit+" MiB")
	}
	assert.Equal(t, api.ReasonSUCCEEDED, tasks[2].Reason)
	assert.InDelta(t, 103, tasks[2].PeakMemoryMiB, 3)
	assert.Positive(t, tasks[2].CPUSeconds)
	assert.Equal(t, "x", g.root("cat survivors"), "a container is killed whole")
}

func TestCachedFilesAreNotMemory(t *testing.T) {
	g := newGuest(t)
	task := g.tasks(g.submit("--memory 64Mi", "head -c 150M /dev/zero >$TMPDIR/file"))[0]
	assert.Equal(t, api.ReasonSUCCEEDED, task.Reason, task.Diagnostics)
	assert.Less(t, task.PeakMemoryMiB, int64(20))
}

func TestProcessesAreLimited(t *testing.T) {
	g := newGuest(t)
	app := g.submit("", "for i in $(seq 60); do sleep 600 & echo $i >forked; done")
	assert.Equal(t, api.ReasonFAILED, g.tasks(app)[0].Reason)
	assert.Equal(t, "39", g.root("cat forked"))
	assert.Empty(t, g.root("pgrep -fx 'sleep 600' || true"))
}

func TestVcoresAreAWeight(t *testing.T) {
	g := newGuest(t)
	const spin = "; " + awaitGo + "until [ -e stop ]; do :; done"
	light, heavy := g.submit("--vcores 1", "touch light"+spin), g.submit("--vcores 3", "touch heavy"+spin)
	g.await("[ -e light -a -e heavy ]")
	g.root("touch go; sleep 30; touch stop")
	assert.InDelta(t, 3, g.tasks(heavy)[0].CPUSeconds/g.tasks(light)[0].CPUSeconds, 0.8)

	alone := g.tasks(g.submit("--vcores 0.1", "timeout 10 sh -c 'while :; do :; done' || true"))[0]
	assert.Greater(t, alone.CPUSeconds, 5.0, "a cap would allow 1 s")
}

func TestLimitsFollowAResize(t *testing.T) {
	g := newGuest(t)
	app, err := client.Decode[api.Submitted](g.admin.SubmitApp(t.Context(), nil, api.Submission{Name: "resize"}))
	require.NoError(t, err)
	master := g.client(app.MasterToken)
	require.NoError(t, client.Done(master.RegisterMaster(t.Context(), api.MasterRegistration{})))
	allocate := func(request api.AllocateRequest) {
		require.NoError(t, client.Done(master.Allocate(t.Context(), request)))
	}
	script := "echo $BOBBIN_CONTAINER_ID >id; echo " + ownCgroup + " >cgroup; " + awaitGo +
		"dd if=/dev/zero bs=100M count=1 | (head -c 1 >holding; sleep 600)"
	launch := api.Launch{Command: []string{"sh", "-c", script}, Dir: g.dir}
	allocate(api.AllocateRequest{Asks: []api.Ask{{ID: "a", Count: 1, Resources: api.Resources{MemoryMiB: 64, Vcores: 1}, Launch: &launch}}})
	g.await("[ -s cgroup ]")
	id := g.root("cat id")
	resize := func(size api.Resources) {
		allocate(api.AllocateRequest{Resize: []api.Resize{{ContainerID: id, Resources: size}}})
	}

	resize(api.Resources{MemoryMiB: 256, Vcores: 2})
	g.await("grep -x 200 $(cat cgroup)/cpu.weight")
	g.root("touch go")
	g.await("[ -s holding ]")
	resize(api.Resources{MemoryMiB: 64, Vcores: 1})
	g.await("[ ! -e $(cat cgroup) ]")
	g.root("bobbin kill " + app.ID)
	task := g.tasks(app.ID)[0]
	assert.Equal(t, api.ReasonOUTOFMEMORY, task.Reason)
	assert.Regexp(t, `its limit is 64 MiB and its peak was 10\d MiB`, task.Diagnostics)
}

func TestAKillLeavesNoProcess(t *testing.T) {
	g := newGuest(t)
	app := g.submit("", hog(20)+"; trap '' TERM; (env -i setsid sleep 601 &); echo "+ownCgroup+" >cgroup; sleep 601")
	g.await("[ -s cgroup ]")
	g.analyst("bobbin kill " + app)
	assert.Empty(t, g.root("pgrep -fx 'sleep 601' || true"))
	assert.NoDirExists(t, g.root("cat cgroup"))
}

func TestAnOrdinaryUserRunsLocally(t *testing.T) {
	const greedy = "--memory 32Mi -- sh -c 'dd if=/dev/zero bs=100M count=1 | sleep 60' 2>&1 || true"
	for containment, prefix := range map[string]string{
		"BEST_EFFORT": "", // the login session's cgroup is root's
		"CGROUP_V2":   "systemd-run --user --scope --quiet --property Delegate=yes ",
	} {
		t.Run(containment, func(t *testing.T) {
			g := newGuest(t)
			output := g.session("analyst", "echo "+ownCgroup+"; "+prefix+"bobbin run --local "+greedy)
			assert.Regexp(t, `(?s)/session-\w+.scope\n.*ran out of memory on local: it had 32Mi`, output)

			output = g.session("analyst", "export HOME=$PWD; "+prefix+"bobbin dev --listen 127.0.0.1:0 >log 2>&1 & trap 'kill $!; wait' EXIT; "+
				"until bobbin nodes 2>&1 | grep RUNNING; do kill -0 $!; sleep 3; done; bobbin run "+greedy)
			assert.Contains(t, output, containment)
			assert.Regexp(t, `ran out of memory on \w+: it had 32Mi`, output)
			assert.Empty(t, g.root("pgrep -a -u analyst 'bobbin|dd|sleep' || true"))
			assert.NotContains(t, g.root(madeCgroups), "user.slice")
		})
	}
}

func TestAnAgentStartedByHandSaysHowToGetCgroups(t *testing.T) {
	for _, name := range []string{"root", "analyst"} {
		t.Run(name, func(t *testing.T) {
			g := newGuest(t)
			g.root("bobbin token create --join >token; chown " + name + " token")
			logOf := func(prefix string) string {
				return g.session(name, ": >log; "+prefix+" bobbin agent --data node --name "+name+" --server "+serverURL+
					" --token-file token --stop-on-exit 2>log & until grep -q 'has joined' log; do kill -0 $! || break; sleep 1; done; kill $!; wait; cat log")
			}
			log := logOf("")
			remedy := regexp.MustCompile("put `(.*)` before the command").FindStringSubmatch(log)
			require.NotEmpty(t, remedy, log)
			assert.Contains(t, logOf(remedy[1]), "containment=CGROUP_V2")
		})
	}
}
