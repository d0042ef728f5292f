package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/localrun"
)

// retryChanges are what a retry may change, since the same job would fail the same way.
type retryChanges struct {
	memoryMiB int64
	time      time.Duration
	after     []api.AppID
	files     []string
}

func retryCommand() *cobra.Command {
	var (
		job     = &jobRun{}
		changes retryChanges
	)
	cmd := &cobra.Command{
		Use:   "retry APP",
		Short: "Run the tasks of a job that did not succeed",
		Long: `Run the tasks of an ended job that failed or never finished, as a new application.
They keep their indexes, command, environment and shipped files. A gang runs again whole.
Your jobs that were skipped because of it are submitted again too, and wait for the retry.`,
		Example: `  bobbin retry application_1767225600000_0001
  bobbin retry application_1767225600000_0001 --memory 8Gi --output results
  bobbin retry last --file train.py`,
		Args:              command.Takes("APP"),
		ValidArgsFunction: command.CompleteApp,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := job.retry(cmd, args[0], changes)
			if errors.Is(err, submit.ErrNothingToRetry) && !job.detach { // --detach promises an id
				cmd.PrintErrf("bobbin: %s: %v\n", args[0], err)
				return nil
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(flagtype.Memory(&changes.memoryMiB), "memory", "memory for each task, in place of the job's")
	flags.Var(flagtype.Duration(&changes.time), "time", "a time limit for each task, in place of the job's")
	flags.Var(flagtype.List("PATH", &changes.files), "file", "ship this file, directory or --script as it is now, in place of the job's copy (repeatable)")
	flags.Var(flagtype.Words("APP", &changes.after), "after", "wait for this application, in place of one that did not succeed (repeatable)")
	addViewFlags(flags, &job.view)
	job.addFlags(flags)
	command.CompleteFlag(cmd, "after", command.CompleteClusterApps)
	return cmd
}

func (j *jobRun) retry(cmd *cobra.Command, app string, changes retryChanges) error {
	id, err := command.ResolveApp(cmd.Context(), app)
	if err != nil {
		return err
	}
	appID := id.String()
	if dir, kept := localrun.Find(id); kept {
		if j.detach {
			return fmt.Errorf("%s ran with --local, so its retry cannot detach", appID)
		}
		if j.local, err = localrun.Resume(cmd.Context(), dir, command.LocalOptions(cmd, changes.memoryMiB != 0)); err != nil {
			return err
		}
		defer j.local.Close()
		j.client = j.local.Client
	} else if j.client, err = client.FromEnvironment(); err != nil {
		return err
	}
	if j.draft, err = submit.Again(cmd.Context(), j.client, appID, changes.after); err != nil {
		return err
	}
	defer j.draft.Close()
	j.draft.Unpacked = j.local.HasLayer
	for _, path := range changes.files {
		if err := j.draft.Reship(path); err != nil {
			return fmt.Errorf("--file %s: %w", path, err)
		}
	}
	j.draft.Job.Change(api.TaskChange{MemoryMiB: changes.memoryMiB, TimeLimitMs: (changes.time + time.Millisecond - 1).Milliseconds()})
	return j.run(cmd)
}

// resumeDependents follows the submission of a retry, which stands whatever becomes of them.
func (j *jobRun) resumeDependents(ctx context.Context) {
	err := submit.ResumeDependents(client.WithPatience(ctx, command.ElectionPatience), j.client, j.app, func(r submit.Resumption) {
		if r.Err != nil {
			j.note("%s (%s) depends on it, and is not resumed: %v", r.Of.ID, r.Of.Name, r.Err)
		} else {
			j.note("resumed %s (%s) as %s", r.Of.ID, r.Of.Name, r.Retry)
		}
	})
	if err != nil {
		j.note("cannot find the jobs that were skipped because of it, so retry each yourself: %v", err)
	}
}
