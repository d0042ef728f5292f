package agent

import (
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/supervisor"
	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	// briefWait is how long the node's goroutine waits for work on a disk. Nearly all of it is done
	// by then, so that what one reply orders reaches the supervisor as one request.
	briefWait = 20 * time.Millisecond
	// hangTime is how long such work may take before the node is unhealthy.
	hangTime = 10 * time.Second
)

var errHung = fmt.Errorf("the disk of --data or --work-dir has not answered for %s", hangTime)

// diskWork counts the work on disks that the node's goroutine has stopped waiting for.
type diskWork struct {
	late, hung int
	gathered   *[]diskStep // set within [node.together]
}

type diskStep struct{ work, then func() }

// together makes one piece of work of all that events gives to onDisk. Handing work over costs as much as a container's share of it.
func (n *node) together(events func()) {
	var steps []diskStep
	n.disk.gathered = &steps
	events()
	if n.disk.gathered = nil; len(steps) == 0 {
		return
	}
	n.onDisk(func() {
		for _, step := range steps {
			step.work()
		}
	}, func() {
		for _, step := range steps {
			step.then()
		}
	})
}

// onDisk does work that a disk could hold up beside the node's goroutine, and then goes on with then,
// which may be before it returns. Nothing else on that goroutine touches a disk.
func (n *node) onDisk(work, then func()) {
	if steps := n.disk.gathered; steps != nil {
		*steps = append(*steps, diskStep{work, then})
		return
	}
	done := inBackground(work)
	if n.disk.late == 0 && closesWithin(done, briefWait) {
		then()
		return
	}
	n.disk.late++
	go func() {
		if !closesWithin(done, hangTime) {
			n.post(func() {
				n.disk.hung++
				n.health.judge()
				n.giveUpOnDisk()
			})
			<-done
			n.post(func() { n.disk.hung-- })
		}
		n.post(func() {
			n.disk.late--
			then()
		})
	}()
}

// inBackground starts work, and returns a channel that closes when it is done.
func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// giveUpOnDisk ends the containers that a hung disk keeps from starting, so that they run elsewhere, or from being stopped.
func (n *node) giveUpOnDisk() {
	for id, c := range n.containers {
		switch {
		case c.phase == preparing:
			n.complete(c, supervisor.Ended(id, api.ContainerReportCauseDISKSFAILED, errHung.Error()))
		case c.phase == finishing && c.stopped.Load():
			status := c.final
			status.Report.Cause = api.ContainerReportCauseDISKSFAILED
			status.Note("its log files and results were left: " + errHung.Error())
			n.complete(c, status.Report)
		}
	}
}
