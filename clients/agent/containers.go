package agent

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/bobbin-cluster/bobbin/clients/agent/account"
	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/agent/workspace"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/ids"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

type phase int

const (
	staging    phase = iota // its account is being looked up, or its files are on their way
	supervised              // the supervisor has it
	finishing               // its log files and results are on their way
	completed               // only the server has yet to hear
)

type container struct {
	phase    phase
	report   api.ContainerReport
	dirs     workspace.Dirs
	reusable bool // its directories may serve another container
	hasFiles bool
	starting bool        // it counts in the node's starting
	stopped  atomic.Bool // the server has ordered it to stop
	unstage  context.CancelFunc
	limits   contain.Limits
	// ended passes the final status to the goroutine that follows the log files. It is nil until there is one.
	ended chan supervisor.Status
}

func (n *node) track(id string) *container {
	c := &container{report: api.ContainerReport{ID: id, State: api.ContainerReportStateRUNNING}, dirs: n.root.Dirs(id)}
	n.containers[id] = c
	return c
}

// obey carries out a reply's orders. Those up to handled have been carried out before.
func (n *node) obey(reply api.HeartbeatReply, handled int64) {
	for _, order := range reply.Start {
		if order.Event > handled && n.containers[order.ID] == nil && n.isID(order.ID) {
			n.start(order)
		}
	}
	if len(reply.Start) > 0 || n.crashed {
		n.request.Cursor, n.crashed = reply.Cursor, false
	}
	for _, resize := range reply.Resize {
		if c := n.containers[resize.ID]; c != nil {
			c.limits = n.limits(resize.Resources)
			n.request.Resize = append(n.request.Resize, supervisor.Resize{ID: resize.ID, Limits: c.limits})
		}
	}
	for _, id := range reply.Stop {
		if n.isID(id) {
			n.stop(id)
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

func (n *node) start(order api.StartOrder) {
	c := n.track(order.ID)
	if n.crashed {
		n.complete(c, supervisor.Ended(order.ID, api.ContainerReportCauseLOST, "the node went down, perhaps after starting it"))
		return
	}
	c.limits = n.limits(order.Resources)
	if owner, known := n.accounts.Known(order.User); known {
		n.startAs(c, order, owner)
		return
	}
	var owner account.Account
	n.beforeLaunch(c, func(context.Context) (err error) {
		owner, err = n.accounts.Find(order.User)
		return err
	}, func(err error) {
		if err != nil {
			n.launch(c, supervisor.Task{}, err)
		} else {
			n.startAs(c, order, owner)
		}
	})
}

func (n *node) startAs(c *container, order api.StartOrder, owner account.Account) {
	dirs := c.dirs
	task, err := n.prepare(order, dirs, owner)
	c.reusable = err == nil && order.MasterToken == "" && len(order.Launch.Files) == 0
	if err != nil || len(order.Launch.Files) == 0 {
		n.launch(c, task, err)
		return
	}
	c.hasFiles = true
	n.beforeLaunch(c, func(ctx context.Context) error { return n.stage(ctx, order, dirs, owner) }, func(err error) { n.launch(c, task, err) })
}

// beforeLaunch does slow work beside the node's goroutine, and then goes on unless the container has been stopped.
func (n *node) beforeLaunch(c *container, work func(context.Context) error, then func(error)) {
	ctx, cancel := context.WithCancel(n.ctx)
	c.unstage = cancel
	n.workers.Go(func() {
		err := work(ctx)
		n.post(func() {
			defer cancel()
			if ctx.Err() != nil {
				n.complete(c, supervisor.Ended(c.report.ID, api.ContainerReportCauseSTOPPED, ""))
			} else {
				then(err)
			}
		})
	})
}

func (n *node) launch(c *container, task supervisor.Task, err error) {
	switch {
	case err == nil:
		task.Limits = c.limits
		c.phase, c.starting = supervised, true
		n.starting++
		n.request.Start = append(n.request.Start, task)
	case n.isDisksFault(c, err):
		n.complete(c, supervisor.Ended(c.report.ID, api.ContainerReportCauseDISKSFAILED, err.Error()))
	default:
		n.complete(c, supervisor.Ended(c.report.ID, api.ContainerReportCauseLAUNCHFAILED, err.Error()))
	}
}

// isDisksFault tells a bad disk from files that are too large for a good one, which would fail anywhere.
func (n *node) isDisksFault(c *container, err error) bool {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EIO)
	}
	return !c.hasFiles || c.dirs.Remove() != nil || n.health.checkDisks() != nil
}

func (n *node) stop(id string) {
	c := n.containers[id]
	if c == nil {
		n.complete(n.track(id), supervisor.Ended(id, api.ContainerReportCauseSTOPPED, ""))
		return
	}
	c.stopped.Store(true)
	switch c.phase {
	case staging:
		c.unstage()
	case supervised:
		n.request.Stop = append(n.request.Stop, id)
	}
}

func (n *node) update(statuses []supervisor.Status) {
	for _, status := range statuses {
		c := n.containers[status.Report.ID]
		if c == nil || c.phase != supervised {
			continue
		}
		switch n.heardOf(c); {
		case !status.Completed():
			n.beats.unreported[c.report.ID] = true
			n.follow(c, status)
		case c.ended == nil && len(status.Collect.Patterns) == 0 && !c.dirs.HasLogs():
			n.complete(c, status.Report)
		default:
			c.phase = finishing
			n.follow(c, status)
			c.ended <- status
		}
	}
}

func (n *node) heardOf(c *container) {
	if c.starting {
		c.starting = false
		n.starting--
	}
}

func (n *node) complete(c *container, report api.ContainerReport) {
	n.heardOf(c)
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
	n.beats.unreported[report.ID] = true
}

// forget drops a container whose end the server has saved.
func (n *node) forget(c *container) {
	n.retire(c)
	delete(n.containers, c.report.ID)
	n.request.Forget = append(n.request.Forget, c.report.ID)
}

// clip makes text fit a report.
func clip(text string) string {
	const maxBytes = 4000
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
