package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/results"
	"github.com/bobbin-cluster/bobbin/clients/batch/submit"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	maxExplainedTasks = 5
	stderrTailBytes   = 1000
	stderrTailLines   = 5
	maxExitCode       = 255
)

// report prints the last lines of a job that has settled, and returns its outcome.
func (j *jobRun) report(ctx context.Context, output *jobOutput) error {
	app, err := j.client.AwaitSettled(ctx, j.app, command.ServerPatience)
	if err != nil {
		return err
	}
	if app.Tasks.Failed > 0 {
		if err := j.explainFailures(ctx, app.Tasks.Failed); err != nil {
			j.note("cannot read why tasks failed: %v", err)
		}
	}
	for _, caution := range app.Cautions() {
		j.note("%s", caution)
	}
	incomplete := j.deliverAll(ctx, app, output)
	j.note("%s", j.summary(app))
	if advice := memoryAdvice(app, j.size.MemoryMiB); advice != "" {
		j.note("%s", advice)
	}
	if app.FinalStatus != api.FinalStatusSUCCEEDED {
		j.note("%s", j.nextStep(app))
	}
	if incomplete != nil {
		return incomplete
	}
	if j.view.ExitCode && j.failedCode != 0 && app.FinalStatus == api.FinalStatusFAILED {
		return command.ExitWith(j.failedCode, "")
	}
	return command.ExitWithOutcome(app)
}

// deliverAll returns an error for any results or output that the user has not had.
func (j *jobRun) deliverAll(ctx context.Context, app api.App, output *jobOutput) error {
	return errors.Join(j.deliverResults(ctx, app), output.Err())
}

func (j *jobRun) summary(app api.App) string {
	text := fmt.Sprintf("%s %s after %s: ", app.Standing(), app.ID, words.Duration(app.EndedAt.Sub(app.SubmittedAt)))
	if app.State == api.AppStateFINISHED { // the master has counted
		return text + app.Diagnostics
	}
	text += fmt.Sprintf("%d of %s succeeded", app.Tasks.Succeeded, words.Count(j.draft.Job.ToRun(), "task"))
	if app.Diagnostics != "" {
		text += "; " + app.Diagnostics
	}
	return text
}

func (j *jobRun) nextStep(app api.App) string {
	retry := "bobbin retry " + j.app + viewArguments(j.view)
	switch {
	case j.launchAdvice != "":
		return j.launchAdvice
	case app.State == api.AppStateFAILED && len(app.Attempts) == 0:
		return "retry the job that it waited for, which also resumes this one"
	}
	return "run what did not succeed with: " + retry
}

// adviseOnProgram recognises the usual slips behind a program that cannot start, which no retry would mend.
func adviseOnProgram(program string) string {
	info, err := os.Stat(program)
	isHere := err == nil && info.Mode().IsRegular() && !strings.Contains(program, "/")
	switch {
	case isHere && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(program)):
		return "to run a job file, write: bobbin run -f " + shellWord(program)
	case isHere:
		return "to run the file in this directory, write " + shellWord("./"+program)
	case err != nil && strings.Contains(program, " ") && !filepath.IsAbs(program):
		return "no shell runs the command: leave out the quotes around it, or write: sh -c " + shellWord(program)
	}
	return ""
}

func memoryAdvice(app api.App, askedMiB int64) string {
	// Below this share of at least this much, asking for less is worth a word.
	const wastefulShare, wastefulMiB = 4, 2048
	peak := app.Usage.PeakMemoryMiB
	if peak == 0 {
		return ""
	}
	text := fmt.Sprintf("peak memory was %s, and each task asked for %s", words.Memory(peak), words.Memory(askedMiB))
	if app.FinalStatus == api.FinalStatusSUCCEEDED && askedMiB >= wastefulMiB && peak*wastefulShare < askedMiB {
		text += "; with a lower --memory, more can run at once"
	}
	return text
}

func (j *jobRun) explainFailures(ctx context.Context, failed int) error {
	tasks, err := client.Decode[api.Tasks](j.client.GetTasks(ctx, j.app))
	if err != nil {
		return err
	}
	explained := batch.FirstTasks(tasks.Failed, maxExplainedTasks)
	inputs := submit.Inputs(ctx, j.client, j.draft.Submission, j.draft.Job, explained)
	for _, task := range explained {
		if err := j.explainFailure(ctx, task, inputs[task]); err != nil {
			return err
		}
	}
	if more := failed - len(explained); more > 0 {
		j.note("%d more failed: bobbin status %s", more, j.app)
	}
	return nil
}

func (j *jobRun) explainFailure(ctx context.Context, task int, input string) error {
	tries, err := client.Collect(j.client.Containers(ctx, j.app, api.ListContainersParams{Task: &task, Failed: new(true)}), 0)
	if err != nil || len(tries) == 0 {
		return err
	}
	last := tries[len(tries)-1]
	if code := api.OrZero(last.ExitCode); code > 0 && code <= maxExitCode {
		j.failedCode = code
	}
	if input != "" {
		input = fmt.Sprintf(" (%.200s)", input)
	}
	text := fmt.Sprintf("task %d%s %s on %s", task, input, render.Ending(last), last.NodeID)
	if len(tries) > 1 {
		text += fmt.Sprintf(", after %d tries", len(tries))
	}
	switch last.Reason {
	case api.ReasonOUTOFMEMORY:
		text += fmt.Sprintf(": it had %s; raise --memory or --max-memory", words.Memory(last.Resources.MemoryMiB))
	case api.ReasonTIMELIMIT:
		text += fmt.Sprintf(": it had %s; raise --time", time.Duration(last.TimeLimitMs)*time.Millisecond)
	case api.ReasonLAUNCHFAILED:
		j.launchAdvice = adviseOnProgram(j.draft.Job.Ask.Launch.Command[0])
		fallthrough
	case api.ReasonCOLLECTFAILED, api.ReasonOUTOFDISK:
		text += ": " + words.FirstLine(last.Diagnostics)
	}
	j.note("%s", strings.Join(append([]string{text}, j.stderrTail(ctx, last.ID)...), "\n  | "))
	return nil
}

// stderrTail is an extra, so a log that cannot be read counts as empty.
func (j *jobRun) stderrTail(ctx context.Context, id api.ContainerID) []string {
	log, err := client.Stream(j.client.GetLog(ctx, id, &api.GetLogParams{Name: new("stderr"), Tail: new(int64(stderrTailBytes))}))
	if err != nil {
		return nil
	}
	defer log.Close()
	text, _ := io.ReadAll(log)
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-stderrTailLines):]
}

// deliverResults fetches the job's results, or says how to. It returns an error for any that are missing.
func (j *jobRun) deliverResults(ctx context.Context, app api.App) error {
	later := "bobbin fetch " + j.app + " --output " + shellWord(cmp.Or(j.view.Output, "DIR"))
	if j.view.Output == "" {
		return j.pointToResults(ctx, app, later)
	}
	outcome, err := fetchUntilInterrupted(ctx, j.client, app, j.view.Output)
	if err != nil {
		return fmt.Errorf("%w\nTry again with: %s", err, later)
	}
	j.note("%s", fetchedText(outcome, j.view.Output))
	if err := outcome.Err(); err != nil && app.FinalStatus != api.FinalStatusSUCCEEDED {
		j.note("%v", err) // the exit code is the job's own
		return nil
	}
	return outcome.Err()
}

func (j *jobRun) pointToResults(ctx context.Context, app api.App, later string) error {
	tasks, err := client.Decode[api.Tasks](j.client.GetTasks(ctx, j.app))
	switch {
	case err != nil:
		return err
	case len(tasks.WithResults) == 0:
	case len(j.draft.Job.Ask.Launch.Collect) > 0:
		j.note("get the collected files with: %s", later)
	default:
		j.note("the files that its tasks wrote were kept; get them with: %s", later)
	}
	if app.FinalStatus != api.FinalStatusSUCCEEDED {
		return nil // the exit code is the job's own
	}
	if app.Missing.Results > 0 {
		return errors.New("the server lacks some of the job's results")
	}
	outcome, err := results.LeftOut(ctx, j.client, app)
	return cmp.Or(err, outcome.Err())
}

func viewArguments(view batch.View) (text string) {
	if view.Output != "" {
		text += " --output " + shellWord(view.Output)
	}
	if view.ExitCode {
		text += " --exit-code"
	}
	if view.Prefix {
		text += " --prefix"
	}
	if view.KeepOrder {
		text += " --keep-order"
	}
	return text
}

// shellWord quotes text for a command that the user is invited to paste.
func shellWord(text string) string {
	if before, after, found := strings.Cut(text, "!"); found { // which Quote leaves for a prompt's history to expand
		return shellWord(before) + `\!` + shellWord(after)
	}
	quoted, _ := syntax.Quote(text, syntax.LangBash) // no argument or file name holds a NUL
	return quoted
}
