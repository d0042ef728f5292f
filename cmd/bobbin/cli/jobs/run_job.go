package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/batch/watch"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/localrun"
	"github.com/bobbin-cluster/bobbin/core/pause"
	"github.com/bobbin-cluster/bobbin/core/strictyaml"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	defaultLease  = "30s"
	shortestLease = time.Second
	// renewalsPerLease lets a few renewals go missing.
	renewalsPerLease = 4
	// signalEcho is how long more signals count as the same one. timeout(1) and a closing terminal both send two.
	signalEcho = 300 * time.Millisecond
)

// jobRun takes a draft through submission to its outcome.
type jobRun struct {
	detach bool
	dryRun bool
	lease  time.Duration
	view   batch.View

	draft    *submit.Draft
	client   *client.Client
	local    *localrun.Run // nil on a real cluster
	screen   *watch.Screen
	app      api.AppID
	task     api.ContainerID // of an interactive job, once it has started
	taskCode atomic.Int32    // its exit code, if its stream has told
	size     api.Resources   // of a task, as the server rounds it

	launchAdvice string
	failedCode   int // the exit code of a task that failed, if a process can exit with it
}

func (j *jobRun) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&j.detach, "detach", false, "print the application's id and return")
	flags.BoolVar(&j.dryRun, "dry-run", false, "say whether the job would start now, and submit nothing")
	flags.Bool("json", false, "with --dry-run, print JSON in the API's shape")
	flags.Var(flagtype.Duration(&j.lease), "kill-on-disconnect", "kill the job if this command is silent for so long; change it with =, as in --kill-on-disconnect=2m")
	flags.Lookup("kill-on-disconnect").NoOptDefVal = defaultLease
}

// checkStrayLease keeps the value of --kill-on-disconnect from becoming the command, as it would without an equals sign.
func (j *jobRun) checkStrayLease(cmd *cobra.Command, args []string) error {
	if j.lease == 0 || len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	for _, lease := range []string{args[0], args[0] + "s"} {
		if _, err := strictyaml.ParseDuration(lease); err == nil {
			return fmt.Errorf("%q would be run as the command: write --kill-on-disconnect=%s", args[0], lease)
		}
	}
	return nil
}

func (j *jobRun) note(format string, args ...any) {
	j.screen.Note("bobbin: " + render.PrintableLines(fmt.Sprintf(format, args...)))
}

func (j *jobRun) run(cmd *cobra.Command) error {
	if _, err := command.FirstCall(cmd.Context(), func() (any, error) { return nil, j.draft.Link(cmd.Context(), j.client) }); err != nil {
		return err
	}
	if _, err := command.FirstCall(cmd.Context(), func() (any, error) { return nil, j.draft.AddImage(cmd.Context(), j.client) }); err != nil {
		return err
	}
	if j.dryRun {
		return j.rehearse(cmd)
	}
	if render.WantsJSON(cmd) {
		return errors.New("--json is for --dry-run, since a job's output is its tasks': use --detach, then `bobbin status APP --json`")
	}
	ctx := cmd.Context()
	j.screen = newScreen()
	if err := j.prepare(ctx); err != nil {
		return err
	}
	// From here on there may be a job, which a signal must not leave behind unannounced.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, command.Endings()...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe becomes an error to act on
	submitted, err := j.draft.Submit(ctx, j.client)
	if err != nil {
		return err
	}
	if j.app = submitted.ID; j.draft.Submission.RetryOf != "" && j.local == nil {
		j.resumeDependents(ctx)
	}
	if j.detach {
		return render.Print(cmd, nil, render.Line(j.app))
	}
	j.announce(submitted)
	outcome, err := j.attend(ctx, signals)
	if err != nil {
		return err
	}
	signal.Stop(signals)
	if ctx = client.WithPatience(ctx, command.ElectionPatience); j.task != "" {
		return j.reportTask(ctx, outcome)
	}
	return j.report(ctx, outcome)
}

// prepare does all that can refuse the job before any of it runs.
func (j *jobRun) prepare(ctx context.Context) error {
	switch {
	case j.detach && j.lease > 0:
		return errors.New("choose --detach or --kill-on-disconnect, not both")
	case j.detach && j.view.Output != "":
		return errors.New("--detach returns before there are results: leave out --output, and use `bobbin fetch APP --output DIR` later")
	case j.view.ExitCode && (j.detach || j.draft.Job.ToRun() > 1):
		return errors.New("--exit-code is for a job of one task, without --detach")
	case j.lease > 0 && j.lease < shortestLease:
		return fmt.Errorf("--kill-on-disconnect is %s, and the shortest is %s", j.lease, shortestLease)
	}
	if err := j.prepareInteraction(); err != nil {
		return err
	}
	for _, note := range j.draft.Notes {
		j.note("%s", note)
	}
	if err := j.checkRoom(ctx); err != nil {
		return err
	}
	if j.view.Output != "" {
		if err := os.MkdirAll(j.view.Output, 0o777); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
	}
	j.draft.Submission.Attached, j.draft.Submission.LeaseMs = !j.detach, j.lease.Milliseconds()
	if err := j.draft.UploadImage(ctx, j.client, func(news string) { j.note("%s", news) }); err != nil {
		return err
	}
	return j.draft.Upload(ctx, j.client)
}

// checkRoom refuses a job that can never run, and says so if one has to wait for more nodes.
func (j *jobRun) checkRoom(ctx context.Context) error {
	verdict, err := command.FirstCall(ctx, func() (api.AskVerdict, error) { return j.draft.Check(ctx, j.client, false) })
	if err != nil {
		return err
	}
	j.size = verdict.Resources
	size := words.Size(j.size.Amounts())
	switch {
	case j.local != nil:
		return checkLocalFit(ctx, j.client, j.draft.Job, verdict)
	case !verdict.FitsSomeNode:
		j.note("no node now in the cluster can take a task of %s, so the job waits for one to join; `bobbin nodes` lists them", size)
		return nil
	}
	fits, err := j.draft.PlaceMaster(client.WithPatience(ctx, command.ElectionPatience), j.client, verdict)
	if err == nil && !fits {
		if j.draft.Job.Ask.Gang {
			size += fmt.Sprintf(", %d times at once,", j.draft.Job.Tasks)
		}
		j.note("the present nodes cannot hold %s beside the %dMi of the job's master, which starts its tasks, so the job waits for another to join", size, batch.MasterMemoryMiB)
	}
	return err
}

func (j *jobRun) announce(submitted api.Submitted) {
	where := "in " + submitted.Queue
	if j.local != nil {
		where = "on this machine"
		if err := j.local.Remember(j.app); err != nil {
			j.note("later commands will not find this run: %v", err)
		}
	}
	if after := j.draft.Earlier(); len(after) > 0 {
		where += ", after " + strings.Join(after, " and ")
	}
	if begin := j.draft.Submission.BeginAt; begin.After(time.Now()) {
		where += ", not before " + render.LocalTime(begin)
	}
	if j.draft.Submission.Held {
		where += ", held until `bobbin release " + j.app + "`"
	}
	j.note("%s: %s %s", j.app, words.Count(j.draft.Job.ToRun(), "task"), where)
}

// attend shows the job until it has settled. It returns an error if it has to leave sooner.
func (j *jobRun) attend(ctx context.Context, signals chan os.Signal) (*jobOutput, error) {
	ctx, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	go j.heedSignals(ctx, signals, leave)
	if j.lease > 0 {
		go pause.Every(ctx, j.lease/renewalsPerLease, func() {
			_ = client.Done(j.client.RenewLease(ctx, j.app)) // the next tick tries again
		})
	}
	stopProgress := j.showProgress(ctx)
	if j.launch().IsInteractive() {
		if err := j.interact(ctx, stopProgress, leave); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	output := newJobOutput(j.screen, j.view, j.draft.Job)
	stream := watch.Stream{Client: j.client, App: j.app, Follow: true, Patience: command.ServerPatience}
	err := cmp.Or(stream.CopyTo(ctx, output), output.Close())
	stopProgress()
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case client.Repeatable(err) && j.local == nil:
		return nil, command.ExitWith(command.ExitUnreachable, "%w\n%s", err, j.howToReturn())
	case errors.Is(err, syscall.EPIPE):
		// As in any pipeline, nobody wants the rest. A terminal that has gone gives another error.
		return nil, j.abandon(ctx, command.ExitKilled,
			errors.New("the pipe's reader has gone. To see part of the output and let a job finish, use --detach and `bobbin logs -f`"))
	case j.local != nil:
		return nil, j.abandon(ctx, command.ExitRefused, err)
	}
	return nil, command.ExitWith(command.ExitRefused, "cannot deliver the output: %w\n%s", err, j.howToReturn())
}

// abandon kills a job whose output has nowhere to go.
func (j *jobRun) abandon(ctx context.Context, code int, why error) error {
	if err := j.kill(ctx); err != nil {
		return err
	}
	_, _ = j.client.AwaitSettled(ctx, j.app, 0) // it is killed either way
	return command.ExitWith(code, "killed %s, because its output cannot be written: %w", j.app, why)
}

func (j *jobRun) howToReturn() string {
	if j.lease > 0 {
		return fmt.Sprintf("%s will be killed within %s.", j.app, j.lease)
	}
	if j.launch().Terminal != nil {
		return "To return to it: bobbin attach " + j.app
	}
	return fmt.Sprintf("%s may still be running. Follow it with: bobbin logs -f %[1]s", j.app)
}

// heedSignals acts on one signal. A later one has its usual effect, even while stdout is blocked.
func (j *jobRun) heedSignals(ctx context.Context, signals chan os.Signal, leave context.CancelCauseFunc) {
	var received os.Signal
	select {
	case <-ctx.Done():
		return
	case received = <-signals:
	}
	if received == syscall.SIGHUP && j.local == nil && j.lease == 0 {
		leave(command.ExitWith(command.ExitUnreachable, "detached. %s", j.howToReturn()))
		return
	}
	time.AfterFunc(signalEcho, func() { signal.Stop(signals) })
	go j.note("killing %s; interrupt again to leave without waiting", j.app)
	if err := j.kill(ctx); err != nil {
		leave(err)
	}
}

func (j *jobRun) kill(ctx context.Context) error {
	err := client.Repeat(ctx, command.ServerPatience, func() error { return client.Done(j.client.KillApp(ctx, j.app)) })
	if err != nil {
		return fmt.Errorf("could not kill %s: %w", j.app, err)
	}
	return nil
}
