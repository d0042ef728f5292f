package runner

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/taskset"
)

// An upstream application is read this often while its tasks succeed, and less and less while none does.
const (
	shortestReadPause = 100 * time.Millisecond
	longestReadPause  = 2 * time.Second
)

// progress is how far an upstream application has come. It is never modified.
type progress struct {
	succeeded *taskset.Set
	settled   bool
}

// upstreams has the latest progress of each application in the job's AfterEach.
type upstreams struct {
	latest  []atomic.Pointer[progress]
	changed atomic.Bool
}

// followUpstreams keeps r.upstreams current until ctx ends, and wakes the runner at each change.
func (r *runner) followUpstreams(ctx context.Context) error {
	r.upstreams.latest = make([]atomic.Pointer[progress], len(r.Job.AfterEach))
	for i, upstream := range r.Job.AfterEach {
		earlier := new(taskset.Set)
		if err := earlier.UnmarshalBinary(upstream.Earlier); err != nil {
			return err
		}
		r.upstreams.latest[i].Store(&progress{succeeded: earlier})
		go r.follow(ctx, upstream.App, &r.upstreams.latest[i])
	}
	r.upstreams.changed.Store(len(r.Job.AfterEach) > 0)
	return nil
}

func (r *runner) follow(ctx context.Context, app api.AppID, latest *atomic.Pointer[progress]) {
	pauses := backoff.ExponentialBackOff{InitialInterval: shortestReadPause, MaxInterval: longestReadPause, Multiplier: 1.5}
	for {
		tasks, err := client.Decode[api.Tasks](r.master.Client().GetTasks(ctx, app))
		isForgotten := client.Status(err) == http.StatusNotFound
		if err != nil && ctx.Err() == nil && !client.Repeatable(err) {
			r.log.Printf("reading the tasks of %s: %v", app, err)
		}
		was := latest.Load()
		now := &progress{succeeded: new(taskset.Set), settled: tasks.Settled || isForgotten}
		now.succeeded.AddSet(was.succeeded)
		batch.AddRanges(now.succeeded, tasks.Succeeded)
		if now.settled || now.succeeded.Len() > was.succeeded.Len() {
			latest.Store(now)
			r.upstreams.changed.Store(true)
			r.master.WakeAfter(0)
			pauses.Reset()
		}
		if now.settled || pause.For(ctx, pauses.NextBackOff()) != nil {
			return
		}
	}
}

// admitReady lets the tasks start that have succeeded in every upstream, and skips those that no longer can.
// A failure upstream is not final before that application has settled, since the task may be tried again.
func (a *array) admitReady() {
	if !a.upstreams.changed.Swap(false) {
		return
	}
	waiting := taskset.Below(a.Job.Tasks).Without(a.begun)
	ready := waiting
	for i := range a.upstreams.latest {
		upstream := a.upstreams.latest[i].Load()
		if ready = ready.Within(upstream.succeeded); upstream.settled {
			a.skipped.AddSet(waiting.Without(upstream.succeeded))
		}
	}
	a.begun.AddSet(&a.skipped)
	a.begun.AddSet(ready)
	a.ready.AddSet(ready)
	a.unstarted = a.ready.Len()
}
