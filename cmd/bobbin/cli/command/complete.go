package command

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/localrun"
)

const (
	completionTimeout = 2 * time.Second
	maxCompletions    = 200
)

// LiveStates are those of an application that has not ended.
var LiveStates = []api.AppState{api.AppStateSUBMITTED, api.AppStateACCEPTED, api.AppStateRUNNING}

// CompleteClusterApps offers the cluster's newest applications.
var CompleteClusterApps = CompleteFromServer(appChoices(nil))

// CompleteApp also offers local runs, as a command's first argument.
var CompleteApp = FirstArgument(withLocalRuns(CompleteClusterApps, false))

// CompleteLiveApps offers only those that have not ended, as any argument.
var CompleteLiveApps = withLocalRuns(CompleteFromServer(appChoices(&LiveStates)), true)

// CompleteQueue offers the queues that applications can run in.
var CompleteQueue = CompleteFromServer(func(ctx context.Context, c *client.Client) ([]cobra.Completion, error) {
	list, err := client.Decode[api.QueueList](c.ListQueues(ctx))
	var choices []cobra.Completion
	for _, queue := range list.Queues {
		if queue.Leaf {
			choices = append(choices, render.Printable(queue.Path), render.Printable(queue.Path[strings.LastIndex(queue.Path, ".")+1:]))
		}
	}
	return choices, err
})

// CompleteNodes offers the names of the nodes.
var CompleteNodes = CompleteFromServer(func(ctx context.Context, c *client.Client) (names []cobra.Completion, err error) {
	nodes, err := client.Collect(c.Nodes(ctx, api.ListNodesParams{}), 0)
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names, err
})

type choiceFunc func(context.Context, *client.Client) ([]cobra.Completion, error)

func appChoices(states *[]api.AppState) choiceFunc {
	return func(ctx context.Context, c *client.Client) ([]cobra.Completion, error) {
		apps, err := client.Collect(c.Apps(ctx, api.ListAppsParams{State: states, Limit: new(maxCompletions)}), maxCompletions)
		var choices []cobra.Completion
		for _, app := range apps {
			choices = append(choices, cobra.CompletionWithDesc(app.ID, app.Standing()+" "+render.Printable(app.Name)))
		}
		return choices, err
	}
}

// CompleteFromServer offers what the server lists, and nothing if it does not answer promptly.
func CompleteFromServer(list choiceFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		c, err := client.FromEnvironment()
		if err != nil {
			return nil, directive
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		choices, _ := list(ctx, c)
		return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) }), directive
	}
}

// withLocalRuns also offers the applications of the kept local runs.
func withLocalRuns(complete cobra.CompletionFunc, onlyLive bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		choices, directive := complete(cmd, args, typed)
		for _, id := range localrun.Apps(onlyLive) {
			if strings.HasPrefix(id.String(), typed) {
				choices = append(choices, cobra.CompletionWithDesc(id.String(), "run with --local"))
			}
		}
		return choices, directive
	}
}

// FirstArgument completes only a command's first argument.
func FirstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return cobra.NoFileCompletions(cmd, args, typed)
		}
		return complete(cmd, args, typed)
	}
}

// CompleteFlag sets how a flag's value is completed.
func CompleteFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}
