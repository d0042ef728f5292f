package submit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/client"
)

// ErrNothingToRetry means that every task of an application has succeeded.
var ErrNothingToRetry = errors.New("every task has succeeded, so there is nothing to retry")

// Again returns a draft for the tasks that an ended application did not succeed in. They keep their indexes.
// In place of an application that it waited for in vain, it waits for the retry of that one, or else for after.
func Again(ctx context.Context, c *client.Client, id api.AppID, after []api.AppID) (*Draft, error) {
	app, err := client.Decode[api.App](c.GetApp(ctx, id, nil))
	switch {
	case err != nil:
		return nil, err
	case app.FinalStatus == api.FinalStatusUNDEFINED:
		return nil, fmt.Errorf("%s has not ended: wait for it or kill it first", id)
	}
	d := &Draft{}
	if d.Submission, d.Job, err = Read(ctx, c, id); err != nil {
		return nil, err
	}
	// Until its processes are gone, a task might still succeed, or run twice at once.
	if _, err := c.AwaitSettled(ctx, id, patience); err != nil {
		return nil, err
	}
	tasks, err := client.Decode[api.Tasks](c.GetTasks(ctx, id))
	if err != nil {
		return nil, err
	}
	if !d.Job.Ask.Gang {
		batch.AddRanges(d.Job.Done, tasks.Succeeded)
	}
	if app.FinalStatus == api.FinalStatusSUCCEEDED || d.Job.ToRun() == 0 {
		return nil, ErrNothingToRetry
	}
	if latest, err := latestRetry(ctx, c, id); err != nil {
		return nil, err
	} else if latest.ID != id {
		d.Notes = append(d.Notes, fmt.Sprintf("%s was already retried, last as %s (%s): this retry runs the same tasks again, even those that succeeded there",
			id, latest.ID, latest.Standing()))
	}
	d.Submission.Queue, d.Submission.Priority = app.Queue, &app.Priority
	d.Job.Change(app.TaskChange)
	d.Submission.Attached, d.Submission.LeaseMs = false, 0
	d.Submission.RetryOf, d.Submission.SkippedTasks, d.Submission.Held = id, d.Job.Done.Len(), false
	if !app.StartedAt.IsZero() {
		d.Submission.After, d.Submission.AfterAny = nil, nil
	}
	if err := d.waitForRetries(ctx, c, after); err != nil {
		return nil, err
	}
	return d, d.touchFiles(ctx, c)
}

// touchFiles makes sure that the server still has what an earlier submission uploaded.
func (d *Draft) touchFiles(ctx context.Context, c *client.Client) error {
	for _, file := range slices.Concat(d.Submission.Master.Launch.Files, d.Job.Ask.Launch.Files) {
		if err := client.Done(c.TouchFile(ctx, file.Sha256)); client.Status(err) == http.StatusNotFound {
			return fmt.Errorf("the server no longer has the job's upload %q under your name: start the job afresh with `bobbin run`", file.Path)
		} else if err != nil {
			return err
		}
	}
	return nil
}
