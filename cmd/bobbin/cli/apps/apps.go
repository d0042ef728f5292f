// Package apps has the commands that list, watch, explain and steer applications of any kind.
package apps

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/command"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	defaultAppsShown = 50
	widestName       = 60
)

// appStateWords are the words that lead a row, and "active" for those that come before an outcome.
var appStateWords = []string{"active", "submitted", "accepted", "running", "waiting", "succeeded", "failed", "killed"}

// Commands returns this topic's commands, in the order of the help.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		appsCommand(), statusCommand(), explainCommand(), waitCommand(), killCommand(),
		setHeldCommand("hold", "Let applications start no more tasks; those that run carry on", true),
		setHeldCommand("release", "Let held applications go on", false),
		changeCommand(), discardCommand(), topCommand(), activitiesCommand(),
	}
}

func appsCommand() *cobra.Command {
	var state, user, queue, name string
	var limit uint
	var filter api.ListAppsParams
	cmd := &cobra.Command{
		Use:        "apps",
		SuggestFor: []string{"list", "ls", "jobs", "squeue"},
		Short:      "List applications, newest first",
		Example: `  bobbin apps --state active
  bobbin apps --state failed --user analyst --limit 0 --json`,
		Args:    command.Takes(),
		PreRunE: func(*cobra.Command, []string) error { return filterByState(&filter, state) },
		RunE: command.WithClient(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			filter.User, filter.Queue, filter.Name = command.IfGiven(user), command.IfGiven(queue), command.IfGiven(name)
			return listApps(cmd, c, filter, strings.EqualFold(state, api.Waiting), int(min(limit, 1<<30)))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&state, "state", "", "only this `STATE`: "+strings.Join(appStateWords, ", "))
	flags.StringVar(&user, "user", "", "only this `USER`'s")
	flags.StringVar(&queue, "queue", "", "only those in this `QUEUE` or below it")
	flags.StringVar(&name, "name", "", "only those whose name contains this `TEXT`")
	flags.Var(flagtype.Moment(&filter.Since), "since", "only those submitted since then: a duration such as 7d, or a date")
	flags.UintVar(&limit, "limit", defaultAppsShown, "list at most `N`, or all with 0")
	command.CompleteFlag(cmd, "state", cobra.FixedCompletions(appStateWords, cobra.ShellCompDirectiveNoFileComp))
	command.CompleteFlag(cmd, "queue", command.CompleteQueue)
	return render.WithJSON(cmd)
}

func filterByState(filter *api.ListAppsParams, word string) error {
	switch upper := strings.ToUpper(word); {
	case word == "":
	case !slices.Contains(appStateWords, strings.ToLower(word)):
		return fmt.Errorf("unknown state %q: %s", word, words.Suggest(word, appStateWords))
	case upper == "ACTIVE":
		filter.State = &command.LiveStates
	case upper == api.Waiting:
		filter.State = &[]api.AppState{api.AppStateRUNNING}
	case slices.Contains(command.LiveStates, api.AppState(upper)):
		filter.State = &[]api.AppState{api.AppState(upper)}
	default:
		filter.FinalStatus = new(api.FinalStatus(upper))
	}
	return nil
}

func listApps(cmd *cobra.Command, c *client.Client, filter api.ListAppsParams, onlyWaiting bool, limit int) error {
	wanted := limit
	if limit > 0 {
		wanted++ // to learn whether there are more
	}
	filter.Limit = &wanted
	list := c.Apps(cmd.Context(), filter)
	if onlyWaiting {
		list = waitingAmong(list)
	}
	apps, err := client.Collect(list, wanted)
	if err == nil && len(apps) == 0 && filter.Queue != nil {
		// Only now, because a queue that was removed may still have a history.
		err = checkQueueExists(cmd.Context(), c, *filter.Queue)
	}
	if err != nil {
		return err
	}
	if limit > 0 && len(apps) > limit {
		apps = apps[:limit]
		defer cmd.PrintErrf("These are the newest %d. --limit 0 lists all.\n", limit)
	}
	return render.Print(cmd, api.AppList{Apps: apps}, appTable(apps, time.Now()))
}

func waitingAmong(apps iter.Seq2[api.App, error]) iter.Seq2[api.App, error] {
	return func(yield func(api.App, error) bool) {
		for app, err := range apps {
			if (err != nil || app.Standing() == api.Waiting) && !yield(app, err) {
				return
			}
		}
	}
}

func checkQueueExists(ctx context.Context, c *client.Client, name string) error {
	list, err := client.Decode[api.QueueList](c.ListQueues(ctx))
	if err != nil {
		return err
	}
	var names []string
	for _, queue := range list.Queues {
		if strings.HasSuffix("."+queue.Path, "."+name) {
			return nil
		}
		names = append(names, strings.TrimPrefix(queue.Path, "root."))
	}
	return fmt.Errorf("unknown queue %q: %s", name, words.Suggest(name, names))
}

func appTable(apps []api.App, now time.Time) *render.Table {
	t := render.NewTable("STATE", "ID", "USER", "QUEUE", "TASKS", "AGE", "RAN", "NAME")
	for _, app := range apps {
		t.Add(app.Standing(), app.ID, app.User, strings.TrimPrefix(app.Queue, "root."), appProgress(app)+cautionMark(app),
			words.Duration(now.Sub(app.SubmittedAt)), appRunTime(app, now), fmt.Sprintf("%.*s", widestName, app.Name))
	}
	return t
}

// appProgress counts the tasks that have succeeded. Without tasks, it is the master's own estimate.
func appProgress(app api.App) string {
	switch tasks := app.Tasks; {
	case tasks.Total == 0 && app.Progress == 0:
		return ""
	case tasks.Total == 0:
		return fmt.Sprintf("%d%%", int(app.Progress*100))
	case tasks.Failed > 0:
		return fmt.Sprintf("%d/%d, %d failed", tasks.Succeeded, tasks.Total-tasks.Skipped, tasks.Failed)
	default:
		return fmt.Sprintf("%d/%d", tasks.Succeeded, tasks.Total-tasks.Skipped)
	}
}

// cautionMark follows an application's counts, so that no list or headline passes it off as whole.
func cautionMark(app api.App) string {
	if mark := app.CautionMark(); mark != "" {
		return " (" + mark + ")"
	}
	return ""
}

func appRunTime(app api.App, now time.Time) string {
	if app.RanFrom().IsZero() {
		return ""
	}
	return words.Duration(cmp.Or(app.EndedAt, now).Sub(app.RanFrom()))
}
