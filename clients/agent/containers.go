package agent

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/heartbeat"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

type phase int

const (
	staging    phase = iota // its account is being looked up, or its files are on their way
	preparing               // its directories are being made
	supervised              // the supervisor has it
	finishing               // its log files and results are on their way
	completed               // only the server has yet to hear
)

type container struct {
	phase    phase
	report   api.ContainerReport
	dirs     workspace.Dirs
	reusable bool        // its directories may serve another container
	busy     bool        // work before its launch is under way, and removes its directories if it ends meanwhile
	starting bool        // it counts in the node's starting
	stopped  atomic.Bool // the server has ordered it to stop
	unstage  context.CancelFunc
	limits   contain.Limits
	deadline time.Time         // when the server means to stop it
	link     *link             // to the supervisor that has been sent it
	final    supervisor.Status // the supervisor's last word, once it is finishing
	// ended passes the final status to the goroutine that follows the log files. It is nil until there is one.
	ended      chan supervisor.Status
	owner      account.Account // once its supervisor has told of it
	running    context.Context // ends when its processes have
	endRunning context.CancelFunc
}

func (n *node) track(id string) *container {
	c := &container{report: heartbeat.Running(id), dirs: n.site.root.Dirs(id)}
	c.running, c.endRunning = context.WithCancel(context.Background())
	n.containers[id] = c
	return c
}

// obey carries out a reply's orders. Those up to handled have been carried out before.
func (n *node) obey(reply api.HeartbeatReply, handled int64) {
	n.together(func() {
		for _, order := range reply.Start {
			if order.Event > handled && n.containers[order.ID] == nil && n.isID(order.ID) {
				n.start(order)
				n.containers[order.ID].deadline = deadlineIn(order.TimeLeftMs)
			}
		}
	})
	if len(reply.Start) > 0 || n.crashed {
		n.request.Cursor, n.crashed = reply.Cursor, false
	}
	for _, resize := range reply.Resize {
		if c := n.containers[resize.ID]; c != nil {
			c.limits = n.limits(resize.Resources)
			n.request.Resize = append(n.request.Resize, supervisor.Resize{ID: resize.ID, Limits: c.limits})
		}
	}
	for _, order := range reply.Deadlines {
		if c := n.containers[order.ID]; c != nil {
			c.deadline = deadlineIn(order.TimeLeftMs)
			n.request.Deadlines = append(n.request.Deadlines, supervisor.Deadline{ID: order.ID, At: c.deadline})
		}
	}
	for _, id := range reply.Stop {
		if n.isID(id) {
			n.stop(id)
		}
	}
	for _, id := range reply.Measure {
		n.measure(id)
	}
	for _, order := range reply.Streams {
		switch {
		case order.Event <= handled:
		case order.Revoked:
			n.request.Revoked = append(n.request.Revoked, order.ID)
		default:
			n.answer(order)
		}
	}
}

// isID keeps anything else out of the paths that ids become part of.
func (n *node) isID(id string) bool {
	_, err := ids.ParseContainer(id)
	if err != nil {
		n.config.Log.Error("ignoring an order", "error", err)
	}
	return err == nil
}

func (n *node) limits(size api.Resources) contain.Limits {
	limits := contain.Limits{MilliCores: resource.Milli(size.Vcores), Processes: n.config.MaxProcesses}
	if !n.config.IgnoreMemory {
		limits.MemoryMiB = size.MemoryMiB
	}
	return limits
}

func (n *node) stop(id string) {
	c := n.containers[id]
	if c == nil {
		n.complete(n.track(id), supervisor.Ended(id, api.ContainerReportCauseSTOPPED, ""))
		return
	}
	c.stopped.Store(true)
	switch c.phase {
	case staging, preparing:
		n.complete(c, supervisor.Ended(id, api.ContainerReportCauseSTOPPED, ""))
	case supervised:
		n.request.Stop = append(n.request.Stop, id)
	}
}

// measure has a container reported again. Someone waits for that, so it is done even with nothing to show.
func (n *node) measure(id string) {
	switch c := n.containers[id]; {
	case c == nil || c.phase == completed:
	case c.phase == supervised && c.link == n.link:
		n.request.Measure = append(n.request.Measure, id)
	default:
		n.reportRunning(c, c.final)
	}
}

func (n *node) reportRunning(c *container, status supervisor.Status) {
	report := c.report
	report.Measurements = status.Report.Measurements
	n.beats.Report(report)
}

func (n *node) update(statuses []supervisor.Status) {
	for _, status := range statuses {
		c := n.containers[status.Report.ID]
		if c == nil || c.phase != supervised {
			continue
		}
		if n.heardOf(c); status.Completed() {
			n.exited(c, status)
		} else {
			c.owner = status.Account
			n.reportRunning(c, status)
			n.follow(c, status)
		}
	}
}

// exited completes a container at once if it has no files to send, as most short tasks have not.
func (n *node) exited(c *container, status supervisor.Status) {
	c.phase, c.final = finishing, status
	c.endRunning()
	hasFiles := c.ended != nil
	n.onDisk(func() { hasFiles = hasFiles || mayHaveResults(status, c.dirs) || c.dirs.HasLogs() }, func() {
		if !hasFiles || c.phase == completed {
			n.complete(c, status.Report)
			return
		}
		n.follow(c, status)
		c.ended <- status
	})
}

func (n *node) heardOf(c *container) {
	if c.starting {
		c.starting = false
		n.starting--
	}
}

// complete settles how a container ended. Work that was given up on may call it again, to no effect.
func (n *node) complete(c *container, report api.ContainerReport) {
	if c.phase == completed {
		return
	}
	if n.heardOf(c); c.unstage != nil {
		c.unstage()
	}
	if report.Cause == api.ContainerReportCauseDISKSFAILED {
		if n.config.Ephemeral {
			report.Cause = api.ContainerReportCauseLAUNCHFAILED
		}
		n.health.writeFailed(errors.New(report.Diagnostics))
	}
	if c.ended != nil {
		close(c.ended)
	}
	report.Diagnostics = clip(report.Diagnostics)
	c.phase, c.report = completed, report
	c.endRunning()
	n.beats.Report(report)
}

// forget drops a container whose end the server has saved.
func (n *node) forget(c *container) {
	if !c.busy {
		n.retire(c)
	}
	delete(n.containers, c.report.ID)
	n.request.Forget = append(n.request.Forget, c.report.ID)
}

// clip makes text fit a report.
func clip(text string) string {
	const maxBytes = 4000
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
