package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/localrun"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// checkLocalFit refuses a job that would wait for ever, since no other node will join.
func checkLocalFit(ctx context.Context, c *client.Client, job *batch.Job, verdict api.AskVerdict) error {
	node, err := client.Decode[api.Node](c.GetNode(ctx, localrun.Node))
	if err != nil {
		return err
	}
	room, need, what := node.Resources.Amounts(), verdict.Resources.Amounts(), "a task needs"
	room.MemoryMiB -= batch.MasterMemoryMiB
	if most := int64(job.Policy.MaxMemory); most > need.MemoryMiB {
		need.MemoryMiB, what = most, "a task may grow to"
	}
	together := int64(1)
	if job.Ask.Gang {
		together, what = int64(job.Tasks), fmt.Sprintf("each of the gang's %s needs", words.Count(job.Tasks, "task"))
	}
	switch {
	case submit.Slots(room, need) < together:
		return fmt.Errorf("%s %s, and this machine has %s for tasks: ask for less", what, words.Size(need), words.Size(room))
	case !verdict.FitsSomeNode:
		return errors.New("this machine does not meet the job's --label, --partition or --strict: leave them out with --local")
	case together > 1 && len(job.Ask.Placement.Tags) > 0:
		return errors.New("a gang with --max-per-node needs several nodes: leave it out with --local")
	}
	return nil
}

// rehearse says whether the job would start now, and submits nothing.
func (j *jobRun) rehearse(cmd *cobra.Command) error {
	verdict, err := j.draft.Check(cmd.Context(), j.client, true)
	if err != nil {
		return err
	}
	cmd.PrintErrf("Nothing was submitted. The job has %s of %s.\n", words.Count(j.draft.Job.ToRun(), "task"), words.Size(verdict.Resources.Amounts()))
	if after := j.draft.Earlier(); len(after) > 0 {
		cmd.PrintErrf("It would first wait for %s. This is how it would fare if it did not:\n", render.Printable(strings.Join(after, " and ")))
	}
	if err := render.Print(cmd, verdict, render.Line(verdict.Explanation.Summary)); err != nil {
		return err
	}
	if verdict.Explanation.Verdict == api.VerdictNEVER {
		return command.ExitWith(command.ExitFailed, "")
	}
	return nil
}
