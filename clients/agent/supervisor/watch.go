package supervisor

import (
	"cmp"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/clients/agent/spawn"
)

const (
	// A container that ends sooner than this is reported only as completed.
	announceAfter = 15 * time.Millisecond
	// Memory is sampled often at first, since many tasks are short, and then once a second.
	firstSample, longestSample = 50 * time.Millisecond, time.Second
	// settleFor lets processes that hold no output end by themselves, after the rest have.
	settleFor = 200 * time.Millisecond
)

// watch returns when the first process has ended, and those that still hold its output have let go or had their time.
func (c *container) watch(exited <-chan spawn.Exit, outputClosed <-chan struct{}, linger time.Duration) (exit spawn.Exit) {
	timer := time.NewTimer(announceAfter)
	defer timer.Stop()
	stop, abort, pause := c.wanted.Done(), c.node.lasts.Done(), time.Duration(0)
	var released <-chan struct{} // set, as is lingerEnd, once the first process has ended
	var lingerEnd time.Time
	for exited != nil || c.killAt.IsZero() && time.Now().Before(lingerEnd) && len(c.box.Processes()) > 0 {
		select {
		case exit = <-exited:
			exited, released, lingerEnd = nil, outputClosed, time.Now().Add(linger)
			if !c.stopped { // a stop that came too late for the first process holds for the rest
				stop = c.wanted.Done()
			}
		case <-released:
			return exit
		case <-stop:
			stop, c.stopped = nil, len(exited) == 0 && c.terminate()
			timer.Reset(min(c.Grace, firstSample))
		case <-abort:
			abort, c.stopped, c.killAt = nil, true, time.Now()
			timer.Reset(0)
		case c.outOfDisk = <-c.evicted:
			c.killAt = time.Now()
			timer.Reset(0)
		case errand := <-c.errands:
			errand()
		case c.Limits = <-c.resized:
			if err := c.box.SetLimits(c.Limits); err != nil {
				c.status.Note("its new size could not be enforced: " + err.Error())
			}
			timer.Reset(0)
		case <-timer.C:
			pause = c.tick(pause)
			timer.Reset(pause)
		}
	}
	return exit
}

// tick does what is due after a pause, and returns the next one.
func (c *container) tick(pause time.Duration) time.Duration {
	if pause == 0 {
		c.node.announce(c.status)
	} else {
		c.enforce()
	}
	pause = min(max(2*pause, firstSample), longestSample)
	if left := time.Until(c.killAt); left > 0 {
		pause = min(pause, left)
	}
	return pause
}

func (c *container) enforce() {
	sample := c.box.Sample()
	if c.meter.add(time.Since(c.began), sample); sample.OutOfMemory {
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
	c.hangUp()
	contain.Signal(c.box.Processes, syscall.SIGCONT) // a suspended process could not act on it
	return told
}

// empty ends what the first process left behind, and says so, since their work may be cut short.
func (c *container) empty() {
	began := time.Now()
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, MaxInterval: 50 * time.Millisecond, Multiplier: 2}
	for !c.overdue() {
		left := c.box.Processes()
		if len(left) == 0 {
			return
		}
		if c.killAt.IsZero() && time.Since(began) >= settleFor {
			if names := contain.Names(left); c.terminate() && len(names) > 0 {
				c.status.Note(describeKilled(names))
			}
			pauses.Reset()
		}
		select {
		case <-time.After(pauses.NextBackOff()):
			c.enforce()
		case <-c.node.lasts.Done():
			c.killAt = time.Now()
		}
	}
	contain.Kill(c.box.Processes)
}

func describeKilled(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(names[:most], "others")
	}
	return fmt.Sprintf("processes that outlived its command were killed (%s): to let them finish, `wait` for them", strings.Join(names, ", "))
}
