// Package submit turns what a user states into an application.
package submit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/agent/collect"
	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/sbatch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/clients/image"
	"github.com/bobbin-cluster/bobbin/core/taskset"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	masterAttempts = 5
	// patience is how long a submission outlasts a server that has answered before.
	patience = 30 * time.Second
)

// Caller is where a job is submitted from.
type Caller struct {
	Dir     string
	Environ []string
	Stdin   io.Reader
	Script  *sbatch.Script // what the spec's Script held
	IsLocal bool           // the job has a cluster of its own
	Term    string         // the kind of its terminal
	Image   *api.Image     // what the spec's Image stood for in the job that this one runs again
}

// Draft is a job that is ready to be checked, uploaded and submitted, in that order. Close it when done.
type Draft struct {
	Job        *batch.Job
	Submission api.Submission
	// Notes tell the job's user what they may not have meant or expected.
	Notes []string
	// Unpacked, if set, says which layers of an image every node has already, so that the server needs none of them.
	Unpacked func(api.SHA256) bool

	uploads      []upload
	spec         *batch.Spec // nil for a retry
	image        *image.Image
	earlierImage *api.Image
}

// New reads all that a checked spec refers to. It needs no server.
func New(spec *batch.Spec, caller Caller) (*Draft, error) {
	d := &Draft{
		spec: spec, earlierImage: caller.Image,
		Job: &batch.Job{
			Tasks: spec.TaskCount(), Ask: spec.Ask(), Range: spec.Range,
			MaxParallel: spec.MaxParallel, Policy: spec.Policy, Done: new(taskset.Set),
		},
		Submission: api.Submission{
			Name: spec.PublicName(), Type: batch.AppType, Queue: spec.Queue, Priority: spec.Priority, After: spec.After,
			MaxAttempts: masterAttempts, KeepContainers: true,
			Master: &api.MasterSpec{
				Resources: api.Resources{MemoryMiB: batch.MasterMemoryMiB},
				Launch:    api.Launch{Command: []string{api.ExecutableWord, batch.MasterCommand}},
				Placement: api.Placement{Partition: spec.Partition},
			},
		},
	}
	if err := d.read(spec, caller); err != nil {
		d.Close()
		return nil, err
	}
	d.Submission.TaskCount = d.Job.Tasks
	// On an older node the master would be an older program, which drops what it does not know of the launch.
	d.Submission.Master.Placement.Features = d.Job.Ask.Launch.Features()
	return d, nil
}

func (d *Draft) read(spec *batch.Spec, caller Caller) (err error) {
	launch := &api.Launch{Command: spec.Command, Collect: spec.Collect}
	d.Job.Ask.Launch = launch
	if spec.Image != "" {
		caller.Environ = withoutHost(spec, caller.Environ)
	}
	if launch.Env, err = environment(spec, caller.Environ); err != nil {
		return err
	}
	if flag, path := spec.Input(); path != "" {
		if err := d.splitByInput(spec, path, caller.Stdin); err != nil {
			return fmt.Errorf("%s %s: %w", flag, path, err)
		}
	}
	if err := d.order(&spec.Order); err != nil {
		return err
	}
	if spec.Gang && d.Job.Tasks > batch.MaxGang {
		return fmt.Errorf("the gang has %d tasks, and the limit is %d: use fewer and larger tasks", d.Job.Tasks, batch.MaxGang)
	}
	if warning := d.Job.IdlePlaceholder(); warning != "" {
		d.Notes = append(d.Notes, warning)
	}
	inherit(launch)
	spec.Configure(launch)
	spec.ApplyTo(d.Job, caller.Term)
	if launch.Files, err = d.ship(spec); err != nil {
		return err
	}
	launch.KeepNewFiles = !spec.NoCollect && len(spec.Collect) == 0
	if len(launch.Files) == 0 && likeNodes {
		d.startIn(caller.Dir)
	}
	return d.shipScript(spec, caller)
}

// startIn gives each task that collects a private view of the directory, so that it hands in only its own files.
func (d *Draft) startIn(dir string) {
	launch := d.Job.Ask.Launch
	if launch.Dir = dir; len(launch.Collect) == 0 {
		return
	}
	launch.ViewOfDir, launch.KeepNewFiles, launch.LeaveResults = true, true, !d.Job.SharesNames()
	if files := collect.Existing(dir, d.Job.CollectOfAnyTask()); files > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("--collect already matches %s here: a task gets its own copy, and returns only what it writes or changes", words.Count(files, "file")))
	}
}

// Check returns the server's verdict on a task, or the refusal that the job would meet.
// A task that may grow is also checked at its largest. With explain, the verdict says whether the job would start now.
func (d *Draft) Check(ctx context.Context, c *client.Client, explain bool) (api.AskVerdict, error) {
	sub := &d.Submission
	check := api.AskCheck{Name: sub.Name, Queue: sub.Queue, Priority: sub.Priority, Master: sub.Master.Resources, Ask: d.Job.Ask, Explain: explain}
	check.Ask.ID, check.Ask.Count = "tasks", d.Job.ToRun()
	verdict, err := client.Decode[api.AskVerdict](c.CheckAsk(ctx, check))
	if err == nil && !verdict.FitsSomeNode {
		err = checkMounts(ctx, c, check)
	}
	if err != nil || d.Job.Policy.MaxMemory == 0 {
		return verdict, err
	}
	check.Ask.Resources.MemoryMiB, check.Explain = int64(d.Job.Policy.MaxMemory), false
	if err := client.Done(c.CheckAsk(ctx, check)); err != nil {
		return verdict, fmt.Errorf("--max-memory: %w", err)
	}
	return verdict, nil
}

// Submit submits the job once, however often the call has to be repeated.
func (d *Draft) Submit(ctx context.Context, c *client.Client) (api.Submitted, error) {
	if err := d.touchImage(ctx, c); err != nil {
		return api.Submitted{}, err
	}
	env, err := d.Job.Environment()
	if err != nil {
		return api.Submitted{}, err
	}
	// The master does one thing at a time, and has to stay within its small container.
	env["GOMAXPROCS"], env["GOMEMLIMIT"] = "1", fmt.Sprintf("%dMiB", batch.MasterMemoryMiB/2)
	d.Submission.Master.Launch.Env, d.Submission.Master.FirstAsk = env, nil
	if first := d.Job.FirstAsk(); isSmall(first) {
		d.Submission.Master.FirstAsk = &first
	}
	params := &api.SubmitAppParams{IdempotencyKey: new(rand.Text())}
	return client.Retry(ctx, patience, func() (api.Submitted, error) {
		return client.Decode[api.Submitted](c.SubmitApp(ctx, params, d.Submission))
	})
}

// isSmall reports whether a submission, which has the whole job once already, can take an ask and still pass a proxy's 1 MB.
func isSmall(ask api.Ask) bool {
	const maxBytes = 256 << 10
	text, err := json.Marshal(ask)
	return err == nil && len(text) <= maxBytes
}
