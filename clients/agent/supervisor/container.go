package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
	"github.com/bobbin-cluster/bobbin/clients/agent/spool"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/tunnel"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	// shutdownSkew is how much later than a container the supervisor may hear of a shutdown.
	shutdownSkew = 250 * time.Millisecond
	signalBase   = 128
)

var streamNames = [2]string{"stdout", "stderr"}

// container is the goroutine that sees one task from its start to its end.
type container struct {
	Task
	node         *supervisor
	wanted       context.Context // ends when it is to stop
	stop         context.CancelFunc
	resized      chan contain.Limits
	evicted      chan string     // why it must give up the disk
	errands      chan func()     // work that needs the box
	watched      context.Context // ends once it runs no more errands
	stopWatching context.CancelFunc
	abandoned    atomic.Bool   // it is stopped for want of a caller
	rescheduled  chan struct{} // its Deadline, which the node's lock guards, has changed
	emptied      func()        // tells the node, at most once, that no process is left

	box       contain.Box
	began     time.Time
	meter     meter
	status    Status
	streams   [2]*spool.Stream
	terminal  *tunnel.Session // nil unless it has a terminal or input
	first     int             // the pid of its command
	leaders   []int           // of the sessions that are hung up when it ends
	stopped   bool            // it was signalled on an order
	killAt    time.Time       // set once it has had TERM
	outOfDisk string          // why it was killed for that
}

// run returns when the processes are gone and their output is in the spool.
func (c *container) run() record {
	defer c.emptied()
	defer c.stop()
	defer c.stopWatching()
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
	release := spawn.HoldFileLimit()
	c.box, err = c.node.host.Open(marker(c.Command.OwnDir), c.Limits)
	if release(); err != nil {
		return err
	}
	unpin := c.pin()
	defer unpin()
	c.box.Fence(c.Denied)
	process, err := c.node.runtime.Start(c.wanted, c.box, c.Command)
	if err != nil {
		contain.Kill(c.box.Processes) // a runtime that died halfway may have left some
		c.box.Close(contain.Usage{})
		return err
	}
	if c.status.StartedIn = process.Dir; c.Command.Dir != "" && process.Dir != c.Command.Dir {
		c.status.Note(fmt.Sprintf("%s, because it cannot enter %.200q on this node", api.OwnDirectoryNote, c.Command.Dir))
	}
	c.first, c.began = process.Pid, time.Now()
	if c.Notice != nil {
		go c.giveNotice()
	}
	c.openOwnSession(process)
	outputClosed := c.takeOutput(process)
	exit := c.watch(process.Exit, outputClosed, c.lingerOf(process))
	c.stopWatching()
	c.hangUp()
	c.empty()
	if process.Release() && !c.stopped {
		c.status.Note("files that its job left in /dev/shm were removed")
	}
	usage := c.box.Close(exit.Usage)
	c.emptied()
	endOutput(process, outputClosed, c.terminal, exit)
	if c.describe(exit.Status, usage); !c.stopped && c.endedByShutdown() {
		c.status.fail(api.ContainerReportCauseLOST, wentDown)
	}
	return nil
}

// endedByShutdown tells the TERM that a machine sends to every process from a failure of the task's own.
func (c *container) endedByShutdown() bool {
	if c.status.Report.ExitCode == signalBase+int(syscall.SIGTERM) {
		return pause.For(c.node.ending, shutdownSkew) != nil
	}
	return c.node.ending.Err() != nil
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return signalBase + int(status.Signal())
	}
	return status.ExitStatus()
}

func (c *container) describe(status syscall.WaitStatus, usage contain.Usage) {
	report := &c.status.Report
	report.State, report.Cause, report.ExitCode = api.ContainerReportStateCOMPLETED, api.ContainerReportCauseEXITED, exitCode(status)
	report.PeakMemoryMiB, report.CPUSeconds = mebibytes(usage.PeakBytes), usage.CPU.Seconds()
	report.Measurements = c.meter.final()
	switch {
	case c.stopped && c.abandoned.Load():
		report.ExitCode = cmp.Or(report.ExitCode, signalBase+int(syscall.SIGHUP)) // it did not succeed, whatever it says
		c.status.Note(fmt.Sprintf("it was stopped after %s with nobody attached", words.Duration(c.maxUnattended())))
	case c.stopped:
		report.Cause = api.ContainerReportCauseSTOPPED
	case c.outOfDisk != "":
		report.Cause = api.ContainerReportCauseOUTOFDISK
		c.status.Note(c.outOfDisk)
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
