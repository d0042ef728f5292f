package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/spool"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	// A container that ends sooner than this is reported only as completed.
	announceAfter = 15 * time.Millisecond
	// Memory is sampled often at first, since many tasks are short, and then once a second.
	firstSample, longestSample = 50 * time.Millisecond, time.Second
	// lingerFor lets a helper such as tee finish by itself after the first process has ended.
	lingerFor   = 200 * time.Millisecond
	longestPoll = 50 * time.Millisecond
	// shutdownSkew is how much later than a container the supervisor may hear of a shutdown.
	shutdownSkew = 250 * time.Millisecond
	signalBase   = 128
)

var streamNames = [2]string{"stdout", "stderr"}

// container is the goroutine that sees one task from its start to its end.
type container struct {
	Task
	node    *supervisor
	wanted  context.Context // ends when it is to stop
	stop    context.CancelFunc
	resized chan contain.Limits
	emptied func() // tells the node, at most once, that no process is left

	box     contain.Box
	status  Status
	streams [2]*spool.Stream
	stopped bool      // it was signalled on an order
	killAt  time.Time // set once it has had TERM
}

// run returns when the processes are gone and their output is in the spool.
func (c *container) run() record {
	defer c.emptied()
	defer c.stop()
	if err := c.execute(); errors.Is(err, context.Canceled) {
		c.status.fail(api.ContainerReportCauseSTOPPED, "")
	} else if err != nil {
		c.status.fail(api.ContainerReportCauseLAUNCHFAILED, err.Error())
		if failure, ok := errors.AsType[*spawn.Failure](err); ok {
			c.status.Report.ExitCode = failure.ExitCode
		}
	}
	return record{Status: c.status, Written: [2]int64{c.streams[0].Written(), c.streams[1].Written()}}
}

func (c *container) execute() (err error) {
	if err := c.wanted.Err(); err != nil {
		return err
	}
	if c.box, err = c.node.host.Open(marker(c.Command.OwnDir), c.Limits); err != nil {
		return err
	}
	process, err := c.node.spawner.Start(c.wanted, c.box, c.Command)
	if err != nil {
		c.box.Close(contain.Usage{})
		return err
	}
	if c.status.StartedIn = process.Dir; c.Command.Dir != "" && process.Dir != c.Command.Dir {
		c.status.Note(fmt.Sprintf("%s, because it cannot enter %.200q on this node", api.OwnDirectoryNote, c.Command.Dir))
	}
	var filling sync.WaitGroup
	filling.Go(func() { c.streams[0].Fill(process.Stdout) })
	filling.Go(func() { c.streams[1].Fill(process.Stderr) })

	exit := c.watch(process.Exit)
	c.empty()
	usage := c.box.Close(exit.Usage)
	c.emptied()
	// A process that got away could hold the pipes open for ever.
	_ = process.Stdout.SetReadDeadline(time.Now())
	_ = process.Stderr.SetReadDeadline(time.Now())
	filling.Wait()
	if c.describe(exit.Status, usage); !c.stopped && c.endedByShutdown() {
		c.status.fail(api.ContainerReportCauseLOST, wentDown)
	}
	return nil
}

// endedByShutdown tells the TERM that a machine sends to every process from a failure of the task's own.
func (c *container) endedByShutdown() bool {
	if c.status.Report.ExitCode == signalBase+int(syscall.SIGTERM) {
		select {
		case <-c.node.ending:
		case <-time.After(shutdownSkew):
		}
	}
	select {
	case <-c.node.ending:
		return true
	default:
		return false
	}
}

// watch returns when the first process has ended.
func (c *container) watch(exited <-chan spawn.Exit) spawn.Exit {
	timer := time.NewTimer(announceAfter)
	defer timer.Stop()
	stop, abort, pause := c.wanted.Done(), c.node.abort, time.Duration(0)
	for {
		select {
		case exit := <-exited:
			return exit
		case <-stop:
			stop, c.stopped = nil, len(exited) == 0 && c.terminate()
			timer.Reset(min(c.Grace, firstSample))
		case <-abort:
			abort, c.stopped, c.killAt = nil, true, time.Now()
			timer.Reset(0)
		case c.Limits = <-c.resized:
			if err := c.box.SetLimits(c.Limits); err != nil {
				c.status.Note("its new size could not be enforced: " + err.Error())
			}
			timer.Reset(0)
		case <-timer.C:
			if pause == 0 {
				c.node.announce(c.status)
			} else {
				c.enforce()
			}
			pause = min(max(2*pause, firstSample), longestSample)
			if left := time.Until(c.killAt); left > 0 {
				pause = min(pause, left)
			}
			timer.Reset(pause)
		}
	}
}

func (c *container) enforce() {
	if c.box.Sample() {
		c.killAt = time.Now()
	}
	if c.overdue() {
		contain.Signal(c.box.Processes, syscall.SIGKILL)
	}
}

func (c *container) overdue() bool { return !c.killAt.IsZero() && !time.Now().Before(c.killAt) }

// terminate starts the grace period, and reports whether any process was there to be told.
func (c *container) terminate() bool {
	c.killAt = cmp.Or(c.killAt, time.Now().Add(c.Grace))
	told := contain.Signal(c.box.Processes, syscall.SIGTERM)
	contain.Signal(c.box.Processes, syscall.SIGCONT) // a suspended process could not act on it
	return told
}

// empty ends what the first process left behind.
func (c *container) empty() {
	began := time.Now()
	for pause := time.Millisecond; !c.overdue(); pause = min(2*pause, longestPoll) {
		if len(c.box.Processes()) == 0 {
			return
		}
		if c.killAt.IsZero() && time.Since(began) >= lingerFor {
			c.terminate()
			pause = time.Millisecond
		}
		select {
		case <-time.After(pause):
			c.enforce()
		case <-c.node.abort:
			c.killAt = time.Now()
		}
	}
	contain.Kill(c.box.Processes)
}

func (c *container) describe(status syscall.WaitStatus, usage contain.Usage) {
	report := &c.status.Report
	report.State, report.Cause, report.ExitCode = api.ContainerReportStateCOMPLETED, api.ContainerReportCauseEXITED, status.ExitStatus()
	report.PeakMemoryMiB, report.CPUSeconds = (usage.PeakBytes+contain.MiB-1)/contain.MiB, usage.CPU.Seconds()
	if status.Signaled() {
		report.ExitCode = signalBase + int(status.Signal())
	}
	switch {
	case c.stopped:
		report.Cause = api.ContainerReportCauseSTOPPED
	case usage.OutOfMemory && report.PeakMemoryMiB >= c.Limits.MemoryMiB*9/10 && c.Limits.MemoryMiB > 0:
		report.Cause = api.ContainerReportCauseOUTOFMEMORY
		c.status.Note(fmt.Sprintf("killed for memory: its limit is %d MiB and its peak was %d MiB", c.Limits.MemoryMiB, report.PeakMemoryMiB))
	case usage.OutOfMemory:
		report.Cause = api.ContainerReportCauseOUTOFMEMORY
		c.status.Note(fmt.Sprintf("killed because the node ran out of memory: its peak was %d MiB", report.PeakMemoryMiB))
	case status.Signaled():
		c.status.Note(fmt.Sprintf("ended by signal %d (%s)", status.Signal(), status.Signal()))
	}
}
