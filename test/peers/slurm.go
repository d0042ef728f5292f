package main

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bobbin-cluster/bobbin/test/harness"
)

const (
	slurmTarget = 8
	slurmPoll   = 200 * time.Millisecond
)

var slurmTools = []tool{{"slurmctld", "slurmctld"}, {"slurmd", "slurmd"}, {"srun", "slurm-client"}, {"munged", "munge"}, {"xargs", "findutils"}}

//go:embed slurm.conf
var slurmConf string

func compareSlurm(t trial) {
	tasks := sized(1000)
	var steps, array, ours, floor time.Duration
	t.apart(func(t trial) { steps = slurmSteps(startSlurm(t), tasks) })
	t.apart(func(t trial) { array = slurmArray(t, startSlurm(t), tasks) })
	t.apart(func(t trial) { ours, floor = bobbinTasks(t, tasks) })
	var srun, run time.Duration
	t.apart(func(t trial) { srun = startLatency(t, startSlurm(t), "srun") })
	t.apart(func(t trial) {
		c := startBobbin(t)
		run = startLatency(t, c.Sandbox, c.Binary, "run", "--")
	})

	faster, slower := min(steps, array).Seconds()/ours.Seconds(), ours.Seconds()/floor.Seconds()
	t.report(fmt.Sprint(slurmTarget, " times"), faster >= slurmTarget,
		"%.1f times Slurm's best: %d tasks in %.2f s against %.1f s", faster, tasks, ours.Seconds(), min(steps, array).Seconds())
	t.note("srun steps in one allocation %.1f s, a job array %.1f s; Slurm enforces no limits here", steps.Seconds(), array.Seconds())
	t.report(fmt.Sprint(xargsTarget, " times"), slower <= xargsTarget,
		"%.2f times the time of xargs, which is %.2f s; medians of %d", slower, floor.Seconds(), repeats)
	t.report("ahead of srun", run < srun,
		"%.1f ms from `bobbin run` to its process, and %.1f ms from srun; medians of %d", run.Seconds()*1000, srun.Seconds()*1000, startSamples)
}

// startSlurm starts munge, a controller and one node, all private to the sandbox, and runs a task there.
func startSlurm(t trial) *harness.Sandbox {
	s := harness.New(t)
	conf := strings.NewReplacer("$DIR", s.Dir, "$SLOTS", strconv.Itoa(taskSlots)).Replace(slurmConf)
	require.NoError(t, os.WriteFile(s.Path("slurm.conf"), []byte(conf), 0o600))
	require.NoError(t, os.WriteFile(s.Path("cgroup.conf"), []byte("CgroupPlugin=cgroup/v1\n"), 0o600)) // v2 would call systemd
	require.NoError(t, os.WriteFile(s.Path("munge.key"), []byte(rand.Text()+rand.Text()), 0o600))
	s = s.With("SLURM_CONF=" + s.Path("slurm.conf"))

	s.Launch(s.Program("munged", "--foreground", "--num-threads=10", "--socket="+s.Path("munge.socket"), "--key-file="+s.Path("munge.key"),
		"--pid-file="+s.Path("munge.pid"), "--seed-file="+s.Path("munge.seed"), "--log-file="+s.Path("munge.log"),
	)).AwaitOutput("Created 10 work threads")
	s.Launch(s.Program("slurmctld", "-D"))
	s.Launch(s.Program("slurmd", "-D", "-N", "bench"))
	awaitSlurm(t, s, `idle\n`, "sinfo", "--noheader", "--format=%t")
	s.Time(s.Program("srun", "/bin/true"))
	return s
}

// slurmSteps leaves counting the slots to xargs, since a step that has to wait for one sleeps before it asks again.
func slurmSteps(s *harness.Sandbox, tasks int) time.Duration {
	xargs := s.Xargs(tasks, taskSlots, "srun", "--ntasks=1", "--overlap", "--input=none", "/bin/true")
	salloc := s.Program("salloc", append([]string{fmt.Sprint("--ntasks=", taskSlots)}, xargs.Args...)...)
	salloc.Stdin = xargs.Stdin
	return s.Time(salloc)
}

// slurmArray polls, since `sbatch --wait` notices the end many seconds late.
func slurmArray(t trial, s *harness.Sandbox, tasks int) time.Duration {
	awaitSlurm(t, s, `Jobs completed: +1\n`, "sdiag") // or the task that tried the cluster would be counted after the reset
	s.Time(s.Program("sdiag", "--reset"))
	start := time.Now()
	s.Time(s.Program("sbatch", fmt.Sprint("--array=1-", tasks), "--output=/dev/null", "--wrap=exec /bin/true"))
	awaitSlurm(t, s, fmt.Sprintf(`Jobs completed: +%d\n`, tasks), "sdiag")
	return time.Since(start)
}

// awaitSlurm runs one of Slurm's commands until what it prints matches.
func awaitSlurm(t trial, s *harness.Sandbox, pattern, command string, args ...string) {
	wanted := regexp.MustCompile(pattern)
	require.Eventually(t, func() bool {
		printed, _ := s.Program(command, args...).Output() // it fails until the controller is up
		return wanted.Match(printed)
	}, harness.Patience, slurmPoll, "%s never printed %s", command, pattern)
}
