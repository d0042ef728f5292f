// Package runner is the built-in master, which runs a batch.Job through the public API alone.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/master"
	"github.com/bobbin-cluster/bobbin/core/taskset"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// maxNotices is how many retries the job's user is told about. The log has them all.
const maxNotices = 20

// Config is a job and what its master needs around it.
type Config struct {
	Job   *batch.Job
	Lines *batch.LineIndex // only for a job with EachLine
	// Notices takes lines for whoever watches the job, and Log every try that did not succeed.
	Notices, Log io.Writer
}

// plan decides what runs when.
type plan interface {
	// resume takes up what earlier attempts left.
	resume(past *history)
	granted(grant api.Grant) error
	// ended hears of a container that was running a task.
	ended(e ending)
	// advance asks for what is now wanted, and reports whether the job is over.
	advance() (over bool)
}

// try is a task in a container.
type try struct {
	task      int
	memoryMiB int64
}

// runner is what every plan works with.
type runner struct {
	Config
	avoidance
	now, wakeAt time.Time // when the present event came, and the next that the runner has asked for
	nodes       nodeRecords
	lost        taskset.Set // the failed tasks that went down with their nodes too often
	master      *master.Master
	log         *log.Logger
	pool        pool
	running     map[api.ContainerID]try
	succeeded   int
	failed      taskset.Set
	skipped     taskset.Set // those that did not succeed upstream
	upstreams   upstreams
	notices     int
	saidDir     bool
}

// Run runs the job and gives the verdict. An error leaves the job to the next attempt.
func Run(ctx context.Context, m *master.Master, config Config) error {
	r := &runner{
		Config: config, master: m, log: log.New(config.Log, "", log.LstdFlags),
		pool: newPool(m, config.Job.Ask), running: map[api.ContainerID]try{},
		now: time.Now(), nodes: nodeRecords{byName: map[string]*nodeRecord{}}, avoidance: avoidance{named: map[string]bool{}},
	}
	following, stopFollowing := context.WithCancel(ctx)
	defer stopFollowing()
	if err := r.followUpstreams(following); err != nil {
		return r.finish(ctx, err)
	}
	var p plan = &array{runner: r}
	if r.Job.Ask.Gang {
		p = &gang{runner: r}
	}
	past, err := r.readHistory(ctx)
	if err != nil {
		return fmt.Errorf("reading what earlier attempts did: %w", err)
	}
	p.resume(past)
	if r.advance(p) {
		return r.finish(ctx, nil)
	}
	for event := range m.Events() {
		if _, restored := event.(master.Resynced); restored {
			return errors.New("the server was restored to an earlier time, so the next attempt carries on from there")
		}
		r.now = time.Now()
		if err := r.handle(p, event); err != nil || r.advance(p) {
			return r.finish(ctx, err)
		}
	}
	return m.Err()
}

func (r *runner) advance(p plan) (over bool) {
	r.reviewNodes()
	return p.advance()
}

// wakeBy makes sure that there is an event by then.
func (r *runner) wakeBy(at time.Time) {
	if !r.wakeAt.After(r.now) || at.Before(r.wakeAt) {
		r.wakeAt = at
		r.master.WakeAfter(at.Sub(r.now))
	}
}

// handle returns an error that no later attempt could mend.
func (r *runner) handle(p plan, event master.Event) error {
	switch event := event.(type) {
	case api.Grant:
		r.noteGrant(event)
		return p.granted(event)
	case api.Completion:
		if try, ours := r.running[event.ID]; ours {
			delete(r.running, event.ID)
			r.noteDirectory(event)
			p.ended(ending{
				try: try, container: event.ID, node: event.NodeID, reason: event.Reason, exitCode: event.ExitCode, at: r.now,
				killed: event.Diagnostics == api.KilledOnRequest,
			})
			r.master.SetProgress(float64(r.succeeded+r.failed.Len()) / float64(r.Job.ToRun()))
		}
	case master.Error:
		if event.Refused != nil {
			return event.Err
		}
		r.log.Print(event.Err)
	}
	return nil
}

// start runs a task in a granted container, with env added to its environment.
func (r *runner) start(grant api.Grant, task, number int, env map[string]string) (err error) {
	var line string
	if r.Job.EachLine {
		if line, err = r.Lines.Line(task); err != nil {
			return err
		}
	}
	launch := r.Job.Launch(task, number, line)
	maps.Copy(launch.Env, env)
	if grant.Resources.MemoryMiB < r.pool.memoryMiB() {
		r.Job.Policy.MaxMemory = 0 // a person has set the memory, so asking for more would bring none
	}
	r.running[grant.ID] = try{task, grant.Resources.MemoryMiB}
	r.master.Start(api.Start{ContainerID: grant.ID, Task: &task, Launch: launch})
	return nil
}

func (r *runner) releaseAll() {
	for id := range r.running {
		r.master.Release(id)
	}
}

func (r *runner) notice(line string) {
	switch r.notices++; {
	case r.notices <= maxNotices:
		fmt.Fprintln(r.Notices, line)
	case r.notices == maxNotices+1:
		fmt.Fprintf(r.Notices, "more tasks are being run again: `bobbin logs %s --master` lists them all\n", r.master.Registration().AppID)
	}
}

func (r *runner) noteDirectory(completion api.Completion) {
	if !r.saidDir && strings.HasPrefix(completion.Diagnostics, api.OwnDirectoryNote) {
		r.saidDir = true
		fmt.Fprintf(r.Notices, "tasks on %s cannot enter %q, so they start in their own; ship what they need with --file\n",
			completion.NodeID, r.Job.Ask.Launch.Dir)
	}
}

func (r *runner) finish(ctx context.Context, cause error) error {
	verdict := api.Finish{
		FinalStatus: api.FinishFinalStatusSUCCEEDED,
		Diagnostics: fmt.Sprintf("%d of %s succeeded", r.succeeded, words.Count(r.Job.ToRun(), "task")),
	}
	if r.succeeded < r.Job.ToRun() {
		verdict.FinalStatus = api.FinishFinalStatusFAILED
	}
	if n := r.failed.Len(); n > 0 {
		verdict.Diagnostics += fmt.Sprintf(", %d failed (%s)", n, batch.NameTasks(&r.failed))
	}
	if n := r.skipped.Len(); n > 0 {
		verdict.Diagnostics += fmt.Sprintf(", %d skipped (%s) because the same task of an earlier job did not succeed", n, batch.NameTasks(&r.skipped))
	}
	if n := r.Job.ToRun() - r.succeeded - r.failed.Len() - r.skipped.Len(); n > 0 {
		verdict.Diagnostics += fmt.Sprintf(", %d stopped or not started", n)
	}
	if n := r.Job.SucceededEarlier().Len(); n > 0 {
		verdict.Diagnostics += fmt.Sprintf("; %d more had succeeded before this retry", n)
	}
	if r.lost.Len() > 0 {
		verdict.Diagnostics += fmt.Sprintf("; %s went down with a node more than %d times, and may be the cause", batch.NameTasks(&r.lost), master.FreeLosses)
	}
	for _, name := range r.bad[:min(len(r.bad), maxNotices)] {
		if r.nodes.worksElsewhere(name) {
			verdict.Diagnostics += "; avoided " + r.describeBad(name)
		}
	}
	if cause != nil {
		verdict.Diagnostics += fmt.Sprintf(": %.2000s", cause)
	}
	r.log.Print(verdict.Diagnostics)
	return r.master.Finish(ctx, verdict)
}
