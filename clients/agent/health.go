package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/machine"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/pause"
)

const (
	diskInterval     = 2 * time.Second
	minScriptTimeout = 30 * time.Second
	// quarantine is how long a node stays unhealthy after a write failed on a disk that looks fine.
	quarantine = 10 * time.Second
)

// health judges whether the node should be given containers.
type health struct {
	node    *node
	current api.Health

	probing     bool
	disk        error // as the last probe found it
	script      error
	failure     error // of a write
	failedUntil time.Time
}

// check makes the first judgement, before the node can be given anything.
func (h *health) check(ctx context.Context) {
	h.script, h.disk = h.runScript(ctx), h.node.probeDisks(h.node.site)
	h.current.Healthy = true
	h.judge()
}

func (h *health) runScript(ctx context.Context) error {
	if c := &h.node.config; c.HealthScript != "" {
		return machine.CheckScript(ctx, c.HealthScript, max(c.HealthInterval, minScriptTimeout))
	}
	return nil
}

func (h *health) watch() {
	n := h.node
	n.workers.Go(func() {
		for n.config.HealthScript != "" && pause.For(n.ctx, n.config.HealthInterval) == nil {
			err := h.runScript(n.ctx)
			n.post(func() {
				h.script = err
				h.judge()
			})
		}
	})
	pause.Every(n.ctx, diskInterval, func() { n.post(h.probe) })
}

// writeFailed keeps the containers that a bad disk turns away from coming straight back.
func (h *health) writeFailed(err error) {
	h.failure, h.failedUntil = err, time.Now().Add(quarantine)
	h.judge()
}

func (h *health) probe() {
	n := h.node
	if n.disk.hung > 0 {
		n.giveUpOnDisk()
	}
	if h.probing {
		return
	}
	h.probing = true
	var err error
	place := n.site
	n.onDisk(func() { err = n.probeDisks(place) }, func() {
		h.probing, h.disk = false, err
		h.judge()
	})
}

// probeDisks returns what is wrong with the disks, and then gives back the room that the cache takes.
func (n *node) probeDisks(place *site) error {
	c := &n.config
	err := cmp.Or(machine.CheckDisk(c.DataDir, c.MinFreeDiskMiB), machine.CheckDisk(place.root.Path, c.MinFreeDiskMiB))
	if err != nil && !c.Ephemeral {
		n.cache.Clear()
		n.shared.Clear(place.root)
		n.images.layers.Clear()
	}
	return err
}

func (h *health) judge() {
	n := h.node
	if n.config.Ephemeral { // there is no other node, so its work had better fail than wait
		return
	}
	disk := h.disk
	switch {
	case n.disk.hung > 0:
		disk = errHung
	case disk == nil && time.Now().Before(h.failedUntil):
		disk = h.failure
	}
	switch err := cmp.Or(disk, h.script); {
	case err == nil && !h.current.Healthy:
		n.config.Log.Info("the node is healthy again")
		h.current = api.Health{Healthy: true}
	case err != nil && h.current.Healthy:
		n.config.Log.Warn("the node is unhealthy", "cause", err)
		h.current = api.Health{Report: clip(err.Error())}
	case err != nil && disk == nil: // a disk's numbers change all the time, and each report is a write on the server
		h.current.Report = clip(err.Error())
	}
}
